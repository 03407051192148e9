"""Serves many clients over streamable HTTP and SSE."""

import logging
import re
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import anyio
import uvicorn
from mcp.server.sse import SseServerTransport
from mcp.server.transport_security import TransportSecuritySettings
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

from kodine.errors import ConfigError, KodineError
from kodine.host import Host
from kodine_mcp.clients import MAX_CLIENTS
from kodine_mcp.connections import TimedConnection
from kodine_mcp.doorkeeper import HEALTH_PATH, MAX_BODY_BYTES, Doorkeeper, is_loopback
from kodine_mcp.profile import Profile
from kodine_mcp.server import Service

MAX_CONNECTIONS = 900
DRAIN_SECONDS = 30
_FLUSH_SECONDS = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Address:
    host: str
    port: int
    token: str | None
    names: frozenset[str]

    @classmethod
    def parse(cls, text: str, token: str | None, names: Sequence[str]) -> "Address":
        parts = re.fullmatch(r"(?:\[?([^\[\]]*)\]?:)?([0-9]{1,5})", text)
        if parts is None or int(parts[2]) > 65535:
            raise ConfigError(f"--http {text}: write PORT or HOST:PORT, such as 127.0.0.1:8765.")
        host, token = (parts[1] or "127.0.0.1").lower(), (token or "").strip() or None
        if not (token or is_loopback(host)):
            raise ConfigError(
                f"--http {text} would let other machines run commands here. "
                "Set KODINE_TOKEN to a long secret, or serve on 127.0.0.1."
            )
        return cls(host, int(parts[2]), token, frozenset([host, *map(str.lower, names)]))


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        # Uvicorn's own handler would cut the streams of running calls.
        yield


@dataclass(frozen=True)
class _SseStream:
    service: Service
    transport: SseServerTransport

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = self.service.server
        async with self.transport.connect_sse(scope, receive, send) as (read, write):
            await server.run(read, write, server.create_initialization_options())


async def serve_http(host: Host, profile: Profile, address: Address, stop: anyio.Event) -> None:
    service = Service(host, profile)
    await service.write_instructions()
    app = Doorkeeper(_routes(service), address.token, address.names, not is_loopback(address.host))
    settings = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        http=TimedConnection,
        ws="none",
        limit_concurrency=MAX_CONNECTIONS,
        timeout_keep_alive=75,
        timeout_graceful_shutdown=2,
    )
    server = _Server(settings)
    with _listen(address) as listener:
        shown = f"[{address.host}]" if ":" in address.host else address.host
        log.warning("serving %s at http://%s:%d/mcp", host.root, shown, listener.getsockname()[1])

        async def drain() -> None:
            await stop.wait()
            with anyio.move_on_after(DRAIN_SECONDS):
                await service.drain()
            await anyio.sleep(_FLUSH_SECONDS)
            # Idle streams are cut from here on, which is no error.
            logging.getLogger("uvicorn.error").setLevel(logging.CRITICAL)
            server.should_exit = True

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(service.announce_changes)
            tasks.start_soon(drain)
            await server.serve([listener])
            tasks.cancel_scope.cancel()


def _routes(service: Service) -> Starlette:
    async def health(request: Request) -> JSONResponse:
        if service.is_draining:
            return JSONResponse({"status": "draining"}, 503)
        return JSONResponse({"status": "ok"})

    # The SDK's own checks miss routes, so the doorkeeper makes them for all.
    unchecked = TransportSecuritySettings(enable_dns_rebinding_protection=False)
    sse = SseServerTransport("/messages/", unchecked)
    app = service.server.streamable_http_app(
        max_request_body_size=MAX_BODY_BYTES, max_sessions=MAX_CLIENTS, transport_security=unchecked
    )
    app.router.routes += [
        Route(HEALTH_PATH, health),
        Route("/sse", _SseStream(service, sse), methods=["GET"]),
        Mount("/messages/", sse.handle_post_message),
    ]
    return app


def _listen(address: Address) -> socket.socket:
    family = socket.AF_INET6 if ":" in address.host else socket.AF_INET
    try:
        listener = socket.create_server((address.host, address.port), family=family)
    except OSError as error:
        raise KodineError(
            f"Cannot listen on {address.host}:{address.port}: {error.strerror}. Choose another."
        ) from error
    # Connections inherit this. Without it, each streamed reply waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
