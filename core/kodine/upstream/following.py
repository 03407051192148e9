"""Keeps a server's catalog and subscriptions in step with it, for as long as a connection lasts.

Each list is fetched by itself, so that one which is slow or broken never costs the server's tools.
"""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import TaskGroup, TaskStatus
from mcp import Client
from mcp.client.oauth import OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError
from mcp.shared.subscriptions import ResourceUpdated
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from pydantic import BaseModel, ValidationError

from kodine.upstream.catalog import Catalog, ListKind
from kodine.upstream.exchange import Json
from kodine.upstream.failures import describe
from kodine.upstream.oauth import Credentials
from kodine.workspace.text import one_line, shorten

MAX_ENTRIES = 10_000
RELIST_SECONDS, RELISTEN_SECONDS = 0.1, 2
_MOST_PAGES = 200
_FAILURES = (MCPError, OAuthError, RuntimeError, TimeoutError, ValidationError)
_CAPABILITIES: dict[ListKind, str] = {
    "prompts": "prompts",
    "resources": "resources",
    "resource templates": "resources",
}


def as_json(model: BaseModel) -> Json:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True)


async def every_page(
    fetch: Callable[..., Awaitable[Any]], field: str, most: int
) -> tuple[list[Json], bool]:
    """Up to `most` entries from `field` of each page, and whether those are all that there are."""
    entries: list[Json] = []
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await fetch(cursor=cursor)
        entries += map(as_json, getattr(page, field))
        if len(entries) > most:
            break
        if not (cursor := page.next_cursor):
            return entries, True
    return entries[:most], False


