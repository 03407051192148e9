"""The places where code uses a name that none of its own functions or classes declares."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.editing.imports.statements import ImportList
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.resolved_names import ResolvedName
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Name
from kodine.index.syntax.unit import SourceUnit

Span = tuple[int, int]

WORD = re.compile(rb"[A-Za-z_$\x80-\xff][\w$\x80-\xff]*")
_KOTLIN_WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
_MEMBER_NODES = ("property_identifier", "field_identifier")
_MEMBER_FIELDS = {
    "attribute": "attribute",
    "keyword_argument": "name",
    "nested_type_identifier": "name",
    "qualified_type": "name",
    "export_specifier": "alias",
}


class Use(NamedTuple):
    """One name in a parsed file, with what it refers to."""

    name: str
    start: int
    end: int
    node: Node
    resolved: ResolvedName
    token: Node
    """The same as `node`, unless the name stands in a string or a comment."""

    @property
    def symbols(self) -> Sequence[Declaration]:
        return self.resolved.symbols


def words_in(unit: SourceUnit, spans: Sequence[Span] = ()) -> set[str]:
    """All words, be they in code, strings or comments."""
    return {name for name, _, _ in _words(unit, spans)}


def is_taken(unit: SourceUnit, name: str, imports: ImportList) -> bool:
    """Whether binding a name at the top level could change what the file's code means."""
    if any(entry.imported.local == name for entry in imports.entries):
        return True
    for start in unit.source.occurrences(name):
        node = unit.identifier_at(start, start + len(name.encode()))
        if node is None or node.parent is None or node.parent.type == "package_clause":
            continue
        if not _is_member(node) and not _is_in_import(start, imports):
            return True
    return False


def all_uses(
    navigator: Navigator,
    unit: SourceUnit,
    names: Container[str] | None = None,
    spans: Sequence[Span] = (),
    *,
    with_members: bool = True,
) -> Iterator[Use]:
    """Every name in the spans, or in the whole file, that is among `names` if those are given."""
    unit.read_whole()
    for name, start, end in _words(unit, spans):
        if names is not None and name not in names:
            continue
        if not with_members and (node := unit.identifier_at(start, end)) and _is_member(node):
            continue
        found = navigator.occurrence(unit, start, end)
        if found.resolved is not None:
            token = unit.root.descendant_for_byte_range(start, end) or found.node
            yield Use(name, start, end, found.node, found.resolved, token)


def outer_uses(
    navigator: Navigator,
    imports: ImportList,
    names: Container[str] | None = None,
    spans: Sequence[Span] = (),
) -> list[Use]:
    """The uses that the file's top level must bind, outside its import statements."""
    unit, uses = imports.unit, []
    for use in all_uses(navigator, unit, names, spans, with_members=False):
        is_quoted = use.node.type not in unit.binder.identifiers
        if is_quoted and not isinstance(use.resolved.expression, Name):
            continue
        is_inner = bool(use.symbols) and all(_is_inner(symbol, unit) for symbol in use.symbols)
        is_declaration = use.resolved.role == "declaration" and "shorthand" not in use.node.type
        if not (is_inner or is_declaration or _is_in_import(use.start, imports)):
            uses.append(use)
    return uses


def is_imported_nearby(unit: SourceUnit, use: Use) -> bool:
    """Whether a function around the use imports the name for itself."""
    inner = (scope for scope in unit.scope_at(use.start).outwards() if scope.kind != "module")
    return any(found.kind == "import" for scope in inner for found in scope.names.get(use.name, ()))


def ancestors(node: Node) -> Iterator[Node]:
    """The nodes around a node, the innermost first."""
    while node.parent is not None:
        yield (node := node.parent)


def _words(unit: SourceUnit, spans: Sequence[Span]) -> Iterator[tuple[str, int, int]]:
    # In Kotlin a dollar sign starts a name inside a string, and in Svelte a store's value.
    pattern = _KOTLIN_WORD if unit.path.endswith((".kt", ".kts")) else WORD
    data = unit.source.data
    for start, end in spans or [(0, len(data))]:
        for word in pattern.finditer(data, start, end):
            yield word[0].decode(), word.start(), word.end()


def _is_member(node: Node) -> bool:
    holder = node.parent
    if holder is not None and holder.type in _MEMBER_FIELDS:
        return holder.child_by_field_name(_MEMBER_FIELDS[holder.type]) == node
    return node.type in _MEMBER_NODES


def _is_inner(symbol: Declaration, unit: SourceUnit) -> bool:
    is_own = symbol.unit.path == unit.path
    return is_own and symbol.kind != "module" and symbol.parent.kind != "module"


def _is_in_import(offset: int, imports: ImportList) -> bool:
    return any(e.statement.start_byte <= offset < e.statement.end_byte for e in imports.entries)
