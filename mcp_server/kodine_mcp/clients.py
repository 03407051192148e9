"""What the server remembers about each client, and how it tells them apart."""

import hashlib
from collections import OrderedDict
from dataclasses import dataclass, field

from mcp.server.session import ServerSession
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from kodine.config.model import Config
from kodine.host import Host
from kodine.workspace.caller import Caller, Run
from kodine.workspace.text import one_line, shorten
from kodine_mcp.user import Request

MAX_CLIENTS = 1000


@dataclass
class Client:
    name: str
    caller: Caller
    session: ServerSession | None = None
    """Set for a handshake client, to tell it when a list changes."""
    has_memory: bool = True
    """False where each call comes alone, as from a stateless client over HTTP."""
    was_asked_about_trust: bool = False
    told: set[str] = field(default_factory=set)

    def news(self, config: Config) -> list[str]:
        """The configuration warnings that it has not had. Many clients hide our stderr."""
        fresh = [warning for warning in config.warnings if warning not in self.told]
        self.told = set(config.warnings)
        return fresh


class Clients:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._known: OrderedDict[str, Client] = OrderedDict()
        self._strangers = Run("MCP clients without a name", owner=None)
        self._seen_by_strangers: dict[str, str] = {}

    def of(self, request: Request) -> Client:
        is_stateless = request.protocol_version in MODERN_PROTOCOL_VERSIONS
        params = request.session.client_params
        name = shorten(one_line(params.client_info.name), 60) if params else "mcp"
        if (key := _key_of(request, is_stateless)) is None:
            caller = self._host.new_caller(self._strangers)
            caller.seen = self._seen_by_strangers
            # It would be asked about trust on every call, so that is left to `kodine trust`.
            return Client(name, caller, has_memory=False, was_asked_about_trust=True)
        if key not in self._known:
            # A name in the URL means the same client to every process that serves the project.
            digest = hashlib.sha256(ascii(key).encode()).hexdigest()
            run = Run(f"MCP client {name}")
            if request.request is not None:
                name = f"{name}#{digest[:6]}"
                run = Run(f"MCP client {name}", owner=digest, key=digest)
            self._known[key] = Client(name, self._host.new_caller(run))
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
