"""Turns the paths that callers write into real ones, and back."""

import os
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from kodine.errors import ToolError

MAX_PATH_LENGTH = 4096


@dataclass(frozen=True)
class Workspace:
    root: Path
    """Absolute, with links resolved."""

    def spelled(self, text: str) -> Path:
        """The absolute path as the caller wrote it, links and all."""
        if "\0" in text or len(text) > MAX_PATH_LENGTH:
            raise ToolError(
                f"A path cannot hold a NUL character or exceed {MAX_PATH_LENGTH} characters."
            )
        path = self.root / os.path.expanduser(text)
        return path if os.path.lexists(path) else _equivalent(path)

    def resolve(self, text: str) -> Path:
        """The real path, which need not exist."""
        return Path(os.path.realpath(self.spelled(text)))

    def contains(self, path: Path) -> bool:
        return f"{path}/".startswith(self._prefix)

    def display(self, path: Path) -> str:
        """Relative to the root, or absolute for a path outside it."""
        return "." if path == self.root else str(path).removeprefix(self._prefix)

    @cached_property
    def _prefix(self) -> str:
        # Every call compares paths, and pathlib takes twenty times as long as strings do.
        return os.path.join(self.root, "")


def _equivalent(path: Path) -> Path:
    """The one existing path that only looks different, else `path` itself.

    macOS stores decomposed accents and narrow spaces, which no model types.
    """
    if not os.path.lexists(path.parent):
        path = _equivalent(path.parent) / path.name
    if os.path.lexists(path):
        return path
    try:
        names = os.listdir(path.parent)
    except OSError:
        return path
    wanted = _as_shown(path.name)
    twins = [name for name in names if not name.isascii() and _as_shown(name) == wanted]
    if not twins and wanted in names:
        twins = [wanted]
    return path.with_name(twins[0]) if len(twins) == 1 else path


def _as_shown(name: str) -> str:
    shown = os.fsencode(name).decode(errors="replace")
    return unicodedata.normalize("NFC", shown).replace("\u202f", " ").replace("\u00a0", " ")
