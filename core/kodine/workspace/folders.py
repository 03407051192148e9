"""Removes the folders that a change leaves empty, as git does."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from kodine.workspace.paths import Workspace


def remove_if_empty(folders: Iterable[Path]) -> None:
    """Removes the deepest first, so that a folder of empty folders goes too."""
    for folder in sorted(set(folders), reverse=True):
        with suppress(OSError):
            folder.rmdir()


def missing_folders(file: Path) -> list[Path]:
    """The folders that must be made for a file, nearest first."""
    return [folder for folder in file.parents if not folder.exists()]


def removable_folders(file: Path, workspace: Workspace) -> list[Path]:
    """The folders above a file that may go once they are empty, nearest first.

    The working folder never goes, and neither does one that is in no worktree of the project.
    """
    top = workspace.other_worktree_of(file) or workspace.project
    return list(takewhile(lambda up: top in up.parents and up != workspace.folder, file.parents))


def folders_to_undo(file: Path, workspace: Workspace) -> list[Path]:
    """The folders that an undo of the file's creation removes if they are empty by then.

    Call it before the file is made. A folder that is empty already was made on purpose, and stays.
    """
    missing = missing_folders(file)
    if _is_empty(file.parents[len(missing)]):
        return missing
    return max(missing, removable_folders(file, workspace), key=len)


def _is_empty(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return False
