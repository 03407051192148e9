"""Turns a file into facts. It never runs the file, and no content makes it raise."""

import os
import re
import time
from functools import cache

import tree_sitter

from kodine.errors import ToolError
from kodine.index.facts import MAX_FILE_BYTES, SYNTAX_ERRORS, TOO_LARGE, FileFacts, Outline
from kodine.index.languages import language_of
from kodine.index.languages.base import Language, Source
from kodine.index.stamps import stamp_as_of
from kodine.workspace import text

_PARSE_CPU_SECONDS = 5
_ALWAYS_QUICK_BYTES = 1 << 15
_CHUNK_BYTES = 1 << 12
_WORD = re.compile(r"\w+")
_SPACE_BETWEEN_WORDS = bytes(code if _WORD.match(chr(code)) else 32 for code in range(256))


def read_facts(root: str, path: str) -> FileFacts:
    """`path` is relative to `root`, and has the suffix of a known language."""
    language = language_of(path)
    assert language is not None
    absolute = os.path.join(root, path)
    stamp = stamp_as_of(absolute)
    try:
        # Not blocking, in case a pipe has taken the file's place.
        with open(os.open(absolute, os.O_RDONLY | os.O_NONBLOCK), "rb") as stream:
            too_large = os.fstat(stream.fileno()).st_size > MAX_FILE_BYTES
            data = b"" if too_large else stream.read() or b""
    except OSError:
        return FileFacts(path, stamp, Outline(problem="unreadable"))
    if too_large:
        return FileFacts(path, stamp, Outline(problem=TOO_LARGE))
    found = outline(language, data)
    if found.problem not in ("", SYNTAX_ERRORS):
        return FileFacts(path, stamp, found)
    return FileFacts(path, stamp, found, _words(data))


def outline(language: Language, data: bytes) -> Outline:
    if len(data) > MAX_FILE_BYTES:
        return Outline(problem=TOO_LARGE)
    if text.is_binary(data):
        return Outline(problem="binary")
    try:
        source = text.scrub(text.decode(data)).encode()
        module = _parse(language, source).root_node
        definitions = language.definitions(module, Source(source))
    except ToolError:
        return Outline(problem="damaged text")
    except (TimeoutError, RecursionError):
        return Outline(problem="too complex")
    return Outline(tuple(definitions), SYNTAX_ERRORS if module.has_error else "")


def _words(data: bytes) -> str:
    # Splitting is several times faster than the regex, but knows ASCII only.
    if data.isascii():
        words = data.translate(_SPACE_BETWEEN_WORDS).decode().split()
    else:
        words = _WORD.findall(text.decode(data))
    return f" {' '.join(word for word in set(words) if not word[0].isdigit())} "


def _parse(language: Language, source: bytes) -> tree_sitter.Tree:
    """Recovering from errors can take quadratic time, so the input ends when time is up."""
    parser = tree_sitter.Parser(_grammar(language))
    if len(source) <= _ALWAYS_QUICK_BYTES:
        return parser.parse(source)
    deadline = time.thread_time() + _PARSE_CPU_SECONDS

    def read(offset: int, point: tree_sitter.Point) -> bytes:
        return source[offset : offset + _CHUNK_BYTES] if time.thread_time() < deadline else b""

    tree = parser.parse(read)
    if time.thread_time() >= deadline:
        raise TimeoutError
    return tree


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    return tree_sitter.Language(language.grammar())
