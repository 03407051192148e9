"""The files that the resolver reads: parsed on demand, and kept while they stay the same."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Protocol, TypeVar, cast

from kodine.index.deadline import Deadline
from kodine.index.facts import MAX_FILE_BYTES, Symbol
from kodine.index.languages import LANGUAGES, language_of
from kodine.index.languages.base import Language
from kodine.index.languages.rules import Rules
from kodine.index.parsing import UnparsableError, parse, read_bytes, words_in
from kodine.index.resolver.settings import table
from kodine.index.resolver.stubs import package_stub
from kodine.index.stamps import stamp_as_of, version_of
from kodine.index.syntax.unit import LIBRARY, Unit
from kodine.workspace.text import shorten

KEPT_SOURCE_BYTES = 1 << 20
"""A parsed file takes about fifty times its size."""
_MAX_ERROR = 120

KeptT = TypeVar("KeptT")


class Finder(Protocol):
    """Narrows the project to the files that could matter. Any list may hold too many."""

    deadline: Deadline
    """That of the query which is being answered."""

    def paths(self) -> Sequence[str]: ...
    def mentioning(self, name: str) -> Sequence[str]: ...
    def definitions(self, name: str) -> Sequence[Symbol]: ...
    def extending(self, name: str) -> Sequence[str]: ...
    def renaming(self, name: str) -> Sequence[str]: ...


class Project:
    """One state of the files. When any changes, `successor` carries over what is still true."""

    def __init__(self, root: str, finder: Finder) -> None:
        self.root, self.finder = root, finder
        self._units: dict[str, Unit | None] = {}
        self._borrowed: dict[str, Unit] = {}
        self._libraries: dict[str, Unit] = {}
        self._stamps: dict[str, str | None] = {}
        self._kept: dict[object, object] = {}
        self.parsed_bytes = 0
        self.broken: dict[str, str] = {}
        """The words of each file with syntax errors, with a space around each."""
        self.broken_settings: dict[str, str] = {}
        """The error of each build file that was needed and could not be parsed."""

    @cached_property
    def paths(self) -> frozenset[str]:
        """Every source file, relative to the root."""
        return frozenset(self.finder.paths())

    def named(self, file_name: str) -> Sequence[str]:
        """The source files with this last part."""
        return self._by_name.get(file_name, ())

    def in_folder(self, folder: str) -> Sequence[str]:
        return self._by_folder.get(folder, ())

    def is_folder(self, folder: str) -> bool:
        """Whether a source file lies somewhere below it."""
        return folder in self._by_folder

    def defining(self, name: str, user: Language, inside: str | None = "") -> list[Unit]:
        """The files that define `name`: at their top level, within something that is called
        `inside`, or with None, anywhere."""

        def find() -> list[str]:
            return sorted(
                {
                    path
                    for path, found in self.finder.definitions(name)
                    if inside is None or inside in found.container.split(".")
                    if (language := language_of(path)) and user.can_use(language)
                }
            )

        paths = self.keep(("defining", name, user.name, inside), find)
        return [unit for path in paths if (unit := self.unit(path))]

    def siblings(self, own: Language) -> list[Language]:
        """The project's other languages that share symbols with `own`, but not its rules."""
        return self.keep(
            ("siblings", own.name),
            lambda: [
                other
                for other in LANGUAGES
                if other.can_use(own) and other.rules_class != own.rules_class
                if any(path.endswith(other.suffixes) for path in self.paths)
            ],
        )

    def in_sibling_package(self, package: str, name: str, rules: Rules) -> list[Unit]:
        """The files of such languages that define `name` at the top level of a package."""
        siblings = self.siblings(rules.language)
        units = self.defining(name, rules.language) if siblings else []
        return [u for u in units if u.package == package and u.rules.language in siblings]

    def keep(self, key: object, make: Callable[[], KeptT]) -> KeptT:
        """Remembers a result for as long as the files stay as they are."""
        if key not in self._kept:
            self._kept[key] = make()
        return cast(KeptT, self._kept[key])

    def text(self, path: str) -> str | None:
        """A build file such as go.mod. A change to it is noticed."""
        data = self._read(path)
        return None if data is None else data.decode("utf-8-sig", errors="replace")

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

        return table(self.keep(("settings", path), load))

    def library(self, rules: Rules, module: str = "") -> Unit:
        """The stub of the package that holds `module`, or else that of the standard library."""
        stub = package_stub(rules, module) if module else None
        key = str(stub) if stub else type(rules).__name__
        if key not in self._libraries:
            source = stub.read_bytes() if stub else rules.library()
            self._libraries[key] = parse(rules.language, LIBRARY, source)
        return self._libraries[key]

    def unit(self, path: str) -> Unit | None:
        if path not in self._units:
            unit = self._units[path] = self._borrowed.pop(path, None) or self._parse(path)
            self.parsed_bytes += len(unit.source.data) if unit else 0
        return self._units[path]

    @contextmanager
    def borrow(self, path: str, forget: Callable[[], None]) -> Iterator[Unit | None]:
        """For a scan of many files. With no room left, the file is dropped afterwards.

        Calling `unit` for it meanwhile keeps it, as an import of it does.
        """
        if path in self._units or self.parsed_bytes < KEPT_SOURCE_BYTES:
            yield self.unit(path)
        elif path in self._borrowed:
            yield self._borrowed[path]
        elif (unit := self._parse(path)) is None:
            yield None
        else:
            self._borrowed[path] = unit
            try:
                yield unit
            finally:
                if self._borrowed.pop(path, None):
                    forget()
                    unit.close()

    def changed(self) -> set[str]:
        """Those of the files read so far that are no longer the same."""
        prefix = os.path.join(self.root, "")
        return {
            path
            for path, stamp in self._stamps.items()
            if (version_of(path if path[0] == "/" else prefix + path) or (None,))[0] != stamp
        }

    def successor(self, changed: set[str]) -> "Project":
        following = Project(self.root, self.finder)
        following._libraries = self._libraries
        for path, unit in self._units.items():
            if unit is not None and path not in changed:
                following._units[path], following._stamps[path] = unit, self._stamps[path]
                following.parsed_bytes += len(unit.source.data)
                if path in self.broken:
                    following.broken[path] = self.broken[path]
            elif unit is not None:
                unit.close()
        return following

    def drop_units(self) -> None:
        for unit in filter(None, self._units.values()):
            unit.close()
        self._units, self._kept, self.parsed_bytes = {}, {}, 0

    def _read(self, path: str) -> bytes | None:
        absolute = os.path.join(self.root, path)
        stamp = stamp_as_of(absolute) if os.path.exists(absolute) else None
        self._stamps.setdefault(path, stamp)
        data = read_bytes(absolute)
        return data if data is not None and len(data) <= MAX_FILE_BYTES else None

    def _parse(self, path: str) -> Unit | None:
        self.finder.deadline.check_in_thread()
        language = language_of(path)
        if language is None or (data := self._read(path)) is None:
            return None
        try:
            unit = parse(language, path, data)
        except UnparsableError:
            return None
        if unit.root.has_error:
            self.broken[path] = f" {' '.join(words_in(unit.source.data.decode()))} "
        return unit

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
