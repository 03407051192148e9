"""The signals that ask Kodine to stop."""

import asyncio
import math
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from contextlib import ExitStack, contextmanager

import anyio


@contextmanager
def stop_signals() -> Iterator[AsyncIterator[int]]:
    """Yields the number of each such signal, which has no other effect within the block."""
    if sys.platform == "win32":
        # The event loop has no signal handlers here, but it does wake for those of Python.
        loop = asyncio.get_running_loop()
        send, receive = anyio.create_memory_object_stream[int](math.inf)

        def handle(number: int, _frame: object) -> None:
            loop.call_soon_threadsafe(send.send_nowait, number)

        with send, receive, ExitStack() as handlers:
            for number in (signal.SIGTERM, signal.SIGINT, signal.SIGBREAK):
                handlers.callback(signal.signal, number, signal.signal(number, handle))
            yield receive
    else:
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
            yield signals
