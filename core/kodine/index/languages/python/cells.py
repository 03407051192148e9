"""Finds the code cells in a notebook's JSON, and tells their Python from IPython's commands."""

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from kodine.index.resolver.settings import table
from kodine.index.syntax.parsing import UnparsableError

Reading = Literal["code", "text", "unread"]
"""`text` can use no Python name, as `!ls` cannot. What is `unread` may use any."""

ESCAPE = re.compile(rb'(\\u[0-9a-fA-F]{4}|\\.)(?:"\s*,\s*")*|(?:"\s*,\s*")+')
"""An escape, with the punctuation between two strings of a list if that follows it."""
_JSON_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"(\s*:)?|[{}\[\]]')
_CELL_DEPTH = 3
_PYTHON_TOKEN = re.compile(
    rb"""#[^\n]*|'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\""""
    rb"""|'(?:\\.|[^'\\\n])*+'|"(?:\\.|[^"\\\n])*+"|\\\r?\n|[()\[\]{}\n]""",
    re.DOTALL,
)
_REST_OF_LINE = rb"(?:\\\r?\n|[^\n])*"
_COMMAND = re.compile(
    rb"[ \t]*(?:(?P<target>[\w.,()\[\] \t]+=[ \t]*)?(?P<command>[%!]" + _REST_OF_LINE + rb")"
    rb"|(?P<help>\?[^\n]*|[\w.*%\[\]]+\?\??[ \t\r]*(?=\n|\Z))"
    # IPython takes these for commands with no mark before them.
    rb"|(?P<bare>(?:pip|conda|ls|cd|cat|cp|mv|rm|mkdir|run|time|timeit)[ \t]+"
    rb"(?!(?:if|in|is|and|or|not)\b)[\w~\"'/.][^\n]*))"
)
_TIMED = re.compile(rb"%?(?:time|timeit|prun)(?:[ \t]+-(?:[nrpls][ \t]*\w+|\w+))*[ \t]+(?=[^\s!%])")
_TAKES_NO_NAMES = re.compile(
    rb"(?:!(?!.*python)|%?(?:autoreload|cat|cd|conda|config|cp|env|load|load_ext|ls|matplotlib"
    rb"|mkdir|mv|pip|pwd|reload_ext|rm|run)\b)[^{$]*"
)
_CELL_MAGIC = re.compile(rb"(?:\s*#[^\n]*\n)*\s*(?:%%(\w*|!)|>>>)")
_PYTHON_CELLS = (b"capture", b"debug", b"memit", b"prun", b"time", b"timeit")
_TEXT_CELLS = (b"HTML", b"html", b"javascript", b"js", b"latex", b"markdown", b"svg")


class Part(NamedTuple):
    """A stretch of a cell."""

    reading: Reading
    start: int
    end: int
    stands_for: bytes = b""
    """The Python that takes the place of a command, so that the code around it can be parsed."""


class Cell(NamedTuple):
    """A code cell. Its offsets are the file's."""

    start: int
    end: int
    parts: list[Part]


class Notebook(NamedTuple):
    cells: list[Cell]
    fault: tuple[int, str] | None = None
    """The line and the message of an error in its JSON."""


def read_notebook(source: bytes) -> Notebook:
    """Raises UnparsableError for one of another language, or of a format before version 4."""
    try:
        document = table(json.loads(source) if source.strip() else {"cells": []})
    except (ValueError, RecursionError) as error:
        fault = getattr(error, "lineno", 1), f"not valid JSON: {getattr(error, 'msg', 'too deep')}"
        return Notebook([_whole_cell("unread", 0, len(source))], fault)
    if not isinstance(listed := document.get("cells"), list):
        raise UnparsableError("not a notebook of format 4")
    metadata = table(document, "metadata")
    names = (
        table(metadata, "kernelspec").get("language"),
        table(metadata, "language_info").get("name"),
    )
    if "python" not in str(names[0] or names[1] or "python").lower():
        raise UnparsableError("not a Python notebook")
    objects = [cell for cell in listed if isinstance(cell, dict)]
    return Notebook(
        [
            _cell(source, start, end, objects[number])
            for number, (start, end) in _sources(source).items()
            if number < len(objects) and objects[number].get("cell_type") == "code"
        ]
    )


def unescaped(escape: re.Match[bytes]) -> bytes:
    """The one byte that the parser is shown for a match of `ESCAPE`."""
    character: str = json.loads(b'"%s"' % escape[1]) if escape[1] else " "
    return character.encode() if character.isascii() and character != "\0" else b"_"


def _sources(source: bytes) -> dict[int, tuple[int, int]]:
    """By the number of each cell, the offsets inside the first and the last quote of its source."""
    spans: dict[int, tuple[int, int]] = {}
    keys: list[bytes] = []
    number = -1
    for token in _JSON_TOKEN.finditer(source):
        mark = source[token.start() : token.start() + 1]
        is_in_cells = keys[:1] == [b'"cells"']
        if mark in b"{[":
            keys.append(b"")
            number += is_in_cells and mark == b"{" and len(keys) == _CELL_DEPTH
        elif mark in b"}]":
            keys.pop()
        elif token[1]:
            keys[-1] = source[token.start() : token.start(1)]
        elif is_in_cells and keys[_CELL_DEPTH - 1 : _CELL_DEPTH] == [b'"source"']:
            spans[number] = spans.get(number, (token.start() + 1,))[0], token.end() - 1
    return spans


def _whole_cell(reading: Reading, start: int, end: int) -> Cell:
    return Cell(start, end, [Part(reading, start, end)])


def _cell(source: bytes, start: int, end: int, entry: dict[str, Any]) -> Cell:
    language = table(table(entry, "metadata"), "vscode").get("languageId", "python")
    escapes = list(ESCAPE.finditer(source, start, end))
    # A line that is split over two strings could have a name split with it.
    if language != "python" or not all(escape[1] for escape in escapes):
        return _whole_cell("unread", start, end)
    offsets: list[int] = []
    at = start
    for escape in escapes:
        offsets += range(at, escape.start() + 1)
        at = escape.end()
    offsets += range(at, end + 1)
    code = ESCAPE.sub(unescaped, source[start:end])
    if (magic := _CELL_MAGIC.match(code)) and magic[1] not in _PYTHON_CELLS:
        return _whole_cell("text" if magic[1] in _TEXT_CELLS else "unread", start, end)
    parts, at = [], 0
    for reading, first, last, stands_for in _commands(code):
        parts.append(Part("code", offsets[at], offsets[first]))
        parts.append(Part(reading, offsets[first], offsets[last], stands_for))
        at = last
    return Cell(start, end, [*parts, Part("code", offsets[at], end)])


def _commands(code: bytes) -> Iterator[Part]:
    """What is no Python in a cell's code. It starts a line, outside any bracket or string."""
    at = 0
    while at < len(code):
        if found := _COMMAND.match(code, at):
            start, at = found.span(found.lastgroup or 0)
            if timed := _TIMED.match(code, start):
                at = timed.end()
                yield Part("unread", start, at, b"" if found["target"] else b"pass;")
            else:
                is_text = _TAKES_NO_NAMES.fullmatch(code, start, at) is not None
                yield Part("text" if is_text else "unread", start, at, b"[][0]")
        at = _next_statement(code, at)


def _next_statement(code: bytes, start: int) -> int:
    depth = 0
    for token in _PYTHON_TOKEN.finditer(code, start):
        depth += (token[0] in (b"(", b"[", b"{")) - (token[0] in (b")", b"]", b"}"))
        if token[0] == b"\n" and depth <= 0:
            return token.end()
    return len(code)
