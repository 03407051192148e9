"""Copes with a file that another program holds open, which only Windows lets stand in the way."""

import errno
import os
import stat
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

_Result = TypeVar("_Result")

PATIENCE_SECONDS = 1.0
"""A virus scanner, an indexer or an editor that saves lets go of a file well within this."""
_POLL_SECONDS = 0.02


class FileInUseError(PermissionError):
    """Another program holds the file open, and does not share it."""

    def __init__(self, path: Path) -> None:
        super().__init__(errno.EACCES, "another program has it open", path.as_posix())


def when_released(
    path: Path, action: Callable[[], _Result], patience: float = PATIENCE_SECONDS
) -> _Result:
    """Repeats an action that a holder of the file prevents. Raises FileInUseError in the end."""
    deadline = time.monotonic() + patience
    while True:
        try:
            return action()
        except PermissionError as error:
            if not is_held_open(path):
                break
            if time.monotonic() >= deadline:
                raise FileInUseError(path) from error
        time.sleep(_POLL_SECONDS)
    # The holder has let go just now, or the refusal has another cause and comes again.
    return action()


def is_held_open(path: Path) -> bool:
    """Whether a program holds the file open on a system where that can prevent a change."""
    if sys.platform == "win32":
        from kodine.workspace.system import win32_files

        return win32_files.is_held_open(os.fspath(path))
    return False


def delete_file(path: Path) -> None:
    """Deletes a file if it is there. A read-only one goes too, which Windows would refuse."""
    is_protected = sys.platform == "win32" and path.is_file() and not os.access(path, os.W_OK)
    if is_protected:
        path.chmod(stat.S_IWRITE)
    try:
        when_released(path, lambda: path.unlink(missing_ok=True))
    except OSError:
        if is_protected:
            path.chmod(stat.S_IREAD)
        raise
