"""Says of one word of a parsed file whether it is a name, and resolves it if it is."""

from typing import NamedTuple

from tree_sitter import Node

from kodine.index.references.records import Form
from kodine.index.references.resolved_names import (
    UNREADABLE,
    ResolvedName,
    resolve_name,
    resolve_quoted,
)
from kodine.index.references.text_tokens import TextToken, is_text, line_before
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.syntax.expressions import Computed
from kodine.index.syntax.unit import SourceUnit


class Occurrence(NamedTuple):
    """One place where a word stands. It is good only as long as its file stays parsed."""

    offset: int
    node: Node
    """The name itself, or else the token that holds it."""
    form: Form
    resolved: ResolvedName | None = None
    """What it refers to, if its form is `name`."""


def occurrence_at(resolver: Resolver, unit: SourceUnit, start: int, end: int) -> Occurrence:
    """The word between two offsets."""
    token = unit.root.descendant_for_byte_range(start, end) or unit.root
    if "comment" in token.type:
        name = unit.binder.names_in_comment(token).get(start)
        if name is not None and name.end_byte == end:
            return Occurrence(start, name, "name", resolve_name(resolver, unit, name) or UNREADABLE)
        return Occurrence(start, token, "comment")
    node = unit.identifier_in(token, start, end) or _declared_token(unit, start, end)
    if node is None:
        return _outside_names(resolver, unit, token, start, end)
    if (resolved := resolve_name(resolver, unit, node)) is not None:
        return Occurrence(start, node, "name", resolved)
    if _is_misparsed(unit, node):
        return Occurrence(start, node, "name", UNREADABLE)
    return Occurrence(start, node, "syntax")


def _declared_token(unit: SourceUnit, start: int, end: int) -> Node | None:
    """A declaration's name that is no identifier, as in `{"size": 1}` or `export default`."""
    declared = unit.declared.get(start)
    return declared.token if declared and declared.token.byte_range == (start, end) else None


def _outside_names(
    resolver: Resolver, unit: SourceUnit, node: Node, start: int, end: int
) -> Occurrence:
    is_whole_token = node.byte_range == (start, end)
    if is_text(node):
        if is_whole_token and (meant := support_of(unit).conventions().named_by_string(unit, node)):
            resolved = resolve_quoted(resolver, meant)
            # A framework may find that the string is not one of its own after all.
            if resolved.symbols or not isinstance(meant, Computed):
                return Occurrence(start, node, "name", resolved)
        return Occurrence(start, node, TextToken(unit, node).form_at(start, end))
    is_keyword = is_whole_token and not _is_misparsed(unit, node)
    if is_keyword or node.type in unit.binder.identifiers:
        return Occurrence(start, node, "syntax")
    if _follows_comment_mark(unit, start):
        return Occurrence(start, node, "comment")
    # It is code that the grammar or the binder could not take apart, so anything is possible.
    return Occurrence(start, node, "name", UNREADABLE)


def _follows_comment_mark(unit: SourceUnit, offset: int) -> bool:
    """For text with no tokens of its own, such as a macro's body. A mark in quotes is none."""
    code, mark, _ = line_before(unit, offset).partition(unit.binder.line_comment)
    return bool(mark) and b'"' not in code and b"'" not in code


def _is_misparsed(unit: SourceUnit, node: Node) -> bool:
    if not unit.has_error:
        return False
    return node.is_error or (node.parent is not None and node.parent.is_error)
