"""What the server remembers about each client, and how it tells them apart."""

import hashlib
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from kodine.workspace.caller import Caller, Run
from kodine.workspace.jobs import UNATTENDED_SECONDS, Jobs
from kodine.workspace.kept_grants import KeptGrants
from kodine.workspace.text import one_line, shorten
from kodine_mcp.user import Request

MAX_CLIENTS = 1000


@dataclass
class Client:
    """One client, with a Caller for each working folder that it has used."""

    name: str
    run: Run
    session: ServerSession | None = None
    """Set for a handshake client, to tell it when a list changes."""
    has_memory: bool = True
    """False where each call comes alone, as from a stateless client over HTTP."""
    seen: dict[str, str] = field(default_factory=dict)
    """As on a Caller. It is by absolute path, so it holds from any folder."""
    callers: dict[Path, Caller] = field(default_factory=dict)
    folder: Path | None = None
    """The working folder of its last call."""
    has_listed_roots: bool = False
    ignores_roots_requests: bool = False
    asked_about_trust: set[Path] = field(default_factory=set)
    told: set[str] = field(default_factory=set)
    _job_owners: set[str] = field(default_factory=set)
    """The callers whose jobs are abandoned when the session ends."""

    def caller_in(self, folder: Path) -> Caller:
        """An approval names paths from one working folder, so it does not move with the client."""
        if folder not in self.callers:
            self.callers[folder] = Caller(KeptGrants(folder), self.run)
            self.callers[folder].seen = self.seen
        return self.callers[folder]

    def hold_jobs(self, request: Request, jobs: Jobs, caller: Caller) -> None:
        """Has an HTTP client's jobs count as abandoned once it has left."""
        if request.request is None:
            return
        if self.session is None:
            jobs.abandon(caller.id, after=UNATTENDED_SECONDS)
        elif caller.id not in self._job_owners and jobs.owned_by(caller.id):
            self._job_owners.add(caller.id)
            # The SDK gives a low-level handler no public way to hear that a session has ended.
            self.session._connection.exit_stack.callback(jobs.abandon, caller.id)

    def news(self, warnings: Sequence[str]) -> list[str]:
        """Those of the warnings that it has not had. Many clients hide our stderr."""
        fresh = [warning for warning in warnings if warning not in self.told]
        self.told = set(warnings)
        return fresh


class Clients:
    def __init__(self) -> None:
        self._known: OrderedDict[str, Client] = OrderedDict()
        self._strangers = Run("MCP clients without a name", owner=None)
        self._seen_by_strangers: dict[str, str] = {}

    def of(self, request: Request) -> Client:
        is_stateless = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        params = request.session.client_params
        name = shorten(one_line(params.client_info.name), 60) if params else "mcp"
        if (key := _key_of(request, is_stateless)) is None:
            return Client(name, self._strangers, has_memory=False, seen=self._seen_by_strangers)
        if key not in self._known:
            # A name in the URL means the same client to every process that serves the project.
            digest = hashlib.sha256(ascii(key).encode()).hexdigest()
            run = Run(f"MCP client {name}")
            if request.request is not None:
                name = f"{name}#{digest[:6]}"
                run = Run(f"MCP client {name}", owner=digest, key=digest)
                if not is_stateless:
                    # The journal keeps a run for as long as its client is known here.
                    request.session._connection.exit_stack.callback(self._known.pop, key, None)
            self._known[key] = Client(name, run)
            if len(self._known) > MAX_CLIENTS:
                self._known.popitem(last=False)
        self._known.move_to_end(key)
        client = self._known[key]
        client.session = None if is_stateless else client.session or request.session
        return client

    def sessions(self) -> list[ServerSession]:
        return [client.session for client in self._known.values() if client.session]


def _key_of(request: Request, is_stateless: bool) -> str | None:
    if (http := request.request) is None:
        return "stdio"
    if session := http.query_params.get("session_id") if "/messages" in http.url.path else None:
        return f"session {session}"
    if not is_stateless:
        return f"session {http.headers.get('mcp-session-id')}"
    return f"name {name}" if (name := http.query_params.get("client")) else None
