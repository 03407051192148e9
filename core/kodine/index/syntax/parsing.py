"""Parses a source file with tree-sitter, within limits on its size, time and memory."""

import mmap
import os
import time
from functools import partial

import tree_sitter

from kodine.errors import ToolError
from kodine.index.facts import (
    MAX_FILE_BYTES,
    TOO_LARGE,
)
from kodine.index.syntax.language import Language
from kodine.index.syntax.soft_keywords import as_plain_names
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace import text
from kodine.workspace.system.opening import open_without_blocking

TOO_COMPLEX = "too complex"
_PARSE_CPU_SECONDS = 5
_ALWAYS_QUICK_BYTES = 1 << 15
_TREE_BYTES_A_BYTE = 150
_CHUNK_BYTES = 1 << 12


class UnparsableError(Exception):
    """Its text is the problem, in a few words."""


def read_bytes(absolute: str) -> bytes | None:
    """None if it cannot be read. Of a file past the limit, just enough to show that."""
    try:
        with open_without_blocking(absolute) as stream:
            return stream.read(min(os.fstat(stream.fileno()).st_size, MAX_FILE_BYTES) + 1) or b""
    except OSError:
        return None


def parse(language: Language, path: str, data: bytes) -> SourceUnit:
    source, tree = parse_tree(language, path, data)
    try:
        return SourceUnit(path, source, tree, language.syntax)
    except RecursionError as error:
        raise UnparsableError(TOO_COMPLEX) from error


def parse_tree(language: Language, path: str, data: bytes) -> tuple[bytes, tree_sitter.Tree]:
    """The tree, and the valid UTF-8 that its offsets count."""
    source = source_of(data)
    syntax = language.syntax
    parser = partial(_parse, tree_sitter.Language(syntax.grammar(path)))
    tree = syntax.parse(path, source, parser)
    if (
        tree.root_node.has_error
        and (shown := as_plain_names(source, syntax.soft_keywords)) != source
    ):
        tree = syntax.parse(path, shown, parser)
    return source, tree


def source_of(data: bytes) -> bytes:
    """A file's text as the valid UTF-8 that offsets count."""
    is_plain = data.isascii() and len(data) <= MAX_FILE_BYTES and b"\0" not in data
    return data if is_plain else decode_source(data).encode()


def decode_source(data: bytes) -> str:
    """A source file's text. It raises UnparsableError if the file is too large, or no text."""
    if len(data) > MAX_FILE_BYTES:
        raise UnparsableError(TOO_LARGE)
    if text.is_binary(data):
        raise UnparsableError("binary")
    try:
        return text.scrub(text.decode(data))
    except ToolError as error:
        raise UnparsableError("damaged text") from error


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
        raise UnparsableError(TOO_COMPLEX)
    return tree


def _check_memory(source_bytes: int) -> None:
    """Raises MemoryError if a tree would not fit, since the parser itself would end the process."""
    try:
        mmap.mmap(-1, source_bytes * _TREE_BYTES_A_BYTE, access=mmap.ACCESS_COPY).close()
    except OSError as error:
        raise MemoryError from error
