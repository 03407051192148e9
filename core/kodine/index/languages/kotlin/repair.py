"""Steers the parser round valid Kotlin that its grammar gets wrong. No offset changes."""

import re
from collections.abc import Callable

from tree_sitter import Tree

from kodine.index.syntax.placed import blanked, parent_type

_ONE_LINE_BODY = re.compile(rb"\b(?:class|interface|object)\b[^\n{]{0,300}\{.*")
_BEFORE_BRACE = re.compile(rb"(?<=[^\s{;]) (?=\})")
_DOLLAR_PREFIX = re.compile(rb'(?<=[\s(=])\${2,9}(?=")')
_TYPE_ARGUMENTS = re.compile(rb"(?<=\w)<[A-Z*][\w.,?*<> ]{0,200}>(?=\(| ?\{|::)")


def parse(source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
    tree = parser(source)
    if tree.root_node.has_error:
        # The grammar wants a line break or a semicolon after a class's last member.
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
