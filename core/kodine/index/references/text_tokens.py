"""Tells the words of a string that may name something from those that are only prose."""

import re
from functools import cache

from tree_sitter import Node

from kodine.index.references.records import Form
from kodine.index.syntax.unit import SourceUnit

_MAX_LINE = 500
_LOOK_AROUND = 200
_TEXT_NODES = (
    *("string", "regex", "jsx_text", "char", "rune", "escape", "template", "hash_bang", "shebang"),
)
# A whole string that is a name, or a dotted one: "save", "shop.cart:total", "-price", "save()".
_NAME_START = re.compile(r"""["'`][-.]?(?:[\w$]+[.:#]+)*$""")
_NAME_END = re.compile(r"""(?:[.:#]+[\w$]+)*(?:\(\))?["'`]""")
_QUOTES = b"\"'`"
# As in `u.nick`, `{{.Title}}`, `cli:main`, `{code}`, `#id`, `save()` and `{:width$}`.
_CODE_BEFORE = re.compile(r"(?:[\w)\]{]\.|\{\{.*\.|\w:|[{#$]|\{\{\s*)$")
_CODE_AFTER = re.compile(rb"\((?!s\))|\$")
_MAY_END_CODE = b".:{#$"
_DOCTEST = re.compile(rb"\s*(?:>>>|\.\.\.) ")


def is_text(node: Node) -> bool:
    return node.is_named and _is_text_type(node.type)


@cache
def _is_text_type(node_type: str) -> bool:
    return node_type == "text" or any(mark in node_type for mark in _TEXT_NODES)


class TextToken:
    """A token that `is_text`, such as the content of a string."""

    def __init__(self, unit: SourceUnit, node: Node) -> None:
        self._unit, self.node, self._data = unit, node, unit.source.data
        self._is_string = "string" in node.type
        text = self._data[node.start_byte : node.end_byte]
        self.is_one_word = self._is_string and len(text.split(None, 1)) == 1
        """Whether it is a string with no space in it, such as a name or a path."""
        self._has_examples = b">>>" in text or b"..." in text
        self._is_documentation: bool | None = None

    def form_at(self, start: int, end: int) -> Form:
        """`string` if the word there may name something, and otherwise `prose`."""
        if not self._is_string:
            return "prose"
        if self.is_one_word and self._is_name(start, end):
            return "string"
        if self._has_examples and self._stands_alone():
            # A string that stands alone is documentation, in which only the examples run.
            return "string" if _DOCTEST.match(line_before(self._unit, start)) else "prose"
        return "string" if self._is_code(start, end) and not self._stands_alone() else "prose"

    def _is_name(self, start: int, end: int) -> bool:
        """Whether the word is a whole string, or a part of a dotted name that is one."""
        data, source = self._data, self._unit.source
        if data[start - 1] in _QUOTES and data[end : end + 1] == data[start - 1 : start]:
            return True
        before = source.between(max(0, self.node.start_byte - 1, start - _LOOK_AROUND), start)
        return bool(
            _NAME_START.search(before) and _NAME_END.match(source.between(end, end + _LOOK_AROUND))
        )

    def _is_code(self, start: int, end: int) -> bool:
        """Whether it stands as it would in a query, a template or a format string."""
        data = self._data
        if _CODE_AFTER.match(data, end):
            return True
        if data[start - 1] not in _MAY_END_CODE and data.find(b"{{", start - 20, start) < 0:
            return False
        before = line_before(self._unit, start).decode(errors="replace")
        return (
            _CODE_BEFORE.search(before, max(0, before.rfind("{{")) or len(before) - 2) is not None
        )

    def _stands_alone(self) -> bool:
        if self._is_documentation is None:
            holder = (string := self.node.parent) and string.parent
            self._is_documentation = holder is not None and holder.type == "expression_statement"
        return self._is_documentation


def line_before(unit: SourceUnit, offset: int) -> bytes:
    data = unit.source.data
    return data[max(data.rfind(b"\n", 0, offset), offset - _MAX_LINE, 0) : offset]