class _RepeatedTask:
    """Work that runs once, and then once more after any number of requests."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._work, self._wanted = work, anyio.Event()
        self.first_done = self._next_done = anyio.Event()

    def request(self) -> anyio.Event:
        """Returns an event that is set at the end of a run which has not yet begun."""
        self._wanted.set()
        return self._next_done

    async def run(self) -> None:
        while True:
            done = self._next_done
            self._wanted, self._next_done = anyio.Event(), anyio.Event()
            await self._work()
            done.set()
            # The pause keeps a server that announces changes without end from using a whole core.
            await anyio.sleep(RELIST_SECONDS)
            await self._wanted.wait()


class CatalogFollower:
    """Fills in `catalog` from one connection. `seconds` is how long a list may take."""

    _tasks: TaskGroup

    def __init__(
        self, client: Client, catalog: Catalog, seconds: float, credentials: Credentials
    ) -> None:
        self._client, self._catalog = client, catalog
        self._seconds, self._credentials = seconds, credentials
        self._listings = {kind: _RepeatedTask(partial(self._list, kind)) for kind in _CAPABILITIES}
        self._subscribing = _RepeatedTask(self._update_subscriptions)
        self._subscribed: set[str] = set()
        self._refusals: dict[str, str] = {}
        self._stream = anyio.CancelScope()

    def start(self, tasks: TaskGroup) -> None:
        """Call it once the client is connected. Its work ends with `tasks`."""
        self._tasks, about = tasks, self._client.server_info
        self._catalog.capabilities = as_json(self._client.server_capabilities)
        self._catalog.instructions = self._client.instructions or ""
        self._catalog.is_kodine = about is not None and about.name == "kodine"
        for task in (*self._listings.values(), self._subscribing):
            tasks.start_soon(task.run)

    def hear(self, message: object) -> None:
        """Acts on a notification from the server."""
        if isinstance(message, types.PromptListChangedNotification):
            self.list_again(["prompts"])
        elif isinstance(message, types.ResourceListChangedNotification):
            self.list_again(["resources", "resource templates"])
        elif isinstance(message, types.ResourceUpdatedNotification) and not self._is_stateless:
            self._catalog.note_update(message.params.uri)

    def list_again(self, kinds: Sequence[ListKind] = tuple(_CAPABILITIES)) -> None:
        for kind in kinds:
            self._listings[kind].request()

    async def await_lists(self, kinds: Sequence[ListKind], fresh: bool) -> None:
        """Waits for the first lists or, with `fresh`, for new ones where ours may be outdated."""
        for kind in kinds:
            listing, capability = self._listings[kind], _CAPABILITIES[kind]
            is_announced = self._catalog.offers(capability, "listChanged")
            may_be_old = not is_announced or kind in self._catalog.problems
            if not listing.first_done.is_set():
                await listing.first_done.wait()
            elif fresh and may_be_old and self._catalog.offers(capability):
                await listing.request().wait()

    def subscribe_again(self) -> None:
        """Has the server's subscriptions follow those that the catalog now holds."""
        self._subscribing.request()

    async def subscribe(self, uri: str) -> str | None:
        """Waits until the server has a URI that the catalog watches. Returns why not, if not."""
        with anyio.move_on_after(self._seconds):
            await self._subscribing.request().wait()
        return None if uri in self._subscribed else self._refusals.get(uri, "it did not answer")

    @property
    def _is_stateless(self) -> bool:
        return self._client.protocol_version in MODERN_PROTOCOL_VERSIONS

    async def _list(self, kind: ListKind) -> None:
        field, entries, is_whole = kind.replace(" ", "_"), list[Json](), True
        try:
            if self._catalog.offers(_CAPABILITIES[kind]):
                fetch = getattr(self._client, f"list_{field}")
                with anyio.fail_after(self._seconds):
                    entries, is_whole = await every_page(fetch, field, MAX_ENTRIES)
        except ConnectionClosedError:
            # The lost connection is reported by itself.
            return
        except _FAILURES as error:
            # Many servers with resources have no method for templates.
            if not (isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND):
                self._catalog.problems[kind] = f"listing them failed ({self._describe(error)})"
                return
        self._catalog.set_list(kind, entries)
        self._catalog.problems.pop(kind, None)
        if not is_whole:
            self._catalog.problems[kind] = f"only the first {len(entries):,} are listed"

    async def _update_subscriptions(self) -> None:
        wanted, self._refusals = self._catalog.watched, {}
        if self._is_stateless:
            await self._replace_stream(wanted)
            return
        for uri in wanted ^ self._subscribed:
            params = {"params": {"uri": uri}}
            # The client's own methods for these warn that the stateless era has dropped them.
            kind = types.SubscribeRequest if uri in wanted else types.UnsubscribeRequest
            try:
                with anyio.fail_after(self._seconds):
                    request = kind.model_validate(params)
                    await self._client.session.send_request(request, types.EmptyResult)
                self._subscribed ^= {uri}
            except _FAILURES as error:
                self._refusals[uri] = self._describe(error)

    async def _replace_stream(self, wanted: set[str]) -> None:
        """A stream's subscriptions are fixed. The new one opens first, so no update is missed."""
        old = self._stream
        if wanted == self._subscribed:
            return
        try:
            self._stream, self._subscribed = anyio.CancelScope(), set()
            if wanted:
                with anyio.fail_after(self._seconds):
                    self._subscribed = await self._tasks.start(self._listen, wanted, self._stream)
            self._refusals = dict.fromkeys(wanted - self._subscribed, "it does not offer that")
        except _FAILURES as error:
            self._refusals = dict.fromkeys(wanted, self._describe(error))
            self._tasks.start_soon(self._subscribe_later)
        finally:
            old.cancel()

    async def _listen(
        self, uris: set[str], scope: anyio.CancelScope, task_status: TaskStatus[set[str]]
    ) -> None:
        with scope:
            async with self._client.listen(resource_subscriptions=sorted(uris)) as updates:
                task_status.started(set(updates.honored.resource_subscriptions or ()))
                with suppress(*_FAILURES):
                    async for update in updates:
                        if isinstance(update, ResourceUpdated):
                            self._catalog.note_update(update.uri)
            self._subscribed = set()
            await self._subscribe_later()

    async def _subscribe_later(self) -> None:
        await anyio.sleep(RELISTEN_SECONDS)
        self.subscribe_again()

    def _describe(self, error: BaseException) -> str:
        return shorten(one_line(describe(error, self._credentials)), 300)
