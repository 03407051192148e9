"""Tells a waiting client that its call is still at work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from kodine.events import CallAnnounced, CallProgress, Event, Notice, innermost
from kodine.workspace.text import one_line, shorten
from kodine_mcp.user import Request

_FIRST_SECONDS, _EVERY_SECONDS = 0.5, 2


class Progress:
    def __init__(self) -> None:
        self._latest = "Working"

    async def note(self, event: Event) -> None:
        match innermost(event):
            case CallAnnounced(title=text) | CallProgress(message=text) | Notice(text=text):
                self._latest = shorten(one_line(text), 200)

    @asynccontextmanager
    async def reported_to(self, request: Request) -> AsyncIterator[None]:
        if (request.meta or {}).get("progress_token") is None:
            yield
            return
        async with anyio.create_task_group() as beating:
            beating.start_soon(self._beat, request)
            yield
            beating.cancel_scope.cancel()

    async def _beat(self, request: Request) -> None:
        started = anyio.current_time()
        await anyio.sleep(_FIRST_SECONDS)
        while True:
            seconds = round(anyio.current_time() - started, 1)
            await request.session.report_progress(seconds, message=self._latest)
            await anyio.sleep(_EVERY_SECONDS)
