"""Tells when two paths lead to one file, and changes the letter case of a file's name."""

import os
import secrets
import unicodedata
from contextlib import suppress
from pathlib import Path

from kodine.workspace.spelling import as_on_disk, ignores_case
from kodine.workspace.system import IS_MACOS
from kodine.workspace.system.pathnames import with_slashes
from kodine.workspace.system.sharing import when_released


def path_key(path: Path) -> str:
    """The same text for each spelling of a real path, whether or not its file exists yet."""
    folder = key = with_slashes(path.anchor)
    for name in path.parts[1:]:
        key += (_folded(name) if ignores_case(folder) else name) + "/"
        folder = f"{folder.removesuffix('/')}/{name}"
    return key.removesuffix("/")


def hard_link_key(path: Path) -> str | None:
    """The same text for all hard links to one file. None for a file that has no other link."""
    with suppress(OSError):
        # A disk that does not number its files gives 0 for all of them.
        if (status := path.stat()).st_nlink > 1 and status.st_ino:
            return f"{status.st_dev}:{status.st_ino}"
    return None


def other_spelling(path: Path, name: str) -> Path | None:
    """The path with `name` as its last name, if that only spells the same path another way."""
    if name in ("", ".", "..", path.name) or _folded(name) != _folded(path.name):
        return None
    other = path.with_name(name)
    return other if path_key(other) == path_key(path) else None


def respell(wanted: Path) -> None:
    """Renames a file and its folders to the letter case of `wanted`, on a disk that ignores it."""
    folder = Path(wanted.anchor)
    for old, new in zip(as_on_disk(wanted).parts[1:], wanted.parts[1:], strict=True):
        if old != new:
            _rename(folder / old, folder / new)
        folder /= new


def _rename(old: Path, new: Path) -> None:
    when_released(old, lambda: os.rename(old, new))
    if old.name not in os.listdir(old.parent):
        return
    # Some disks, such as FAT on Linux, take the two names for one and do nothing.
    between = old.with_name(f"{old.name}.kodine-{secrets.token_hex(3)}")
    when_released(old, lambda: os.rename(old, between))
    try:
        when_released(between, lambda: os.rename(between, new))
    except OSError:
        os.rename(between, old)
        raise


def _folded(name: str) -> str:
    # Only macOS takes ß for ss, and a letter with an accent for the two apart.
    return unicodedata.normalize("NFD", name).casefold() if IS_MACOS else name.lower()
