"""Visits every occurrence of a symbol's names in the project's code, with the verdict on each."""

from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from kodine.index.facts import EXTENDS, indexed_word
from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import Coverage
from kodine.index.navigation.default_exports import DefaultExport
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.judgement import Judge, Verdict
from kodine.index.navigation.navigator import Navigator, able_to_use
from kodine.index.references.records import Group, Usage
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration


class Judged(NamedTuple):
    """The places in one file at which a word does one thing, and the verdict on them."""

    path: str
    word: str
    usage: Usage
    places: Sequence[int]
    """The offset and then the line of each."""
    verdict: Verdict

    def offsets_and_lines(self) -> Iterator[tuple[int, int]]:
        return zip(self.places[::2], self.places[1::2], strict=True)


class Search:
    """One pass over the files that may name one symbol."""

    def __init__(
        self, navigator: Navigator, symbol: Declaration, holders: Collection[Declaration] = ()
    ) -> None:
        self.judge = Judge(navigator, symbol, holders)
        self._navigator, self._symbol, self._home = navigator, symbol, symbol.unit
        self._name = symbol.unit.describe(symbol).name if symbol.kind == "module" else symbol.name
        self._is_local = self.judge.is_local and self.judge.derived_names.keys() <= {self._name}
        self._default = DefaultExport.of(navigator, symbol)
        self._judged: set[str] = set()
        self._others = 0

    def run(self, among: set[str] | None = None) -> Generator[Judged, None, None]:
        """Those in the symbol's own file come first, before the index is asked for the rest.

        With `among`, the rest are sought only in those files.
        """
        if not self._home.is_installed:
            yield from self._in_files([self._home.path], self._name)
        for word, paths in self._files_by_word.items():
            others = paths - {self._home.path} if word == self._name else paths
            others = others if among is None else others & among
            yield from self._in_files(able_to_use(sorted(others), self._home), word)
        if self._default is not None:
            yield from self._in_import_paths(self._default)

    def paths(self) -> list[str]:
        """The files that `run` may visit."""
        named = {path for paths in self._files_by_word.values() for path in paths}
        return able_to_use(sorted(named), self._home)

    def coverage(self) -> Coverage:
        """Call it once `run` has ended."""
        words = tuple(sorted(set(self._template_words()) - {self._name}))
        judged = frozenset(self._judged)
        return Coverage(self._home.path, self._name, words, self._is_local, judged, self._others)

    def _in_files(self, paths: Sequence[str], word: str) -> Iterator[Judged]:
        default = self._default if self._default and word == self._default.word else None
        for path, groups in self._groups(paths, word):
            self._judged.add(path)
            for usage, places in groups:
                verdict = self.judge.verdict(path, word, usage)
                if default and default.may_be_taken_by(usage):
                    yield from self._split_by_import(
                        default, Judged(path, word, usage, places, verdict)
                    )
                    continue
                if verdict == "other" and word == self._name:
                    self._others += len(places) // 2
                yield Judged(path, word, usage, places, verdict)

    def _groups(self, paths: Sequence[str], word: str) -> Iterable[tuple[str, list[Group]]]:
        navigator, owner = self._navigator, self.judge.owner
        # A file that names the class is the likeliest to use its member.
        likely = navigator.finder.mentioning(owner.name) if owner and len(paths) > 1 else ()
        for path, groups in navigator.records(paths, word, first=set(likely)):
            has_locals = any(usage.form == "local" for usage, _ in groups)
            is_wanted = has_locals and path in self._files_with_wanted_locals
            yield path, navigator.with_locals(path, word) if is_wanted else groups

    def _split_by_import(self, default: DefaultExport, found: Judged) -> Iterator[Judged]:
        for offset, line in found.offsets_and_lines():
            is_taken = default.is_named_at(found.path, offset)
            verdict = "possible" if is_taken else found.verdict
            yield found._replace(places=(offset, line), verdict=verdict)

    def _in_import_paths(self, default: DefaultExport) -> Iterator[Judged]:
        searched = self._files_by_word.get(default.word, ())
        paths = [p for p in self._navigator.finder.mentioning(default.word) if p not in searched]
        # Only plain words are stored, so `my-button` is sought by its `button`.
        word = indexed_word(default.word) or default.word
        lead = len(default.word.partition(word)[0].encode())
        for path, groups in self._navigator.records(able_to_use(paths, self._home), word):
            for usage, places in (g for g in groups if default.may_be_taken_by(g[0])):
                for offset, line in zip(places[::2], places[1::2], strict=True):
                    if default.is_named_at(path, offset - lead):
                        yield Judged(path, default.word, usage, (offset - lead, line), "possible")

    @cached_property
    def _files_with_wanted_locals(self) -> Collection[str]:
        """Stored references leave locals unresolved, which suits a search for anything else."""
        symbol = self._symbol
        if symbol.kind not in ("local", "parameter", "type_parameter"):
            return ()
        function = symbol.parent.owner
        if self.judge.is_local or function is None or not function.name:
            return {self._home.path}
        # An override has a parameter of the same name, and a rename must change that too.
        return {self._home.path, *self._navigator.finder.mentioning(function.name)}

    @cached_property
    def _files_by_word(self) -> dict[str, set[str]]:
        """Each word that may stand for the symbol, with the files to search for it."""
        home = set() if self._home.is_installed else {self._home.path}
        finder = self._navigator.finder
        if self._is_local:
            return {self._name: home | self.judge.files_expanded_in_scope}
        files = {self._name: home.union(finder.mentioning(self._name))}
        for word, paths in (*self.judge.derived_names.items(), *self._aliases.items()):
            files.setdefault(word, set()).update(
                finder.mentioning(word) if paths is None else paths
            )
        if self.judge.is_constructor and self.judge.owner is not None:
            subclasses = home.union(finder.mentioning(self.judge.owner.name, EXTENDS))
            for word in support_of(self._home).constructor_words:
                files.setdefault(word, set()).update(subclasses)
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
        if not owner.unit.syntax.has_overloads:
            classes = self._navigator.resolver(owner.unit).classes
            for subclass in subtypes(self._navigator, owner):
                if subclass.name and self._symbol in classes.constructors(subclass):
                    names[subclass.name] = None
        return names

    def _template_words(self) -> Iterator[str]:
        """The other words by which a template or a component may use the symbol."""
        support = self._home.syntax
        yield from (word for word, paths in self._aliases.items() if paths is None)
        if not self.judge.is_constructor:
            yield from self.judge.derived_names
            yield from support.language.template_names(self._name)
        if self._default is not None:
            yield self._default.word
