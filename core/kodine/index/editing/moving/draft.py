"""The project while a move is worked out: texts that are edited in steps, and never written."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from typing import NamedTuple, get_args

from kodine.errors import ToolError
from kodine.index.editing.drafts import drafted
from kodine.index.editing.edits import Leftover, Moving, Site, Splice, spliced
from kodine.index.editing.mentions import site_at
from kodine.index.languages import language_of
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.layout import Layout
from kodine.index.syntax.parsing import UnparsableError, parse
from kodine.index.syntax.source import Source
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.system import pathnames
from kodine.workspace.text import scrub

_BARE_FEED = re.compile(r"(?<!\r)\n")


class _Mark(NamedTuple):
    offset: int
    why: Leftover | None
    """None for a place that was edited."""


class Draft:
    """`texts` holds the files that may be changed or quoted, and `admits` tells which may be named.

    Edits wait until `commit`, so that all those of one step count offsets in the same text.
    """

    def __init__(
        self, navigator: Navigator, texts: Mapping[str, str], admits: Callable[[str], bool]
    ) -> None:
        self.navigator, self.texts = navigator, dict(texts)
        self.notes: list[str] = []
        self.gaps: list[str] = []
        self._admits = admits
        self._original = dict(texts)
        self._moves: dict[str, str] = {}
        self._origins: dict[str, str] = {}
        self._waiting: dict[str, list[Splice]] = {}
        self._changed: set[str] = set()
        self._marks: dict[str, list[_Mark]] = {}
        self._units: dict[str, SourceUnit | None] = {}
        self._with_crlf = {path for path, text in texts.items() if _has_crlf(text)}

    @property
    def layout(self) -> Layout:
        return self.navigator.files.layout

    def layout_after(self, moves: Mapping[str, str]) -> Layout:
        """The layout as it will be once these files have moved."""
        contents: dict[str, bytes | None] = dict.fromkeys(moves)
        contents |= {new: self._source(old) for old, new in moves.items()}
        return drafted(self.navigator, contents).files.layout.minding_case()

    def exists(self, path: str) -> bool:
        """Whether a file of any kind is there, after the moves so far."""
        if path in self._origins or path in self._moves:
            return path in self._origins
        return os.path.isfile(pathnames.join(self.layout.root, path))

    def unit(self, path: str) -> SourceUnit:
        """A file that the move cannot do without."""
        if path not in self.texts or (unit := self.parse(path)) is None:
            raise ToolError(f"{display_path(path)} cannot be read as code, so nothing was moved.")
        return unit

    def units(self, suffixes: tuple[str, ...]) -> Iterator[SourceUnit]:
        """All the files with these suffixes that may be changed."""
        paths = sorted(path for path in self.texts if path.endswith(suffixes))
        return filter(None, map(self.parse, paths))

    def parse(self, path: str) -> SourceUnit | None:
        """Any source file. One that is not in `texts` must not be quoted."""
        if path not in self._units:
            self.navigator.finder.deadline.check_in_thread()
            data = self._source(path) if path in self.texts else self.navigator.files.read(path)
            self._units[path] = None
            if (language := language_of(path)) and data is not None:
                with suppress(UnparsableError):
                    self._units[path] = parse(language, path, data)
        return self._units[path]

    def shown(self, path: str) -> str:
        """A path for a message, unless the caller may not know what its file holds."""
        return display_path(path) if self._admits(path) else "a protected file"

    def edit(self, path: str, splices: Iterable[Splice]) -> None:
        """Their line feeds become the file's own line endings."""
        if splices := list(splices):
            self._waiting.setdefault(path, []).extend(splices)

    def mark(self, why: Leftover, path: str, offset: int) -> None:
        """Notes a site that the caller must check. It keeps its place through later edits."""
        self._marks.setdefault(path, []).append(_Mark(offset, why))

    def create(self, path: str, text: str = "", like: str = "") -> None:
        """The new file gets the line endings of the file `like`."""
        self._with_crlf |= {path} if like in self._with_crlf else set()
        self.texts[path] = self._with_endings(path, text)
        self._changed.add(path)

    def remove(self, path: str) -> None:
        del self.texts[path]
        self._marks.pop(path, None)
        self._changed.add(path)

    def move(self, moves: Mapping[str, str]) -> None:
        """Commits, and then moves the files."""
        self._apply_edits()
        for old, new in moves.items():
            if old in self.texts:
                self.texts[new] = self.texts.pop(old)
                self._marks[new] = self._marks.pop(old, [])
                self._with_crlf |= {new} if old in self._with_crlf else set()
            if old in self._original or self.exists(old):
                self._moves[old], self._origins[new] = new, old
            self._changed |= {old, new}
        self.commit()

    def commit(self) -> None:
        """Applies the edits, so that `navigator` and `parse` see them."""
        self._apply_edits()
        present = self.texts.keys() | self._origins.keys()
        contents = {path: self._source(path) if path in present else None for path in self._changed}
        for path in self._changed:
            self._units.pop(path, None)
        self.navigator, self._changed = drafted(self.navigator, contents), set()

    def origin(self, path: str) -> str:
        """Where a file was before the move."""
        return self._origins.get(path, path)

    def result(self, title: str) -> Moving:
        self.commit()
        before = {self._moves.get(path, path): text for path, text in self._original.items()}
        texts: dict[str, str | None] = dict.fromkeys(sorted(before.keys() - self.texts.keys()))
        texts |= {path: text for path, text in self.texts.items() if text != before.get(path)}
        edited: dict[tuple[str, int], Site] = {}
        left: dict[tuple[str, int], tuple[Leftover, Site]] = {}
        for path, marks in sorted(self._marks.items()):
            source = Source(self._source(path))
            for offset, why in sorted(marks, key=lambda mark: mark.offset):
                site = site_at(path, source, min(offset, len(source.data)))
                if why is None:
                    edited.setdefault((path, site.line), site)
                else:
                    left.setdefault((path, site.line), (why, site))
        ranked = sorted(left.values(), key=lambda entry: get_args(Leftover).index(entry[0]))
        sites = list(edited.values())
        return Moving(title, texts, self._moves, sites, ranked, self.notes, self.gaps)

    def _apply_edits(self) -> None:
        for path, waiting in self._waiting.items():
            # Texts that go to one place keep the order in which they were given.
            texts: dict[tuple[int, int], str] = {}
            for start, end, text in dict.fromkeys(waiting):
                texts[start, end] = texts.get((start, end), "") + self._with_endings(path, text)
            splices = [Splice(*span, text) for span, text in sorted(texts.items())]
            marks = self._marks.get(path, []) + [_Mark(s.start, None) for s in splices]
            self._marks[path] = [m._replace(offset=_shifted(m.offset, splices)) for m in marks]
            self.texts[path] = spliced(self.texts[path], self._source(path), splices)
            self._changed.add(path)
        self._waiting = {}

    def _with_endings(self, path: str, text: str) -> str:
        return _BARE_FEED.sub("\r\n", text) if path in self._with_crlf else text

    def _source(self, path: str) -> bytes:
        return scrub(self.texts.get(path, "")).encode()


def _has_crlf(text: str) -> bool:
    return text.count("\r\n") * 2 > text.count("\n")


def _shifted(offset: int, splices: Iterable[Splice]) -> int:
    """Where an offset is after the splices. One that is replaced goes to the new text's start."""
    growth = 0
    for start, end, text in splices:
        if start <= offset and (offset < end or offset == start):
            return start + growth + len(text) - len(text.lstrip("\r\n"))
        if end <= offset:
            growth += len(text.encode()) - (end - start)
    return offset + growth
