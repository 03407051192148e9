"""Starts a child of the event loop, and ends it with all that it started."""

import os
import subprocess
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from typing import Literal

import anyio

from kodine.workspace.system import process_tree
from kodine.workspace.system.launch import Environment, Tree
from kodine.workspace.system.pathnames import AnyPath
from kodine.workspace.system.pipes import PipeReader, PipeWriter, open_pipe

_GRACE_SECONDS = 0.5

if sys.platform == "win32":
    from kodine.workspace.system.blocking_calls import CallThread
    from kodine.workspace.system.launch import launch

    class _Process:
        """In place of anyio's, which cannot be given a command line that is already quoted."""

        def __init__(self, process: "subprocess.Popen[bytes]") -> None:
            self._process = process
            thread = CallThread()
            self.wait = thread.submit(process.wait).result
            thread.close()

        @property
        def returncode(self) -> int | None:
            return self._process.returncode

    async def _start(
        argv: Sequence[str], cwd: AnyPath, environment: Environment, streams: list[int | None]
    ) -> tuple[_Process, Tree]:
        stdin, stdout, stderr = streams
        process, tree = launch(argv, cwd, environment, stdin=stdin, stdout=stdout, stderr=stderr)
        return _Process(process), tree

    @asynccontextmanager
    async def _watchdog() -> AsyncIterator[Callable[[_Process], object]]:
        """The job object already ends with Kodine."""
        yield lambda _: None

else:
    from anyio.abc import Process as _Process

    async def _start(
        argv: Sequence[str], cwd: AnyPath, environment: Environment, streams: list[int | None]
    ) -> tuple[_Process, Tree]:
        stdin, stdout, stderr = streams
        with anyio.CancelScope(shield=True):
            process = await anyio.open_process(
                argv,
                cwd=cwd,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
        return process, Tree(process.pid)

    @asynccontextmanager
    async def _watchdog() -> AsyncIterator[Callable[[_Process], object]]:
        """A sleeping shell that is told a process, and ends that tree if our pipe to it closes."""
        script = 'read leader || exit; read never; exec "$@" "$leader"'
        argv = ["/bin/sh", "-c", script, "sh", sys.executable, "-P", "-E", process_tree.__file__]
        reader, writer = os.pipe()
        try:
            shell, _ = await _start(
                argv, "/", None, [reader, subprocess.DEVNULL, subprocess.DEVNULL]
            )
            try:
                yield lambda leader: os.write(writer, b"%d\n" % leader.pid)
            finally:
                with suppress(ProcessLookupError):
                    shell.kill()
                with anyio.CancelScope(shield=True):
                    await shell.wait()
        finally:
            os.close(reader)
            os.close(writer)


class Child:
    """A running program, with our ends of its pipes."""

    def __init__(
        self,
        process: _Process,
        tree: Tree,
        stdin: PipeWriter | None,
        stdout: PipeReader,
        stderr: PipeReader | None,
    ) -> None:
        self._process, self._tree = process, tree
        self._stdin, self.stdout, self._stderr = stdin, stdout, stderr
        self._has_ended = False

    @property
    def stdin(self) -> PipeWriter:
        assert self._stdin, "its input is not a pipe"
        return self._stdin

    @property
    def stderr(self) -> PipeReader:
        assert self._stderr, "its errors have no pipe of their own"
        return self._stderr

    @property
    def returncode(self) -> int | None:
        return self._process.returncode

    @property
    def may_have_left_children(self) -> bool:
        """Whether `end_tree` had no list of processes to look in, as on a Linux without /proc."""
        return not self._tree.is_complete

    async def wait(self) -> int:
        """Waits for the program itself, whatever it has started."""
        return await self._process.wait()

    async def kill(self) -> None:
        """Ends the program itself with no time to clean up."""
        if self.returncode is None:
            self._tree.kill_leader()
        with anyio.CancelScope(shield=True):
            await self.wait()

    async def end_tree(self) -> bool:
        """Ends the program and all that it started. Returns whether anything was still running."""
        if self._has_ended:
            return False
        with anyio.CancelScope(shield=True):
            if was_running := self._tree.terminate():
                await _while_true(self._tree.is_running)
                await _while_true(self._tree.kill)
            await self.kill()
        self._has_ended = True
        return was_running


async def _while_true(check: Callable[[], bool]) -> None:
    with anyio.move_on_after(_GRACE_SECONDS):
        while check():
            await anyio.sleep(0.02)


@asynccontextmanager
async def start_child(
    argv: Sequence[str],
    *,
    cwd: AnyPath,
    environment: Environment = None,
    stdin: int | Literal["pipe"] = "pipe",
    stderr: Literal["pipe", "stdout", "inherit"] = "pipe",
    watchdog: bool = False,
) -> AsyncIterator[Child]:
    """Starts a program, which ends with the block, and so does all that it started.

    With `watchdog`, they end even if Kodine is killed outright. On Windows, they always do.
    Raises OSError or ValueError if the program cannot be started.
    """
    async with AsyncExitStack() as stack:
        watch = await stack.enter_async_context(_watchdog()) if watchdog else None
        with ExitStack() as their_ends:

            def from_child() -> tuple[PipeReader, int]:
                reader, writer = open_pipe()
                their_ends.callback(os.close, writer)
                stack.push_async_callback((stream := PipeReader(reader)).aclose)
                return stream, writer

            input_stream = error_stream = errors = None
            if stdin == "pipe":
                stdin, writer = open_pipe()
                their_ends.callback(os.close, stdin)
                stack.push_async_callback((input_stream := PipeWriter(writer)).aclose)
            output_stream, output = from_child()
            if stderr == "pipe":
                error_stream, errors = from_child()
            elif stderr == "stdout":
                errors = output
            process, tree = await _start(argv, cwd, environment, [stdin, output, errors])
        stack.callback(tree.close)
        child = Child(process, tree, input_stream, output_stream, error_stream)
        stack.push_async_callback(child.end_tree)
        if watch:
            watch(process)
        yield child
