"""Kodine's tools and results in MCP's terms. All outgoing text is made valid Unicode here."""

import json
from collections.abc import Sequence

import mcp_types as types

from kodine.events import ToolResult
from kodine.tools.base import AnyTool, Context, RelayedResult
from kodine.workspace.text import scrub
from kodine_mcp.listing import describe_own_tool
from kodine_mcp.profile import Profile


def describe_tool(tool: AnyTool, ctx: Context, profile: Profile) -> types.Tool:
    if tool.relayed:
        own = {"inputSchema": tool.input_schema(), "outputSchema": tool.output_schema()}
        named = {"name": tool.name, "description": scrub(tool.describe(ctx))}
        return types.Tool.model_validate({**tool.relayed, **own, **named})
    return describe_own_tool(tool, ctx, profile)


def is_structured(result: ToolResult, profile: Profile) -> bool:
    """Whether `to_result` gives the result structured content."""
    if isinstance(result, RelayedResult):
        return result.structured is not None
    return profile.structured and bool(result.data)


def to_result(result: ToolResult, notes: Sequence[str], structured: bool) -> types.CallToolResult:
    content: list[types.ContentBlock] = [types.TextContent(type="text", text=scrub(result.text))]
    content += (
        types.ImageContent(type="image", data=image.base64, mime_type=image.media_type)
        for image in result.images
    )
    content += (types.TextContent(type="text", text=scrub(f"[Kodine: {note}]")) for note in notes)
    if isinstance(result, RelayedResult):
        # A client that holds us to the output schema would hide the text of anything but an error.
        is_error = result.is_error or result.breaks_schema
        fields = {"content": [*content, *result.other_blocks], "isError": is_error}
        return types.CallToolResult.model_validate(
            fields | {"structuredContent": result.structured}
            if result.structured is not None
            else fields
        )
    data = None
    if structured and result.data:
        data = json.loads(scrub(json.dumps(result.data, ensure_ascii=False)))
    return types.CallToolResult(content=content, is_error=result.is_error, structured_content=data)
