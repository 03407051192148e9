"""Tells clients when another server's resource changes, in the way of each protocol era."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import anyio
import mcp_types as types
from anyio.abc import TaskGroup, TaskStatus
from mcp.server.subscriptions import InMemorySubscriptionBus, ListenHandler, ResourceUpdated
from mcp.shared.exceptions import MCPError

from kodine.errors import KodineError
from kodine.upstream.addresses import split
from kodine.upstream.catalog import OnUpdate
from kodine.workspace.text import scrub
from kodine_mcp.relay import Relay
from kodine_mcp.user import Request

MAX_SUBSCRIPTIONS = 1000


class Subscriptions:
    """The handlers that hold a subscription at a server for as long as a client holds one here."""

    def __init__(
        self,
        bus: InMemorySubscriptionBus,
        background: TaskGroup,
        relay_for: Callable[[Request], Awaitable[Relay]],
    ) -> None:
        self._bus, self._background, self._relay_for = bus, background, relay_for
        self._stream = ListenHandler(bus)
        self._unpublished: set[str] = set()

    async def listen(
        self, request: Request, params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        """A stateless client's stream. Its first message names the subscriptions that hold."""
        wanted, honoured = params.notifications.resource_subscriptions or [], []
        async with AsyncExitStack() as held:
            for uri in wanted[:MAX_SUBSCRIPTIONS]:
                with suppress(KodineError):
                    on_update = partial(self._publish_soon, uri)
                    await held.enter_async_context(self._open(request, uri, on_update))
                    honoured.append(uri)
            params.notifications.resource_subscriptions = honoured or None
            return await self._stream(request, params)

    async def subscribe(
        self, request: Request, params: types.SubscribeRequestParams
    ) -> types.EmptyResult:
        """For a handshake client. It lasts until the client unsubscribes or leaves."""
        scopes, uri = _scopes_of(request), params.uri
        if len(scopes) >= MAX_SUBSCRIPTIONS:
            raise MCPError(types.INVALID_PARAMS, f"The limit is {MAX_SUBSCRIPTIONS} subscriptions.")
        on_update = partial(self._background.start_soon, request.session.send_resource_updated, uri)
        scope = anyio.CancelScope()
        try:
            await self._background.start(_hold, self._open(request, uri, on_update), scope)
        except KodineError as error:
            raise MCPError(types.INVALID_PARAMS, scrub(str(error))) from error
        if scopes.setdefault(uri, scope) is not scope:
            scope.cancel()
        return types.EmptyResult()

    async def unsubscribe(
        self, request: Request, params: types.UnsubscribeRequestParams
    ) -> types.EmptyResult:
        if scope := _scopes_of(request).pop(params.uri, None):
            scope.cancel()
        return types.EmptyResult()

    @asynccontextmanager
    async def _open(self, request: Request, uri: str, on_update: OnUpdate) -> AsyncIterator[None]:
        relay = await self._relay_for(request)
        reader = await relay.find_reader(uri)
        await relay.require_allowed(reader, {"uri": uri})
        async with reader.server.subscription(split(uri)[1], on_update):
            yield

    def _publish_soon(self, uri: str) -> None:
        """Every stream hears the bus, so one event serves all who subscribed to the URI."""

        async def publish() -> None:
            self._unpublished.remove(uri)
            await self._bus.publish(ResourceUpdated(uri))

        if uri not in self._unpublished:
            self._unpublished.add(uri)
            self._background.start_soon(publish)


async def _hold(
    subscription: AbstractAsyncContextManager[None],
    scope: anyio.CancelScope,
    task_status: TaskStatus[None],
) -> None:
    async with subscription:
        task_status.started()
        with scope:
            await anyio.sleep_forever()


def _scopes_of(request: Request) -> dict[str, anyio.CancelScope]:
    """What ends each of a handshake client's subscriptions, by URI."""
    # The SDK gives a low-level handler no public way to hear that a session has ended.
    connection = request.session._connection
    if "kodine/subscriptions" not in connection.state:
        connection.state["kodine/subscriptions"] = made = dict[str, anyio.CancelScope]()
        connection.exit_stack.callback(_cancel_all, made)
    scopes: dict[str, anyio.CancelScope] = connection.state["kodine/subscriptions"]
    return scopes


def _cancel_all(scopes: dict[str, anyio.CancelScope]) -> None:
    for scope in scopes.values():
        scope.cancel()
