"""Visits every occurrence of a symbol's names in the project's code, with the verdict on each."""

import re
from collections.abc import Collection, Generator, Iterator
from functools import cached_property
from typing import NamedTuple

from kodine.index.languages import language_of
from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import Coverage
from kodine.index.navigation.default_exports import DefaultExport
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.judgement import Judge, Verdict
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.occurrences import Occurrence, occurrences_in
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.unit import Unit

_MAX_LINE = 500


class Judged(NamedTuple):
    """One occurrence and its verdict. It is good only until the next is taken."""

    unit: Unit
    word: str
    occurrence: Occurrence
    verdict: Verdict


class Search:
    """One pass over the files that may name one symbol."""

    def __init__(
        self, navigator: Navigator, symbol: Declaration, holders: Collection[Declaration] = ()
    ) -> None:
        self.judge = Judge(navigator, symbol, holders)
        self._navigator, self._symbol, self._home = navigator, symbol, symbol.unit
        self._name = symbol.unit.describe(symbol).name if symbol.kind == "module" else symbol.name
        self._is_local = self.judge.is_local and not self.judge.derived_names
        self._default = DefaultExport.of(navigator, symbol)
        self._judged: set[str] = set()
        self._others = 0

    def run(self) -> Generator[Judged, None, None]:
        """Those in the symbol's own file come first, before the index is asked for the rest."""
        yield from self._in_file(self._home, self._name)
        words_by_file: dict[str, list[str]] = {}
        for word, paths in self._files_by_word.items():
            for path in paths:
                if word != self._name or (path != self._home.path and self._needs_parsing(path)):
                    words_by_file.setdefault(path, []).append(word)
        for unit in self._navigator.scan(sorted(words_by_file), self._home):
            for word in words_by_file[unit.path]:
                yield from self._in_file(unit, word)
        if self._default is not None:
            yield from self._in_import_paths(self._default)

    def paths(self) -> list[str]:
        """The files that `run` may visit."""
        own = self._home.rules.language
        named = {path for paths in self._files_by_word.values() for path in paths}
        return sorted(p for p in named if (language := language_of(p)) and language.can_use(own))

    def coverage(self) -> Coverage:
        """Call it once `run` has ended."""
        words = tuple(sorted(set(self._template_words()) - {self._name}))
        judged = frozenset(self._judged)
        return Coverage(self._home.path, self._name, words, self._is_local, judged, self._others)

    def _in_file(self, unit: Unit, word: str) -> Iterator[Judged]:
        self._judged.add(unit.path)
        for occurrence in occurrences_in(self._navigator, unit, word):
            verdict = self.judge.verdict(unit, word, occurrence)
            if self._default and self._default.may_be_taken_at(unit, word, occurrence):
                verdict = "possible"
            if verdict == "other" and word == self._name:
                self._others += 1
            yield Judged(unit, word, occurrence, verdict)

    def _in_import_paths(self, default: DefaultExport) -> Iterator[Judged]:
        searched = self._files_by_word.get(default.word, ())
        paths = [path for path in default.importers() if path not in searched]
        for unit in self._navigator.scan(paths, self._home):
            for occurrence in occurrences_in(self._navigator, unit, default.word):
                if default.may_be_taken_at(unit, default.word, occurrence):
                    yield Judged(unit, default.word, occurrence, "possible")

    def _needs_parsing(self, path: str) -> bool:
        """Another file can reach a private member only from a string, by reflection or a query."""
        language = language_of(path)
        if language is None or not language.can_use(self._home.rules.language):
            return False
        text = self._navigator.project.text(path) if self.judge.is_private_to_file else None
        if text is None:
            return True
        word = rf"(?<!\w){re.escape(self._name)}(?!\w)"
        if re.search(rf"""["'`][\w.:#-]*{word}""", text):
            return True
        if any(_may_be_quoted(text, use.start()) for use in re.finditer(rf"\.{word}", text)):
            return True
        self._judged.add(path)
        self._others += len(re.findall(word, text))
        return False

    @cached_property
    def _files_by_word(self) -> dict[str, set[str]]:
        """Each word that may stand for the symbol, with the files to search for it."""
        home, finder = {self._home.path}, self._navigator.project.finder
        if self._is_local:
            return {self._name: home}
        files = {self._name: home.union(finder.mentioning(self._name))}
        for word, paths in (*self.judge.derived_names.items(), *self._aliases.items()):
            files.setdefault(word, set()).update(
                finder.mentioning(word) if paths is None else paths
            )
        if self.judge.is_constructor and self.judge.owner is not None:
            heirs = home.union(finder.extending(self.judge.owner.name))
            for word in self._home.rules.constructor_words:
                files.setdefault(word, set()).update(heirs)
        return files

    @cached_property
    def _aliases(self) -> dict[str, set[str] | None]:
        """The names that imports give it, each with the files where it holds, or None for all."""
        symbol, owner = self._symbol, self.judge.owner
        if self.judge.is_constructor and owner is not None:
            return self._class_names(owner)
        is_member = owner is not None and symbol.kind not in CLASS_KINDS
        if is_member or symbol.kind in ("module", "parameter") or self.judge.is_private_to_file:
            return {}
        return spellings(self._navigator, symbol)

    def _class_names(self, owner: Declaration) -> dict[str, set[str] | None]:
        """A constructor runs under its class's names, and those of the classes that inherit it."""
        names = spellings(self._navigator, owner)
        if not owner.unit.rules.has_overloads:
            classes = self._navigator.resolver(owner.unit).classes
            for heir in subtypes(self._navigator, owner):
                if heir.name and self._symbol in classes.constructors(heir):
                    names[heir.name] = None
        return names

    def _template_words(self) -> Iterator[str]:
        """The other words by which a template or a component may use the symbol."""
        rules = self._home.rules
        yield from (word for word, paths in self._aliases.items() if paths is None)
        if not self.judge.is_constructor:
            yield from self.judge.derived_names
            yield from rules.language.template_names(self._name)
        if self._default is not None:
            yield self._default.word


def _may_be_quoted(text: str, offset: int) -> bool:
    """Whether a quote opens before the offset, on its line or as a block of text."""
    line = text[max(text.rfind("\n", 0, offset), offset - _MAX_LINE, 0) : offset]
    return line.count('"') % 2 == 1 or text.count('"""', 0, offset) % 2 == 1
