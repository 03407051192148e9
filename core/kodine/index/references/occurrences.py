"""Finds each whole-word occurrence of a word in one parsed file, and says what sort it is."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.references.reading import UNREADABLE, Reading, read_name, read_quoted
from kodine.index.references.records import Form
from kodine.index.resolver.resolver import Resolver
from kodine.index.syntax.unit import Unit

_MAX_LINE = 500
# As in `u.nick`, `{{.Title}}`, `cli:main`, `{code}`, `#id`, `save()` and `{:width$}`.
_CODE_BEFORE = re.compile(r"(?:[\w)\]{]\.|\{\{.*\.|\w:|[{#$]|\{\{\s*)$")
_CODE_AFTER = re.compile(r"\((?!s\))|\$")
_DOCTEST = re.compile(r"\s*(?:>>>|\.\.\.) ")
_TEXT_NODES = (
    "string",
    "regex",
    "jsx_text",
    "char",
    "rune",
    "escape",
    "template",
    "hash_bang",
    "shebang",
)


class Occurrence(NamedTuple):
    """One place where a word stands. It is good only as long as its file stays parsed."""

    offset: int
    node: Node
    """The name itself, or else the token that holds it."""
    form: Form
    reading: Reading | None = None
    """What it refers to, if its form is `name`."""


def occurrences_in(resolver: Resolver, unit: Unit, word: str) -> Iterator[Occurrence]:
    """Every occurrence, in order. None is passed over, whatever it stands in."""
    length = len(word.encode())
    for offset in unit.source.occurrences(word):
        yield occurrence_at(resolver, unit, offset, offset + length)


def occurrence_at(resolver: Resolver, unit: Unit, start: int, end: int) -> Occurrence:
    """The word between two offsets."""
    if (node := unit.identifier_at(start, end) or _declared_token(unit, start, end)) is None:
        return _outside_names(resolver, unit, start, end)
    if (reading := read_name(resolver, unit, node)) is not None:
        return Occurrence(start, node, "name", reading)
    if _is_misparsed(node):
        return Occurrence(start, node, "name", UNREADABLE)
    return Occurrence(start, node, "syntax")


def _declared_token(unit: Unit, start: int, end: int) -> Node | None:
    """A declaration's name that is no identifier, as in `{"size": 1}` or `export default`."""
    declared = unit.declaration_at(start)
    return declared.token if declared and declared.token.byte_range == (start, end) else None


def _outside_names(resolver: Resolver, unit: Unit, start: int, end: int) -> Occurrence:
    node = unit.root.descendant_for_byte_range(start, end) or unit.root
    is_whole_token = node.byte_range == (start, end)
    if "comment" in node.type:
        return Occurrence(start, node, "comment")
    if node.is_named and any(mark in node.type for mark in _TEXT_NODES):
        if is_whole_token and (meant := unit.rules.conventions().named_by_string(unit, node)):
            return Occurrence(start, node, "name", read_quoted(resolver, meant))
        may_be_use = unit.is_named_by_string(start, end) or _is_quoted_code(unit, node, start, end)
        return Occurrence(start, node, "string" if may_be_use else "prose")
    is_keyword = is_whole_token and not _is_misparsed(node)
    if is_keyword or node.type in unit.reader.identifiers:
        return Occurrence(start, node, "syntax")
    if _follows_comment_mark(unit, start):
        return Occurrence(start, node, "comment")
    # It is code that the grammar or the reader could not take apart, so anything is possible.
    return Occurrence(start, node, "name", UNREADABLE)


def _is_quoted_code(unit: Unit, text: Node, start: int, end: int) -> bool:
    """Whether a longer string holds the word as a query, a template or a format string would."""
    if "string" not in text.type:
        return False
    before = _line_before(unit, start).decode(errors="replace")
    holder = text.parent and text.parent.parent
    if holder is not None and holder.type == "expression_statement":
        # A string that stands alone is documentation, in which only the examples run.
        return _DOCTEST.match(before) is not None
    after = unit.source.between(end, end + 3)
    return bool(_CODE_BEFORE.search(before) or _CODE_AFTER.match(after))


def _line_before(unit: Unit, offset: int) -> bytes:
    data = unit.source.data
    return data[max(data.rfind(b"\n", 0, offset), offset - _MAX_LINE, 0) : offset]


def _follows_comment_mark(unit: Unit, offset: int) -> bool:
    """For text with no tokens of its own, such as a macro's body. A mark in quotes is none."""
    code, mark, _ = _line_before(unit, offset).partition(unit.reader.line_comment)
    return bool(mark) and b'"' not in code and b"'" not in code


def _is_misparsed(node: Node) -> bool:
    return node.is_error or (node.parent is not None and node.parent.is_error)
