"""Reads and writes whole files. An editor can stand in for the disk."""

import os
import stat
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, Protocol

import anyio

from kodine.errors import ToolError
from kodine.events import Change
from kodine.workspace.atomic import write_atomically
from kodine.workspace.folders import missing_folders, remove_if_empty
from kodine.workspace.recipient import mention

MAX_WHOLE_FILE_BYTES = 20 << 20
QUICK_BYTES = 256 << 10
"""Handing a smaller file to a thread takes longer than reading it."""


class PartlyWrittenError(ToolError):
    def __init__(self, cause: ToolError, paths: Sequence[Path]) -> None:
        super().__init__(
            f"{cause} These were changed, and could not be put back: {', '.join(map(str, paths))}. "
            "Once the cause is mended, `kodine undo` restores them."
        )
        self.paths = paths


class UnconfirmedWriteError(ToolError):
    """The editor has not answered a write in time, and may still carry it out."""

    def __init__(
        self, path: Path, expected: bytes | None, outcome: Callable[[], Awaitable[bytes | None]]
    ) -> None:
        super().__init__(
            f"The editor has not answered the write of {path}, and may still carry it out. "
            "Read the file before you go on. Its earlier text is kept for undo."
        )
        self.path = path
        self.expected = expected
        """What the editor has saved so far, or else what it was asked to save."""
        self.outcome = outcome
        """Waits for the answer, and returns what the editor saved."""


class FileAccess(Protocol):
    async def read(self, path: Path) -> bytes | None:
        """None if there is no such file. Raises ToolError past MAX_WHOLE_FILE_BYTES."""

    async def write(self, change: Change, *, exactly: bool = False) -> bytes | None:
        """Returns what was saved. An editor may format it on saving, unless `exactly` is set."""


class Disk:
    async def read(self, path: Path) -> bytes | None:
        if _size(path) < QUICK_BYTES:
            await anyio.lowlevel.checkpoint()
            return _read_whole(path)
        return await anyio.to_thread.run_sync(_read_whole, path)

    async def write(self, change: Change, *, exactly: bool = False) -> bytes | None:
        try:
            await anyio.to_thread.run_sync(_apply, change)
        except OSError as error:
            raise ToolError(
                f"Could not write {change.path}: {error.strerror or error}. The file is unchanged."
            ) from error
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
        await files.write(change, exactly=True)
    except ToolError:
        return False
    return True


def mode_of(path: Path) -> int | None:
    try:
        return stat.S_IMODE(path.stat().st_mode)
    except OSError:
        return None


def _apply(change: Change) -> None:
    if change.after is None:
        change.path.unlink(missing_ok=True)
        return
    if change.before is None and change.path.is_dir():
        # An undo puts a file back where it has just emptied a folder.
        for folder, _, _ in os.walk(change.path, topdown=False):
            os.rmdir(folder)
    write_atomically(change.path, change.after, change.mode)


def open_regular(path: Path) -> BinaryIO | None:
    """None if there is no such file. A pipe or a device is refused, since it could block."""
    try:
        mode = path.stat().st_mode
        if stat.S_ISDIR(mode):
            raise ToolError(
                f"{path} is a folder. Use {mention('list_files')} to see what is in it."
            )
        if not stat.S_ISREG(mode):
            raise ToolError(f"{path} is a pipe, socket or device. Only regular files can be used.")
        return path.open("rb")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ToolError(f"Could not read {path}: {error.strerror}.") from error


def is_too_large(path: Path) -> bool:
    return _size(path) > MAX_WHOLE_FILE_BYTES


def _size(path: Path) -> int:
    try:
        return os.path.getsize(path)
    except OSError:
        return 0


def _read_whole(path: Path) -> bytes | None:
    if is_too_large(path):
        raise ToolError(
            f"{path} is over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit for this tool. "
            f"Use {mention('run_command')} to work on it."
        )
    if (stream := open_regular(path)) is None:
        return None
    with stream:
        return stream.read()
