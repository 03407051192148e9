"""The HTTP clients of one project. Look-ups and requests share their connections."""

from typing import TYPE_CHECKING

import anyio

from kodine.providers.endpoints import Endpoint

if TYPE_CHECKING:
    import httpx2


class HttpPool:
    def __init__(self) -> None:
        self._clients: dict[Endpoint, httpx2.AsyncClient] = {}
        self._building = anyio.Lock()

    async def client(self, endpoint: Endpoint) -> "httpx2.AsyncClient":
        async with self._building:
            if endpoint not in self._clients:
                self._clients[endpoint] = await anyio.to_thread.run_sync(_build, endpoint)
            return self._clients[endpoint]

    async def aclose(self) -> None:
        clients, self._clients = self._clients, {}
        with anyio.CancelScope(shield=True):
            for client in clients.values():
                await client.aclose()


def _build(endpoint: Endpoint) -> "httpx2.AsyncClient":
    from kodine.providers.transport import build_http_client

    return build_http_client(endpoint)
