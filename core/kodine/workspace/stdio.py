"""Takes standard input and output for a protocol, so that nothing else can touch them."""

import os
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import anyio

_CHUNK_BYTES = 1 << 16


class ProtocolPipe:
    """From its creation on, stray prints and children's output go to stderr."""

    def __init__(self) -> None:
        sys.stdout.flush()
        self._input, self._output = os.dup(0), os.dup(1)
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        os.dup2(2, 1)
        # A terminal is shared with the user's shell, which expects it to block.
        os.set_blocking(self._output, os.isatty(self._output))
        self._writing = anyio.Lock(fast_acquire=True)
        self._unsent = memoryview(b"")

    async def __aiter__(self) -> AsyncIterator[str]:
        """Each line of input."""
        pending: list[bytes] = []
        while chunk := await self._read():
            *ends, rest = chunk.split(b"\n")
            for end in ends:
                line, pending = b"".join([*pending, end]), []
                if line.strip():
                    yield line.decode(errors="replace")
            pending.append(rest)
        if (line := b"".join(pending)).strip():
            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        """A message that was begun is always finished, if need be by the next write."""
        async with self._writing:
            await self._send_unsent()
            self._unsent = memoryview(text.encode())
            await self._send_unsent()

    async def flush(self) -> None:
        """There is no buffer. The MCP SDK calls this after each write."""

    async def _send_unsent(self) -> None:
        while self._unsent:
            try:
                self._unsent = self._unsent[os.write(self._output, self._unsent) :]
            except BlockingIOError:
                await anyio.wait_writable(self._output)
            except ConnectionError:
                # The peer is gone. The end of its input is about to stop us.
                self._unsent = memoryview(b"")

    async def _read(self) -> bytes:
        while True:
            # A regular file cannot be waited for, and is always ready.
            with suppress(PermissionError):
                await anyio.wait_readable(self._input)
            try:
                return os.read(self._input, _CHUNK_BYTES)
            except BlockingIOError:
                continue
            except ConnectionError:
                return b""


async def until_signalled(
    work: Callable[[], Awaitable[int | None]], wind_down: anyio.Event | None = None
) -> int:
    """Run `work` for its exit code. A signal cancels it, so that it can end its children.

    With `wind_down`, the first signal only sets that.
    """
    code, failure = 0, None

    async def watch(signals: AsyncIterator[signal.Signals], scope: anyio.CancelScope) -> None:
        nonlocal code
        if wind_down:
            await anext(signals)
            wind_down.set()
        code = 128 + await anext(signals)
        scope.cancel()

    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch, signals, tasks.cancel_scope)
            try:
                code = await work() or code
            except Exception as error:
                # The task group would wrap it, and the caller's `except` would no longer match.
                failure = error
            tasks.cancel_scope.cancel()
    if failure:
        raise failure
    return code
