"""A server at a URL, over streamable HTTP or SSE."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import anyio
import httpx2
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client

from kodine.config.mcp_settings import McpSettings
from kodine.errors import ToolError
from kodine.network.clients import async_client
from kodine.upstream.child import MAX_MESSAGE_BYTES

_CONNECT_SECONDS = 30


@asynccontextmanager
async def http_transport(
    settings: McpSettings, auth: httpx2.Auth | None, replies: list[httpx2.Response]
) -> AsyncIterator[tuple[Any, Any]]:
    """`replies` is left holding the latest reply, whose status the SDK's errors leave out."""

    async def note(response: httpx2.Response) -> None:
        replies[:] = [response]

    async with (
        _client(settings, auth=auth, event_hooks={"response": [note]}) as http,
        streamable_http_client(
            settings.url or "", http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES
        ) as streams,
    ):
        yield streams


@asynccontextmanager
async def sse_transport(
    settings: McpSettings, auth: httpx2.Auth | None
) -> AsyncIterator[tuple[Any, Any]]:
    http = _client(settings, auth=auth)

    def ready_made(*args: object, **kwargs: object) -> httpx2.AsyncClient:
        return http

    deliver, incoming = anyio.create_memory_object_stream[object]()

    async def relay(events: Any) -> None:
        # The SDK ends this stream in silence, and only the next call would find out.
        async for event in events:
            await deliver.send(event)
        raise ToolError("it closed the connection")

    with deliver, incoming:
        async with (
            sse_client(
                settings.url or "",
                httpx_client_factory=ready_made,
                max_sse_event_size=MAX_MESSAGE_BYTES,
            ) as (events, outgoing),
            anyio.create_task_group() as relaying,
        ):
            relaying.start_soon(relay, events)
            yield incoming, outgoing
            relaying.cancel_scope.cancel()


def _client(settings: McpSettings, **options: Any) -> httpx2.AsyncClient:
    headers = {name: value.strip() for name, value in settings.headers.items()}
    # Each call has a clock of its own, and an idle stream is no fault.
    timeout = httpx2.Timeout(_CONNECT_SECONDS, read=None)
    return async_client(headers=headers, timeout=timeout, **options)
