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
                    return await self._finish(terminal, command.timeout, sink)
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

    async def _finish(self, terminal: str, timeout: float, sink: OutputSink) -> Exit:
        status = None
        with anyio.move_on_after(timeout):
            status = await self._ask("wait_for_exit", terminal)
        if status is None:
            await self._ask("kill", terminal)
        printed = await self._ask("output", terminal)
        sink(str(printed.get("output", "")).replace("\r\n", "\n").encode(errors="replace"))
        if printed.get("truncated"):
            sink(_CUT_NOTE)
        return Exit(None) if status is None else _exit_of(status, sink)

    async def _ask(self, verb: str, terminal: str) -> Json:
        return await self.editor.request(f"terminal/{verb}", self.session, terminalId=terminal)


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
    for each in signal.Signals:
        spellings = (each.name, each.name.removeprefix("SIG"), signal.strsignal(each) or each.name)
        if text.lower() in (str(each.value), *(spelling.lower() for spelling in spellings)):
            return each.value
    return None
