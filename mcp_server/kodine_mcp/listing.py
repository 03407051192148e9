"""How one of Kodine's own tools appears in `tools/list`."""

from typing import Any

import mcp_types as types

from kodine.tools.base import AnyTool, Context
from kodine.workspace.text import scrub
from kodine_mcp.profile import Profile


def describe_own_tool(tool: AnyTool, ctx: Context, profile: Profile) -> types.Tool:
    """The tool's definition, with the hints by which a client decides whether to ask."""
    # A hint is sent only where it differs from the protocol's default, to keep the list small.
    hints: dict[str, Any] = {"read_only_hint": tool.read_only}
    if not tool.read_only:
        hints["destructive_hint"] = True
    if tool.kind in ("read", "search", "edit"):
        hints["open_world_hint"] = False
    return types.Tool(
        name=tool.name,
        description=scrub(tool.describe(ctx)),
        input_schema=tool.input_schema(),
        annotations=types.ToolAnnotations(**hints),
        output_schema=tool.output_schema() if profile.structured else None,
    )
