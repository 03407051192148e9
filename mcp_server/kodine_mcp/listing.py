"""How one of Kodine's own tools appears in `tools/list`."""

from typing import Any

import mcp_types as types

from kodine.tools.base import AnyTool, Context
from kodine.workspace.recipient import with_mentions
from kodine.workspace.text import scrub
from kodine_mcp.profile import Profile

_ALWAYS_LOADED = ("search_code", "find_definition", "find_references", "rename_symbol")
"""Claude Code shows these to its model at once, and the others only after a tool search."""
_SELDOM_NEEDED = ("column", "limit")
"""Arguments that `--profile code` takes but does not list, to keep the list small."""


def describe_own_tool(tool: AnyTool, ctx: Context, profile: Profile) -> types.Tool:
    """The tool's definition, with the hints by which a client decides whether to ask."""
    # A hint is sent only where it differs from the protocol's default, to keep the list small.
    hints: dict[str, Any] = {"read_only_hint": tool.read_only}
    if not tool.read_only:
        hints["destructive_hint"] = True
    if tool.kind in ("read", "search", "edit") or tool.key == "job":
        hints["open_world_hint"] = False
    return types.Tool(
        name=tool.name,
        description=scrub(_description(tool, ctx)),
        input_schema=_listed_schema(tool, profile),
        annotations=types.ToolAnnotations(**hints),
        output_schema=tool.output_schema() if profile.structured else None,
        _meta={"anthropic/alwaysLoad": True} if tool.name in _ALWAYS_LOADED else None,
    )


def _description(tool: AnyTool, ctx: Context) -> str:
    text = tool.describe(ctx)
    if text != tool.description:
        # It holds the user's own words.
        return text
    with ctx.wording():
        return with_mentions(text)


def _listed_schema(tool: AnyTool, profile: Profile) -> dict[str, Any]:
    schema = tool.input_schema()
    # A listed minimum would keep a model under a strict schema from sending 0 for "not given".
    unlisted = ("minimum", "maximum", "maxItems") if profile.is_code else ("minimum",)
    properties = {
        name: {key: value for key, value in argument.items() if key not in unlisted}
        for name, argument in schema.get("properties", {}).items()
        if not (profile.is_code and name in _SELDOM_NEEDED)
    }
    return schema | {"properties": properties}
