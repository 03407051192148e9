"""Which servers each caller has: those in the configuration, and those of its own session."""

import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio.abc import TaskGroup

from kodine.config.mcp_settings import McpSettings
from kodine.config.model import Config
from kodine.errors import ToolError
from kodine.permissions.keys import KNOWN_NAMES
from kodine.tools.base import AnyTool, Context
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller

if TYPE_CHECKING:
    from kodine.upstream.catalog import ListKind
    from kodine.upstream.prompts import UpstreamPrompt
    from kodine.upstream.server import Server

LISTING_WAIT_SECONDS = 4
_CHECK_WAIT_SECONDS = 30

_ToolT = TypeVar("_ToolT", bound=AnyTool)


class Upstreams:
    """`reserved` holds the names of the built-in tools."""

    def __init__(
        self, root: Path, background: TaskGroup, activity: ActivityLog, reserved: list[str]
    ) -> None:
        self._root, self._background, self._activity = root, background, activity
        self._reserved = {*reserved, *KNOWN_NAMES}
        self._id = uuid.uuid4().hex
        self._shared: dict[str, Server] = {}
        self._own: dict[str, dict[str, Server]] = {}
        self._own_prompts: set[str] = set()

    def follow(self, config: Config) -> None:
        """Starts, restarts and stops servers to match `config`, and waits for none of it."""
        self._shared = self._matched(self._shared, config.settings.mcp)
        self._own_prompts = {*config.commands, *config.agents}

    def attach(self, caller: Caller, servers: Mapping[str, McpSettings]) -> None:
        """Sets the servers that this caller alone has. An empty mapping closes them."""
        if own := self._matched(self._own.pop(caller.id, {}), servers):
            self._own[caller.id] = own

    async def settle(self, caller: Caller, seconds: float = LISTING_WAIT_SECONDS) -> None:
        """Gives servers that have only just been started a moment to list their tools."""
        for server in self.servers_of(caller):
            await server.first_attempt(seconds)

    async def settle_catalogs(
        self, caller: Caller, kinds: Sequence["ListKind"] = ("prompts",), *, fresh: bool = False
    ) -> None:
        """As `settle`, for the other lists. `fresh` asks again where changes are not announced."""
        await self.settle(caller)
        async with anyio.create_task_group() as waiting:
            for server in self.servers_of(caller):
                waiting.start_soon(server.await_lists, kinds, LISTING_WAIT_SECONDS, fresh)

    async def reach(self, tool: str, caller: Caller) -> None:
        """Waits for the server that would have this tool. Raises ToolError if it is down."""
        failure = None
        for server in self.servers_of(caller):
            if server.may_have(tool) and all(t.name != tool for t in self.tools(caller)):
                try:
                    await server.connected()
                except ToolError as error:
                    failure = error
        if failure and all(t.name != tool for t in self.tools(caller)):
            raise failure

    def may_have(self, pattern: str) -> bool:
        return any(server.may_have(pattern) for server in self._shared.values())

    def tools(self, caller: Caller) -> list[AnyTool]:
        """The servers' own tools, and one that reads resources for each server that has them."""
        return list(self._by_name(caller, _tools_of, self._reserved)[0].values())

    def prompts(self, ctx: Context) -> list["UpstreamPrompt"]:
        """The prompts that the rules leave to this caller. Each runs through the gate."""
        prompts = self._by_name(ctx.caller, _prompts_of, self._own_prompts)[0].values()
        return [p for p in prompts if not (p.is_banned(ctx.policy) or p.why_unavailable(ctx))]

    def instructions(self, ctx: Context) -> list[str]:
        """A section of text for each server that has instructions and is open to this caller."""
        servers = self.servers_of(ctx.caller)
        return [s.instructions for s in servers if s.instructions and s.is_open_to(ctx.policy)]

    def news(self, caller: Caller, *, slow: bool = False) -> list[str]:
        """The failures that this caller's user has not been told of, and any `slow` starts."""
        outages = (server.outage for server in self.servers_of(caller) if server.problem)
        notices = {outage.id: outage.text for outage in outages if outage}
        clashes = self._by_name(caller, _tools_of, self._reserved)[1]
        clashes += self._by_name(caller, _prompts_of, self._own_prompts)[1]
        notices |= {text: text for text in clashes}
        for server in self.servers_of(caller):
            for kind, problem in server.catalog.problems.items():
                text = f'Some {kind} of the MCP server "{server.name}" may be missing: {problem}.'
                notices[text] = server.redact(text)
            if slow and server.is_starting:
                text = (
                    f'The MCP server "{server.name}" is still starting, so its tools are missing.'
                )
                notices[text] = text
        fresh = [text for key, text in notices.items() if key not in caller.told]
        caller.told.update(notices)
        return fresh

    async def states(self, config: Config) -> dict[str, str | None]:
        """Each enabled server's problem, or None if it works. Starts those that are not running."""
        self.follow(config)
        return {name: await _problem(server) for name, server in dict(self._shared).items()}

    async def problem_of(self, name: str, settings: McpSettings) -> str | None:
        """Connects to one server for a moment, and says what is wrong. None if it works."""
        with closing(self._start(name, settings, None)) as server:
            return await _problem(server)

    def servers_of(self, caller: Caller) -> list["Server"]:
        return list((self._shared | self._own.get(caller.id, {})).values())

    def _by_name(
        self, caller: Caller, items_of: Callable[["Server"], Sequence[_ToolT]], taken: set[str]
    ) -> tuple[dict[str, _ToolT], list[str]]:
        """Tools or prompts, and a notice for each that is left out because its name is taken."""
        items: dict[str, _ToolT] = {}
        clashes = []
        for server in self.servers_of(caller):
            for item in items_of(server):
                if item.name in taken or item.name in items:
                    clashes.append(
                        f'{item.name} of the MCP server "{server.name}" is left out, because '
                        "that name is taken. Give the server another name."
                    )
                else:
                    items[item.name] = item
        return items, clashes

    def _matched(
        self, running: dict[str, "Server"], wanted: Mapping[str, McpSettings]
    ) -> dict[str, "Server"]:
        kept = {name: s for name, s in running.items() if wanted.get(name) == s.settings}
        for name in running.keys() - kept.keys():
            running[name].close()
        return {
            name: kept.get(name) or self._start(name, settings, running.get(name))
            for name, settings in wanted.items()
            if settings.enabled
        }

    def _start(self, name: str, settings: McpSettings, replaced: "Server | None") -> "Server":
        from kodine.upstream.server import Server

        self._activity.hide(settings.secrets())
        server = Server(name, settings, self._root, self._id, self._activity, self.servers_of)
        self._background.start_soon(server.keep_connected, replaced)
        return server


def _tools_of(server: "Server") -> Sequence[AnyTool]:
    return [*server.tools, server.reader] if server.catalog.offers("resources") else server.tools


def _prompts_of(server: "Server") -> Sequence["UpstreamPrompt"]:
    return server.prompts


async def _problem(server: "Server") -> str | None:
    await server.first_attempt(_CHECK_WAIT_SECONDS)
    if server.is_starting:
        return f"it has not answered in {_CHECK_WAIT_SECONDS} s"
    return server.problem
