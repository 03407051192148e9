"""What reading a server's resource and getting its prompt have in common."""

from abc import abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.tools.base import Context, Plan
from kodine.upstream.exchange import Json, RefusedError
from kodine.upstream.file_uris import ruling_on_file
from kodine.upstream.results import to_result
from kodine.upstream.tool import Arguments, UpstreamTool

if TYPE_CHECKING:
    from kodine.upstream.server import Server


@dataclass(frozen=True)
class ReadResult(ToolResult):
    """A result as a model takes it, with the whole reply for an MCP client."""

    reply: Json = field(default_factory=dict)
    error_code: int | None = None
    """The server's own JSON-RPC code, if it refused."""


class ReadingTool(UpstreamTool):
    """A request that is no tool call, made as a read-only tool so that it is judged and logged."""

    def __init__(self, server: "Server", name: str, definition: Json) -> None:
        super().__init__(server, name, definition | {"annotations": {"readOnlyHint": True}})

    @abstractmethod
    async def fetch(self, values: Json, ctx: Context) -> tuple[Json, list[Json]]:
        """The reply for an MCP client, and the same as content blocks for a model."""

    def why_unavailable(self, ctx: Context) -> str | None:
        if self.server.is_open_to(ctx.policy):
            return None
        return f'every tool of the MCP server "{self.server.name}" is denied or switched off'

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        async def run() -> ToolResult:
            try:
                reply, blocks = await self.fetch(args.values, ctx)
            except ToolError as error:
                code = error.code if isinstance(error, RefusedError) else None
                return ReadResult(str(error), is_error=True, error_code=code)
            folder, redact = ctx.jobs.output_folder, self.server.redact
            shown = await anyio.to_thread.run_sync(
                to_result, {"content": blocks}, False, folder, redact
            )
            return ReadResult(shown.text, images=shown.images, reply=reply)

        return self._plan_of(args, run)

    def _screened(self, contents: Json, ctx: Context) -> Json:
        """A resource that came unasked, or a note in its place if it is a protected file."""
        if ruling_on_file(contents["uri"], self.server.folder, ctx) == "allow":
            return contents
        note = "[Kodine left this file out, because the permission rules protect it.]"
        return {"uri": contents["uri"], "mimeType": "text/plain", "text": note}
