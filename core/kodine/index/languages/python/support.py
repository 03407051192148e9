"""Python's imports, its complexity as radon counts it, and what may be dead."""

import re
from collections.abc import Sequence

import tree_sitter_python
from tree_sitter import Node

from kodine.index.facts import Definition
from kodine.index.languages.python.binder import PythonBinder
from kodine.index.languages.python.classes import PythonClasses
from kodine.index.languages.python.conventions import PythonConventions
from kodine.index.languages.python.frameworks.django import Django
from kodine.index.languages.python.frameworks.django_urls import DjangoUrls
from kodine.index.languages.python.frameworks.pytest import Pytest
from kodine.index.languages.python.frameworks.routers import Routers
from kodine.index.languages.python.frameworks.sqlalchemy import SqlAlchemy
from kodine.index.languages.python.modules import PythonModules
from kodine.index.languages.python.repeats import PythonRepeats
from kodine.index.languages.python.scoping import PythonScoping
from kodine.index.resolver.mutation import unseen_write
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import ASSIGNED, DECORATED, Declaration
from kodine.index.syntax.repeats import Repeats
from kodine.index.syntax.unit import SourceUnit

# The standard library's enum, ctypes and unittest read these.
_READ_BY_NAME = frozenset(
    {"_missing_", "_generate_next_value_", "_ignore_", "_order_", "_fields_", "__unittest"}
)


class PythonSupport(LanguageSupport):
    binder = PythonBinder
    scoping = PythonScoping
    modules = PythonModules
    classes = PythonClasses
    conventions_class = PythonConventions
    assignment_declares = True
    open_classes = True
    calls_construct = True
    named_arguments = True
    root_class = "object"
    constructor_name = "__init__"
    program_guard = re.compile(rb"if\W+__name__\s*==")
    declaration_facts = (unseen_write,)
    frameworks = (Pytest(), Django(), DjangoUrls(), SqlAlchemy(), Routers())
    branch_nodes = frozenset(
        {"if_statement", "elif_clause", "conditional_expression", "boolean_operator"}
        | {"assert_statement", "except_clause", "for_in_clause"}
    )
    function_nodes = frozenset({"function_definition"})

    def grammar(self, path: str) -> object:
        return tree_sitter_python.language()

    def skim(self, source: str) -> tuple[Sequence[Definition], Sequence[str]] | None:
        from kodine.index.languages.python.skimmer import skim

        return skim(source)

    def repeats(self, unit: SourceUnit) -> Repeats | None:
        return PythonRepeats(unit)

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        return earlier.kind != "class" and later.kind != "class"

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_special = symbol.kind == "method" and self.conventions().is_called_by_name(symbol)
        is_constructor = symbol.name == self.constructor_name
        return (is_special and not is_constructor) or super().has_unnamed_uses(symbol)

    def decisions(self, node: Node) -> int:
        match node.type:
            case "for_statement" | "while_statement":
                return 1 + (node.child_by_field_name("alternative") is not None)
            case "try_statement":
                return int(part_of_type(node, "else_clause") is not None)
            case "if_clause":
                return int(node.parent is not None and node.parent.type != "case_clause")
            case "match_statement":
                cases = parts(node.child_by_field_name("body"))
                return len(cases) - any(map(_catches_all, cases))
        return super().decisions(node)

    def stops_counting(self, node: Node) -> bool:
        return node.type in ("assert_statement", "class_definition", "decorator", "parameters")

    def may_hold_dead(self, source: str) -> bool:
        if "\0" in source or (skimmed := self.skim(source)) is None:
            return True
        functions = {d.qualified_name for d in skimmed[0] if d.kind in ("function", "method")}
        return any(
            (found.name.startswith("_") or found.container in functions)
            and not (found.bases or _is_reserved(found.name))
            for found in skimmed[0]
        )

    def may_be_dead(self, declaration: Declaration) -> bool:
        name = declaration.name
        if declaration.traits & DECORATED or _is_reserved(name):
            return False
        owner = declaration.owner
        is_in_body = declaration.kind == "field" and not declaration.traits & ASSIGNED
        # A decorator or a metaclass may turn the class's fields into something else.
        if is_in_body and owner is not None and (owner.traits & DECORATED or owner.bases):
            return False
        return name.startswith("_") or declaration.parent.kind == "function"


def _is_reserved(name: str) -> bool:
    return name == "_" or name in _READ_BY_NAME or (name.startswith("__") and name.endswith("__"))


def _catches_all(case: Node) -> bool:
    patterns = [part for part in parts(case) if part.type == "case_pattern"]
    if len(patterns) != 1:
        return False
    inner = first_part(patterns[0])
    return inner is None or (inner.type == "dotted_name" and inner.named_child_count == 1)
