"""Turns a file into facts. It never runs the file, and no content makes it raise."""

import os
import re
import time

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
    found, marked = _read(language, path, data)
    if found.problem not in ("", SYNTAX_ERRORS):
        return FileFacts(path, stamp, found)
    return FileFacts(path, stamp, found, f" {' '.join(_words(data) | marked)} ")


def outline(language: Language, path: str, data: bytes) -> Outline:
    return _read(language, path, data)[0]


def parse(language: Language, path: str, data: bytes) -> Unit:
    source, tree = parse_tree(language, path, data)
    try:
        return Unit(path, source, tree, language.rules)
    except RecursionError as error:
        raise UnparsableError(_TOO_COMPLEX) from error


def parse_tree(language: Language, path: str, data: bytes) -> tuple[bytes, tree_sitter.Tree]:
    """The tree, and the valid UTF-8 that its offsets count."""
    if len(data) > MAX_FILE_BYTES:
        raise UnparsableError(TOO_LARGE)
    if text.is_binary(data):
        raise UnparsableError("binary")
    try:
        source = text.scrub(text.decode(data)).encode()
    except ToolError as error:
        raise UnparsableError("damaged text") from error
    return source, _parse(tree_sitter.Language(language.rules.grammar(path)), source)


def _read(language: Language, path: str, data: bytes) -> tuple[Outline, set[str]]:
    """The outline, and the marked words that say what the file extends and renames."""
    try:
        unit = parse(language, path, data)
        declarations = unit.definitions()
    except UnparsableError as error:
        return Outline(problem=str(error)), set()
    except RecursionError:
        return Outline(problem=_TOO_COMPLEX), set()
    definitions = tuple(unit.describe(found) for found in declarations if found.is_listed)
    bases = " ".join(name for found in declarations for name in found.base_names)
    renamed = " ".join(found.original for found in (*unit.renamings, *unit.synonyms))
    marked = {EXTENDS + word for word in _WORD.findall(bases)}
    marked |= {RENAMES + word for word in _WORD.findall(renamed)}
    problem = SYNTAX_ERRORS if unit.root.has_error else ""
    unit.close()
    return Outline(definitions, problem), marked


def _words(data: bytes) -> set[str]:
    # Splitting is several times faster than the regex, which is left what is not ASCII.
    pieces = set(text.scrub(text.decode(data)).encode().translate(_SPACE_BETWEEN_WORDS).split())
    words = _WORD.findall(b" ".join(pieces).decode())
    return {word for word in words if not word[0].isdigit()}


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
