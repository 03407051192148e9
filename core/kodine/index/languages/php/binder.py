"""Reads PHP's declarations: namespaces, imports, functions and classes."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.languages.php.lowering import CLOSURES
from kodine.index.languages.php.members import CLASSES, Members
from kodine.index.languages.php.namespaces import (
    CLASS,
    CONSTANT,
    FUNCTION,
    TOP_LEVEL,
    Namespace,
    folded,
    symbol_path,
)
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import assignment_signature, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.unit import SourceUnit

_CONSTANT_NAME = re.compile(r"[^\W\d]\w*")


class PhpBinder(Members):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers |= {
            "namespace_definition": self._namespace,
            "namespace_use_clause": self._import,
            "const_declaration": self._constants,
            "function_call_expression": self._define,
            "function_definition": self._function,
            "anonymous_class": self.anonymous_class,
            "return_statement": self.returns,
            "yield_expression": self.yields,
            **dict.fromkeys(CLOSURES, self.closure),
            **dict.fromkeys(CLASSES, self._class),
        }

    def read(self) -> None:
        self.inside(self.unit.root, self.unit.scope)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        if declaration.node_type == "name":
            return declaration.start, declaration.end
        if (span := super().header(declaration)) is None:
            return None
        return self._after_attributes(declaration.node), span[1]

    def signature(self, declaration: Declaration) -> str:
        if self.header(declaration) is not None:
            return super().signature(declaration)
        if declaration.node_type == "function_call_expression":
            given = parts(declaration.node.child_by_field_name("arguments"))
            return assignment_signature(f"const {declaration.name} = {self.text(given[1])}")
        start = self._after_attributes(declaration.node)
        end = min(declaration.end, start + 1000)
        return assignment_signature(self.unit.source.between(start, end))

    def documentation(self, declaration: Declaration) -> str:
        """A comment of tags alone has no summary."""
        text = super().documentation(declaration).strip()
        return "" if text.startswith("@") else text

    def _after_attributes(self, node: Node) -> int:
        words = (c for c in node.children if c.type not in ("attribute_list", "comment"))
        return next(words, node).start_byte

    def _namespace(self, node: Node, scope: Scope) -> None:
        name = self.text(node.child_by_field_name("name"))
        self.namespaces.append(Namespace(name, node.start_byte))
        self.inside(node.child_by_field_name("body"), scope)

    def _import(self, clause: Node, scope: Scope) -> None:
        if (written := first_part(clause)) is None:
            return
        sort, full_name = self.imported(clause)
        last = written if written.type == "name" else parts(written)[-1]
        token = clause.child_by_field_name("alias") or last
        imports = self.namespace_at(clause.start_byte).imports
        imports[sort, folded(sort, self.text(token))] = full_name
        meant = e.Import(symbol_path(sort, full_name), self.unit)
        declared = self.declare_import(scope, token, clause, meant, self.text(last))
        declared.space = FUNCTION if sort == "function" else CLASS

    def _in_namespace(self, declared: Declaration, *, is_global: bool = False) -> Declaration:
        """Makes it a symbol of the namespace, even if it is written inside a function."""
        namespace = "" if is_global else self.namespace_at(declared.offset).name
        declared.receiver_name = namespace.replace("\\", ".")
        declared.space |= TOP_LEVEL
        declared.traits |= d.PUBLIC
        # Each branch of an `if` may declare it.
        for other in declared.parent.names[declared.name][:-1]:
            if (other.kind, other.space, other.container) == (
                declared.kind,
                declared.space,
                declared.container,
            ):
                declared.first = other.symbol
        return declared

    def _constants(self, node: Node, scope: Scope) -> None:
        for constant in self.constants(node, scope, "variable"):
            self._in_namespace(constant)

    def _define(self, call: Node, scope: Scope) -> None:
        """`define('NAME', value)` makes a global constant, in whichever namespace it stands."""
        if self.text(call.child_by_field_name("function")).lstrip("\\").lower() == "define":
            given = [first_part(part) for part in parts(call.child_by_field_name("arguments"))]
            name = self.literal_key(given[0]) if len(given) > 1 else None
            token = part_of_type(given[0], "string_content") if name else None
            if name and token and _CONSTANT_NAME.fullmatch(name):
                constant = self.declare(self.unit.scope, token, "variable", call, space=CONSTANT)
                self._in_namespace(constant, is_global=True).value = self.later_value(given[1])
        self.inside(call, scope)

    def _function(self, node: Node, scope: Scope) -> None:
        if name := node.child_by_field_name("name"):
            function = self.declare(self.unit.scope, name, "function", node, space=FUNCTION)
            self.open_function(self._in_namespace(function), scope)

    def _class(self, node: Node, scope: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is not None and body is not None:
            owner = self.declare(self.unit.scope, name, CLASSES[node.type], node, space=CLASS)
            owner.traits = self.traits(node)
            self.open_class(self._in_namespace(owner), body, scope)
