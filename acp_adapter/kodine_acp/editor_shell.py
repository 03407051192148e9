"""Runs commands in the editor's terminal, where the user sees them as they run."""

import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace.processes import Exit, OutputSink
from kodine.workspace.shell import ShellCommand
from kodine_acp.editor import Editor, EditorError, Json
from kodine_acp.terminal_start import TerminalStart, terminal_start

_OUTPUT_BYTES = 1 << 20
_CLEAN_UP_SECONDS = 5
_LOOK_SECONDS = 3
_REDRAWN_NOTE = b"\n[The terminal has changed its earlier lines. At the end it showed:]\n"
# The protocol has an editor keep the end, but Zed keeps the start.
_CUT_NOTE = (
    b"\n[The editor kept only a part of this output, so its start or its end is missing. "
    b"To see all of it, send it to a file.]\n"
)


@dataclass(frozen=True)
class EditorShell:
    editor: Editor
    session: str
    show: Callable[[str, str], Awaitable[None]]
    """Puts a terminal into a call's display."""

    async def run(self, command: ShellCommand, sink: OutputSink, call_id: str) -> Exit:
        try:
            with terminal_start(command) as start:
                terminal = await self._create(start, command.cwd)
                try:
                    await self.show(call_id, terminal)
                    return await self._finish(terminal, command, sink)
                finally:
                    await self._release(terminal)
        except EditorError as error:
            raise ToolError(f"{error}. The command may or may not have run.") from error

    async def _release(self, terminal: str) -> None:
        """Also kills a command that is still running."""
        with anyio.move_on_after(_CLEAN_UP_SECONDS, shield=True), suppress(EditorError):
            await self._ask("release", terminal)

    async def _create(self, start: TerminalStart, cwd: Path) -> str:
        # Cancelled halfway, we would never learn the id of a terminal that is running.
        with anyio.move_on_after(30, shield=True):
            reply = await self.editor.request(
                "terminal/create",
                self.session,
                command=start.program,
                args=start.arguments,
                cwd=str(cwd),
                env=[{"name": name, "value": value} for name, value in start.variables.items()],
                outputByteLimit=_OUTPUT_BYTES,
            )
            return str(reply.get("terminalId"))
        raise EditorError("The editor did not open a terminal")

    async def _finish(self, terminal: str, command: ShellCommand, sink: OutputSink) -> Exit:
        status, output = None, _Output(sink)
        with anyio.move_on_after(command.timeout):
            status = await self._wait_for_exit(terminal, output, command.job_after)
        if status is None:
            await self._ask("kill", terminal)
        output.finish(await self._ask("output", terminal))
        return Exit(None) if status is None else _exit_of(status, sink)

    async def _wait_for_exit(self, terminal: str, output: "_Output", job_after: float) -> Json:
        """Fetches the output meanwhile, from just before the command becomes a job."""

        async def follow() -> None:
            await anyio.sleep(max(job_after - 1, job_after / 2))
            with suppress(EditorError):
                while True:
                    output.add_lines(await self._ask("output", terminal))
                    await anyio.sleep(_LOOK_SECONDS)

        outcome: Json | EditorError
        async with anyio.create_task_group() as following:
            following.start_soon(follow)
            try:
                outcome = await self._ask("wait_for_exit", terminal)
            except EditorError as error:
                # A task group would wrap it, and the caller's `except` would no longer match.
                outcome = error
            following.cancel_scope.cancel()
        if isinstance(outcome, EditorError):
            raise outcome
        return outcome

    async def _ask(self, verb: str, terminal: str) -> Json:
        return await self.editor.request(f"terminal/{verb}", self.session, terminalId=terminal)


@dataclass
class _Output:
    """Passes on what is new in a terminal, whose editor sends the whole output each time."""

    sink: OutputSink
    sent: str = ""

    def add_lines(self, printed: Json) -> None:
        """Leaves out an unfinished last line, and a screen that was redrawn."""
        lines, newline, _ = _text_of(printed).rpartition("\n")
        if (lines + newline).startswith(self.sent):
            self._send(lines + newline)

    def finish(self, printed: Json) -> None:
        text = _text_of(printed)
        if not text.startswith(self.sent):
            self.sink(_REDRAWN_NOTE)
            self.sent = ""
        self._send(text)
        if printed.get("truncated"):
            self.sink(_CUT_NOTE)

    def _send(self, text: str) -> None:
        self.sink(text.removeprefix(self.sent).encode(errors="replace"))
        self.sent = text


def _text_of(printed: Json) -> str:
    return str(printed.get("output", "")).replace("\r\n", "\n")


def _exit_of(status: Json, sink: OutputSink) -> Exit:
    """A signal counts before the exit code, since Zed reports a crash with the code 1."""
    named, code = status.get("signal"), status.get("exitCode")
    if named and (number := _signal_number(str(named))):
        return Exit(-number)
    if named:
        sink(f"\n[A signal ended the command: {named}]\n".encode(errors="replace"))
    return Exit(code if isinstance(code, int) else -signal.SIGTERM)


def _signal_number(text: str) -> int | None:
    """Editors send a name such as `SIGSEGV`, or a description such as `Segmentation fault`."""
    # On Windows, `Signals` also holds console events, which have no description.
    for each in set(signal.Signals) & signal.valid_signals():
        spellings = (each.name, each.name.removeprefix("SIG"), signal.strsignal(each) or each.name)
        if text.lower() in (str(each.value), *(spelling.lower() for spelling in spellings)):
            return each.value
    return None
