"""Steers the parser round valid Kotlin that its grammar gets wrong. No offset changes."""

import re
from collections.abc import Callable

from tree_sitter import Tree

from kodine.index.syntax.scoped_binder import blanked, parent_type

_ONE_LINE_BODY = re.compile(rb"\b(?:class|interface|object)\b[^\n{]{0,300}\{.*")
_BEFORE_BRACE = re.compile(rb"(?<=[^\s{;]) (?=\})")
_BEFORE_CONSTRUCTOR = re.compile(
    rb"\bclass \w+(?:<[^\n(){}]{1,200}>)?((?:\s+(?:@[\w.]+(?:\([^()\n]*\))?|[a-z]+)){0,6}?\s+)"
    rb"constructor\b"
)
_DOLLAR_PREFIX = re.compile(rb'(?<=[\s(=])\${2,9}(?=")')
_TYPE_ARGUMENTS = re.compile(rb"(?<=\w)<[A-Z*][\w.,?*<> ]{0,200}>(?=\(| ?\{|::)")


def parse(source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
    # The grammar ends a class at a line break before its `constructor`.
    shown, breaks = bytearray(source), []
    for header in _BEFORE_CONSTRUCTOR.finditer(source):
        breaks += [at for at in range(*header.span(1)) if source[at] == ord("\n")]
        shown[header.start(1) : header.end(1)] = header[1].replace(b"\n", b" ").replace(b"\r", b" ")
    tree = _parse_mended(bytes(shown), parser)
    row = counted = 0
    for at in breaks:
        row, counted = row + source.count(b"\n", counted, at), at
        column = at - source.rfind(b"\n", 0, at) - 1
        tree.edit(at, at + 1, at + 1, (row, column), (row, column + 1), (row + 1, 0))
    return tree


def _parse_mended(source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
    tree = parser(source)
    if tree.root_node.has_error:
        # It wants a line break or a semicolon after a class's last member.
        mended = _ONE_LINE_BODY.sub(lambda body: _BEFORE_BRACE.sub(b";", body[0]), source)
        mended = _DOLLAR_PREFIX.sub(lambda prefix: blanked(prefix[0]), mended)
        if mended != source:
            source, tree = mended, parser(mended)

    def without_comparison(arguments: re.Match[bytes]) -> bytes:
        """`f<T>(x)` is read as two comparisons."""
        bracket = tree.root_node.descendant_for_byte_range(arguments.start(), arguments.start() + 1)
        is_misread = bracket is not None and parent_type(bracket) == "binary_expression"
        return blanked(arguments[0]) if is_misread else arguments[0]

    mended = _TYPE_ARGUMENTS.sub(without_comparison, source)
    return tree if mended == source else parser(mended)
