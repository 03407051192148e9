"""Runs programs so that none outlives its call, reads our input, or floods our memory."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio
from anyio.abc import Process

from kodine.errors import ToolError
from kodine.workspace import process_tree
from kodine.workspace.login_path import search_path
from kodine.workspace.terminal_text import last_line_of, without_escapes

_CHUNK_BYTES = 1 << 16
_LARGEST_PIPE_BYTES = 1 << 20
_GRACE_SECONDS = 0.5

UNATTENDED = {
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "VISUAL": "false",
    "GIT_EDITOR": "false",
    "GIT_SEQUENCE_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "TERM": "dumb",
    "NO_COLOR": "1",
}

OutputSink = Callable[[bytes], None]


@dataclass(frozen=True)
class Exit:
    code: int | None
    """None if the time ran out. Negative for a signal."""
    left_children: bool = False


class OutputWindow:
    """Keeps the start and the end of a stream of any length."""

    def __init__(self, head_bytes: int, tail_bytes: int) -> None:
        self._head_bytes, self._tail_bytes = head_bytes, tail_bytes
        self._head = self._tail = b""
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        room = self._head_bytes - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-self._tail_bytes :]

    @property
    def omitted(self) -> int:
        return self.size - len(self._head) - len(self._tail)

    def latest(self, count: int) -> bytes:
        """The last `count` bytes, or as many of them as are kept."""
        kept = self._tail if self.omitted else self._head + self._tail
        return kept[max(len(kept) - count, 0) :]

    def last_line(self) -> str:
        return last_line_of(self.latest(400))

    def text(self) -> str:
        gap = f"\n[... {self.omitted:,} bytes omitted ...]\n".encode() if self.omitted else b""
        return self._readable((self._head + gap + self._tail).decode(errors="replace"))

    def _readable(self, text: str) -> str:
        return without_escapes(text)


def command_environment(*project_folders: Path) -> dict[str, str]:
    """`inherited_environment`, with the folders of the login PATH. The first call blocks."""
    variables = {**os.environ, **UNATTENDED, "PATH": search_path()}
    return _without_own_virtualenv(variables, project_folders)


def inherited_environment(*project_folders: Path) -> dict[str, str]:
    """Kodine's own variables, without prompts, and without the virtualenv that it runs in."""
    return _without_own_virtualenv({**os.environ, **UNATTENDED}, project_folders)


def _without_own_virtualenv(
    environment: dict[str, str], project_folders: Sequence[Path]
) -> dict[str, str]:
    own = Path(sys.prefix).resolve()
    if sys.prefix != sys.base_prefix and own.parent not in project_folders:
        folders = environment.get("PATH", os.defpath).split(os.pathsep)
        environment["PATH"] = os.pathsep.join(
            folder for folder in folders if Path(folder).resolve() != own / "bin"
        )
        if Path(environment.get("VIRTUAL_ENV", "/")).resolve() == own:
            del environment["VIRTUAL_ENV"]
    return environment


async def run(
    argv: Sequence[str],
    *,
    cwd: Path,
    timeout: float,
    stdout: OutputSink,
    stdin: bytes | None = None,
    stderr: OutputSink | None = None,
    environment: Mapping[str, str] | None = None,
    watchdog: bool = False,
) -> Exit:
    """Run until the program itself exits, then end what it started.

    Without `stderr`, both streams go to `stdout` in the order that they were written.
    With `watchdog`, the program ends even if Kodine is killed outright.
    """
    async with AsyncExitStack() as stack:
        watch = await stack.enter_async_context(watching_over()) if watchdog else None
        source = subprocess.DEVNULL
        if stdin is not None:
            source = stack.enter_context(_file_holding(stdin))
        pipes = [(*os.pipe(), sink) for sink in (stdout, stderr) if sink is not None]
        for reader, _, _ in pipes:
            stack.callback(os.close, reader)
            os.set_blocking(reader, False)
        process = await _start(argv, cwd, environment, source, [writer for _, writer, _ in pipes])
        try:
            if watch:
                watch(process.pid)
            async with anyio.create_task_group() as readers:
                for reader, _, sink in pipes:
                    readers.start_soon(_pump, reader, sink)
                with anyio.move_on_after(timeout):
                    await process.wait()
                readers.cancel_scope.cancel()
            code = process.returncode
        finally:
            with anyio.CancelScope(shield=True):
                left_children = await end_tree(process)
        for reader, _, sink in pipes:
            # One read empties the pipe. A detached child may keep it open, so do not wait.
            with suppress(BlockingIOError):
                sink(os.read(reader, _LARGEST_PIPE_BYTES))
    return Exit(code, left_children and code is not None)


@contextmanager
def _file_holding(content: bytes) -> Iterator[int]:
    """An open file to serve as stdin. With a pipe, a program that never reads would block us."""
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


@asynccontextmanager
async def watching_over() -> AsyncIterator[Callable[[int], object]]:
    """A sleeping shell that is told a process id, and ends that tree if our pipe to it closes."""
    script = 'read leader || exit; read never; exec "$@" "$leader"'
    reader, writer = os.pipe()
    try:
        with anyio.CancelScope(shield=True):
            shell = await anyio.open_process(
                ["/bin/sh", "-c", script, "sh", sys.executable, "-I", "-S", process_tree.__file__],
                cwd="/",
                stdin=reader,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )
        try:
            yield lambda leader: os.write(writer, b"%d\n" % leader)
        finally:
            with suppress(ProcessLookupError):
                shell.kill()
            with anyio.CancelScope(shield=True):
                await shell.wait()
    finally:
        os.close(reader)
        os.close(writer)


async def _start(
    argv: Sequence[str],
    cwd: Path,
    environment: Mapping[str, str] | None,
    source: int,
    writers: list[int],
) -> Process:
    try:
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                argv,
                cwd=cwd,
                env=environment,
                stdin=source,
                stdout=writers[0],
                stderr=writers[-1],
                start_new_session=True,
            )
    except (OSError, ValueError) as error:
        raise ToolError(f"Could not start {argv[0]}: {error}") from error
    finally:
        for writer in writers:
            os.close(writer)
    return process


async def _pump(reader: int, sink: OutputSink) -> None:
    while True:
        await anyio.wait_readable(reader)
        if not (chunk := os.read(reader, _CHUNK_BYTES)):
            return
        sink(chunk)


async def end_tree(process: Process) -> bool:
    """Whether anything was still running."""
    tree = process_tree.ProcessTree(process.pid)
    was_running = tree.send(signal.SIGTERM)
    if was_running:
        await _until_gone(tree, 0)
        await _until_gone(tree, signal.SIGKILL)
    await process.wait()
    return was_running


async def _until_gone(tree: process_tree.ProcessTree, number: int) -> None:
    with anyio.move_on_after(_GRACE_SECONDS):
        while tree.send(number):
            await anyio.sleep(0.02)
