"""Tells a waiting client that its call is still at work."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from kodine.events import CallAnnounced, CallProgress, Event, Notice, innermost
from kodine.tools.base import MeasuredProgress
from kodine.workspace.text import one_line, shorten
from kodine_mcp.user import Request

_FIRST_SECONDS, _EVERY_SECONDS = 0.5, 2
_NUDGE = 0.001


class Progress:
    def __init__(self) -> None:
        self._latest = "Working"
        self._relay_to: Request | None = None
        self._done: float = -_NUDGE
        self._total: float | None = None

    async def note(self, event: Event) -> None:
        match innermost(event):
            case CallAnnounced(title=text) | CallProgress(message=text) | Notice(text=text):
                self._latest = shorten(one_line(text), 200)
        if self._relay_to and isinstance(event, MeasuredProgress):
            self._total = event.total
            await self._report(self._relay_to, event.done)

    @asynccontextmanager
    async def reported_to(self, request: Request, is_relayed: bool) -> AsyncIterator[None]:
        """Another server's call keeps that server's figures. Ours count seconds."""
        if (request.meta or {}).get("progress_token") is None:
            yield
            return
        self._relay_to = request if is_relayed else None
        try:
            async with anyio.create_task_group() as beating:
                beating.start_soon(self._beat, request)
                yield
                beating.cancel_scope.cancel()
        finally:
            self._relay_to = None

    async def _beat(self, request: Request) -> None:
        started = anyio.current_time()
        await anyio.sleep(_EVERY_SECONDS if self._relay_to else _FIRST_SECONDS)
        while True:
            seconds = round(anyio.current_time() - started, 1)
            await self._report(request, 0 if self._relay_to else seconds)
            await anyio.sleep(_EVERY_SECONDS)

    async def _report(self, request: Request, done: float) -> None:
        # The protocol wants each figure to be higher than the last.
        self._done = done if done > self._done else self._done + _NUDGE
        await request.session.report_progress(self._done, self._total, self._latest)
