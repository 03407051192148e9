"""A server as a child process. Unlike the SDK's, it is bounded and ends when Kodine is killed."""

import json
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import mcp_types as types
from anyio.abc import ByteReceiveStream, ByteSendStream, Process
from anyio.streams.buffered import BufferedByteReceiveStream
from anyio.streams.memory import MemoryObjectReceiveStream, MemoryObjectSendStream
from mcp.shared.message import SessionMessage

from kodine.config.mcp_settings import McpSettings
from kodine.errors import ToolError
from kodine.upstream.lineage import handed_down
from kodine.workspace.login_path import search_path
from kodine.workspace.processes import OutputWindow, end_tree, watching_over
from kodine.workspace.system import pathnames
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
            assert process.stdin and process.stdout and process.stderr
            pumps.start_soon(_write, to_send, process.stdin)
            pumps.start_soon(_collect, process.stderr, output)
            pumps.start_soon(_read_until_exit, process, deliver, output)
            yield incoming, outgoing
            pumps.cancel_scope.cancel()


@asynccontextmanager
async def _running(settings: McpSettings, root: Path) -> AsyncIterator[Process]:
    path = await anyio.to_thread.run_sync(search_path)
    environment = {**os.environ, "PATH": path, **settings.environment, **handed_down(settings)}
    argv = [pathnames.expanduser(settings.command[0]), *settings.command[1:]]
    async with watching_over() as watch:
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    argv,
                    cwd=root / pathnames.expanduser(settings.cwd or ""),
                    env=environment,
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            reason = getattr(error, "strerror", None) or error
            raise ToolError(f"{argv[0]} could not be started ({reason})") from error
        try:
            watch(process.pid)
            yield process
        finally:
            with anyio.move_on_after(_GRACE_SECONDS, shield=True), suppress(*_CLOSED):
                assert process.stdin
                await process.stdin.aclose()
                await process.wait()
            with anyio.CancelScope(shield=True):
                await end_tree(process)
                await process.aclose()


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
    process: Process, deliver: MemoryObjectSendStream[SessionMessage], output: OutputWindow
) -> None:
    async def notice_exit(reading: anyio.CancelScope) -> None:
        # A program that it started may hold the pipe open.
        while process.returncode is None:
            await anyio.sleep(_GRACE_SECONDS)
        reading.deadline = anyio.current_time() + _GRACE_SECONDS

    assert process.stdout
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
