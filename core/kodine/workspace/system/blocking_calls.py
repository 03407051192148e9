"""Waits for calls that may block for good, such as a read from a pipe on Windows."""

import asyncio
import queue
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import Generic, TypeVar

import anyio

T = TypeVar("T")


class PendingCall(Generic[T]):
    """A call that goes on, and keeps its result, if the task that waits for it is cancelled."""

    def __init__(self, function: Callable[[], T]) -> None:
        self._function = function
        self._loop, self._done = asyncio.get_running_loop(), anyio.Event()
        self._error: OSError | None = None

    def run(self) -> None:
        try:
            self._result = self._function()
        except OSError as error:
            self._error = error
        # The event loop may have closed in the meantime.
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._done.set)

    async def result(self) -> T:
        await self._done.wait()
        if self._error:
            raise self._error
        return self._result


class CallThread:
    """Makes calls in order. Unlike a thread of a pool, it never holds up Kodine's exit."""

    def __init__(self) -> None:
        self._calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        threading.Thread(target=self._serve, daemon=True).start()

    def submit(self, function: Callable[[], T]) -> PendingCall[T]:
        call = PendingCall(function)
        self._calls.put(call.run)
        return call

    def close(self) -> None:
        """The thread ends after the calls that it already has."""
        self._calls.put(None)

    def _serve(self) -> None:
        while call := self._calls.get():
            call()
