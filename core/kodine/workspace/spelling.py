"""Finds how a path is spelled on a disk that ignores letter case, as macOS and Windows do."""

import os
import unicodedata
from functools import lru_cache
from pathlib import Path

from kodine.workspace.system import pathnames


def real_path(path: Path | str) -> Path:
    """The absolute path without links, spelled as the disk has it. It need not exist."""
    return as_on_disk(Path(pathnames.realpath(path)))


def as_on_disk(path: Path) -> Path:
    """The absolute `path`, with each name that exists spelled as its folder lists it."""
    top = pathnames.with_slashes(path.drive.upper()) + "/"
    folder = top.removesuffix("/")
    for name in path.parts[1:]:
        above = folder if len(folder) > len(top) else top
        folder += "/" + (_listed_name(above, name) if ignores_case(above) else name)
    return path if folder == path.as_posix() else Path(max(folder, top, key=len))


@lru_cache(maxsize=4096)
def ignores_case(folder: str) -> bool:
    """Whether names that differ only in letter case lead to one file in this folder.

    A folder that is missing, or holds no name to try, is taken to be like the one above it.
    """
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
    if name in names or not os.path.lexists(pathnames.join(folder, name)):
        return name
    return next((listed for listed in names if _folded(listed) == _folded(name)), name)


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _folded(name: str) -> str:
    return unicodedata.normalize("NFD", name).casefold()
