"""Which servers each caller has: those in the configuration, and those of its own session."""

import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from anyio.abc import TaskGroup

from kodine.config.model import Config
from kodine.config.schema import McpSettings
from kodine.errors import ToolError
from kodine.permissions.keys import KNOWN_NAMES
from kodine.tools.base import AnyTool
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller

if TYPE_CHECKING:
    from kodine.upstream.server import Server

LISTING_WAIT_SECONDS = 4
_CHECK_WAIT_SECONDS = 30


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

    def follow(self, config: Config) -> None:
        """Starts, restarts and stops servers to match `config`, and waits for none of it."""
        self._shared = self._matched(self._shared, config.settings.mcp)

    def attach(self, caller: Caller, servers: Mapping[str, McpSettings]) -> None:
        """Sets the servers that this caller alone has. An empty mapping closes them."""
        if own := self._matched(self._own.pop(caller.id, {}), servers):
            self._own[caller.id] = own

    async def settle(self, caller: Caller) -> None:
        """Gives servers that have only just been started a moment to list their tools."""
        for server in self._servers_of(caller):
            await server.first_attempt(LISTING_WAIT_SECONDS)

    async def reach(self, tool: str, caller: Caller) -> None:
        """Waits for the server that would have this tool. Raises ToolError if it is down."""
        failure = None
        for server in self._servers_of(caller):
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
        return self._sorted_out(caller)[0]

    def news(self, caller: Caller, *, slow: bool = False) -> list[str]:
        """The failures that this caller's user has not been told of, and any `slow` starts."""
        outages = (server.outage for server in self._servers_of(caller) if server.problem)
        notices = {outage.id: outage.text for outage in outages if outage}
        notices |= {text: text for text in self._sorted_out(caller)[1]}
        for server in self._servers_of(caller):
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
        servers = dict(self._shared)
        for server in servers.values():
            await server.first_attempt(_CHECK_WAIT_SECONDS)
        slow = f"it has not answered in {_CHECK_WAIT_SECONDS} s"
        return {name: slow if s.is_starting else s.problem for name, s in servers.items()}

    def _servers_of(self, caller: Caller) -> list["Server"]:
        return list((self._shared | self._own.get(caller.id, {})).values())

    def _sorted_out(self, caller: Caller) -> tuple[list[AnyTool], list[str]]:
        """The tools, and a notice for each that is left out because its name is taken."""
        tools: dict[str, AnyTool] = {}
        clashes = []
        for server in self._servers_of(caller):
            for tool in server.tools:
                if tool.name in self._reserved or tool.name in tools:
                    clashes.append(
                        f'{tool.name} of the MCP server "{server.name}" is left out, because '
                        "that name is taken. Give the server another name."
                    )
                else:
                    tools[tool.name] = tool
        return list(tools.values()), clashes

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
        server = Server(name, settings, self._root, self._id, self._activity.without_secrets)
        self._background.start_soon(server.keep_connected, replaced)
        return server
