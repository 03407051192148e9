"""One GET request, bounded in size and time. It follows no redirect and keeps no cookie."""

import zlib
from collections.abc import Callable, Mapping
from contextlib import aclosing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import anyio

from kodine.errors import NetworkError, ToolError
from kodine.permissions.guards import is_private_host

if TYPE_CHECKING:
    import httpx2

    from kodine.network.proxies import Proxy

MAX_BODY_BYTES = 5 << 20
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


@dataclass(frozen=True)
class Download:
    status: int
    reason: str
    headers: Mapping[str, str]
    body: bytes
    cut_by: Literal["size", "time"] | None = None

    @property
    def location(self) -> str | None:
        return self.headers.get("location") if 300 <= self.status < 400 else None


async def download(
    url: "httpx2.URL",
    headers: Mapping[str, str],
    deadline: float,
    check_peer: Callable[[str], None] | None = None,
) -> Download:
    """`check_peer` gets the address that was really reached, before anything is sent to it."""
    import httpx2

    from kodine.network.clients import AsyncTransport, network_error

    async def trace(event: str, facts: Mapping[str, Any]) -> None:
        if check_peer and not proxy and event == "connection.connect_tcp.complete":
            stream = facts["return_value"]
            try:
                check_peer(stream.get_extra_info("server_addr")[0])
            except ToolError:
                await stream.aclose()
                raise

    headers = {"User-Agent": "Kodine", "Accept-Encoding": "gzip", **headers}
    request = httpx2.Request("GET", url, headers=headers, extensions={"trace": trace})
    host, body, response = url.netloc.decode(), bytearray(), None
    try:
        # The route is chosen once, so that the check above and the request cannot disagree.
        proxy = await anyio.to_thread.run_sync(public_proxy_for, url)
        async with AsyncTransport(lambda _: proxy) as transport:
            with anyio.CancelScope(deadline=deadline) as clock:
                response = await transport.handle_async_request(request)
                async with aclosing(response):
                    is_whole = response.has_redirect_location or await _read(response, body)
    except (httpx2.HTTPError, NetworkError, OSError, zlib.error) as error:
        if explained := network_error(error):
            raise ToolError(f"The request to {host} failed: {explained}") from error
        raise ToolError(
            f"The request to {host} failed: {str(error) or type(error).__name__}. "
            "Check the address, or try again later."
        ) from error
    if response is None or (clock.cancelled_caught and not body):
        raise ToolError(f"{host} did not answer in time. Try again later.")
    return Download(
        response.status_code,
        response.reason_phrase,
        response.headers,
        bytes(body[:MAX_BODY_BYTES]),
        "time" if clock.cancelled_caught else None if is_whole else "size",
    )


async def _read(response: "httpx2.Response", body: bytearray) -> bool:
    """False if the cap was reached. httpx2's own decoders would inflate a chunk without bound."""
    encoding = response.headers.get("content-encoding", "").strip().lower()
    if encoding not in ("", "identity", "gzip", "x-gzip", "deflate"):
        raise ToolError(f"The server sent {encoding[:40]!r} data unasked. Try another address.")
    inflater = None if encoding in ("", "identity") else zlib.decompressobj(_GZIP_OR_ZLIB)
    async for chunk in response.aiter_raw():
        body += inflater.decompress(chunk, MAX_BODY_BYTES + 1 - len(body)) if inflater else chunk
        if max(len(body), response.num_bytes_downloaded) > MAX_BODY_BYTES:
            return False
    return True


def public_proxy_for(url: "httpx2.URL") -> "Proxy | None":
    """The proxy for a public host. A private one is always reached directly."""
    from kodine.network.proxies import proxy_for

    return None if is_private_host(url.raw_host.decode()) else proxy_for(str(url))
