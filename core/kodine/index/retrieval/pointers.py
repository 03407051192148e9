"""Finds the definitions and files that a query points at: by a name, a frame or a quote."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from kodine.index.facts import Definition, Symbol, indexed_word
from kodine.index.languages import language_of
from kodine.index.lookup import Name, is_test_path
from kodine.index.retrieval.passages import Passage
from kodine.index.retrieval.query import FileMention, Mention, Query
from kodine.index.state.corpus import Corpus
from kodine.index.syntax.declarations import CALLABLE_KINDS

_MAX_NAMESAKES = 12
"""A name that more definitions have, or a file name that more files have, points at none."""
_QUALIFIED_GAIN = 1.5
_LONE_FILE_GAIN = 1.5
_FRAME_DECAY = 0.7
"""Each frame counts for so much of the frame that it called."""


class Frame(NamedTuple):
    """A place of the query that was found in one of the project's files."""

    place: FileMention
    strength: float


class Quote(NamedTuple):
    """A message of the query that was found in one of the project's files."""

    words: list[bytes]
    strength: float


@dataclass
class Pointers:
    """How strongly a query points at each definition and each file. 1 is a clear sign."""

    definitions: dict[str, dict[Definition, float]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By the path of their file."""
    modules: dict[str, float] = field(default_factory=dict)
    frames: dict[str, list[Frame]] = field(default_factory=lambda: defaultdict(list))
    quotes: dict[str, list[Quote]] = field(default_factory=lambda: defaultdict(list))

    def add_definition(self, symbol: Symbol, strength: float) -> None:
        own = self.definitions[symbol.path]
        own[symbol.definition] = max(strength, own.get(symbol.definition, 0))

    def add_module(self, path: str, strength: float) -> None:
        self.modules[path] = max(strength, self.modules.get(path, 0))

    def framed_files(self) -> dict[str, float]:
        """The strength of each file that has a frame. One of a few says more than one of many."""
        gain = 1 + _LONE_FILE_GAIN / max(1, len(self.frames))
        return {path: gain * max(f.strength for f in own) for path, own in self.frames.items()}

    def mark(self, path: str, passages: Sequence[Passage]) -> None:
        """Adds the evidence to the passages of one file."""
        if named := self.definitions.get(path):
            by_name = {found.qualified_name: strength for found, strength in named.items()}
            for passage in passages:
                if (found := passage.definition) is not None:
                    passage.evidence["named"] = named.get(found, 0)
                    passage.evidence["in_named"] = by_name.get(found.container, 0)
            # A field has no passage of its own.
            for found in (found for found in named if found.kind == "field"):
                for passage in (passage for passage in passages if passage.holds(found.line)):
                    passage.evidence["named"] = max(named[found], passage.evidence.get("named", 0))
        for words, strength in self.quotes.get(path, ()):
            for passage in (p for p in passages if _has_words(p.text(), words)):
                passage.evidence["quoted"] = max(strength, passage.evidence.get("quoted", 0))
        for place, strength in self.frames.get(path, ()):
            for passage in _passages_at(place, passages):
                passage.evidence["frame"] = max(strength, passage.evidence.get("frame", 0))


def find_pointers(query: Query, corpus: Corpus, may_read: Callable[[str], bool]) -> Pointers:
    pointers = Pointers()
    by_stem: dict[str, list[str]] = defaultdict(list)
    stems = {mention.name for mention in query.mentions} | {_stem(p.path) for p in query.places}
    for path in corpus.sizes:
        if (stem := _stem(path)) in stems:
            by_stem[stem].append(path)
    namesakes = {name: _definitions(corpus, name) for name in {m.name for m in query.mentions}}
    for mention in query.mentions:
        _add_named(pointers, mention, namesakes[mention.name])
        _add_modules(pointers, mention, by_stem.get(mention.name, []))
    for words in query.quotes:
        paths = _files_quoted(words, corpus, may_read)
        for path in paths:
            pointers.quotes[path].append(Quote(words, 1 / len(paths)))
    strength = 1.0
    for place in query.places:
        paths = _files_at(place, by_stem.get(_stem(place.path), []))
        for path in paths:
            pointers.frames[path].append(Frame(place, strength / len(paths)))
        if paths and place.line is not None:
            strength *= _FRAME_DECAY
    return pointers


@lru_cache(maxsize=1 << 14)
def _stem(path: str) -> str:
    """The last word of the name by which a file is imported."""
    folder, _, name = path.rpartition("/")
    stem = name.partition(".")[0]
    return folder.rpartition("/")[2] if stem in ("__init__", "index", "mod") else stem


def _definitions(corpus: Corpus, name: str) -> list[Symbol]:
    """The definitions of a name. Those in tests count only if the rest of the code has none."""
    found = [Symbol(*row) for row in corpus.definitions_named(name)]
    return [symbol for symbol in found if not is_test_path(symbol.path)] or found


def _add_named(pointers: Pointers, mention: Mention, namesakes: list[Symbol]) -> None:
    strength = mention.weight
    if mention.qualifiers:
        name = Name(mention.qualifiers[-1:], mention.name)
        likely = (s for s in namesakes if name.qualifiers[0] in s.path + s.definition.container)
        if qualified := list(filter(name.qualifies, likely)):
            namesakes, strength = qualified, strength * _QUALIFIED_GAIN
    if len(namesakes) <= _MAX_NAMESAKES:
        for symbol in namesakes:
            pointers.add_definition(symbol, strength / math.sqrt(len(namesakes)))


def _add_modules(pointers: Pointers, mention: Mention, same_stem: list[str]) -> None:
    dotted = ".".join(("", *mention.qualifiers, mention.name))
    modules = [
        path
        for path in same_stem
        if (language := language_of(path)) and not is_test_path(path)
        if f".{language.module_path(path)}".endswith(dotted)
    ]
    # A file with no suffix, such as `Makefile`, is named by one word.
    modules += [path for path in same_stem if posixpath.basename(path) == mention.name]
    if len(modules) <= _MAX_NAMESAKES:
        for path in modules:
            pointers.add_module(path, mention.weight / len(modules))


def _files_quoted(words: list[bytes], corpus: Corpus, may_read: Callable[[str], bool]) -> list[str]:
    """The source files that hold a message word for word. Tests only repeat it."""
    stored = sorted({indexed_word(word.decode()) for word in words} - {""})
    holders = set.intersection(*map(corpus.holders, stored)) if stored else set()
    paths = (corpus.paths[number] for number in holders)
    likely = sorted(path for path in paths if not is_test_path(path) and may_read(path))
    if len(likely) > _MAX_NAMESAKES:
        return []
    return [path for path in likely if _has_words(corpus.text(path), words)]


def _has_words(text: bytes, words: list[bytes]) -> bool:
    """Whether they stand in a row, with only spaces and punctuation between them."""
    return re.search(rb"\W+".join(map(re.escape, words)), text) is not None


def _passages_at(place: FileMention, passages: Sequence[Passage]) -> list[Passage]:
    """A trace may come from another version, so a function's name counts for more than its line."""
    named = [passage for passage in passages if passage.definition and passage.name in place.words]
    if (line := place.line) is None:
        return named
    if functions := [p for p in named if p.definition and p.definition.kind in CALLABLE_KINDS]:
        return [min(functions, key=lambda p: max(p.first_line - line, line - p.last_line))]
    return [passage for passage in passages if passage.holds(line)][:1]


def _files_at(place: FileMention, same_stem: list[str]) -> list[str]:
    """The files that a path from elsewhere may mean: those whose own path ends most like it."""
    written = place.path.split("/")[::-1]
    fitting: dict[int, list[str]] = defaultdict(list)
    for path in same_stem:
        parts = path.split("/")[::-1]
        shared = len(posixpath.commonprefix([written, parts]))
        # A library's `json/decoder.py` is not the project's `codec/decoder.py`.
        if shared >= min(2, len(written), len(parts)):
            # A Java frame names only the file, and has its folders in the name of the method.
            named_folders = len(set(parts[shared:]).intersection(place.words))
            fitting[shared + named_folders].append(path)
    best = fitting[max(fitting)] if fitting else []
    return best if len(best) <= _MAX_NAMESAKES else []
