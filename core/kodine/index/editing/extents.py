"""The text that a declaration takes up, with its decorators and its doc comment."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.editing.file_header import after_file_header
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path

_DECORATOR = re.compile(r"decorator|^attribute_(?:item|list)$|(?<!file_)annotation$")
_TERMINATOR = re.compile(rb"[ \t]*;")


class Extent(NamedTuple):
    """The byte offsets of one declaration in its file."""

    doc_start: int
    """Of its comment, which a licence or another header of the file is no part of."""
    start: int
    """Of its first decorator, or else of itself."""
    end: int
    """After its semicolon, if it has one."""
    decorators: Sequence[str]
    node: Node
    """The last statement of it."""
    follows_header: bool = False
    """Whether the file's header stands directly above it."""


def parts_of(symbol: Declaration, line: int | None) -> tuple[list[Declaration], bool]:
    """The declarations to edit as one, and whether the symbol has no others.

    `line` singles out one of several, such as an overload or a setter.
    """
    named = symbol.parent.names.get(symbol.name, ())
    parts = [part for part in named if part.symbol is symbol] or [symbol]
    if chosen := [part for part in parts if part.token.start_point[0] + 1 == line]:
        return chosen[:1], len(parts) == 1
    parts = [part for part in parts if not part.traits & ASSIGNED] or parts
    extents = [extent_of(part) for part in parts]
    if not all(_are_neighbours(*pair) for pair in pairwise(extents)):
        lines = ", ".join(str(part.token.start_point[0] + 1) for part in parts[:20])
        raise ToolError(
            f"`{symbol.qualified_name}` is declared in several places, at lines {lines} of "
            f"{display_path(symbol.unit.path)}. Give `file` and `line` of one."
        )
    return parts, True


def extent_of(declaration: Declaration) -> Extent:
    unit = declaration.unit
    node = first = _statement(declaration)
    for child in (node, *node.children):
        decorators = [
            c for c in child.children if _DECORATOR.search(c.type) and _leads(c, declaration)
        ]
        if decorators:
            break
    above = node.prev_sibling
    while above is not None and (above.is_extra or _DECORATOR.search(above.type)):
        if not above.is_extra:
            decorators.insert(0, first := above)
        above = above.prev_sibling
    # A grammar may put the body beside the signature.
    while node.end_byte < declaration.end and node.next_sibling is not None:
        node = node.next_sibling
    source = unit.source
    end = node.start_byte + len(source.data[node.start_byte : node.end_byte].rstrip())
    if semicolon := _TERMINATOR.match(source.data, end):
        end = semicolon.end()
    comments_start = source.comment_start(first, unit.binder.line_comment)
    doc_start = after_file_header(unit, comments_start, first.start_byte)
    texts = [source.text(decorator) for decorator in decorators]
    return Extent(doc_start, first.start_byte, end, texts, node, doc_start > comments_start)


def extent_of_group(group: Node, unit: SourceUnit) -> Extent:
    """The extent of a statement that holds several declarations."""
    if group.parent is not None and group.parent.type == "export_statement":
        group = group.parent
    comments_start = unit.source.comment_start(group, unit.binder.line_comment)
    doc_start = after_file_header(unit, comments_start, group.start_byte)
    return Extent(doc_start, group.start_byte, group.end_byte, (), group)


def shares_statement(declaration: Declaration, extent: Extent) -> Declaration | None:
    """Another name that the same text declares, as in `int a, b;`.

    A second declaration of the same name, such as the namespace of an object's members, is none.
    """
    return next(
        (
            other
            for named in declaration.parent.names.values()
            for other in named
            if other.name not in ("", declaration.name) and not other.traits & ASSIGNED
            if extent.start <= other.offset < extent.end
            if declaration.scope is None
        ),
        None,
    )


def _are_neighbours(first: Extent, second: Extent) -> bool:
    """Whether only comments stand between them."""
    node = first.node.next_sibling
    while node is not None and (node.is_extra or node.end_byte <= first.end):
        node = node.next_sibling
    return node is not None and second.start <= node.start_byte < second.end


def _leads(node: Node, declaration: Declaration) -> bool:
    return node.end_byte <= declaration.offset


def _statement(declaration: Declaration) -> Node:
    """With the words that wrap it, such as `declare`, `type` or `template <...>`."""
    node, data = declaration.node, declaration.unit.source.data
    while (parent := node.parent) is not None and parent.parent is not None:
        siblings = [c for c in parent.named_children if c != node and not c.is_extra]
        ends_together = data[node.end_byte : parent.end_byte].strip() in (b"", b";")
        is_wrapper = all(sibling.type.startswith("template_") for sibling in siblings)
        is_body = parent.start_byte < declaration.parent.body_start or parent.type.endswith(
            ("block", "body", "list")
        )
        if is_body or not (ends_together and is_wrapper):
            break
        node = parent
    return node
