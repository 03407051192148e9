"""Runs programs so that none outlives its call, reads our input, or floods our memory."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace.login_path import search_path
from kodine.workspace.system.children import start_child
from kodine.workspace.system.pathnames import realpath
from kodine.workspace.system.pipes import PipeReader
from kodine.workspace.system.python_layout import scripts_folder
from kodine.workspace.terminal_text import last_line_of, without_escapes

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
    """Whether programs that it started were still running at its exit, and were ended."""
    may_have_left_children: bool = False
    """Whether the time ran out on a system that cannot list all that the program started."""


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
    own = Path(realpath(sys.prefix))
    if sys.prefix != sys.base_prefix and own.parent not in project_folders:
        folders = environment.get("PATH", os.defpath).split(os.pathsep)
        # `Path.resolve` would wait for a share that is out of reach, and then raise.
        environment["PATH"] = os.pathsep.join(
            folder for folder in folders if Path(realpath(folder)) != scripts_folder(own)
        )
        if Path(realpath(environment.get("VIRTUAL_ENV", "/"))) == own:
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
        source = subprocess.DEVNULL
        if stdin is not None:
            source = stack.enter_context(_file_holding(stdin))
        starting = start_child(
            argv,
            cwd=cwd,
            environment=environment,
            stdin=source,
            stderr="stdout" if stderr is None else "pipe",
            watchdog=watchdog,
        )
        try:
            child = await stack.enter_async_context(starting)
        except (OSError, ValueError) as error:
            raise ToolError(f"Could not start {argv[0]}: {error}") from error
        pipes = [(child.stdout, stdout)]
        if stderr is not None:
            pipes.append((child.stderr, stderr))
        async with anyio.create_task_group() as readers:
            for pipe, sink in pipes:
                readers.start_soon(_pump, pipe, sink)
            with anyio.move_on_after(timeout):
                await child.wait()
            readers.cancel_scope.cancel()
        code = child.returncode
        was_running = await child.end_tree()
        for pipe, sink in pipes:
            sink(await pipe.rest())
    if code is None:
        return Exit(None, may_have_left_children=child.may_have_left_children)
    return Exit(code, left_children=was_running)


@contextmanager
def _file_holding(content: bytes) -> Iterator[int]:
    """An open file to serve as stdin. With a pipe, a program that never reads would block us."""
    with tempfile.TemporaryFile() as file:
        file.write(content)
        file.seek(0)
        yield file.fileno()


async def _pump(pipe: PipeReader, sink: OutputSink) -> None:
    async for chunk in pipe:
        sink(chunk)
