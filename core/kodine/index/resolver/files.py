"""The project's source files as the resolver gets them: as summaries, or parsed one at a time."""

import gc
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from hashlib import blake2b
from typing import Any, Literal, Protocol, TypeVar
from weakref import WeakValueDictionary

from kodine.errors import ToolError
from kodine.index.deadline import Deadline
from kodine.index.facts import Content, Definition, Input, StoredSummary, Symbol, content_digest
from kodine.index.resolver.installed import SharedSummaries, installed_content
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.stubs import package_stub, standard_stub
from kodine.index.store import Store
from kodine.index.syntax.language import Languages
from kodine.index.syntax.parsing import UnparsableError, parse, read_bytes, source_of
from kodine.index.syntax.source import Source
from kodine.index.syntax.spans import Spans, unpack_spans
from kodine.index.syntax.summarizing import DIGEST_BYTES, summarize
from kodine.index.syntax.summary import Summary, named
from kodine.index.syntax.support import SyntaxSupport
from kodine.index.syntax.unit import STUB, SourceUnit
from kodine.workspace.system import pathnames

_RECENT_SUMMARY_BYTES = 12 << 20
_MOST_RECENT_SUMMARY_BYTES = 96 << 20
_RECENT_SOURCES = 8
_BYTES_BETWEEN_COLLECTIONS = 48 << 20
"""Only the garbage collector frees a parsed file or a summary, and it cannot tell their size."""
_MEMORY_A_NODE = 300

ResultT = TypeVar("ResultT")


class FileChangedError(ToolError):
    """A file is no longer what the index holds of it."""


class Finder(Protocol):
    """The stored index. Any list of files may hold too many."""

    deadline: Deadline
    """That of the query which is being answered."""

    @property
    def is_complete(self) -> bool:
        """Whether its answers so far left nothing out, so that results may be stored."""

    def mentioning(self, name: str, mark: str = "") -> Sequence[str]: ...
    def marked_words(self, mark: str) -> frozenset[str] | None: ...
    def definitions(self, name: str) -> Sequence[Symbol]: ...
    def content(self, path: str) -> Content | None: ...
    def use(self, action: Callable[[Store], ResultT]) -> ResultT: ...
    def note_changed(self, path: str) -> None: ...

    def mentioning_any(self, names: Collection[str], mark: str = "") -> set[str]:
        return {path for name in names for path in self.mentioning(name, mark)}


