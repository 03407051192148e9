"""Shows the parser every branch of an `#if`. The grammar itself reads only the first."""

import re
from collections.abc import Callable

from tree_sitter import Tree

LATER_BRANCH = re.compile(rb"^[ \t]*(#[ \t]*el(?:se|if))\b", re.MULTILINE)
_CONDITIONAL = re.compile(rb"^(?:\xef\xbb\xbf)?[ \t]*#[ \t]*(if|elif|else|endif)\b", re.MULTILINE)
_MAX_PARSES = 12


def parse(source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
    """Branches that cannot stand one after the other, such as two headers, stay hidden."""
    if LATER_BRANCH.search(source) is None:
        return parser(source)
    groups = _groups(source)
    tree = parser(_opened(source, [at for group in groups for at in group]))
    if not tree.root_node.has_error:
        return tree
    tree = parser(source)
    for group in () if tree.root_node.has_error else groups[:_MAX_PARSES]:
        shown = _opened(source, group)
        if not (tried := parser(shown)).root_node.has_error:
            source, tree = shown, tried
    return tree


def _groups(source: bytes) -> list[list[int]]:
    """For each `#if` with several branches, the offsets of the `#` of all its directives."""
    open_groups: list[list[int]] = []
    closed = []
    for directive in _CONDITIONAL.finditer(source):
        if directive[1] == b"if":
            open_groups.append([])
        if open_groups:
            open_groups[-1].append(source.index(b"#", directive.start()))
            if directive[1] == b"endif":
                closed.append(open_groups.pop())
    return sorted(group for group in closed if len(group) > 2)


def _opened(source: bytes, directives: list[int]) -> bytes:
    """With these directives as comments."""
    shown = bytearray(source)
    for at in directives:
        shown[at : at + 2] = b"//"
    return bytes(shown)
