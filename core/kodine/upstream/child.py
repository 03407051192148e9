"""A server as a child process. Unlike the SDK's, it is bounded and ends when Kodine is killed."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import ByteReceiveStream, ByteSendStream
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage

from kodine.config.mcp_settings import McpSettings
from kodine.errors import ToolError
from kodine.upstream.lineage import handed_down
from kodine.workspace.login_path import search_path
from kodine.workspace.processes import OutputWindow
from kodine.workspace.system import pathnames
from kodine.workspace.system.children import Child, start_child
from kodine.workspace.system.programs import NOT_FROM_CURRENT_FOLDER
from kodine.workspace.text import scrub

MAX_MESSAGE_BYTES = 32 << 20
_GRACE_SECONDS = 0.5
_CLOSED = (anyio.BrokenResourceError, anyio.ClosedResourceError, OSError)


@asynccontextmanager
async def child_transport(
    settings: McpSettings, root: Path, output: OutputWindow
) -> AsyncIterator[tuple[Any, Any]]:
    """`output` gets its stderr, and whatever on its stdout is not a message."""
    deliver, incoming = anyio.create_memory_object_stream[SessionMessage]()
    outgoing, to_send = anyio.create_memory_object_stream[SessionMessage]()
    with deliver, incoming, outgoing, to_send:
        async with _running(settings, root) as process, anyio.create_task_group() as pumps:
            pumps.start_soon(_write, to_send, process.stdin)
            pumps.start_soon(_collect, process.stderr, output)
            pumps.start_soon(_read_until_exit, process, deliver, output)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()


@asynccontextmanager
async def _running(settings: McpSettings, root: Path) -> AsyncIterator[Child]:
    path = await anyio.to_thread.run_sync(search_path)
    environment = {**os.environ, "PATH": path, **NOT_FROM_CURRENT_FOLDER}
    environment |= {**settings.environment, **handed_down(settings)}
    argv = [pathnames.expanduser(settings.command[0]), *settings.command[1:]]
    cwd = root / pathnames.expanduser(settings.cwd or "")
    async with AsyncExitStack() as stack:
        try:
            starting = start_child(argv, cwd=cwd, environment=environment, watchdog=True)
            process = await stack.enter_async_context(starting)
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise ToolError(f"{argv[0]} could not be started ({reason})") from error
        try:
            yield process
        finally:
            with anyio.move_on_after(_GRACE_SECONDS, shield=True):
                await process.stdin.aclose()
                await process.wait()


async def _write(
    messages: MemoryObjectReceiveStream[SessionMessage], stdin: ByteSendStream
) -> None:
    async for sent in messages:
        line = sent.message.model_dump_json(by_alias=True, exclude_unset=True)
        with suppress(*_CLOSED):
            await stdin.send(line.encode() + b"\n")


async def _collect(stderr: ByteReceiveStream, output: OutputWindow) -> None:
    async for chunk in stderr:
        output.add(chunk)


async def _read_until_exit(
    process: Child, deliver: MemoryObjectSendStream[SessionMessage], output: OutputWindow
) -> None:
    async def notice_exit(reading: anyio.CancelScope) -> None:
        await process.wait()
        # A program that it started may hold the pipe open.
        reading.deadline = anyio.current_time() + _GRACE_SECONDS

    lines = BufferedByteReceiveStream(process.stdout)
    async with anyio.create_task_group() as reading:
        reading.start_soon(notice_exit, reading.cancel_scope)
        try:
            while True:
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
                if message := _parse(line):
                    await deliver.send(message)
                else:
                    output.add(line + b"\n")
        except anyio.DelimiterNotFound:
            raise ToolError(f"it sent a message of over {MAX_MESSAGE_BYTES >> 20} MB") from None
        except (anyio.IncompleteRead, *_CLOSED):
            reading.cancel_scope.cancel()
    with anyio.move_on_after(_GRACE_SECONDS):
        await process.wait()
    if (code := process.returncode) is None:
        raise ToolError("it closed its output")
    raise ToolError(f"it was ended by signal {-code}" if code < 0 else f"it exited with {code}")


def _parse(line: bytes) -> SessionMessage | None:
    with suppress(ValueError, RecursionError):
        # JSON can spell a lone surrogate, which no later step could encode.
        text = json.dumps(json.loads(line.decode("utf-8-sig", "replace")), ensure_ascii=False)
        adapter = types.jsonrpc_message_adapter
        return SessionMessage(adapter.validate_json(scrub(text), by_name=False))
    return None
