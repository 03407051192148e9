"""Lists and reads another server's resources, under the rules."""

import base64
from collections.abc import Sequence
from contextlib import suppress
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
from kodine.upstream.results import IMAGES_FOR_MODELS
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

    @property
    def listed(self) -> list[Json]:
        """The resources as the server lists them."""
        return self.server.catalog.lists.get("resources", [])

    def as_shown(self, resource: Json, ctx: Context) -> Json | None:
        """A listed resource at its public address. None for a file that may not be read.

        It blocks, since judging a path looks at the disk.
        """
        if ruling_on_file(resource["uri"], self.server.folder, ctx) == "deny":
            return None
        return resource | {"uri": public_uri(resource["uri"], self.server, ctx.caller)}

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
        shown = await anyio.to_thread.run_sync(lambda: [self.as_shown(r, ctx) for r in self.listed])
        lines = []
        for entry in [*filter(None, shown), *self.templates(ctx)]:
            about = shorten(one_line(entry.get("description") or entry["name"]), 200)
            lines.append(f"{entry.get('uri') or entry['uriTemplate']}  {about}")
        for kind in RESOURCE_LISTS:
            if problem := server.catalog.problems.get(kind):
                lines.append(server.redact(f"[Some {kind} may be missing: {problem}.]"))
        return "\n".join(lines) or "The server lists no resources."


def _as_block(contents: Json) -> Json:
    """One part of a resource, in a form that a model can take."""
    if "blob" not in contents:
        return {"type": "resource", "resource": contents}
    if contents.get("mimeType") in IMAGES_FOR_MODELS:
        return {"type": "image", "mimeType": contents["mimeType"], "data": contents["blob"]}
    text = f"[It is binary ({contents.get('mimeType', 'of no known type')}), and is not shown.]"
    # Servers send text files as blobs too.
    with suppress(ValueError):
        if "\0" not in (decoded := base64.b64decode(contents["blob"]).decode()):
            text = decoded
    return {"type": "resource", "resource": {"uri": contents["uri"], "text": text}}
