"""Runs formatters on edited files. One that goes wrong leaves the edit as it was written."""

import codecs
import shlex
import tempfile
import uuid
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from kodine.errors import KodineError, ToolError
from kodine.events import Change, Notice, ToolResult
from kodine.gate.formatters.choosing import FILE_VARIABLE, Formatter, formatters_for
from kodine.gate.rewrites import may_read, with_rewrites
from kodine.tools.base import Context
from kodine.tools.shell.launching import Launch
from kodine.tools.shell.toolchain import Toolchain
from kodine.tools.shell.without_shell import NOT_FOUND, WithoutShell, for_own_lines, starts_directly
from kodine.workspace.atomic import write_atomically
from kodine.workspace.caller import Run
from kodine.workspace.files import Disk, mode_of
from kodine.workspace.login_path import search_path
from kodine.workspace.processes import OutputWindow
from kodine.workspace.storage import make_private_folder
from kodine.workspace.system import pathnames
from kodine.workspace.system.shells import ShellProgram, find_shell
from kodine.workspace.text import one_line, shorten, some

_MOST_AT_ONCE = 4
_SECONDS_FOR_ALL = 30
_UNSAVED = "the editor has not saved the file."
_REPLACEMENT_CHARACTER = "\ufffd".encode()


async def with_formatting(result: ToolResult, run: Run, ctx: Context) -> ToolResult:
    """Formats the files that `result` has changed, and says what came of it."""
    # A file that was only moved keeps its text, so that git still sees a move.
    moved = {change.before for change in result.changes if change.after is None}
    edits = {c.path: c for c in result.changes if c.after and c.after not in {c.before, *moved}}
    chosen = await anyio.to_thread.run_sync(lambda: {p: formatters_for(p, ctx) for p in edits})
    chosen = {path: formatters for path, formatters in chosen.items() if formatters}
    if not chosen:
        return result
    in_place = [each for formatters in chosen.values() for each in formatters if each.is_in_place]
    # A command that names no file formats them all, so two runs would read each other's half work.
    at_once = _MOST_AT_ONCE if all(FILE_VARIABLE in each.line for each in in_place) else 1
    deadline = anyio.current_time() + ctx.seconds_for(_SECONDS_FOR_ALL)
    shell = await anyio.to_thread.run_sync(_users_shell, ctx)
    work = _Formatting(run, ctx, shell, deadline, anyio.Semaphore(at_once))
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(ctx.locks.holding(set(chosen)))
        notes = []
        if in_place:
            # The user's own command may change other files too.
            recording = ctx.recorder.command("A formatter", (), run, ctx.config.settings.changes)
            notes = await stack.enter_async_context(recording)
        async with anyio.create_task_group() as running:
            for path, formatters in chosen.items():
                running.start_soon(work.format, edits[path], formatters)
    result = with_rewrites(result, sorted(work.rewrites, key=lambda pair: pair[1].path), ctx)
    lines = [f"[Not formatted: {some(sorted(names))}. {why}]" for why, names in work.failed.items()]
    lines = lines[:5] + [f"[{len(lines) - 5} more were not formatted.]"] * (len(lines) > 5)
    for line in lines:
        # Faces show an edit as its diff, so the user would not see the result's text.
        await ctx.emit(Notice(line.strip("[]")))
    lines += (f"[{note.text}]" for note in notes if note.kind != "git")
    return replace(result, text="\n".join([result.text, *lines]))


