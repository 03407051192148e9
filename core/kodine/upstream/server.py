"""One server over time: connecting, noticing that it is gone, and connecting again."""

import importlib
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from kodine.config.schema import McpSettings
from kodine.errors import ToolError
from kodine.tools.base import Context
from kodine.upstream.exchange import Exchange, Json, LostError, NotSentError
from kodine.upstream.lineage import is_ancestor
from kodine.upstream.names import plain, tool_names
from kodine.upstream.tool import VIA, UpstreamTool
from kodine.workspace.processes import OutputWindow
from kodine.workspace.text import one_line, shorten

if TYPE_CHECKING:
    from kodine.upstream.connection import Connection

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60
_STABLE_SECONDS = 30
_POST_MORTEM_SECONDS = 3
_LAST_LINES, _LAST_BYTES = 5, 8000


@dataclass(frozen=True)
class Outage:
    """A run of failures, of which a user is told only the first."""

    text: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Server:
    """Its tools stay listed while it is down, so that a call can bring it back."""

    def __init__(
        self, name: str, settings: McpSettings, root: Path, host: str, redact: Callable[[str], str]
    ) -> None:
        self.name, self.settings, self.redact = name, settings, redact
        self._root, self._host = root, host
        self.tools: list[UpstreamTool] = []
        self.problem: str | None = None
        self.outage: Outage | None = None
        self._connection: Connection | None = None
        self._born, self._connected_at = anyio.current_time(), float("inf")
        self._life, self._pause = anyio.CancelScope(), anyio.CancelScope()
        self._launched, self._changed, self._ended = anyio.Event(), anyio.Event(), anyio.Event()

    @property
    def is_starting(self) -> bool:
        return self._connection is None and self.problem is None

    def may_have(self, tool: str) -> bool:
        return tool.startswith(f"{plain(self.name)}_")

    def close(self) -> None:
        self._life.cancel()

    async def first_attempt(self, seconds: float) -> None:
        """Waits for its outcome, until the server is this old. Our own imports do not count."""
        await self._launched.wait()
        with anyio.CancelScope(deadline=self._born + seconds):
            if self.is_starting:
                await self._changed.wait()

    async def connected(self) -> "Connection":
        """A waiting caller cuts the back-off short."""
        if self._connection is None and not self._ended.is_set():
            self._pause.cancel()
            await self._changed.wait()
        if self._connection is None:
            raise ToolError(f"Nothing ran. {self._complaint()}")
        return self._connection

    async def call(self, tool: str, arguments: Json, ctx: Context) -> Json:
        for _ in range(2):
            connection = await self.connected()
            changed = self._changed
            try:
                exchange = Exchange(self.name, ctx, self.settings.seconds)
                return await connection.call(tool, arguments, exchange)
            except (LostError, NotSentError) as error:
                with anyio.move_on_after(_POST_MORTEM_SECONDS):
                    await changed.wait()
                if isinstance(error, LostError):
                    raise ToolError(
                        f'The MCP server "{self.name}" was lost during this call: '
                        f"{self.problem or 'the connection closed'}. The call may have run, so it "
                        "was not repeated. Check what it did before calling again."
                    ) from error
            except ToolError as error:
                raise ToolError(self.redact(str(error))) from error
        raise ToolError(f"Nothing ran. {self._complaint()}")

    async def keep_connected(self, replaced: "Server | None") -> None:
        try:
            with self._life:
                if replaced:
                    # It may hold a port or a lock that this one needs.
                    await replaced._ended.wait()
                await self._connect_again_and_again()
        finally:
            self._launched.set()
            self._ended.set()
            self._become(None, self.problem or "it was closed, or its settings changed")

    async def _connect_again_and_again(self) -> None:
        if is_ancestor(self.settings):
            self.problem = "it is Kodine itself, which would start itself without end"
            return
        if flaw := self.settings.flaw():
            self._fail(flaw)
            return
        # The SDK takes about a second to import.
        await anyio.to_thread.run_sync(
            importlib.import_module, "kodine.upstream.connection", abandon_on_cancel=True
        )
        from kodine.upstream.connection import stay_connected

        self._born, pause = anyio.current_time(), _FIRST_PAUSE_SECONDS
        self._launched.set()
        while True:
            stderr, self._connected_at = OutputWindow(0, _LAST_BYTES), float("inf")
            cause = await stay_connected(self.settings, self._root, stderr, self._listed)
            if anyio.current_time() - self._connected_at > _STABLE_SECONDS:
                pause, self.outage = _FIRST_PAUSE_SECONDS, None
            self._fail(_shown(self.redact(cause)) + self._last_words(stderr))
            with anyio.move_on_after(pause) as self._pause:
                await anyio.sleep_forever()
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _listed(self, connection: "Connection", definitions: Sequence[Json]) -> None:
        # A tool that has come through this host before has gone round in a circle.
        by_name = {d["name"]: d for d in definitions if self._host not in _route(d)}
        self.tools = [
            UpstreamTool(self, name, by_name[own], [*_route(by_name[own]), self._host])
            for own, name in tool_names(self.name, list(by_name)).items()
        ]
        if connection is not self._connection:
            self._connected_at = anyio.current_time()
            self._become(connection, None)

    def _fail(self, problem: str) -> None:
        self._become(None, problem)
        self.outage = self.outage or Outage(self._complaint())

    def _become(self, connection: "Connection | None", problem: str | None) -> None:
        self._connection, self.problem = connection, problem
        self._changed.set()
        self._changed = anyio.Event()

    def _complaint(self) -> str:
        return (
            f'The MCP server "{self.name}" is not available: '
            f"{self.problem or 'it keeps dropping the connection'}. Check its settings."
        )

    def _last_words(self, stderr: OutputWindow) -> str:
        lines = [line.strip() for line in self.redact(stderr.text()).splitlines() if line.strip()]
        # A line whose start is gone may begin with the end of a secret.
        whole = lines[2:] if stderr.omitted else lines
        said = " | ".join(map(_shown, whole[-_LAST_LINES:]))
        return f" (its last output: {said})" if said else ""


def _shown(text: str) -> str:
    return shorten(one_line(text), 300)


def _route(definition: Json) -> list[object]:
    route = definition.get("_meta", {}).get(VIA)
    return route if isinstance(route, list) else []
