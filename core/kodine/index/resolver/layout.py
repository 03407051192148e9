"""Which source files a project has, and what its build files say. Imports are found from these."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cached_property
from glob import glob
from typing import Any, TypeVar, cast

from kodine.index.facts import MAX_FILE_BYTES
from kodine.index.resolver.settings import table
from kodine.index.stamps import stamp_as_of, version_of
from kodine.index.syntax.parsing import read_bytes
from kodine.workspace.spelling import ignores_case
from kodine.workspace.system import pathnames
from kodine.workspace.text import shorten

_MAX_ERROR = 120

KeptT = TypeVar("KeptT")


class Layout:
    """One state of the list of files and of the build files. It outlives edits to the code.

    The resolver reaches it only through `Project.ask`, which records the question.
    """

    def __init__(
        self, root: str, paths: Iterable[str], drafts: Mapping[str, bytes | None] | None = None
    ) -> None:
        self.root = root
        self.paths = frozenset(paths)
        """Every source file, relative to the root."""
        self.broken_settings: dict[str, str] = {}
        """The error of each build file that was needed and could not be parsed."""
        self._drafts = drafts or {}
        self._minds_case = False
        self._kept: dict[object, object] = {}
        self._stamps: dict[str, str | None] = {}
        """Of the files that it has read, and of absent ones in folders that nobody watches."""
        self._absent: set[str] = set()

    def named(self, file_name: str) -> Sequence[str]:
        """The source files with this last part."""
        return self._by_name.get(file_name, ())

    def listed_as(self, path: str) -> str | None:
        """The source file that opening `path` leads to. Some disks ignore letter case."""
        if path in self.paths:
            return path
        return self._by_lower_case.get(path.lower())

    def minding_case(self) -> "Layout":
        """The same files as a disk that minds letter case has them, where imports must work too."""
        layout = Layout(self.root, self.paths, self._drafts)
        layout._minds_case = True
        return layout

    def in_folder(self, folder: str) -> Sequence[str]:
        return self._by_folder.get(folder, ())

    def is_folder(self, folder: str) -> bool:
        """Whether a source file lies somewhere below it."""
        return folder in self._by_folder

    def memoize(self, key: object, make: Callable[[], KeptT]) -> KeptT:
        """Memoizes a result for as long as the layout stays as it is."""
        if key not in self._kept:
            self._kept[key] = make()
        return cast(KeptT, self._kept[key])

    def text(self, path: str) -> str | None:
        """A build file such as go.mod. A change to it makes the layout outdated."""
        data = self._drafts[path] if path in self._drafts else self._read(path)
        if data is None or len(data) > MAX_FILE_BYTES:
            return None
        return data.decode("utf-8-sig", errors="replace")

    def settings(self, path: str, parser: Callable[[str], object]) -> dict[str, Any]:
        """A build file as a table, which is empty if the file is absent or broken.

        `parser` raises ValueError for a broken file, and the answer's notes then name it.
        """

        def load() -> object:
            text = self.text(path)
            if text is None or not text.strip():
                return None
            try:
                return parser(text)
            except (ValueError, RecursionError) as error:
                self.broken_settings[path] = shorten(" ".join(str(error).split()), _MAX_ERROR)
                return None

        return table(self.memoize(("settings", path), load))

    def watch(self, path: str) -> str | None:
        """The real path of a place where libraries are installed, or None if nothing is there.

        Installing or removing one changes the stamp of such a place, and so outdates the layout.
        Each query looks at all of these, so watch a folder of packages, and not each package.
        """
        absolute = pathnames.join(self.root, path)
        is_there = os.path.exists(absolute)
        self._stamps.setdefault(path, stamp_as_of(absolute) if is_there else None)
        return pathnames.realpath(absolute) if is_there else None

    def has_read(self, path: str) -> bool:
        return path in self._stamps or path in self._absent

    def is_outdated(self, touched: Collection[str] | None) -> bool:
        """Whether a build file has changed. `touched` is what the watcher reported, if it ran."""
        absent = self._absent if touched is None else self._absent.intersection(touched)
        for path, stamp in (*self._stamps.items(), *dict.fromkeys(absent).items()):
            version = version_of(pathnames.join(self.root, path))
            if (version and version.stamp) != stamp:
                return True
        return False

    def _read(self, path: str) -> bytes | None:
        absolute = pathnames.join(self.root, path)
        if os.path.exists(absolute):
            self._stamps.setdefault(path, stamp_as_of(absolute))
            return read_bytes(absolute)
        if self.is_folder(path.rpartition("/")[0]):
            self._absent.add(path)
        else:
            self._stamps.setdefault(path, None)
        return None

    @cached_property
    def _by_lower_case(self) -> dict[str, str]:
        """It is empty if the disk minds letter case."""
        if self._minds_case or not ignores_case(self.root):
            return {}
        return {path.lower(): path for path in sorted(self.paths)}

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        named: dict[str, list[str]] = {}
        for path in sorted(self.paths):
            named.setdefault(path.rpartition("/")[2], []).append(path)
        return named

    @cached_property
    def _by_folder(self) -> dict[str, list[str]]:
        folders: dict[str, list[str]] = {"": []}
        for path in sorted(self.paths):
            folder = above = path.rpartition("/")[0]
            while above not in folders:
                folders[above] = []
                above = above.rpartition("/")[0]
            folders[folder].append(path)
        return folders


def names_matching(pattern: str, folder: str) -> list[str]:
    """The paths on disk that match a glob, from `folder` on and in order."""
    return sorted(map(pathnames.with_slashes, glob(pattern, root_dir=folder, recursive=True)))


def paths_matching(pattern: str, folder: str) -> list[str]:
    """Like `names_matching`, with the folder before each."""
    return [pathnames.join(folder, name) for name in names_matching(pattern, folder)]


def files_named(file_name: str, layout: Layout) -> Sequence[str]:
    return layout.named(file_name)


def files_in(folder: str, layout: Layout) -> Sequence[str]:
    return layout.in_folder(folder)
