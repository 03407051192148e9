"""Keeps a result within what MCP clients pass on to their model whole.

Codex cuts at 40,000 bytes of JSON, Gemini CLI at 40,000 characters, Claude Code at 50,000, and
OpenCode at 2,000 lines or 50 KB.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from kodine.events import ToolResult
from kodine.tools.base import Context
from kodine.workspace.recipient import Size, fitting_length
from kodine.workspace.saved_output import SavedOutput

PAGE = Size(bytes=35_000, lines=1900)
"""The most that a tool puts on a page, which leaves room for its footer and notes."""
RESULT = Size(bytes=38_000, lines=1960)
"""The most in a whole result, which leaves room for the server's notes and a client's wrapping."""
_HEAD, _TAIL = Size(bytes=12_000, lines=600), Size(bytes=24_000, lines=1300)
CODING_CLIENTS = ("claude-code", "codex", "gemini-cli", "opencode")
"""How the names of the clients begin whose limits are known."""


def must_fit(client_name: str, arguments: Mapping[str, Any] | str) -> bool:
    """False where a call says how much it wants, and its client is not known to cut results."""
    names_size = isinstance(arguments, Mapping) and (
        arguments.get("limit") or arguments.get("size")
    )
    return not names_size or client_name.startswith(CODING_CLIENTS)


def is_too_large(result: ToolResult) -> bool:
    """Whether some client would cut the result."""
    return Size.of(result.text).exceeds(RESULT)


def cut_to_fit(result: ToolResult, ctx: Context) -> ToolResult:
    """The result without its middle. The whole is saved, so that `job` can page it. Blocks."""
    text = result.text
    head = text[: fitting_length(text, _HEAD)]
    tail = text[len(text) - fitting_length(text[::-1], _TAIL) :]
    saved = SavedOutput(ctx.jobs.output_folder)
    if ctx.recipient.has_tool("job"):
        saved.keep()
        saved.add(text.encode(errors="replace"))
        saved.close()
    with ctx.wording():
        omitted = len(text) - len(head) - len(tail)
        gap = f"[... {omitted:,} characters omitted to fit the client. {saved.how_to_page()}]"
    parts = (head.removesuffix("\n"), gap, tail.removeprefix("\n"))
    return replace(result, text="\n".join(parts))
