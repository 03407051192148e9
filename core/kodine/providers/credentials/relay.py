"""Lets a blocking SDK on a worker thread send its requests through Kodine's own HTTP clients.

The SDK then has the same proxies and certificates as everything else, and a cancel closes its
connection at once, which also ends the thread.
"""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager
from contextvars import ContextVar

import anyio
import httpx2
from anyio.from_thread import BlockingPortal

Send = Callable[[httpx2.Request], Awaitable[httpx2.Response]]


class Relay:
    """Runs the requests of worker threads on the event loop."""

    def __init__(self, portal: BlockingPortal, send: Send) -> None:
        self._portal = portal
        self._send = send
        self.responses: list[httpx2.Response] = []

    def send(self, request: httpx2.Request) -> httpx2.Response:
        """Blocks until the response starts."""
        return self._portal.call(self._open, request)

    def chunks(self, response: httpx2.Response) -> Iterator[bytes]:
        """Blocks for each part of a response's body."""
        parts = response.aiter_bytes()

        async def next_part() -> bytes | None:
            return await anext(parts, None)

        while (part := self._portal.call(next_part)) is not None:
            yield part

    async def _open(self, request: httpx2.Request) -> httpx2.Response:
        response = await self._send(request)
        self.responses.append(response)
        return response


current_relay: ContextVar[Relay] = ContextVar("current_relay")
"""Worker threads inherit it from the task that starts them."""


@asynccontextmanager
async def relaying(send: Send) -> AsyncIterator[None]:
    """Relays the requests of the worker threads that are started inside, and ends them on exit."""
    failure: Exception | None = None
    async with BlockingPortal() as portal:
        relay = Relay(portal, send)
        token = current_relay.set(relay)
        try:
            yield
        except Exception as error:
            failure = error  # The portal would wrap it in an exception group.
        finally:
            current_relay.reset(token)
            with anyio.CancelScope(shield=True):
                await portal.stop(cancel_remaining=True)
                for response in relay.responses:
                    await response.aclose()
    if failure:
        raise failure
