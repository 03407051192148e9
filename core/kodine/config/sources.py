"""Reads configuration files, and remembers them so that a change can be noticed."""

import copy
import os
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path

from kodine.errors import ConfigError
from kodine.permissions.guards import is_secret
from kodine.workspace.storage import file_stamp
from kodine.workspace.system import pathnames, shares

MAX_FILE_BYTES = 1 << 20


def _outermost_missing_folder(path: Path) -> Path | None:
    missing = list(takewhile(lambda folder: not os.path.exists(folder), path.parents))
    return missing[-1] if missing else None


class Sources:
    """The files behind one load, missing ones included."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.warnings: list[str] = []
        self.files_read: list[Path] = []
        self._stamps: dict[Path, object] = {}
        self._by_missing_folder: dict[Path | None, list[Path]] = {}

    def within(self, folder: Path) -> "Sources":
        """The same record of files, for reading the configuration that `folder` holds."""
        view = copy.copy(self)
        view.root = folder
        return view

    def watch(self, path: Path) -> bool:
        """Whether `path` exists."""
        if shares.is_closed(path):
            return False
        if path not in self._stamps:
            self._stamps[path] = stamp = file_stamp(path)
            folder = _outermost_missing_folder(path) if stamp is None else None
            self._by_missing_folder.setdefault(folder, []).append(path)
        return self._stamps[path] is not None

    def have_changed(self) -> bool:
        """This runs before every call, so it looks at nothing below a folder that is missing."""
        return any(
            file_stamp(path) != self._stamps[path]
            for folder, paths in self._by_missing_folder.items()
            if folder is None or os.path.exists(folder)
            for path in paths
        )

    def read(self, path: Path) -> str:
        if shares.is_closed(path):
            raise ConfigError(f"{path} is on a network share. Map the share to a drive to use it.")
        self.watch(path)
        self.files_read.append(path)
        if not os.path.isfile(path):
            raise ConfigError(f"{path} is not a file. Create it, or correct the path.")
        try:
            with path.open("rb") as stream:
                data = stream.read(MAX_FILE_BYTES + 1)
            if len(data) > MAX_FILE_BYTES:
                raise ConfigError(f"{path} is over the 1 MB limit for configuration. Shorten it.")
            return re.sub(r"\r\n?", "\n", data.decode("utf-8-sig"))
        except OSError as error:
            raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise ConfigError(f"{path}:{line}: this is not UTF-8. Save it as UTF-8.") from error

    def markdown_files(self, folder: Path, depth: int = 3) -> Iterator[Path]:
        if not (self.watch(folder) and folder.is_dir() and os.access(folder, os.R_OK)):
            return
        for path in sorted(folder.iterdir()):
            if path.name.startswith("."):
                continue
            if path.is_dir():
                yield from self.markdown_files(path, depth - 1) if depth else ()
            elif path.suffix.lower() == ".md":
                yield path

    def is_projects_own(self, path: Path) -> bool:
        """Whether an untrusted project may put this file in front of a model."""
        real = Path(pathnames.realpath(path))
        inside = real.is_relative_to(self.root) and ".git" not in real.relative_to(self.root).parts
        return inside and not is_secret(real.as_posix())
