"""The host's end of the pipe to a worker."""

import pickle
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Any

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from kodine.errors import KodineError
from kodine.index.workers.child import LENGTH_BYTES, frame
from kodine.workspace.system.children import Child, start_child


class WorkerError(KodineError):
    """A worker could not start, or ended early."""


class Worker:
    def __init__(self, child: Child) -> None:
        self._input, self._output = child.stdin, BufferedByteReceiveStream(child.stdout)

    async def send(self, message: object) -> None:
        # If the worker is gone, the next `receive` says so.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            await self._input.send(frame(message))

    async def receive(self) -> Any:
        try:
            size = int.from_bytes(await self._output.receive_exactly(LENGTH_BYTES))
            return pickle.loads(await self._output.receive_exactly(size))
        except anyio.IncompleteRead as error:
            raise WorkerError("An indexing process ended early. Try again.") from error


@asynccontextmanager
async def start_worker(module: str) -> AsyncIterator[Worker]:
    """Runs a module of `kodine.index` as a child process, which is killed on the way out."""
    # -P and -E keep a project's own `signal.py` or PYTHONPATH from being imported.
    argv = [sys.executable, "-P", "-E", "-m", f"kodine.index.{module}"]
    async with AsyncExitStack() as stack:
        try:
            child = await stack.enter_async_context(start_child(argv, cwd="/", stderr="inherit"))
        except OSError as error:
            raise WorkerError(f"Could not start {sys.executable} for indexing: {error}") from error
        stack.push_async_callback(child.kill)
        yield Worker(child)
