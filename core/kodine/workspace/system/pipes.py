"""The ends of a pipe as asynchronous streams. Each owns its descriptor, and closes it.

Linux and macOS tell the event loop when a pipe is ready. On Windows, a thread waits for it.
"""

import os
import stat
import sys
from contextlib import suppress
from functools import partial

import anyio
from anyio.abc import ByteReceiveStream, ByteSendStream
from anyio.lowlevel import checkpoint

from kodine.workspace.system.blocking_calls import CallThread, PendingCall

_CHUNK_BYTES = 1 << 16
_LARGEST_PIPE_BYTES = 1 << 20
_LAST_OUTPUT_SECONDS = 2


def _set_blocking(descriptor: int, blocks: bool) -> None:
    # Python 3.11 lacks this call on Windows, which uses the threaded streams.
    if sys.platform != "win32":
        os.set_blocking(descriptor, blocks)


class _PolledReader(ByteReceiveStream):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._is_closed = descriptor, False
        self._is_file = stat.S_ISREG(os.fstat(descriptor).st_mode)

    async def receive(self, max_bytes: int = _CHUNK_BYTES) -> bytes:
        while not self._is_closed:
            if self._is_file:
                # A file is always ready, but macOS would wait at its end for it to grow.
                await checkpoint()
            else:
                # Some devices, such as /dev/null, cannot be waited for.
                with suppress(OSError):
                    await anyio.wait_readable(self._descriptor)
            try:
                chunk = os.read(self._descriptor, max_bytes)
            except BlockingIOError:
                continue
            except ConnectionError:
                chunk = b""
            if not chunk:
                raise anyio.EndOfStream
            return chunk
        raise anyio.ClosedResourceError

    async def rest(self) -> bytes:
        """What is still in the pipe, once its writers have ended."""
        # One read empties the pipe. A detached child may keep it open, so do not wait.
        _set_blocking(self._descriptor, False)
        with suppress(BlockingIOError):
            return os.read(self._descriptor, _LARGEST_PIPE_BYTES)
        return b""

    async def aclose(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            anyio.notify_closing(self._descriptor)
            os.close(self._descriptor)


class _PolledWriter(ByteSendStream):
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._is_closed = descriptor, False
        # A terminal is shared with the user's shell, which expects it to block.
        _set_blocking(descriptor, os.isatty(descriptor))
        self._writing = anyio.Lock(fast_acquire=True)
        self._unsent = memoryview(b"")

    async def send(self, item: bytes) -> None:
        """An item that was begun is always finished, if need be by the next call."""
        async with self._writing:
            await self._send_unsent()
            self._unsent = memoryview(item)
            await self._send_unsent()

    async def aclose(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            anyio.notify_closing(self._descriptor)
            os.close(self._descriptor)

    async def _send_unsent(self) -> None:
        while self._unsent:
            if self._is_closed:
                raise anyio.ClosedResourceError
            try:
                self._unsent = self._unsent[os.write(self._descriptor, self._unsent) :]
            except BlockingIOError:
                await anyio.wait_writable(self._descriptor)
            except ConnectionError as error:
                raise anyio.BrokenResourceError from error


class _ThreadedEnd:
    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._is_closed = descriptor, False
        self._thread = CallThread()

    async def aclose(self) -> None:
        if not self._is_closed:
            self._is_closed = True
            # Closing a descriptor would block for as long as the thread is using it.
            self._thread.submit(partial(os.close, self._descriptor))
            self._thread.close()


class _ThreadedReader(_ThreadedEnd, ByteReceiveStream):
    _reading: PendingCall[bytes] | None = None

    async def receive(self, max_bytes: int = _CHUNK_BYTES) -> bytes:
        if self._is_closed:
            raise anyio.ClosedResourceError
        if self._reading is None:
            self._reading = self._thread.submit(partial(os.read, self._descriptor, max_bytes))
        try:
            chunk = await self._reading.result()
        except OSError:
            chunk = b""
        if not chunk:
            raise anyio.EndOfStream
        self._reading = None
        return chunk

    async def rest(self) -> bytes:
        """What is still in the pipe, once its writers have ended."""
        rest = bytearray()
        # A program outside the tree may have been handed the pipe, and keep it open.
        with anyio.move_on_after(_LAST_OUTPUT_SECONDS):
            async for chunk in self:
                rest += chunk
                if len(rest) > _LARGEST_PIPE_BYTES:
                    break
        return bytes(rest)


class _ThreadedWriter(_ThreadedEnd, ByteSendStream):
    async def send(self, item: bytes) -> None:
        """An item that was begun is always finished."""
        if self._is_closed:
            raise anyio.ClosedResourceError
        try:
            await self._thread.submit(partial(self._write, item)).result()
        except OSError as error:
            raise anyio.BrokenResourceError from error

    def _write(self, item: bytes) -> None:
        unsent = memoryview(item)
        while unsent:
            unsent = unsent[os.write(self._descriptor, unsent) :]


if sys.platform == "win32":
    import _winapi
    import msvcrt

    PipeReader = _ThreadedReader
    PipeWriter = _ThreadedWriter

    def open_pipe() -> tuple[int, int]:
        """As `os.pipe`, whose pipes hold only 4 KB here."""
        reader, writer = _winapi.CreatePipe(None, _CHUNK_BYTES)
        return (
            msvcrt.open_osfhandle(reader, os.O_RDONLY | os.O_NOINHERIT),
            msvcrt.open_osfhandle(writer, os.O_WRONLY | os.O_NOINHERIT),
        )

else:
    PipeReader = _PolledReader
    PipeWriter = _PolledWriter
    open_pipe = os.pipe
