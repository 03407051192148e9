"""Guarded paths that a mount cannot protect: those that do not exist yet, and links."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kodine.workspace.system import pathnames


class Tripwires:
    def __init__(self, paths: Iterable[Path]) -> None:
        self._before = {path: _identity(path) for path in paths}
        self._links = {up: _link(up) for path in self._before for up in (path, *path.parents)}

    def set_aside_intruders(self) -> Iterator[tuple[Path, Path]]:
        """Renames what has appeared at a guarded path, and yields its old and new names."""
        for path, before in self._before.items():
            # A new link above it is the intruder. What it leads to may be the user's own.
            chain = (*reversed(path.parents), path)
            intruder = next((up for up in chain if _link(up) not in (None, self._links[up])), None)
            if intruder is None and _identity(path) not in (None, before):
                intruder = path
            if intruder:
                aside = intruder.with_name(f"{intruder.name}.blocked-{secrets.token_hex(3)}")
                with suppress(FileNotFoundError):
                    intruder.rename(aside)
                    yield intruder, aside


def _identity(path: Path) -> str | None:
    return pathnames.realpath(path) if os.path.lexists(path) else None


def _link(path: Path) -> str | None:
    with suppress(OSError):
        return os.readlink(path)
    return None
