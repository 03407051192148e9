"""Signs a person in to a remote server, or out of it. The MCP SDK speaks the protocol."""

import os
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

import anyio
from anyio.abc import Listener, SocketAttribute, SocketStream
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp.client.oauth import OAuthError, PreRegistrationRequiredError

from kodine.errors import KodineError, UsageError
from kodine.upstream.oauth import Credentials, reason_of

REGISTERED_REDIRECT_URI = "http://127.0.0.1:19876/mcp/oauth/callback"
"""The default for a configured client. It is OpenCode's too, so one client serves both."""
_ANY_PORT_REDIRECT_URI = "http://127.0.0.1:0/{issuer_hash}/callback"
_WAIT_MINUTES = 10
_MAX_REQUEST_BYTES = 64 << 10
_RECEIVED = (
    b"HTTP/1.0 200 OK\r\nContent-Type: text/plain\r\n\r\n"
    b"Kodine has the answer. Close this tab, and see the terminal for the result.\n"
)
_NOT_FOUND = b"HTTP/1.0 404 Not Found\r\n\r\n"


@dataclass(frozen=True)
class SignInPage:
    """The page at which the person signs in."""

    url: str
    issuer: str
    """The authorization server that it belongs to."""
    state: str

    def is_answered_by(self, address: str) -> bool:
        """Whether `address` is the redirect that ends this sign-in, and not another one."""
        return ("state", self.state) in parse_qsl(address.partition("?")[2])


ShowPage = Callable[[SignInPage], Awaitable[str | None]]
"""Sends the person to the page. Returns the redirect address if they paste it, or else None."""


async def sign_in(
    credentials: Credentials, show: ShowPage, scopes: Sequence[str], redirect_uri: str | None
) -> None:
    """Stores new tokens. If it fails, it raises KodineError and keeps any earlier ones."""
    name = credentials.name
    if why := credentials.why_no_oauth():
        raise UsageError(f'Kodine does not sign in to the MCP server "{name}", because {why}.')
    is_configured = bool(credentials.options.client_id)
    default_uri = REGISTERED_REDIRECT_URI if is_configured else _ANY_PORT_REDIRECT_URI
    try:
        issuer = (await credentials.auth().discover()).authorization_server.issuer
        auth, session = credentials.auth(issuer), secrets.token_hex(16)
        async with _listening(redirect_uri or default_uri) as (listener, listened_uri):
            request = await auth.start_authorization(
                session_id=session, additional_scopes=scopes, redirect_uri=listened_uri
            )
            page = SignInPage(request.url, issuer, request.state)
            address = await _await_redirect(listener, listened_uri, page, show)
        await auth.finish_authorization(address, session_id=session)
    except PreRegistrationRequiredError as error:
        raise KodineError(
            f"{error.issuer} does not let clients register themselves. Register one there with the "
            f'redirect address {REGISTERED_REDIRECT_URI}, and set "clientId" (and "clientSecret", '
            f"if it has one) in mcp.{name}.oauth."
        ) from error
    except OAuthError as error:
        text = f'Signing in to "{name}" failed: {reason_of(error)}.'
        if error.reason == "issuer_not_listed":
            text += " If you trust its new authorization server, use --logout first."
        raise KodineError(text) from error


async def sign_out(credentials: Credentials) -> str:
    """Forgets the tokens, asks their issuer to revoke them, and says what happened."""
    name = credentials.name
    try:
        was_signed_in = await credentials.stored_issuer() is not None
        was_revoked = was_signed_in and await credentials.auth().delete_tokens()
    except OAuthError as error:
        raise KodineError(f'Signing out of "{name}" failed: {reason_of(error)}.') from error
    await credentials.store.clear()
    if not was_signed_in:
        return f'You were not signed in to "{name}".'
    if was_revoked:
        return f'Signed out of "{name}". Its tokens are revoked and deleted.'
    return f'Signed out of "{name}". Its tokens are deleted here, but were not revoked there.'


@asynccontextmanager
async def _listening(redirect_uri: str) -> AsyncIterator[tuple[Listener[SocketStream], str]]:
    """A listener for the browser's redirect, and the address with the port that it got."""
    try:
        parts = urlsplit(redirect_uri)
        host, port = parts.hostname, parts.port
    except ValueError:
        host = port = None
    if port is None or host not in ("127.0.0.1", "localhost") or parts.scheme != "http":
        raise UsageError(
            f"The redirect address must be on this machine, such as {REGISTERED_REDIRECT_URI}."
        )
    try:
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1", local_port=port)
    except OSError as error:
        raise KodineError(
            f"Port {port} cannot take the browser's redirect ({os.strerror(error.errno or 0)}). "
            "Free it, or give another registered address with --redirect-uri."
        ) from error
    async with listener:
        port = listener.extra(SocketAttribute.local_port)
        yield listener, parts._replace(netloc=f"{host}:{port}").geturl()


async def _await_redirect(
    listener: Listener[SocketStream], redirect_uri: str, page: SignInPage, show: ShowPage
) -> str:
    """The address that the browser was sent to, as it arrives here or as the person pastes it."""
    addresses: list[str] = []

    async def answer(stream: SocketStream) -> None:
        async with stream:
            address = f"http://{urlsplit(redirect_uri).netloc}{await _requested_path(stream)}"
            with suppress(anyio.BrokenResourceError):
                await stream.send(_RECEIVED if page.is_answered_by(address) else _NOT_FOUND)
        if page.is_answered_by(address):
            addresses.append(address)
            waiting.cancel()

    with anyio.move_on_after(_WAIT_MINUTES * 60) as waiting:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(listener.serve, answer)
            if pasted := await show(page):
                addresses.append(pasted)
                waiting.cancel()
    if not addresses:
        raise KodineError(f"Nobody signed in within {_WAIT_MINUTES} minutes. Run this again.")
    return addresses[0]


async def _requested_path(stream: SocketStream) -> str:
    """The path and query of an HTTP request. Empty for anything else."""
    try:
        reader = BufferedByteReceiveStream(stream)
        head = await reader.receive_until(b"\r\n\r\n", _MAX_REQUEST_BYTES)
        return head.decode("latin-1").split(" ")[1]
    except (anyio.IncompleteRead, anyio.DelimiterNotFound, anyio.BrokenResourceError, IndexError):
        return ""
