"""Finds how a path is spelled on a disk that ignores letter case, as macOS and Windows do."""

import os
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from kodine.permissions.folding import folded
from kodine.workspace.system import IS_WINDOWS, pathnames, shares


def real_path(path: Path | str) -> Path:
    """The absolute path without links, spelled as the disk has it. It need not exist."""
    real = Path(pathnames.realpath(path))
    # Windows itself answers with the names on the disk.
    return real if IS_WINDOWS else as_on_disk(real)


def chosen_path(path: Path | str) -> Path:
    """The `real_path` of a place that the user or their editor chose, even on a network share."""
    shares.open_share_of(shares.closed_end(path) or path)
    return real_path(path)


def as_on_disk(path: Path) -> Path:
    """The absolute `path`, with each name that exists spelled as its folder lists it."""
    # This spares a listing of each folder on the way, unless a link or a short name is among them.
    if IS_WINDOWS and (real := real_path(path)) == path:
        return real
    top = pathnames.with_slashes(path.drive) + "/"
    folder = top
    for name in path.parts[1:]:
        listed = _listed_name(folder, name) if ignores_case(folder) else name
        folder += listed if folder == top else f"/{listed}"
    return path if folder == path.as_posix() else Path(folder)


@lru_cache(maxsize=4096)
def ignores_case(folder: str) -> bool:
    """Whether names that differ only in letter case lead to one file in this folder.

    A folder that is missing, or holds no name to try, is taken to be like the one above it.
    """
    if IS_WINDOWS:
        return True
    while True:
        names = _names_in(folder)
        for name in names:
            if name.isascii() and (other := name.swapcase()) != name:
                if other in names:
                    return False
                if os.path.lexists(pathnames.join(folder, other)):
                    return True
                # The entry may have been deleted since the listing, and then it proves nothing.
                if os.path.lexists(pathnames.join(folder, name)):
                    return False
        if folder == (above := os.path.dirname(folder)):
            return False
        folder = above


def is_spelled_as_on_disk(path: str) -> bool:
    """Whether the last name of a path that exists has the letter case of its folder's entry."""
    folder, name = os.path.split(path)
    return not ignores_case(folder) or name in _names_in(folder)


def _listed_name(folder: str, name: str) -> str:
    names = _names_in(folder)
    if name in (*names, "..") or not os.path.lexists(pathnames.join(folder, name)):
        return name
    wanted = folded(name)
    twins = [listed for listed in names if folded(listed) == wanted]
    if len(twins) == 1:
        return twins[0]
    # Only the file's identity tells which entry a short name such as `PROGRA~1` stands for.
    same = [listed for listed in twins or names if _is_same_entry(folder, name, listed)]
    return same[0] if len(same) == 1 else name


def _is_same_entry(folder: str, name: str, other: str) -> bool:
    with suppress(OSError):
        return os.path.samestat(os.lstat(Path(folder, name)), os.lstat(Path(folder, other)))
    return False


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []
