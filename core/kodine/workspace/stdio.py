"""Takes standard input and output for a protocol, so that nothing else can touch them."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress

import anyio

from kodine.workspace.system.pipes import PipeReader, PipeWriter
from kodine.workspace.system.signals import stop_signals
from kodine.workspace.system.standard_streams import take_standard_streams


class ProtocolPipe:
    """From its creation on, stray prints and children's output go to stderr."""

    def __init__(self) -> None:
        reader, writer = take_standard_streams()
        self._reader, self._writer = PipeReader(reader), PipeWriter(writer)

    async def __aiter__(self) -> AsyncIterator[str]:
        """Each line of input."""
        pending: list[bytes] = []
        async for chunk in self._reader:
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
        # If the peer is gone, the end of its input is about to stop us.
        with suppress(anyio.BrokenResourceError):
            await self._writer.send(text.encode())

    async def flush(self) -> None:
        """There is no buffer. The MCP SDK calls this after each write."""


async def until_signalled(
    work: Callable[[], Awaitable[int | None]], wind_down: anyio.Event | None = None
) -> int:
    """Run `work` for its exit code. A signal cancels it, so that it can end its children.

    With `wind_down`, the first signal only sets that.
    """
    code, failure = 0, None

    async def watch(signals: AsyncIterator[int], scope: anyio.CancelScope) -> None:
        nonlocal code
        if wind_down:
            await anext(signals)
            wind_down.set()
        code = 128 + await anext(signals)
        scope.cancel()

    with stop_signals() as signals:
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
