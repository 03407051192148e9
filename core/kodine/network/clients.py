"""Builds every HTTP client, so that all of them use the same proxies and certificates.

The route is chosen for each request, a redirected one included. A setting is read only when a
request needs it, so a bad one that does not apply does no harm.
"""

import ssl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import anyio
import httpx2
import socksio

from kodine.errors import NetworkError, causes
from kodine.network.certificates import explain_certificate, tls_context, unused_tls_context
from kodine.network.proxies import Proxy, hide_proxy_passwords, proxy_for

ChooseProxy = Callable[[str], Proxy | None]

# The default of 5 s would cost a model's next request a TLS handshake after every slow tool.
_LIMITS = httpx2.Limits(max_connections=100, keepalive_expiry=60)
_PROXY_LOGIN_REQUIRED = 407


def async_client(choose_proxy: ChooseProxy = proxy_for, **options: Any) -> httpx2.AsyncClient:
    """A client with these httpx2 options. Building it reads no file, so it cannot fail or block.

    When a proxy or a certificate is at fault, a request raises `httpx2.ConnectError`, which the
    SDKs expect. `network_error` finds the explanation in it.
    """
    return httpx2.AsyncClient(transport=AsyncTransport(choose_proxy), **options)


def network_error(error: BaseException) -> NetworkError | None:
    """The fault of a proxy or a certificate that led to this error, if there was one."""
    return next((cause for cause in causes(error) if isinstance(cause, NetworkError)), None)


class AsyncTransport(httpx2.AsyncBaseTransport):
    """Sends each request directly, or through the proxy that `choose_proxy` gives for its URL."""

    def __init__(self, choose_proxy: ChooseProxy = proxy_for) -> None:
        self._choose_proxy = choose_proxy
        self._pools: dict[tuple[Proxy | None, str], httpx2.AsyncHTTPTransport] = {}

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        try:
            proxy = self._choose_proxy(str(request.url))
            pool = await self._pool(proxy, request.url.scheme)
        except NetworkError as error:
            raise httpx2.ConnectError(error.problem) from error
        with _explaining_failures(proxy):
            response = await pool.handle_async_request(request)
            if proxy and response.status_code == _PROXY_LOGIN_REQUIRED:
                await response.aclose()
                raise httpx2.ProxyError(str(response.status_code))
        return response

    async def aclose(self) -> None:
        for pool in list(self._pools.values()):
            await pool.aclose()

    async def _pool(self, proxy: Proxy | None, scheme: str) -> httpx2.AsyncHTTPTransport:
        if (proxy, scheme) not in self._pools:
            # The first one imports modules and reads the certificates.
            pool = await anyio.to_thread.run_sync(_new_pool, proxy, scheme)
            self._pools.setdefault((proxy, scheme), pool)
        return self._pools[proxy, scheme]


def _new_pool(proxy: Proxy | None, scheme: str) -> httpx2.AsyncHTTPTransport:
    context = unused_tls_context() if scheme == "http" else tls_context()
    if proxy is None:
        return httpx2.AsyncHTTPTransport(verify=context, limits=_LIMITS)
    proxy_context = tls_context() if proxy.url.startswith("https:") else None
    try:
        through = httpx2.Proxy(proxy.url, ssl_context=proxy_context)
    except httpx2.InvalidURL:
        raise NetworkError(f"{proxy.variable} has no valid host name", "Correct it.") from None
    return httpx2.AsyncHTTPTransport(verify=context, limits=_LIMITS, proxy=through)


@contextmanager
def _explaining_failures(proxy: Proxy | None) -> Iterator[None]:
    try:
        yield
    except (httpx2.TransportError, socksio.SOCKSError) as error:
        explained = _explain(error, proxy)
        if explained is None:
            raise
        raise httpx2.ConnectError(explained.problem) from explained


def _explain(error: Exception, proxy: Proxy | None) -> NetworkError | None:
    """What the user can do about a failed connection. None if it is the server's own failure."""
    for cause in causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            return explain_certificate(cause)
    if proxy is None:
        return None
    reason = hide_proxy_passwords(str(error)).rstrip(".") or "no answer in time"
    advice = f"Check {proxy.variable}, or list the host in NO_PROXY."
    if isinstance(error, socksio.SOCKSError):
        return NetworkError(f"{proxy} does not speak SOCKS5", advice)
    if isinstance(error, httpx2.ProxyError):
        # The last two are how httpcore2 words a SOCKS proxy's refusals.
        if reason.startswith(("407", "Invalid username", "Requested ")):
            return NetworkError(
                f"{proxy} refused the login",
                f"Check the user name and password in {proxy.variable}.",
            )
        is_temporary = not reason.startswith("4")
        return NetworkError(f"{proxy} answered: {reason}", advice, is_temporary=is_temporary)
    if isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout):
        problem = f"no connection through {proxy}: {reason}"
        return NetworkError(problem, advice, is_temporary=True)
    return None
