"""The project as it would be if some files held other bytes, such as an editor's buffers."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from functools import cache
from typing import TypeVar

from kodine.index.extraction import source_facts
from kodine.index.facts import PROVIDES, Content, Definition, Symbol, content_digest, indexed_word
from kodine.index.languages import language_of
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.stored import StoredReferences
from kodine.index.resolver.files import Finder
from kodine.index.store import Store
from kodine.workspace import text

Contents = Mapping[str, bytes | None]
"""By path. None is a file that does not exist."""

ResultT = TypeVar("ResultT")


def drafted(
    navigator: Navigator, contents: Contents, same_names: Set[str] = frozenset()
) -> Navigator:
    """It reads the stored references that hold for the draft too, and stores none of its own.

    The files in `same_names` define what they define on disk, which spares parsing them.
    """
    if not contents:
        return navigator
    files = navigator.files.drafted(_DraftFinder(navigator.finder, contents, same_names), contents)
    draft = Navigator(StoredReferences(files, saves=False))
    draft.unsearched = navigator.unsearched
    return draft


class _DraftFinder(Finder):
    def __init__(self, base: Finder, contents: Contents, same_names: Set[str]) -> None:
        self._redefining = contents.keys() - same_names
        self._base, self._contents, self.deadline = base, contents, base.deadline
        self._outline = cache(self._read_outline)

    @property
    def is_complete(self) -> bool:
        return self._base.is_complete

    def mentioning(self, name: str, mark: str = "") -> Sequence[str]:
        kept = [path for path in self._base.mentioning(name, mark) if path not in self._contents]
        word = indexed_word(name)
        # A provided word may stand in the text with other capitals.
        own = self._holding(word, self._contents, ignores_case=mark == PROVIDES)
        if mark and word:
            own = [path for path in own if f" {mark}{word} " in self._outline(path)[1]]
        return sorted([*kept, *own])

    def marked_words(self, mark: str) -> frozenset[str] | None:
        return None

    def definitions(self, name: str) -> Sequence[Symbol]:
        kept = [s for s in self._base.definitions(name) if s.path not in self._redefining]
        return kept + [
            Symbol(path, found)
            for path in self._holding(indexed_word(name), sorted(self._redefining))
            for found in self._outline(path)[0]
            if found.name == name
        ]

    def content(self, path: str) -> Content | None:
        if path not in self._contents:
            return self._base.content(path)
        if (data := self._contents[path]) is None:
            return None
        digest = content_digest(path, data)
        return Content(self.use(lambda store: store.content_id(digest)) or 0, digest)

    def use(self, action: Callable[[Store], ResultT]) -> ResultT:
        return self._base.use(action)

    def note_changed(self, path: str) -> None:
        self._base.note_changed(path)

    def _holding(self, word: str, paths: Iterable[str], *, ignores_case: bool = False) -> list[str]:
        """At least those of the drafted source files that hold the word."""
        wanted = word.encode()
        return [
            path
            for path in paths
            if (data := self._contents[path]) is not None and language_of(path)
            if wanted in data
            or (ignores_case and wanted in data.lower())
            or (not data.isascii() and word in text.decode(data))
        ]

    def _read_outline(self, path: str) -> tuple[Sequence[Definition], str]:
        """Its definitions, and its marked words with a space around each."""
        self.deadline.check_in_thread()
        language = language_of(path)
        assert language is not None
        outline, words, _ = source_facts(language, path, self._contents[path])
        marked = (word for word in words.split() if word[0].isdigit())
        return outline.definitions, f" {' '.join(marked)} "
