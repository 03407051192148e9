"""Checks every HTTP request's Host, Origin, token and size before any route sees it."""

import hmac
import ipaddress
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 4 << 20
HEALTH_PATH = "/health"
_TOO_LARGE = f"A request may have at most {MAX_BODY_BYTES >> 20} MB."


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Doorkeeper:
    app: ASGIApp
    token: str | None
    names: frozenset[str]
    """The host names that we answer to, besides loopback."""
    is_public: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if refusal := self._refusal(scope["path"], Headers(scope=scope)):
            return await refusal(scope, receive, send)
        body = bytearray()
        while (message := await receive())["type"] == "http.request":
            body += message.get("body", b"")
            if len(body) > MAX_BODY_BYTES:
                return await PlainTextResponse(_TOO_LARGE, 413)(scope, receive, send)
            if not message.get("more_body"):
                message = {"type": "http.request", "body": bytes(body)}
                break
        unread = [message]

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        return await self.app(scope, receive_again, send)

    def _refusal(self, path: str, headers: Headers) -> PlainTextResponse | None:
        host = _host_in(f"//{headers.get('host', '')}")
        # Rebinding needs a name, so a public server can answer to any numeric address.
        if not (self._knows(host) or (self.is_public and _is_address(host))):
            return PlainTextResponse("Unknown Host. Name it with --allow-host.", 421)
        if "origin" in headers and not self._knows(_host_in(headers["origin"])):
            return PlainTextResponse("Unknown Origin. Name its host with --allow-host.", 403)
        if self.token and path != HEALTH_PATH:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode("latin-1"), self.token.encode())
            if not (matches and scheme.lower() == "bearer"):
                advice = "Send the server's token as `Authorization: Bearer TOKEN`."
                return PlainTextResponse(advice, 401, {"WWW-Authenticate": "Bearer"})
        if int(headers.get("content-length", 0)) > MAX_BODY_BYTES:
            return PlainTextResponse(_TOO_LARGE, 413)
        return None

    def _knows(self, host: str) -> bool:
        return is_loopback(host) or host in self.names


def _host_in(url: str) -> str:
    with suppress(ValueError):
        return urlsplit(url).hostname or ""
    return ""


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False