class Files:
    """One state of the source files. It serves one thread at a time.

    All that the resolver learns from outside the file in hand comes through `consult` or
    `answer`. So `tracking` can list a result's inputs, and `fingerprint` tell if they still hold.
    """

    def __init__(self, finder: Finder, layout: Layout, languages: Languages) -> None:
        self.finder, self.layout, self.languages = finder, layout, languages
        self._drafts: Mapping[str, bytes | None] = {}
        self._original: Files | None = None
        """The state that this one is a draft of. It lends the summaries of libraries."""
        self._consulted: set[Input] = set()
        self._answers: dict[Input, Any] = {}
        self._contents: dict[str, Content | None] = {}
        """The version of each file that was first seen, so that no result mixes two."""
        self._summaries: WeakValueDictionary[str, Summary] = WeakValueDictionary()
        self._parsed: WeakValueDictionary[str, SourceUnit] = WeakValueDictionary()
        self._last_parsed: SourceUnit | None = None
        """Keeps the latest tree alive, since the next step often needs it again."""
        self._bytes_made = 0
        self._admitted: list[str] = []
        self._unparsable: set[str] = set()
        self._stubs: dict[str, SourceUnit] = {}
        self._shared = SharedSummaries()
        self._recent: dict[Summary, None] = {}
        """Keeps the summaries that were used last alive."""
        self._recent_bytes = 0
        self.recent_limit = _RECENT_SUMMARY_BYTES
        self._source = lru_cache(_RECENT_SOURCES)(self._read_source)

    def drafted(self, finder: Finder, drafts: Mapping[str, bytes | None]) -> "Files":
        """Another state, in which some files hold other bytes. None is a file that is absent."""
        layout, all_drafts = self.layout, {**self._drafts, **drafts}
        absent = {path for path, data in drafts.items() if data is None}
        paths = layout.paths.union(filter(self.languages.of, drafts)) - absent
        if paths != layout.paths or any(map(layout.has_read, drafts)):
            layout = Layout(layout.root, paths, all_drafts)
        draft = Files(finder, layout, self.languages)
        draft._drafts, draft._stubs, draft._original = all_drafts, self._stubs, self
        return draft

    def forget(self, paths: Collection[str]) -> None:
        """Call it when these files have changed, or have been added or removed."""
        for path in paths:
            self._contents.pop(path, None)
            self._summaries.pop(path, None)
            self._parsed.pop(path, None)
        self._unparsable.difference_update(paths)

    def is_installed(self, path: str) -> bool:
        """Whether a path is that of an installed library's file."""
        return pathnames.isabs(path) and path not in self._admitted

    def installed_paths(self) -> set[str]:
        """The files of installed libraries that have been looked at."""
        return set(filter(self.is_installed, self._contents))

    @contextmanager
    def tracking(self) -> Iterator[set[Input]]:
        """Gives a set that collects all that is consulted meanwhile."""
        outer, self._consulted = self._consulted, set()
        try:
            yield self._consulted
        finally:
            self._make_room_for_libraries(self._consulted)
            self._consulted = outer

    def consult(self, *key: str) -> None:
        self._consulted.add(key)

    def answer(self, *key: str) -> Any:
        """Asks the layout or the stored index. The key's first word says which question."""
        self._consulted.add(key)
        if key[0] == "layout":
            return self.layout.memoize(key, lambda: named(key[1])(*key[2:], self.layout))
        if key not in self._answers:
            ask = self.finder.definitions if key[0] == "definitions" else self.finder.mentioning
            self._answers[key] = sorted(ask(*key[1:]))
        return self._answers[key]

    def fingerprint(self, key: Input) -> int:
        """A number that changes whenever the input does."""
        state: object
        if key[0] == "summary" and not self.is_installed(key[1]):
            start = DIGEST_BYTES * int(key[2])
            state = self._summary_column(key[1], "digests")[start : start + DIGEST_BYTES]
        elif key[0] in ("summary", "text"):
            state = (content := self.content(key[1])) and content.digest
        elif key[0] == "definitions":
            state = [(path, *found[:3], found.signature) for path, found in self.answer(*key)]
        else:
            state = self.answer(*key)
        return int.from_bytes(blake2b(ascii((key, state)).encode(), digest_size=5).digest())

    def content(self, path: str) -> Content | None:
        """None for a file that the index leaves out, such as an ignored one."""
        if path not in self._contents:
            find = installed_content if self.is_installed(path) else self.finder.content
            self._contents[path] = find(path)
        return self._contents[path]

    def admit(self, path: str) -> None:
        """Treats a file that the index leaves out as the project's own, until the query ends."""
        if path in self._admitted or (not self.is_installed(path) and self.content(path)):
            return
        self.forget([path])
        self._admitted.append(path)
        if (data := self.read(path)) is not None:
            self._contents[path] = Content(0, content_digest(path, data))

    def summary(self, path: str) -> Summary | None:
        """None for a file that is absent, or that cannot be parsed."""
        if self._original is not None and self.is_installed(path):
            return self._original.summary(path)
        if (summary := self._summaries.get(path)) is None:
            language, content = self.languages.of(path), self.content(path)
            if language is None or content is None or not content.is_code:
                return None
            self.finder.deadline.check_in_thread()
            if (stored := self._stored_summary(path, content)) is None:
                return None
            self._collect_garbage()
            summary = self._summaries[path] = Summary(path, stored, language.syntax, self)
            if self.is_installed(path):
                # The summary may have been made where the same file is installed elsewhere.
                summary.is_installed, summary.module.opened().name = True, path
        self._keep_alive(summary)
        return summary

    def spans(self, path: str) -> Spans | None:
        return unpack_spans(packed) if (packed := self._summary_column(path, "spans")) else None

    def parse(self, path: str) -> SourceUnit | None:
        """The file with its syntax tree, which lasts only as long as the caller holds it."""
        if (unit := self._parsed.get(path)) is None:
            self.finder.deadline.check_in_thread()
            self._last_parsed = None
            self._collect_garbage()
            language = self.languages.of(path)
            if language is None or path in self._unparsable or (data := self.read(path)) is None:
                return None
            try:
                unit = self._parsed[path] = parse(language, path, data).read_whole()
            except (UnparsableError, RecursionError):
                self._unparsable.add(path)
                return None
            unit.is_installed = self.is_installed(path)
            self._bytes_made += _MEMORY_A_NODE * unit.root.descendant_count
        self._last_parsed = unit
        return unit

    def release(self) -> None:
        """Frees the syntax trees and the answers that a query has left."""
        self._last_parsed = None
        self._parsed.clear()
        self.forget(self._admitted)
        self._admitted = []
        self._source.cache_clear()
        self._answers.clear()
        self._collect_garbage()

    def read(self, path: str) -> bytes | None:
        """None if it cannot be read, or is no longer the version that the index holds."""
        if path in self._drafts:
            return self._drafts[path]
        content, data = self.content(path), read_bytes(pathnames.join(self.layout.root, path))
        if self.is_installed(path):
            has_changed = content != installed_content(path)
        else:
            has_changed = content is not None and content.digest != content_digest(path, data)
        if has_changed:
            self.finder.note_changed(path)
            return None
        return data

    def parsed(self, path: str) -> SourceUnit:
        """Like `parse`, for a file whose summary is at hand."""
        self.consult("text", path)
        if (unit := self.parse(path)) is None:
            raise _changed_error()
        return unit

    def source(self, path: str) -> Source:
        """The text of a file whose summary or references are at hand."""
        self.consult("text", path)
        return self._source(path)

    def definition_at(self, path: str, line: int, column: int) -> Definition | None:
        content = self.content(path)
        return content and self.finder.use(lambda s: s.definition_at(content.id, line, column))

    def library(self, syntax: SyntaxSupport, module: str = "") -> SourceUnit:
        """The stub of the package that holds `module`, or else that of the standard library."""
        stub = package_stub(syntax, module) if module else None
        key = str(stub) if stub else type(syntax).__name__
        if key not in self._stubs:
            source = (stub or standard_stub(syntax)).read_bytes()
            self._stubs[key] = parse(syntax.language, STUB, source)
        return self._stubs[key]

    def _make_room_for_libraries(self, consulted: set[Input]) -> None:
        """Raises the limit if one result needed most of it, since the next needs the same again."""
        paths = {key[1] for key in consulted if key[0] == "summary"}
        summaries = filter(None, map(self._summaries.get, paths))
        needed = sum(summary.size for summary in summaries if summary.is_installed)
        self.recent_limit = max(self.recent_limit, min(3 * needed, _MOST_RECENT_SUMMARY_BYTES))

    def _keep_alive(self, summary: Summary) -> None:
        recent = self._recent
        if recent.pop(summary, True):
            self._recent_bytes += summary.size
        recent[summary] = None
        while self._recent_bytes > self.recent_limit and len(recent) > 1:
            del recent[oldest := next(iter(recent))]
            self._recent_bytes -= oldest.size
            # It counts double, since its small objects keep the memory around them in use.
            self._bytes_made += 2 * oldest.size

    def _collect_garbage(self) -> None:
        if self._bytes_made > _BYTES_BETWEEN_COLLECTIONS:
            self._bytes_made = 0
            gc.collect()

    def _read_source(self, path: str) -> Source:
        if (data := self.read(path)) is None:
            raise _changed_error()
        return Source(source_of(data))

    def _summary_column(self, path: str, column: Literal["digests", "spans"]) -> bytes:
        """Reads one part of a summary without loading the rest. Empty if there is no summary."""
        content = self.content(path)
        if content is not None and path not in self._summaries:
            stored = self.finder.use(lambda store: store.summary_column(content.id, column))
            if stored is not None:
                return stored
        if (summary := self.summary(path)) is None:
            return b""
        return summary.digests if column == "digests" else summary.packed_spans

    def _stored_summary(self, path: str, content: Content) -> StoredSummary | None:
        """A file's summary, which is made and stored first if need be."""
        if self.is_installed(path):
            return self._shared_summary(path)
        if stored := self.finder.use(lambda store: store.summary(content.id)):
            return stored
        if (made := self._summarize(path)) and content.id:
            self.finder.use(lambda store: store.save_summary(content.id, made))
        return made

    def _shared_summary(self, path: str) -> StoredSummary | None:
        if (data := self.read(path)) is None:
            return None
        if stored := self._shared.load(path, data):
            return stored
        if made := self._summarize(path):
            self._shared.save(path, data, made)
        return made

    def _summarize(self, path: str) -> StoredSummary | None:
        unit = self.parse(path)
        return summarize(unit, self.finder.deadline.check_in_thread) if unit else None


def _changed_error() -> FileChangedError:
    return FileChangedError("Files changed during the search. Try again.")
