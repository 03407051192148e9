"""Turns a file into facts. It never runs the file, and no content makes it raise."""

import os
import re
import time
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import tree_sitter

from kodine.errors import ToolError
from kodine.index.facts import (
    EXTENDS,
    MAX_FILE_BYTES,
    RENAMES,
    SYNTAX_ERRORS,
    TOO_LARGE,
    FileFacts,
    Outline,
)
from kodine.index.languages import language_of
from kodine.index.languages.base import Language
from kodine.index.stamps import stamp_as_of
from kodine.index.syntax.soft_keywords import as_plain_names
from kodine.index.syntax.unit import Unit
from kodine.workspace import text

_TOO_COMPLEX = "too complex"
_PARSE_CPU_SECONDS = 5
_ALWAYS_QUICK_BYTES = 1 << 15
_CHUNK_BYTES = 1 << 12
_WORD = re.compile(r"\w+")
_SPACE_BETWEEN_WORDS = bytes(
    code if code > 127 or _WORD.match(chr(code)) else 32 for code in range(256)
)


class UnparsableError(Exception):
    """Its text is the problem, in a few words."""


class _Findings(NamedTuple):
    outline: Outline
    extended: Sequence[str]
    renamed: Sequence[str]


def read_bytes(absolute: str) -> bytes | None:
    """None if it cannot be read. Of a file past the limit, just enough to show that."""
    try:
        # Not blocking, in case a pipe has taken the file's place.
        with open(os.open(absolute, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FILE_BYTES) + 1) or b""
    except OSError:
        return None


def read_facts(root: str, path: str) -> FileFacts:
    """`path` is relative to `root`, and has the suffix of a known language."""
    language = language_of(path)
    assert language is not None
    absolute = os.path.join(root, path)
    stamp = stamp_as_of(absolute)
    if (data := read_bytes(absolute)) is None:
        return FileFacts(path, stamp, Outline(problem="unreadable"))
    try:
        source = _source(data)
        found, extended, renamed = _skim(language, source) or _read(language, path, data)
    except UnparsableError as error:
        return FileFacts(path, stamp, Outline(problem=str(error)))
    words = words_in(source)
    words.update(EXTENDS + word for word in _WORD.findall(" ".join(extended)))
    words.update(RENAMES + word for word in _WORD.findall(" ".join(renamed)))
    return FileFacts(path, stamp, found, f" {' '.join(words)} ")


def outline(language: Language, path: str, data: bytes) -> Outline:
    try:
        return _read(language, path, data).outline
    except UnparsableError as error:
        return Outline(problem=str(error))


def parse(language: Language, path: str, data: bytes) -> Unit:
    source, tree = parse_tree(language, path, data)
    try:
        return Unit(path, source, tree, language.rules)
    except RecursionError as error:
        raise UnparsableError(_TOO_COMPLEX) from error


def parse_tree(language: Language, path: str, data: bytes) -> tuple[bytes, tree_sitter.Tree]:
    """The tree, and the valid UTF-8 that its offsets count."""
    source = _source(data).encode()
    rules = language.rules
    parser = partial(_parse, tree_sitter.Language(rules.grammar(path)))
    tree = rules.parse(path, source, parser)
    if (
        tree.root_node.has_error
        and (shown := as_plain_names(source, rules.soft_keywords)) != source
    ):
        tree = rules.parse(path, shown, parser)
    return source, tree


def _source(data: bytes) -> str:
    if len(data) > MAX_FILE_BYTES:
        raise UnparsableError(TOO_LARGE)
    if text.is_binary(data):
        raise UnparsableError("binary")
    try:
        return text.scrub(text.decode(data))
    except ToolError as error:
        raise UnparsableError("damaged text") from error


def _skim(language: Language, source: str) -> _Findings | None:
    if (skimmed := language.rules.skim(source)) is None:
        return None
    definitions, renamed = skimmed
    return _Findings(Outline(tuple(definitions)), [found.bases for found in definitions], renamed)


def _read(language: Language, path: str, data: bytes) -> _Findings:
    unit = parse(language, path, data)
    try:
        declarations = unit.definitions()
    except RecursionError as error:
        raise UnparsableError(_TOO_COMPLEX) from error
    definitions = tuple(unit.describe(found) for found in declarations if found.is_listed)
    findings = _Findings(
        Outline(definitions, SYNTAX_ERRORS if unit.root.has_error else ""),
        [name for found in declarations for name in found.base_names],
        [found.original for found in (*unit.renamings, *unit.synonyms)],
    )
    unit.close()
    return findings


def words_in(source: str) -> set[str]:
    # Splitting is several times faster than the regex, which is left what is not ASCII.
    pieces = set(source.encode().translate(_SPACE_BETWEEN_WORDS).decode().split())
    words = pieces if source.isascii() else _WORD.findall(" ".join(pieces))
    return {word for word in words if word[0] > "9"}


def _parse(grammar: tree_sitter.Language, source: bytes) -> tree_sitter.Tree:
    """Recovering from errors can take quadratic time, so the input ends when time is up."""
    parser = tree_sitter.Parser(grammar)
    if len(source) <= _ALWAYS_QUICK_BYTES:
        return parser.parse(source)
    deadline = time.thread_time() + _PARSE_CPU_SECONDS

    def read(offset: int, point: tree_sitter.Point) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise UnparsableError(_TOO_COMPLEX)
    return tree
