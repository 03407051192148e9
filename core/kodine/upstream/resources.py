"""Lists and reads another server's resources, under the rules."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import anyio

from kodine.errors import UsageError
from kodine.permissions.rules import Need
from kodine.tools.base import Context
from kodine.upstream.addresses import public_template, public_uri, split
from kodine.upstream.catalog import ListKind
from kodine.upstream.exchange import Json
from kodine.upstream.file_uris import file_needs, ruling_on_file
from kodine.upstream.names import tool_names
from kodine.upstream.reading import ReadingTool
from kodine.upstream.tool import Arguments
from kodine.workspace.text import one_line, shorten

if TYPE_CHECKING:
    from kodine.upstream.server import Server

RESOURCE_LISTS: tuple[ListKind, ...] = ("resources", "resource templates")
_URI = {"type": "string", "description": "The resource's URI. Leave it out to list the resources."}


class ResourceReader(ReadingTool):
    """The tool `<server>_read_resource`. Agents call it, and `resources/read` runs as it."""

    def __init__(self, server: "Server") -> None:
        own_name = "read_resource"
        while any(tool.own_name == own_name for tool in server.tools):
            own_name += "_"
        definition = {
            "name": own_name,
            "description": (
                f'Read a resource of the MCP server "{server.name}", such as one that a result '
                "of its tools links to, or list its resources."
            ),
            "inputSchema": {"properties": {"uri": _URI}},
        }
        super().__init__(server, tool_names(server.name, [own_name])[own_name], definition)

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        files = file_needs(self._own_uri(args.values), self.server.folder, ctx)
        return [*await super().needs(args, ctx), *files]

    async def resources(self, ctx: Context) -> list[Json]:
        """The listed resources at their public addresses, without files that may not be read."""
        server = self.server
        listed = server.catalog.lists.get("resources", [])

        def readable() -> list[Json]:
            return [r for r in listed if ruling_on_file(r["uri"], server.folder, ctx) != "deny"]

        return [
            resource | {"uri": public_uri(resource["uri"], server, ctx.caller)}
            for resource in await anyio.to_thread.run_sync(readable)
        ]

    def templates(self, ctx: Context) -> list[Json]:
        """The resource templates, at their public addresses."""
        return [
            entry | {"uriTemplate": public_template(entry["uriTemplate"], self.server, ctx.caller)}
            for entry in self.server.catalog.lists.get("resource templates", [])
        ]

    async def fetch(self, values: Json, ctx: Context) -> tuple[Json, list[Json]]:
        if not (uri := self._own_uri(values)):
            return {}, [{"type": "text", "text": await self._listing(ctx)}]
        reply = await self.server.request("resources/read", {"uri": uri}, ctx)
        contents = []
        for part in reply["contents"]:
            if part["uri"] == uri:
                contents.append(part | {"uri": values["uri"]})
            else:
                address = public_uri(part["uri"], self.server, ctx.caller)
                contents.append(self._screened(part, ctx) | {"uri": address})
        return {"contents": contents}, list(map(_as_block, contents))

    def _own_uri(self, values: Json) -> str:
        """The URI as the server knows it. Empty if none was given."""
        address = values.get("uri") or ""
        if not isinstance(address, str) or values.keys() - {"uri"}:
            raise UsageError(f"Invalid arguments for {self.name}: it takes only `uri`, a string.")
        owner, uri = split(address)
        if owner not in (None, self.server.name):
            raise UsageError(f'That resource is one of the MCP server "{owner}". Read it there.')
        return uri

    async def _listing(self, ctx: Context) -> str:
        server = self.server
        await server.connected()
        await server.await_lists(RESOURCE_LISTS, server.settings.seconds, fresh=True)
        lines = []
        for entry in [*await self.resources(ctx), *self.templates(ctx)]:
            about = shorten(one_line(entry.get("description") or entry["name"]), 200)
            lines.append(f"{entry.get('uri') or entry['uriTemplate']}  {about}")
        for kind in RESOURCE_LISTS:
            if problem := server.catalog.problems.get(kind):
                lines.append(server.redact(f"[Some {kind} may be missing: {problem}.]"))
        return "\n".join(lines) or "The server lists no resources."


def _as_block(contents: Json) -> Json:
    if "blob" in contents and contents.get("mimeType", "").startswith("image/"):
        return {"type": "image", "mimeType": contents["mimeType"], "data": contents["blob"]}
    return {"type": "resource", "resource": contents}
