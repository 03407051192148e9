"""What a TypeScript or JavaScript file exports, and under which names."""

from collections.abc import Sequence

from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.statements import own_lines, without_items
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit


def is_type_only(declared: Sequence[Declaration]) -> bool:
    return all(found.kind in ("interface", "type") for found in declared)


def exported_name(unit: SourceUnit, name: str) -> str | None:
    """The name under which a file exports one of its definitions, if it does."""
    if unit.exports is unit.scope:
        return None
    names = [
        exported
        for exported, declared in unit.exports.names.items()
        if any((found.original or found.name) == name for found in declared)
    ]
    return name if name in names else next(iter(names), None)


def without_listed_export(unit: SourceUnit, name: str) -> list[Splice]:
    """Takes a name out of a list such as `export { a, b }`."""
    for statement in parts(unit.root):
        if statement.type != "export_statement" or statement.child_by_field_name("source"):
            continue
        items = [
            i for node in parts(statement) if node.type == "export_clause" for i in parts(node)
        ]
        dropped = [item for item in items if unit.source.text(item) in (name, f"type {name}")]
        if dropped and len(dropped) < len(items):
            return without_items(unit.source, items, dropped)
        if dropped:
            return [Splice(*(own_lines(unit.source, statement) or statement.byte_range), "")]
    return []
