"""Removes the folders that a change leaves empty, as git does."""

import os
from collections.abc import Iterable
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from kodine.workspace.paths import Workspace
from kodine.workspace.system.links import is_link


def remove_if_empty(folders: Iterable[Path]) -> None:
    """Removes the folders that hold nothing, or only stale bytecode.

    The deepest go first, so that a folder of empty folders goes too.
    """
    for folder in sorted(set(folders), reverse=True):
        # Windows would remove a junction, whatever its target holds.
        if is_link(folder):
            continue
        with suppress(OSError):
            _remove_lone_bytecode(folder)
            folder.rmdir()


def missing_folders(file: Path) -> list[Path]:
    """The folders that must be made for a file, nearest first."""
    return [folder for folder in file.parents if not folder.exists()]


def removable_folders(file: Path, workspace: Workspace) -> list[Path]:
    """The folders above a file that may go once they are empty, nearest first.

    The working folder never goes. Neither does the one that this process was started in, nor one
    that is in no worktree of the project.
    """
    top = workspace.other_worktree_of(file) or workspace.project
    kept = [workspace.folder]
    with suppress(OSError):
        kept.append(Path.cwd())
    return list(takewhile(lambda up: top in up.parents and up not in kept, file.parents))


def folders_to_undo(file: Path, workspace: Workspace) -> list[Path]:
    """The folders that an undo of the file's creation removes if they are empty by then.

    Call it before the file is made. A folder that is empty already was made on purpose, and stays.
    """
    missing = missing_folders(file)
    # On Windows, the drive itself may be missing.
    if len(missing) == len(file.parents) or _is_empty(file.parents[len(missing)]):
        return missing
    return max(missing, removable_folders(file, workspace), key=len)


def _remove_lone_bytecode(folder: Path) -> None:
    """Python would still import a folder that holds only the cache of its deleted modules."""
    cache = folder / "__pycache__"
    if os.listdir(folder) != [cache.name] or is_link(cache):
        return
    files = list(cache.iterdir())
    if all(file.suffix == ".pyc" for file in files):
        for file in files:
            file.unlink()
        cache.rmdir()


def _is_empty(folder: Path) -> bool:
    try:
        with os.scandir(folder) as entries:
            return next(entries, None) is None
    except OSError:
        return False
