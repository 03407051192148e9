"""Reads what a person types, in a way that can be cancelled."""

import io
import sys
from contextlib import suppress

import anyio

from kodine.workspace.system.blocking_calls import CallThread, PendingCall
from kodine.workspace.system.pipes import PipeReader

_CHUNK_BYTES = 4096


class InputLines:
    """The lines of standard input. A cancelled wait loses none of them."""

    def __init__(self) -> None:
        self._unread = b""
        self._reading: PendingCall[bytes] | None = None

    async def read(self) -> str:
        """The next line with its ending, or an empty text at the end of the input."""
        with suppress(OSError, anyio.EndOfStream):
            while b"\n" not in self._unread and (chunk := await self._next_chunk()):
                self._unread += chunk
        line, ending, self._unread = self._unread.partition(b"\n")
        return (line + ending).decode("utf-8-sig", errors="replace")

    if sys.platform == "win32":

        async def _next_chunk(self) -> bytes:
            if self._reading is None:
                thread = CallThread()
                self._reading = thread.submit(_read_unbuffered)
                thread.close()
            chunk = await self._reading.result()
            self._reading = None
            return chunk

    else:

        async def _next_chunk(self) -> bytes:
            return await PipeReader(0).receive(_CHUNK_BYTES)


def _read_unbuffered() -> bytes:
    """Python's own reader gives a console's text as UTF-8, whatever the code page.

    A thread that waited in the buffer above that reader would hold its lock as Python exits.
    """
    buffer = getattr(sys.stdin, "buffer", None)
    if not isinstance(buffer, io.BufferedReader):
        return b""
    return buffer.raw.read(_CHUNK_BYTES) or b""
