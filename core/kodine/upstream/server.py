"""One server over time: connecting, noticing that it is gone, and connecting again."""

import importlib
import uuid
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import anyio

from kodine.config.mcp_settings import McpSettings
from kodine.errors import ToolError
from kodine.permissions.policy import Policy
from kodine.tools.base import AnyTool, Context
from kodine.upstream.catalog import Catalog, ListKind, OnUpdate
from kodine.upstream.exchange import Exchange, Json, LostError, Method, NotSentError, RefusedError
from kodine.upstream.lineage import is_ancestor
from kodine.upstream.names import plain, tool_names
from kodine.upstream.prompts import UpstreamPrompt
from kodine.upstream.resources import ResourceReader
from kodine.upstream.tool import UpstreamTool
from kodine.workspace.activity import ActivityLog
from kodine.workspace.caller import Caller
from kodine.workspace.loading import load
from kodine.workspace.processes import OutputWindow
from kodine.workspace.system import pathnames
from kodine.workspace.text import one_line, shorten

if TYPE_CHECKING:
    from kodine.upstream.connection import Connection

_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.5, 60
_STABLE_SECONDS = 30
_POST_MORTEM_SECONDS = 3
_LAST_LINES, _LAST_BYTES = 5, 8000
_LONGEST_INSTRUCTIONS = 20_000
_SIGN_IN = "kodine mcp-login"

ToolFilter = Callable[[AnyTool], bool]


@dataclass(frozen=True)
class Outage:
    """A run of failures, of which a user is told only the first."""

    text: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)


