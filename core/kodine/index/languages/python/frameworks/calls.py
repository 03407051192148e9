"""Reads the calls and strings by which Python code configures a framework."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.resolver.frameworks import UNKNOWN_PATH
from kodine.index.resolver.resolver import Resolver
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.unit import SourceUnit

_AROUND_ARGUMENTS = frozenset(
    {"string", "list", "tuple", "keyword_argument", "argument_list", "parenthesized_expression"}
    | {"binary_operator", "unary_operator"}
)
_JOINS_TEXT = frozenset(
    {
        "string",
        "concatenated_string",
        "interpolation",
        "binary_operator",
        "parenthesized_expression",
    }
)
_MAX_CONSTANTS = 5
"""How many constants in a row are followed, each of which is made from the next."""


class WrittenCall(NamedTuple):
    """A decorator or a call, as it is written."""

    unit: SourceUnit
    callee: str
    arguments: list[Node]
    keywords: dict[str, Node]

    @property
    def name(self) -> str:
        """The last part of the callee, under the name that it had before any import."""
        originals = (found.original for found in self.unit.scope.names.get(self.callee, ()))
        return next(originals, "") or self.callee.rpartition(".")[2]

    def argument(self, place: int, keyword: str) -> Node | None:
        return self.arguments[place] if place < len(self.arguments) else self.keywords.get(keyword)

    def text_of(self, keyword: str) -> str:
        return self.unit.source.text(self.keywords.get(keyword))


def call_at(unit: SourceUnit, node: Node) -> WrittenCall:
    """Reads a call or a decorator. A variable of the file stands for the call that it holds."""
    text = unit.source.text
    for variable in unit.scope.names.get(text(node), ()) if node.type == "identifier" else ():
        node = variable.node.child_by_field_name("right") or node
    if node.type != "call":
        return WrittenCall(unit, text(node), [], {})
    given = parts(node.child_by_field_name("arguments"))
    keywords = {text(first_part(a)): parts(a)[-1] for a in given if a.type == "keyword_argument"}
    arguments = [argument for argument in given if argument.type != "keyword_argument"]
    return WrittenCall(unit, text(first_part(node)), arguments, keywords)


def field_call(field: Declaration) -> WrittenCall | None:
    """The call that a field is set to in the body of a class with bases."""
    owner = field.owner
    if field.kind != "field" or owner is None or not owner.bases or field.traits & ASSIGNED:
        return None
    value = field.node.child_by_field_name("right")
    return call_at(field.unit, value) if value and value.type == "call" else None


def call_around(node: Node) -> Node | None:
    """The call that a node is an argument of, be it alone, in a list or among operators."""
    holder = node.parent
    while holder is not None and holder.type in _AROUND_ARGUMENTS:
        holder = holder.parent
    return holder if holder is not None and holder.type == "call" else None


def holds(outer: Node | None, inner: Node) -> bool:
    return outer is not None and outer.start_byte <= inner.start_byte < outer.end_byte


def strings_in(unit: SourceUnit, node: Node | None) -> list[str] | None:
    """The text of a string, or of each in a list. None unless all are plain strings."""
    if node is None:
        return []
    if node.type == "string":
        is_plain = all(part.type != "interpolation" for part in parts(node))
        return ["".join(map(unit.source.text, parts(node)[1:-1]))] if is_plain else None
    if node.type not in ("list", "tuple", "set", "expression_list", "parenthesized_expression"):
        return None
    inner = [strings_in(unit, item) for item in parts(node)]
    return None if None in inner else [text for texts in inner for text in texts or ()]


def string_in(unit: SourceUnit, node: Node | None) -> str:
    """The text of a plain string, or else nothing."""
    return "".join(strings_in(unit, node) or ()) if node and node.type == "string" else ""


def calls_named(unit: SourceUnit, patterns: Iterable[str]) -> Iterator[Node]:
    """A parsed file's calls whose callee ends in a name that one of these regexes matches."""
    for found in re.finditer(rf"\b(?:{'|'.join(patterns)})\(".encode(), unit.source.data):
        bracket = unit.root.descendant_for_byte_range(found.end() - 1, found.end())
        listed = bracket and bracket.parent
        if listed and listed.parent and listed.parent.type == "call":
            yield listed.parent


def declarations_of(unit: SourceUnit, node: Node | None, resolver: Resolver) -> list[Declaration]:
    """The symbols that a name stands for. `A.as_view()` and `wrap(a)` stand for `A` and `a`."""
    while node is not None and node.type == "call":
        call = call_at(unit, node)
        node = first_part(first_part(node)) if call.name == "as_view" else call.argument(0, "")
    if node is None or node.type not in ("identifier", "attribute"):
        return []
    if node.type == "identifier" and (declared := unit.declaration_at(node.start_byte)):
        return [declared.symbol]
    found = resolver.names.resolution(unit.binder.value(node)).declarations
    return list(dict.fromkeys(declared.symbol for declared in found))


def text_value(unit: SourceUnit, node: Node | None, resolver: Resolver, depth: int = 0) -> str:
    """The string that an expression of constants makes, with `UNKNOWN_PATH` for any other part."""
    if node is None or node.type in ("string_start", "string_end", "none"):
        return ""
    if node.type == "string_content":
        return unit.source.text(node)
    if node.type in _JOINS_TEXT:
        return "".join(text_value(unit, part, resolver, depth) for part in parts(node))
    found = declarations_of(unit, node, resolver) if node.type != "call" else []
    value = found[0].node.child_by_field_name("right") if len(found) == 1 else None
    if value is None or depth > _MAX_CONSTANTS:
        return UNKNOWN_PATH
    parsed = resolver.project.files.parsed(found[0].unit.path)
    return text_value(parsed, value, resolver, depth + 1)
