"""Finds the places where Go code passes a value on to something that has a type of its own."""

from collections.abc import Iterator

from tree_sitter import Node

from kodine.index.checks.findings import Focus
from kodine.index.checks.rules.base import nodes_around
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.unit import SourceUnit

_HOLD_STATEMENTS = ("source_file", "block", "statement_list", "var_spec_list")
_LITERALS = ("_literal", "nil", "true", "false")


def passed_values(unit: SourceUnit, focus: Focus) -> Iterator[tuple[Node, e.Expr]]:
    """Each argument, result, element and assigned value in focus, with the type that is wanted."""
    spans = list(focus.spans)
    for word in focus.classes:
        spans += (_statement_at(unit, offset) for offset in unit.source.occurrences(word))
    region, waiting = Focus(spans), [unit.root] if spans else []
    while waiting:
        node = waiting.pop()
        waiting += (part for part in node.named_children if region.touches(*part.byte_range))
        for value, wanted in _passed_in(unit, node):
            is_constant = value.type.endswith(_LITERALS) and value.type != "composite_literal"
            if not is_constant and value.type != "variadic_argument":
                yield value, wanted


def value_at(unit: SourceUnit, node: Node) -> e.Expr:
    """Like `Binder.value`, but it also reads `(*T)(nil)`, the usual way to assert an interface."""
    callee = first_part(node) if node.type == "call_expression" else None
    if callee is not None and callee.type == "parenthesized_expression":
        return e.Type(unit.binder.value(callee))
    return unit.binder.value(node)


def _statement_at(unit: SourceUnit, offset: int) -> tuple[int, int]:
    """Among the results of a function, that is the whole function."""
    node = unit.root.descendant_for_byte_range(offset, offset + 1) or unit.root
    for outer in nodes_around(node):
        if outer.type in _HOLD_STATEMENTS:
            break
        if outer.type.endswith(("function_declaration", "method_declaration")):
            return outer.byte_range if node == outer.child_by_field_name("result") else (0, 0)
        node = outer
    return node.byte_range


def _passed_in(unit: SourceUnit, node: Node) -> Iterator[tuple[Node, e.Expr]]:
    binder, field = unit.binder, node.child_by_field_name
    match node.type:
        case "call_expression" if call := binder.call(node):
            for place, argument in enumerate(parts(field("arguments"))):
                yield argument, e.Expected(call, place)
        case "var_spec" if written := field("type"):
            yield from ((value, binder.type(written)) for value in parts(field("value")))
        case "assignment_statement":
            targets, values = parts(field("left")), parts(field("right"))
            if len(targets) == len(values):
                yield from zip(values, map(binder.value, targets), strict=True)
        case "return_statement" if function := binder.around(node, "function"):
            result, values = function.opened().type, parts(first_part(node))
            results = result.items if isinstance(result, e.Items) else [result]
            if len(results) == len(values):
                yield from zip(values, results, strict=True)
        case "literal_value":
            yield from _elements(unit, node)


def _elements(unit: SourceUnit, literal: Node) -> Iterator[tuple[Node, e.Expr]]:
    whole = unit.binder.value(literal)
    for entry in parts(literal):
        wanted: e.Expr = e.Member(whole, "_item")
        if entry.type == "keyed_element":
            key = unit.source.text(first_part(entry))
            wanted, entry = e.First([wanted, e.Member(whole, key, e.VALUE)]), parts(entry)[-1]
        if (value := first_part(entry)) is not None and value.type != "literal_value":
            yield value, wanted