class Server:
    """Its tools stay listed while it is down, so that a call can bring it back."""

    def __init__(
        self,
        name: str,
        settings: McpSettings,
        root: Path,
        host: str,
        activity: ActivityLog,
        servers_of: Callable[[Caller], list["Server"]],
    ) -> None:
        self.name, self.settings, self.redact = name, settings, activity.without_secrets
        self._root, self._host, self._hide = root, host, activity.hide
        self.folder = root / pathnames.expanduser(settings.cwd or "")
        self.servers_of = servers_of
        """All the servers that a caller has, among which a resource's URI must be clear."""
        self.catalog = Catalog(host)
        self.tools: list[UpstreamTool] = []
        self.reader = ResourceReader(self)
        self._prompts: tuple[int, list[UpstreamPrompt]] = (0, [])
        self.problem: str | None = None
        self.outage: Outage | None = None
        self._connection: Connection | None = None
        self._born, self._connected_at = anyio.current_time(), float("inf")
        self._life, self._pause = anyio.CancelScope(), anyio.CancelScope()
        self._launched, self._changed, self._ended = anyio.Event(), anyio.Event(), anyio.Event()

    @property
    def is_starting(self) -> bool:
        return self._connection is None and self.problem is None

    @property
    def prompts(self) -> list[UpstreamPrompt]:
        if self._prompts[0] != self.catalog.version:
            named = self._named(self.catalog.lists.get("prompts", []))
            prompts = [UpstreamPrompt(self, name, entry) for name, entry in named.items()]
            self._prompts = (self.catalog.version, prompts)
        return self._prompts[1]

    @property
    def instructions(self) -> str:
        """Its instructions, under a heading that says whose they are. Empty if it has none."""
        if not (text := self.catalog.instructions.strip()):
            return ""
        if len(text) > _LONGEST_INSTRUCTIONS:
            text = f"{text[:_LONGEST_INSTRUCTIONS]}\n[The rest is left out, as it is too long.]"
        return (
            f'# Instructions from the MCP server "{self.name}"\n'
            f"The names of its tools and prompts start with `{plain(self.name)}_` here.\n\n{text}"
        )

    def is_open_to(self, policy: Policy, is_offered: ToolFilter | None = None) -> bool:
        """Whether any of its tools is left to a caller. If none is, it shows nothing else either.

        For a server with no tools, the rules on the tool that reads its resources decide.
        """
        tools = filter(is_offered, self.tools or [self.reader])
        return any(not tool.is_banned(policy) for tool in tools)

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

    async def await_lists(self, kinds: Sequence[ListKind], seconds: float, fresh: bool) -> None:
        """Waits for its first lists, until the connection is this old.

        With `fresh`, a server that does not announce changes is asked again and given as long.
        """
        if connection := self._connection:
            since = anyio.current_time() if fresh else self._connected_at
            with anyio.CancelScope(deadline=since + seconds):
                await connection.follower.await_lists(kinds, fresh)

    @asynccontextmanager
    async def subscription(self, uri: str, on_update: OnUpdate) -> AsyncIterator[None]:
        """Calls `on_update` whenever the resource changes, also after a lost connection."""
        connection = await self.connected()
        if not self.catalog.offers("resources", "subscribe"):
            raise ToolError(f'The MCP server "{self.name}" does not take subscriptions.')
        try:
            with self.catalog.watching(uri, on_update):
                if problem := await connection.follower.subscribe(uri):
                    text = f'The MCP server "{self.name}" refused the subscription: {problem}.'
                    raise ToolError(self.redact(text))
                yield
        finally:
            if self._connection:
                self._connection.follower.subscribe_again()

    async def request(self, method: Method, params: Json, ctx: Context) -> Json:
        """The server's reply. Raises ToolError, which says whether the request may have run."""
        for _ in range(2):
            connection = await self.connected()
            changed = self._changed
            try:
                exchange = Exchange(self.name, ctx, self.settings.seconds)
                return await connection.request(method, params, exchange)
            except (LostError, NotSentError) as error:
                with anyio.move_on_after(_POST_MORTEM_SECONDS):
                    await changed.wait()
                if isinstance(error, LostError):
                    raise ToolError(
                        f'The MCP server "{self.name}" was lost during this call: '
                        f"{self.problem or 'the connection closed'}. The call may have run, so it "
                        "was not repeated. Check what it did before calling again."
                    ) from error
            except RefusedError as error:
                raise RefusedError(self.redact(str(error)), error.code) from error
            except ToolError as error:
                raise ToolError(self.redact(str(error))) from error
        raise ToolError(f"Nothing ran. {self._complaint()}")

    async def keep_connected(self, replaced: "Server | None") -> None:
        try:
            with self._life:
                if replaced:
                    self.catalog.adopt_watchers(replaced.catalog)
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
        await load(importlib.import_module, "kodine.upstream.connection")
        from kodine.upstream.connection import stay_connected
        from kodine.upstream.oauth import Credentials

        credentials = Credentials(self.name, self.settings, self._hide)
        self._born, pause = anyio.current_time(), _FIRST_PAUSE_SECONDS
        self._launched.set()
        while True:
            stderr, self._connected_at = OutputWindow(0, _LAST_BYTES), float("inf")
            cause = await stay_connected(
                self.settings, self._root, stderr, credentials, self.catalog, self._listed
            )
            if anyio.current_time() - self._connected_at > _STABLE_SECONDS:
                pause, self.outage = _FIRST_PAUSE_SECONDS, None
            self._fail(_shown(self.redact(cause)) + self._last_words(stderr))
            with anyio.move_on_after(pause) as self._pause:
                await credentials.await_sign_in()
            pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)

    def _named(self, definitions: list[Json]) -> dict[str, Json]:
        """The definitions of tools or prompts, by the names that they have here."""
        by_name = {definition["name"]: definition for definition in definitions}
        return {name: by_name[own] for own, name in tool_names(self.name, list(by_name)).items()}

    def _listed(self, connection: "Connection", definitions: list[Json]) -> None:
        if self.settings.is_imported and self.catalog.is_kodine:
            # A client's own list of servers names Kodine too, perhaps behind a script or a URL.
            self.catalog = Catalog(self._host)
            self.catalog.capabilities, self.problem = {}, "it is Kodine itself"
            self.close()
            return
        named = self._named(self.catalog.routed(definitions))
        self.tools = [UpstreamTool(self, name, definition) for name, definition in named.items()]
        self.reader = ResourceReader(self)
        if connection is not self._connection:
            self._connected_at = anyio.current_time()
            self._become(connection, None)

    def _fail(self, problem: str) -> None:
        # A sign-in is up to the user, so they hear of it even in the midst of other failures.
        if _SIGN_IN in problem and self.outage and _SIGN_IN not in self.outage.text:
            self.outage = None
        self._become(None, problem)
        self.outage = self.outage or Outage(self._complaint())

    def _become(self, connection: "Connection | None", problem: str | None) -> None:
        self._connection, self.problem = connection, problem
        self._changed.set()
        self._changed = anyio.Event()

    def _complaint(self) -> str:
        problem = self.problem or "it keeps dropping the connection"
        advice = "" if _SIGN_IN in problem else " Check its settings."
        return f'The MCP server "{self.name}" is not available: {problem}.{advice}'

    def _last_words(self, stderr: OutputWindow) -> str:
        lines = [line.strip() for line in self.redact(stderr.text()).splitlines() if line.strip()]
        # A line whose start is gone may begin with the end of a secret.
        whole = lines[2:] if stderr.omitted else lines
        said = " | ".join(map(_shown, whole[-_LAST_LINES:]))
        return f" (its last output: {said})" if said else ""


def _shown(text: str) -> str:
    return shorten(one_line(text), 300)
