"""JSON-RPC with a child process, framed as the Language Server Protocol frames it."""

import json
import re
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count
from pathlib import Path
from typing import Any

import anyio
from anyio.abc import ByteReceiveStream
from anyio.streams.buffered import BufferedByteReceiveStream

from kodine.index.lsp import jdtls
from kodine.index.lsp.launches import Launch, ServerError
from kodine.workspace.processes import OutputWindow
from kodine.workspace.system.children import Child, start_child
from kodine.workspace.system.programs import NOT_FROM_CURRENT_FOLDER

METHOD_NOT_FOUND = -32601
_WORTH_RETRYING = (-32800, -32801, -32802)
"""Cancelled, or overtaken by a change: what a server says while it is still loading."""
_RETRY_SECONDS = 0.1
_LAST_WORDS_SECONDS = 0.5
_MAX_HEADER_BYTES = 1 << 16
_MAX_MESSAGE_BYTES = 64 << 20
_LENGTH = re.compile(rb"content-length: *(\d{1,12})", re.IGNORECASE)

Handler = Callable[[str, Any], Any]
"""Takes a method and its parameters. Raises NotImplementedError for one that it does not know."""


class Connection:
    def __init__(self, process: Child, handle: Handler) -> None:
        self._process, self._handle = process, handle
        self._ids = count(1)
        self._waiting: dict[int, anyio.Event] = {}
        self._replies: dict[int, dict[str, Any]] = {}
        # One writer, so that a cancelled caller cannot leave half a message in the pipe.
        self._outbox, self._queued = anyio.create_memory_object_stream[bytes](float("inf"))
        self._complaints = OutputWindow(1, 2000)
        self._failure = ""

    def notify(self, method: str, parameters: object) -> None:
        self._send({"method": method, "params": parameters})

    async def request(self, method: str, parameters: object) -> Any:
        while "error" in (reply := await self._exchange(method, parameters)):
            if reply["error"].get("code") not in _WORTH_RETRYING:
                raise ServerError(
                    f"it refused {method}: {str(reply['error'].get('message'))[:200]}"
                )
            await anyio.sleep(_RETRY_SECONDS)
        return reply.get("result")

    async def serve(self) -> None:
        """Runs until the server ends or breaks the protocol, and then raises ServerError."""
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._write)
                tasks.start_soon(self._keep_complaints, self._process.stderr)
                tasks.start_soon(self._notice_crash, tasks.cancel_scope)
                self._failure = await self._read(BufferedByteReceiveStream(self._process.stdout))
                tasks.cancel_scope.cancel()
        finally:
            self._failure = self._failure or "it was stopped"
            self._outbox.close()
            self._queued.close()
            for waiter in self._waiting.values():
                waiter.set()
        raise ServerError(self._failure)

    async def _exchange(self, method: str, parameters: object) -> dict[str, Any]:
        number = next(self._ids)
        self._waiting[number] = answered = anyio.Event()
        self._send({"id": number, "method": method, "params": parameters})
        try:
            if not self._failure:
                await answered.wait()
        finally:
            del self._waiting[number]
            if (reply := self._replies.pop(number, None)) is None:
                self.notify("$/cancelRequest", {"id": number})
        if reply is None:
            raise ServerError(self._failure)
        return reply

    def _send(self, message: dict[str, Any]) -> None:
        if not self._failure:
            body = json.dumps({"jsonrpc": "2.0", **message}).encode()
            self._outbox.send_nowait(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))

    async def _write(self) -> None:
        # If the server is gone, the reader says so.
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            async for data in self._queued:
                await self._process.stdin.send(data)

    async def _keep_complaints(self, stream: ByteReceiveStream) -> None:
        async for chunk in stream:
            self._complaints.add(chunk)

    async def _read(self, stream: BufferedByteReceiveStream) -> str:
        """Returns why there is no more to read."""
        try:
            while True:
                length = _LENGTH.search(await stream.receive_until(b"\r\n\r\n", _MAX_HEADER_BYTES))
                if length is None or int(length[1]) > _MAX_MESSAGE_BYTES:
                    return "it sent a message with no length, or one over 64 MB"
                self._dispatch(json.loads(await stream.receive_exactly(int(length[1]))))
        except anyio.IncompleteRead:
            with anyio.move_on_after(_LAST_WORDS_SECONDS):
                await self._process.wait()
            return self._how_it_ended()
        except (anyio.DelimiterNotFound, ValueError, LookupError, TypeError, AttributeError):
            return "it does not speak the Language Server Protocol"

    async def _notice_crash(self, serving: anyio.CancelScope) -> None:
        """On Windows, a child of the server may inherit its output, which then never ends."""
        if await self._process.wait():
            await anyio.sleep(_LAST_WORDS_SECONDS)
            self._failure = self._how_it_ended()
            serving.cancel()

    def _how_it_ended(self) -> str:
        code, last_words = self._process.returncode, self._complaints.last_line()
        return f"it ended with code {code}" + (last_words and f": {last_words}")

    def _dispatch(self, message: dict[str, Any]) -> None:
        number = message.get("id")
        if "method" not in message:
            if number in self._waiting:
                self._replies[number] = {k: v for k, v in message.items() if v is not None}
                self._waiting[number].set()
            return
        try:
            reply = {"result": self._handle(message["method"], message.get("params"))}
        except NotImplementedError:
            reply = {"error": {"code": METHOD_NOT_FOUND, "message": "Not supported"}}
        if number is not None:
            self._send({"id": number, **reply})


@asynccontextmanager
async def connect(launch: Launch, root: Path, handle: Handler) -> AsyncIterator[Connection]:
    """The server and all that it started end with the block, or with Kodine if that is killed."""
    argv = [await anyio.to_thread.run_sync(launch.program, root), *launch.command[1:]]
    argv += jdtls.arguments(launch.command, root)
    environment = await anyio.to_thread.run_sync(launch.environment, root)
    environment = {**environment, **NOT_FROM_CURRENT_FOLDER}
    async with AsyncExitStack() as stack:
        try:
            starting = start_child(argv, cwd=root, environment=environment, watchdog=True)
            child = await stack.enter_async_context(starting)
        except (OSError, ValueError) as error:
            raise ServerError(f"it could not start: {error}") from error
        yield Connection(child, handle)