@dataclass
class _Formatting:
    """The formatting of one call's files."""

    run: Run
    ctx: Context
    shell: ShellProgram
    deadline: float
    """The time after which no further file is started."""
    slots: anyio.Semaphore
    rewrites: list[tuple[str, Change]] = field(default_factory=list)
    failed: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """The names of the files that stay as written, by the reason."""

    async def format(self, edit: Change, formatters: list[Formatter]) -> None:
        async with self.slots:
            for formatter in formatters:
                try:
                    await self._apply(formatter, edit)
                except (KodineError, OSError) as error:
                    why = f"The edit stays as written. {formatter.name}: {error}"
                    self.failed[why].append(self.ctx.workspace.display(edit.path))

    async def _apply(self, formatter: Formatter, edit: Change) -> None:
        ctx, path = self.ctx, edit.path
        if formatter.obstacle:
            raise ToolError(f"{formatter.obstacle}.")
        if not ctx.config.is_trusted and _loads_projects_env_file(ctx):
            raise ToolError("it would run the project's env file, which waits for `kodine trust`.")
        if anyio.current_time() > self.deadline:
            raise ToolError("the time for formatting ran out.")
        written = await ctx.files.read(path)
        if written == edit.before and all(done.path != path for _, done in self.rewrites):
            # Formatting the old text would overwrite an edit that only the editor holds.
            raise ToolError(_UNSAVED)
        if not written:
            return
        run = self._in_place if formatter.is_in_place else self._as_filter
        output = await run(formatter, path, written)
        if written.strip() and not output.strip():
            raise ToolError("it emptied the file.")
        if output.count(_REPLACEMENT_CHARACTER) > written.count(_REPLACEMENT_CHARACTER):
            raise ToolError("it would lose characters, since the file is not UTF-8.")
        change = Change(path, written, _saved_like(written, output))
        if change.after == written:
            return
        if await ctx.files.read(path) not in (written, output):
            raise ToolError("the file was changed while it ran.")
        await ctx.recorder.write(ctx.files, [change], self.run, ctx.config.settings.changes)
        self.rewrites.append((f"The formatter {formatter.name}", change))

    async def _as_filter(self, formatter: Formatter, path: Path, written: bytes) -> bytes:
        if self._starts_directly(formatter):
            chunks: list[bytes] = []
            shell = WithoutShell(formatter.arguments_for(path), written, chunks.append)
            await self._launch(formatter, path, formatter.line, shell)
            return b"".join(chunks)
        with tempfile.TemporaryDirectory(prefix="kodine-format-") as name:
            source, target = Path(name, "in"), Path(name, "out")
            source.write_bytes(written)
            streams = f"< {shlex.quote(source.as_posix())} > {shlex.quote(target.as_posix())}"
            await self._launch(formatter, path, f"{formatter.line} {streams}", scratch=Path(name))
            return await Disk().read(target) or b""

    async def _in_place(self, formatter: Formatter, path: Path, written: bytes) -> bytes:
        """Returns what the command made of the file, and puts the written text back."""
        disk, mode = Disk(), mode_of(path)
        if await disk.read(path) != written:
            raise ToolError(_UNSAVED)
        is_direct = self._starts_directly(formatter)
        shell = WithoutShell(formatter.arguments_for(path)) if is_direct else None
        output = None
        async with self._keeping_copy(path, written):
            try:
                await self._launch(formatter, path, formatter.line, shell)
                output = await disk.read(path)
                return output or b""
            finally:
                # The new text then takes the way of every edit: through the journal and the editor.
                if output != written:
                    with anyio.CancelScope(shield=True):
                        await disk.write(Change(path, output, written, mode))

    @asynccontextmanager
    async def _keeping_copy(self, path: Path, written: bytes) -> AsyncIterator[None]:
        """Keeps a copy while the body runs. After a kill, the journal's note names that copy."""
        journal = self.ctx.journal
        copy = make_private_folder(journal.folder / "unformatted") / uuid.uuid4().hex
        write_atomically(copy, written, 0o600)
        name = self.ctx.workspace.display(path)
        advice = f"copy {copy.as_posix()} over that file to get the edit back"
        subject = f"The formatter of {name} ({advice})"
        number = await journal.begin_command(self.run, subject)
        try:
            yield
        finally:
            with anyio.CancelScope(shield=True):
                await journal.end_command(
                    number, self.run, [], [], self.ctx.config.settings.changes
                )
            copy.unlink()

    def _starts_directly(self, formatter: Formatter) -> bool:
        return starts_directly(self.shell, self.ctx, formatter.starts_posix_shell)

    async def _launch(
        self,
        formatter: Formatter,
        path: Path,
        line: str,
        shell: WithoutShell | None = None,
        scratch: Path | None = None,
    ) -> None:
        timeout, output = formatter.settings.timeout, OutputWindow(2000, 1)
        file = path.as_posix()
        variables = {**formatter.settings.environment, FILE_VARIABLE: file, "FILE": file}
        toolchain = await anyio.to_thread.run_sync(Toolchain.for_unasked, self.ctx, formatter.cwd)
        launch = Launch(line, formatter.cwd, timeout, (), variables, scratch, toolchain)
        launch = replace(launch, program=for_own_lines(self.shell))
        code = (await launch.run(self.ctx, output.add, shell)).code
        if code is None:
            raise ToolError(f"it was stopped after {timeout:g} s.")
        if code == NOT_FOUND and toolchain.left_off:
            raise ToolError(
                "its program is not on PATH. The project's environment was left off, "
                f"because {toolchain.left_off}."
            )
        if code == NOT_FOUND:
            raise ToolError("its program is not installed, or not on PATH.")
        if code:
            # A formatter's complaint quotes the file.
            said = output.text().strip() if may_read(path, self.ctx) else ""
            raise ToolError(f"it exited with code {code}. {shorten(one_line(said), 400)}".rstrip())


def _users_shell(ctx: Context) -> ShellProgram:
    return find_shell(ctx.config.settings.shell.program, search_path())


def _loads_projects_env_file(ctx: Context) -> bool:
    """Whether `shell.env_file` is a relative name, so that each project fills in its own code."""
    name = ctx.config.settings.shell.env_file
    return not pathnames.isabs(pathnames.expanduser(name)) if name else False


def _saved_like(written: bytes, formatted: bytes) -> bytes:
    """Puts back the byte order mark and the CRLF endings, which many formatters drop."""
    if written.startswith(codecs.BOM_UTF8) and not formatted.startswith(codecs.BOM_UTF8):
        formatted = codecs.BOM_UTF8 + formatted
    if written.count(b"\r\n") == written.count(b"\n") > 0:
        formatted = formatted.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n")
    return formatted
