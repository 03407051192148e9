"""Other servers' prompts and resources, as one client of this process may see them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import mcp_types as types

from kodine.errors import KodineError, ToolError, UsageError
from kodine.gate import check, why_off
from kodine.host import Host
from kodine.tools.base import Context
from kodine.upstream.addresses import possible_owners, qualified, split
from kodine.upstream.exchange import Json
from kodine.upstream.hub import LISTING_WAIT_SECONDS
from kodine.upstream.prompts import UpstreamPrompt
from kodine.upstream.reading import ReadingTool
from kodine.upstream.resources import RESOURCE_LISTS, ResourceReader
from kodine.upstream.tool import Arguments
from kodine.workspace.text import one_line, shorten
from kodine_mcp.profile import Profile

if TYPE_CHECKING:
    from kodine.upstream.server import Server


@dataclass(frozen=True)
class Relay:
    """Finds what a request names. Getting a prompt or reading a resource is left to the gate."""

    host: Host
    ctx: Context
    profile: Profile

    def servers(self) -> list["Server"]:
        """Those with a tool that both the rules and `--tools` leave to the client."""
        servers = self.host.upstreams.servers_of(self.ctx.caller)
        return [s for s in servers if s.is_open_to(self.ctx.policy, self.profile.offers)]

    def readers(self) -> list[ResourceReader]:
        """One for each server whose resources the client may read, perhaps after a question."""
        readers = (s.reader for s in self.servers() if s.catalog.offers("resources"))
        return [reader for reader in readers if why_off(reader, self.ctx) is None]

    def prompts(self) -> list[UpstreamPrompt]:
        servers = self.servers()
        return [p for p in self.host.upstreams.prompts(self.ctx) if p.server in servers]

    def templates(self) -> list[Json]:
        return [entry for reader in self.readers() for entry in reader.templates(self.ctx)]

    async def find_prompt(self, name: str) -> UpstreamPrompt | None:
        """Waits for the server that would have it. Raises ToolError if that is down."""
        for server in self.host.upstreams.servers_of(self.ctx.caller):
            if server.may_have(name) and all(prompt.name != name for prompt in self.prompts()):
                await server.connected()
                await server.await_lists(["prompts"], LISTING_WAIT_SECONDS, fresh=True)
        return next((prompt for prompt in self.prompts() if prompt.name == name), None)

    async def find_server(self, address: str) -> "Server":
        """The server that has a resource. Raises ToolError rather than guess among several."""
        upstreams, (name, uri) = self.host.upstreams, split(address)
        servers = upstreams.servers_of(self.ctx.caller)
        if name is None:
            await upstreams.settle_catalogs(self.ctx.caller, RESOURCE_LISTS)
            owners = possible_owners(uri, servers) if uri else []
        else:
            owners = [server for server in servers if server.name == name]
        for owner in owners:
            if owner.catalog.capabilities is None:
                await owner.connected()
        shown, open_owners = shorten(one_line(address), 200), self.servers()
        # A closed server is still an owner, so that its URI is never sent to another one.
        choices = [qualified(s.name, shown) for s in owners if s in open_owners]
        if len(owners) > 1 and choices:
            raise UsageError(
                f"More than one server may have {shown}. Ask for {' or '.join(choices)}."
            )
        if not choices:
            missing = [f'"{s.name}"' for s in servers if s.catalog.capabilities is None]
            note = f" These have not answered: {', '.join(missing)}." if missing else ""
            raise UsageError(f"No MCP server that is open to you has the resource {shown}.{note}")
        return owners[0]

    async def find_reader(self, address: str) -> ResourceReader:
        server = await self.find_server(address)
        if not server.catalog.offers("resources"):
            raise UsageError(f'The MCP server "{server.name}" has no resources.')
        return server.reader

    async def require_allowed(self, tool: ReadingTool, values: Json) -> None:
        """For a request that cannot ask the user. Raises ToolError unless the rules allow it."""
        decision = await check(tool, Arguments(values=values), self.ctx)
        if decision.action != "allow":
            raise ToolError(f"The rules do not allow {tool.name} for this without asking.")

    async def complete(self, params: types.CompleteRequestParams) -> types.CompleteResult:
        """The server's suggestions for an argument. Empty if it cannot or may not be asked."""
        nothing = types.CompleteResult(completion=types.Completion(values=[]))
        asked = params.model_dump(by_alias=True, exclude_none=True, exclude={"meta"})
        tool: ReadingTool | None
        try:
            if isinstance(params.ref, types.PromptReference):
                tool = await self.find_prompt(params.ref.name)
                asked["ref"]["name"] = tool and tool.own_name
            else:
                tool = await self.find_reader(params.ref.uri)
                asked["ref"]["uri"] = split(params.ref.uri)[1]
            if tool is None or not tool.server.catalog.offers("completions"):
                return nothing
            await self.require_allowed(tool, {})
            reply = await tool.server.request("completion/complete", asked, self.ctx)
        except KodineError:
            return nothing
        return types.CompleteResult.model_validate({"completion": reply["completion"]})
