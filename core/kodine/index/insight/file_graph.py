"""Which files load or use which others. It is read from the stored references, as needed."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kodine.index.facts import indexed_word
from kodine.index.languages import language_of
from kodine.index.navigation.dispatch import module_name
from kodine.index.navigation.navigator import Navigator, able_to_use
from kodine.index.references.records import IN_ONE_WORD_STRING, IN_PROGRAM_ONLY, USES, Usage
from kodine.index.syntax.language import Language
from kodine.index.syntax.unit import SourceUnit

_BEFORE_NAME = re.compile(r"""["'`]([\w@~./:-]*)$""")
_AFTER_NAME = re.compile(r"""([.:]\w+|)["'`]""")
_ROOTS = (".", "..", "@/", "~/")
"""What stands before a module's name in an import from its package, or through an alias."""


class Quoted(NamedTuple):
    """A string that is a name or a path, as for `getattr` or `require`."""

    path: str
    offset: int
    qualifier: str
    """What stands in the string before the name."""
    ending: str
    """What stands in it after the name, such as a file's suffix."""


class FileGraph:
    """The edges between files, for one query."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._unread = set(navigator.files.layout.paths)
        self._languages_read: set[Language] = set()
        self._importers: dict[str, list[str]] = {}
        self._quoted: dict[tuple[str, Language], list[Quoted]] = {}
        self._users: dict[str, list[str]] = {}
        self._unproven_users: dict[str, set[str]] = {}
        self.files_searched = 0
        """How often a file was searched for a string, as a measure of the work done."""

    def importers(self, unit: SourceUnit) -> list[str]:
        """The files that surely import this one."""
        name, language = module_name(unit.path), unit.syntax.language
        # A file that stands for its folder can be imported under many names, such as `..`.
        if not name or (name != _stem(unit.path) and language.testing.needs_import):
            self._read_all(language)
        elif language not in self._languages_read:
            self._read(able_to_use(self._mentioning(name), unit))
        return sorted(self._importers.get(language.testing.imported_as(unit.path), ()))

    def loaders(self, unit: SourceUnit) -> list[str]:
        """The files with a string that may name this one, in order to load it."""
        name, language = module_name(unit.path), unit.syntax.language
        if (name, language) not in self._quoted:
            self._quoted[name, language] = list(self.quoting(name, unit))
        # A bare word names a module only by chance, unless there is no other way to load it.
        takes_bare_name = not self.importers(unit) and language.testing.loads_by_name
        found = {
            quoted.path
            for quoted in self._quoted[name, language]
            if _may_lead_to(quoted, unit.path, takes_bare_name)
        }
        # The string in a sure user is its import, which may be one of types alone.
        return sorted(found - {unit.path, *self._users.get(unit.path, ())})

    def dependents(self, path: str, language: Language) -> list[str]:
        """The files that import this one, surely use a symbol of it, or may load it unnamed."""
        self._read_all(language)
        return [
            *self._users.get(path, ()),
            *self._importers.get(language.testing.imported_as(path), ()),
            *self._unproven_users.get(path, ()),
            *self.containers(language),
            *self.tests_beside(path, language),
        ]

    def add_user(self, path: str, user: str) -> None:
        """Records an edge that the resolver could not prove, such as a lost import."""
        self._unproven_users.setdefault(path, set()).add(user)

    def tests_beside(self, path: str, language: Language) -> list[str]:
        """The test files that load this one with no import, since they are in its package."""
        if (pattern := language.testing.package_pattern(path)) is None:
            return []
        paths = self._navigator.files.layout.paths
        tests = self._navigator.project.memoize(
            ("test files", language),
            lambda: sorted(filter(language.testing.may_have_target, paths)),
        )
        return [test for test in tests if test != path and pattern.match(test)]

    def containers(self, language: Language) -> list[str]:
        """The test files that start a framework, which finds the project's classes by itself."""
        words, finder = language.testing.container_words, self._navigator.finder
        return [path for word in words for path in finder.mentioning(word)]

    def quoting(self, name: str, like: SourceUnit | None = None) -> Iterator[Quoted]:
        """The strings that end in a name, which may have several words as `rates.json` has."""
        navigator, word = self._navigator, indexed_word(name)
        paths = self._mentioning(name) if name else []
        paths = able_to_use(paths, like) if like else paths
        self.files_searched += len(paths)
        if not word:
            # The index knows no word of a name such as `0001_initial`, so the text must be read.
            paths = [path for path in paths if self._holds(path, name)]
        lead = len(name.partition(word)[0].encode()) if word else 0
        for path, groups in navigator.records(paths, word or name):
            for usage, places in groups:
                for offset in places[::2]:
                    if found := quoted_at(navigator, path, offset - lead, name, usage):
                        yield found

    def _mentioning(self, name: str) -> list[str]:
        """The files that hold every word of a name such as `tax-provider`."""
        finder = self._navigator.finder
        words = [word for word in re.findall(r"\w+", name) if indexed_word(word)]
        return sorted(set(finder.mentioning(name)).intersection(*map(finder.mentioning, words)))

    def _holds(self, path: str, name: str) -> bool:
        if self._navigator.is_out_of_time:
            self._navigator.unsearched.add(path)
            return False
        return name.encode(errors="replace") in (self._navigator.files.read(path) or b"")

    def _read_all(self, language: Language) -> None:
        """Reads every file that can use the symbols of a language."""
        if language not in self._languages_read:
            self._languages_read.add(language)
            self._read(p for p in self._unread if (own := language_of(p)) and own.can_use(language))

    def _read(self, paths: Iterable[str]) -> None:
        paths = sorted(self._unread.intersection(paths))
        self._unread.difference_update(paths)
        for path, uses in self._navigator.records(paths, USES):
            for used in {use.path for use in uses}:
                self._users.setdefault(used, []).append(path)
            for imported in (use.path for use in uses if not use.qualified_name):
                self._importers.setdefault(imported, []).append(path)


def quoted_at(
    navigator: Navigator, path: str, offset: int, name: str, usage: Usage
) -> Quoted | None:
    """The string at an offset, if it names `name` and its code can run in a test."""
    if not usage.flags & IN_ONE_WORD_STRING or usage.flags & IN_PROGRAM_ONLY:
        return None
    source, end = navigator.files.source(path), offset + len(name.encode(errors="replace"))
    before = _BEFORE_NAME.search(source.between(max(0, offset - 200), offset))
    if before is None or source.between(offset, end) != name:
        return None
    after = _AFTER_NAME.match(source.between(end, end + 80))
    return Quoted(path, offset, before[1], after[1]) if after else None


def _may_lead_to(quoted: Quoted, path: str, takes_bare_name: bool) -> bool:
    """Whether the rest of a string that holds a module's name fits the module's path."""
    if not quoted.qualifier:
        return takes_bare_name or quoted.ending == posixpath.splitext(path)[1]
    if "/" in quoted.qualifier and quoted.ending and language_of(quoted.ending) is None:
        return False
    folder = posixpath.dirname(path)
    if module_name(path) != _stem(path):
        folder = posixpath.dirname(folder)
    if quoted.qualifier.startswith(("./", "../")):
        joined = posixpath.join(posixpath.dirname(quoted.path), quoted.qualifier)
        return posixpath.normpath(joined) == (folder or ".")
    last = re.split("[./:]", quoted.qualifier[:-1])[-1]
    return quoted.qualifier in _ROOTS or last == posixpath.basename(folder)


def _stem(path: str) -> str:
    return posixpath.basename(path).rpartition(".")[0]
