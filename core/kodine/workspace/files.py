"""Reads and writes whole files. An editor can stand in for the disk."""

import os
import stat
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Protocol

import anyio

from kodine.errors import ToolError
from kodine.events import Change
from kodine.workspace.atomic import write_atomically
from kodine.workspace.folders import missing_folders, remove_if_empty
from kodine.workspace.identity import respell
from kodine.workspace.recipient import mention
from kodine.workspace.system.long_paths import TOO_LONG, long_form, may_be_too_long
from kodine.workspace.system.sharing import (
    PATIENCE_SECONDS,
    FileInUseError,
    delete_file,
    when_released,
)

MAX_WHOLE_FILE_BYTES = 20 << 20
QUICK_BYTES = 256 << 10
"""Handing a smaller file to a thread takes longer than reading it."""


class PartlyWrittenError(ToolError):
    def __init__(self, cause: ToolError, paths: Sequence[Path]) -> None:
        names = ", ".join(path.as_posix() for path in paths)
        super().__init__(
            f"{cause} These were changed, and could not be put back: {names}. "
            "Once the cause is mended, `kodine undo` restores them."
        )
        self.paths = paths


class UnconfirmedWriteError(ToolError):
    """The editor has not answered a write in time, and may still carry it out."""

    def __init__(
        self, path: Path, expected: bytes | None, outcome: Callable[[], Awaitable[bytes | None]]
    ) -> None:
        super().__init__(
            f"The editor has not answered the write of {path.as_posix()}, and may still carry it "
            "out. Read the file before you go on. Its earlier text is kept for undo."
        )
        self.path = path
        self.expected = expected
        """What the editor has saved so far, or else what it was asked to save."""
        self.outcome = outcome
        """Waits for the answer, and returns what the editor saved."""


class _InUseError(ToolError):
    """Another program holds the file open."""


class FileAccess(Protocol):
    async def read(self, path: Path) -> bytes | None:
        """None if there is no such file. Raises ToolError past MAX_WHOLE_FILE_BYTES."""

    async def write(self, change: Change, *, exactly: bool = False) -> bytes | None:
        """Returns what was saved. An editor may format it on saving, unless `exactly` is set."""


class Disk:
    async def read(self, path: Path) -> bytes | None:
        if _size(path) < QUICK_BYTES:
            await anyio.lowlevel.checkpoint()
            # Any waiting for another program is left to a thread.
            with suppress(_InUseError):
                return _read_whole(path, patience=0)
        return await anyio.to_thread.run_sync(_read_whole, path)

    async def write(self, change: Change, *, exactly: bool = False) -> bytes | None:
        with _explained("delete" if change.after is None else "write", change.path):
            await anyio.to_thread.run_sync(_apply, change)
        return change.after


async def write_all(
    files: FileAccess, changes: Sequence[Change], *, exactly: bool = False
) -> list[Change]:
    """Every change is made, or none is. Returns them as they were saved."""
    saved: list[Change] = []
    done: list[Change] = []
    new_folders = [folder for change in changes for folder in missing_folders(change.path)]
    with anyio.CancelScope(shield=True):
        try:
            for change in changes:
                mode = mode_of(change.path)
                saved.append(replace(change, after=await files.write(change, exactly=exactly)))
                done.append(Change(change.path, saved[-1].after, change.before, mode))
                if change.new_spelling:
                    done[-1] = replace(done[-1], new_spelling=change.path)
                    await _respell(change.new_spelling)
        except ToolError as error:
            stuck = [reverse.path for reverse in done[::-1] if not await _tries(files, reverse)]
            if not isinstance(error, UnconfirmedWriteError):
                remove_if_empty(new_folders)
            if stuck:
                raise PartlyWrittenError(error, stuck) from error
            raise
    return saved


async def _tries(files: FileAccess, change: Change) -> bool:
    try:
        if change.new_spelling:
            await _respell(change.new_spelling)
        await files.write(change, exactly=True)
    except ToolError:
        return False
    return True


async def _respell(wanted: Path) -> None:
    with _explained("rename", wanted):
        await anyio.to_thread.run_sync(respell, wanted)


@contextmanager
def _explained(verb: str, path: Path) -> Iterator[None]:
    """Turns the system's error into one that names the file, the cause and the next step."""
    try:
        yield
    except OSError as error:
        is_too_long = isinstance(error, FileNotFoundError) and may_be_too_long(path)
        cause = TOO_LONG if is_too_long else error.strerror or str(error)
        text = f"Could not {verb} {path.as_posix()}: {cause.rstrip('.')}."
        if verb != "read":
            text += " The file is unchanged."
        if isinstance(error, FileInUseError):
            raise _InUseError(f"{text} Try again once that program has closed it.") from error
        raise ToolError(text) from error


def mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except OSError:
        return None


def _apply(change: Change) -> None:
    if change.after is None:
        delete_file(change.path)
        return
    has_same_mode = change.mode is None or change.mode == mode_of(change.path)
    if change.new_spelling and change.after == change.before and has_same_mode:
        return
    if change.before is None and change.path.is_dir():
        # An undo puts a file back where it has just emptied a folder.
        for folder, _, _ in os.walk(change.path, topdown=False):
            os.rmdir(folder)
    write_atomically(change.path, change.after, change.mode)


def open_regular(path: Path, patience: float = 0) -> BinaryIO | None:
    """None if there is no such file. A pipe or a device is refused, since it could block.

    It waits for `patience` seconds if another program keeps the file to itself.
    """
    name = path.as_posix()
    with _explained("read", path):
        try:
            mode = path.stat().st_mode
            if stat.S_ISDIR(mode):
                raise ToolError(
                    f"{name} is a folder. Use {mention('list_files')} to see what is in it."
                )
            if not stat.S_ISREG(mode):
                raise ToolError(
                    f"{name} is a pipe, socket or device. Only regular files can be used."
                )
            return when_released(path, lambda: path.open("rb"), patience)
        except FileNotFoundError:
            if may_be_too_long(path) and os.path.lexists(long_form(path)):
                raise
            return None


def is_too_large(path: Path) -> bool:
    return _size(path) > MAX_WHOLE_FILE_BYTES


def _size(path: Path) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _read_whole(path: Path, patience: float = PATIENCE_SECONDS) -> bytes | None:
    if is_too_large(path):
        raise ToolError(
            f"{path.as_posix()} is over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit for this tool. "
            f"Use {mention('run_command')} to work on it."
        )
    if (stream := open_regular(path, patience)) is None:
        return None
    with stream, _explained("read", path):
        # A program can also lock a part of a file that it shares.
        return when_released(path, lambda: _read_from_start(stream), patience)


def _read_from_start(stream: BinaryIO) -> bytes:
    stream.seek(0)
    return stream.read()
