"""Turns a file into facts. It never runs the file, and no content makes it raise."""

import codecs
import mmap
import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from hashlib import blake2b
from typing import NamedTuple

import tree_sitter

from kodine.errors import ToolError
from kodine.index.facts import (
    EXTENDS,
    JOINS,
    MAX_FILE_BYTES,
    PROVIDES,
    RENAMES,
    SYNTAX_ERRORS,
    TOO_LARGE,
    UNREAD_TEXT,
    FileFacts,
    Outline,
    content_digest,
    text_token,
)
from kodine.index.languages import language_of
from kodine.index.stamps import stamp_as_of
from kodine.index.syntax.language import Language
from kodine.index.syntax.soft_keywords import as_plain_names
from kodine.index.syntax.unit import Unit
from kodine.workspace import text

_TOO_COMPLEX = "too complex"
_PARSE_CPU_SECONDS = 5
_ALWAYS_QUICK_BYTES = 1 << 15
_TREE_BYTES_A_BYTE = 150
_CHUNK_BYTES = 1 << 12
_WORD = re.compile(r"\w+")
_SPACE_BETWEEN_WORDS = bytes(
    code if code > 127 or _WORD.match(chr(code)) else 32 for code in range(256)
)
_SPACE_BETWEEN_ASCII = _SPACE_BETWEEN_WORDS[:128] + b" " * 128
_LAST_DIGIT = ord("9")
_WIDE_ENCODINGS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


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


def read_facts(root: str, path: str, is_stored: Callable[[bytes], object]) -> FileFacts:
    """`path` is relative to `root`. `is_stored` tells by its digest if the content is known."""
    absolute = os.path.join(root, path)
    stamp = stamp_as_of(absolute)
    data = read_bytes(absolute)
    digest = content_digest(path, data)
    if is_stored(digest):
        return FileFacts(path, stamp, digest, None)
    if (language := language_of(path)) is None:
        return FileFacts(path, stamp, digest, Outline(), _words_of_text(data))
    return FileFacts(path, stamp, digest, *source_facts(language, path, data))


def source_facts(language: Language, path: str, data: bytes | None) -> tuple[Outline, str, int]:
    """A source file's outline, its words, and the digest of that outline."""
    try:
        if data is None:
            raise UnparsableError("unreadable")
        source = _source(data)
        found, extended, renamed = _skim(language, source) or _read(language, path, data)
    except UnparsableError as error:
        return Outline(problem=str(error)), UNREAD_TEXT, 0
    words, rules = words_in(source), language.rules
    marks = {EXTENDS: extended, RENAMES: renamed, PROVIDES: rules.provided_words(source)}
    marked = {mark + word for mark in marks for word in _WORD.findall(" ".join(marks[mark]))}
    shape = [(*entry[:3], entry.signature) for entry in found.definitions], sorted(marked)
    digest = int.from_bytes(blake2b(ascii(shape).encode(), digest_size=7).digest())
    joined = {JOINS + word for word in rules.joined_words(words) if word}
    return found, " ".join([*words, *marked, *joined]), digest


def _words_of_text(data: bytes | None) -> str:
    """Stands for the ASCII words that ripgrep would find."""
    if data is None or len(data) > MAX_FILE_BYTES or data.startswith(_WIDE_ENCODINGS):
        return UNREAD_TEXT
    # Ripgrep gives up on a file at the stretch that holds its first NUL.
    end = data.find(b"\0")
    pieces = set(data[: len(data) if end < 0 else end].translate(_SPACE_BETWEEN_ASCII).split())
    return " ".join({text_token(piece) for piece in pieces if piece[0] > _LAST_DIGIT})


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
    source = source_of(data)
    rules = language.rules
    parser = partial(_parse, tree_sitter.Language(rules.grammar(path)))
    tree = rules.parse(path, source, parser)
    if (
        tree.root_node.has_error
        and (shown := as_plain_names(source, rules.soft_keywords)) != source
    ):
        tree = rules.parse(path, shown, parser)
    return source, tree


def source_of(data: bytes) -> bytes:
    """A file's text as the valid UTF-8 that offsets count."""
    is_plain = data.isascii() and len(data) <= MAX_FILE_BYTES and b"\0" not in data
    return data if is_plain else _source(data).encode()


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
        Outline(definitions, SYNTAX_ERRORS if unit.has_error else ""),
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
    _check_memory(len(source))
    deadline = time.thread_time() + _PARSE_CPU_SECONDS

    def read(offset: int, point: tree_sitter.Point) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise UnparsableError(_TOO_COMPLEX)
    return tree


def _check_memory(source_bytes: int) -> None:
    """Raises MemoryError if a tree would not fit, since the parser itself would end the process."""
    try:
        mmap.mmap(-1, source_bytes * _TREE_BYTES_A_BYTE, access=mmap.ACCESS_COPY).close()
    except OSError as error:
        raise MemoryError from error
