"""Python's keywords, its lists of names, and the syntax errors that the grammar lets pass."""

import ast
import keyword
import re

from tree_sitter import Node

from kodine.index.resolver.conventions import Conventions, Fault
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit

_SEQUENCES = ("list", "tuple", "expression_list", "binary_operator", "argument_list", "string")
# Pydantic's decorators name the fields of their class, as the special lists do.
_MEMBER_LISTS = (
    *("__slots__", "__match_args__"),
    *("field_validator", "field_serializer", "validator"),
    *("pydantic.field_validator", "pydantic.field_serializer", "pydantic.validator"),
)
# The project may be written for a later Python than the one that runs Kodine.
_LATER_SYNTAX = re.compile(
    r"""\btype \w+|\b(?:def|class) \w+\[|\b[rR]?[fFtT][rR]?["']|except.*,|\blazy |[\[{]\*"""
)
_MAX_COMPILED_BYTES = 128 << 10
"""Compiling holds up every other thread."""


class PythonConventions(Conventions):
    empty_body = "pass"

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        return keyword.iskeyword(name)

    def is_called_by_name(self, symbol: Declaration) -> bool:
        is_special = symbol.name.startswith("__") and symbol.name.endswith("__")
        return is_special and (symbol.kind == "method" or symbol.name in ("__all__", "__slots__"))

    def checks_arguments(self, unit: SourceUnit) -> bool:
        return True

    def is_shape(self, owner: Declaration) -> bool:
        return any(name.endswith("Protocol") for name in owner.base_names)

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        holder = content.parent
        while holder is not None and holder.type in _SEQUENCES:
            holder = holder.parent
        listed, name = unit.source.text(first_part(holder)), unit.source.text(content)
        if listed in ("__all__", "__all__.append", "__all__.extend"):
            return e.Name(name, unit, unit.scope.end - 1)
        if listed in _MEMBER_LISTS:
            owner = unit.binder.around(content, "class")
            return e.Member(e.This(owner), name) if owner else None
        return super().named_by_string(unit, content)

    def faults(self, unit: SourceUnit, changed: tuple[int, int]) -> list[Fault]:
        data, by_grammar = unit.source.data, super().faults(unit, changed)
        start, end = (0, len(data)) if by_grammar else _statements_around(unit, changed)
        if end - start > _MAX_COMPILED_BYTES:
            return by_grammar
        # A class's members are parsed without the class, as the body of any block.
        head = "if 1:\n" if start and data[start : start + 1].isspace() else ""
        try:
            # With no file name, the error quotes this text and not a file on disk.
            ast.parse(head + data[start:end].decode(), "")
        except SyntaxError as error:
            is_doubtful = not isinstance(error, IndentationError) and (
                "f-string" in error.msg or _LATER_SYNTAX.search(error.text or "")
            )
            line = data.count(b"\n", 0, start) + (error.lineno or 1) - bool(head)
            message = re.sub(r" on line \d+| \(detected at line \d+\)", "", error.msg)
            return by_grammar if is_doubtful else [Fault(line, message)]
        except (ValueError, RecursionError, MemoryError):
            return by_grammar
        return []


def _statements_around(unit: SourceUnit, changed: tuple[int, int]) -> tuple[int, int]:
    """From the last statement that starts a line before the change, to the first after it.

    Well inside a class, its members count as such statements.
    """
    nodes = unit.root.named_children
    for node in nodes:
        if node.start_byte < changed[0] and changed[1] < node.end_byte:
            inside = _members_around(node.child_by_field_name("definition") or node, changed)
            if inside is not None:
                return inside
    starts = [node.start_byte for node in nodes if not (node.start_point[1] or node.is_extra)]
    return (
        max((start for start in starts if start < changed[0]), default=0),
        min((start for start in starts if start > changed[1]), default=len(unit.source.data)),
    )


def _members_around(node: Node, changed: tuple[int, int]) -> tuple[int, int] | None:
    """The lines from the member before a change to the end of the one after it."""
    members = parts(node.child_by_field_name("body")) if node.type == "class_definition" else []
    level = [member for member in members if member.start_point[1] == members[0].start_point[1]]
    before = [member for member in level if member.start_byte < changed[0]]
    after = [member for member in level if member.start_byte > changed[1]]
    if not before or before[-1].start_point[0] == node.start_point[0]:
        return None
    start = before[-1].start_byte - before[-1].start_point[1]
    return (start, after[0].end_byte) if after else (start, node.end_byte)
