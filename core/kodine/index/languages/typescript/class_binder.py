"""Reads classes, interfaces, enums, namespaces, aliases and object literals."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.typescript.binder import HOLDS_FUNCTION, FunctionBinder
from kodine.index.languages.typescript.lowering import FUNCTIONS
from kodine.index.languages.typescript.type_lowering import mapped_clause
from kodine.index.languages.typescript.types.operators import (
    CALL,
    CONSTRUCT,
    INDEX,
    STRING_INDEX,
    EnumMember,
    Spreading,
)
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

_KINDS: dict[str, DeclarationKind] = {
    "class_declaration": "class",
    "abstract_class_declaration": "class",
    "interface_declaration": "interface",
    "enum_declaration": "enum",
}
_METHODS = ("method_definition", "method_signature", "abstract_method_signature")
_FIELDS = ("public_field_definition", "property_signature", "pair", "enum_assignment")
_NAMELESS = {"call_signature": CALL, "construct_signature": CONSTRUCT}
_WORDS = {
    "static": d.STATIC,
    "abstract": d.ABSTRACT,
    "get": d.PROPERTY,
    "set": d.PROPERTY,
    "decorator": d.DECORATED,
    "?": d.OPTIONAL,
    "private_property_identifier": d.PRIVATE,
}
GLOBAL = "declare global"
_GLOBAL_BEFORE = re.compile(rb"(?<![\w$.])global[ \t]*\Z")
_SETS_FIELD = re.compile(rb"this\.[\w$]+\s*=[^=]")


def ambient_key(module: str) -> str:
    """The key under which a file keeps its `declare module` blocks for a module."""
    return f"declare module {module}"


class ClassBinder(FunctionBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers |= {
            "class": self.anonymous_class,
            "object": self.anonymous_class,
            "object_type": self._object_type,
            "type_alias_declaration": self._alias,
            "internal_module": self._namespace,
            "module": self._namespace,
            **dict.fromkeys(_KINDS, self._class),
        }

    def anonymous_class(self, node: Node, scope: Scope) -> Declaration:
        owner = self.declare_anonymous(scope, node, "class")
        self._open_class(owner, node, scope)
        return owner

    def block(self, node: Node, outer: Scope) -> None:
        before = self.unit.source.data[max(0, node.start_byte - 20) : node.start_byte]
        if node.type == "statement_block" and _GLOBAL_BEFORE.search(before):
            self._ambient_block(GLOBAL, node, node, outer)
        else:
            super().block(node, outer)

    def _ambient_block(self, key: str, token: Node, body: Node, outer: Scope) -> None:
        """`declare global` or `declare module`. The file keeps it under a key that is no name."""
        block = Declaration("", "namespace", self.unit, outer, token, body)
        self.unit.scope.names.setdefault(key, []).append(block)
        self.inside(body, self.open("block", outer, body, block))

    def _object_type(self, node: Node, scope: Scope) -> None:
        clause = mapped_clause(node)
        name = clause and clause.child_by_field_name("name")
        if clause is None or name is None:
            self.anonymous_class(node, scope)
            return
        own = Scope("block", scope, clause.start_byte, node.end_byte, None)
        self.type_parameter(name, clause, own)
        self.inside(node, own)

    def _class(self, node: Node, scope: Scope) -> list[Declaration]:
        if (name := node.child_by_field_name("name")) is None:
            return []
        space = TYPE if _KINDS[node.type] == "interface" else TYPE | VALUE
        owner = self.declare(scope, name, _KINDS[node.type], node, space=space)
        owner.traits = self._traits(node)
        self._open_class(owner, node, scope)
        return [owner]

    def _open_class(self, owner: Declaration, node: Node, outer: Scope) -> None:
        heritage = part_of_type(node, "class_heritage", "extends_type_clause")
        bases: list[e.Expr] = []
        written: list[Node] = []
        for clause in parts(heritage):
            if clause.type == "extends_clause" and (value := clause.child_by_field_name("value")):
                arguments = parts(clause.child_by_field_name("type_arguments"))
                bases.append(e.Type(self.later_value(value), [*map(self.later_type, arguments)]))
                written.append(value)
            else:
                types = parts(clause) if clause.type == "implements_clause" else [clause]
                bases += map(self.later_type, types)
                written += types
        owner.bases = bases
        owner.base_names = [re.split(r"[<(\s]", self.text(base))[0] for base in written]
        scope = self.open("class", outer, node, owner, partial(self._members, node, heritage))
        if node.type != "object":
            self.receivers[scope] = e.This(owner)

    def _members(self, node: Node, heritage: Node | None, scope: Scope) -> None:
        owner = scope.owner
        assert owner is not None
        self.type_parameters(owner, node, scope)
        if node.type == "object":
            # Its members may use any type parameter around it, so it is generic in all of them.
            owner.type_parameters = [p for s in scope.outwards() for p in self.generics.get(s, ())]
        elif node.type == "object_type":
            owner.type_parameters = self.used_generics(node, owner.parent)
        elif documented := self.comment_on(node).type_parameters:
            owner.type_parameters = self.generics[scope] = documented
            scope.names |= {parameter.name: [parameter] for parameter in documented}
        self.inside(heritage, scope)
        carried = 0
        for member in parts(node.child_by_field_name("body") or node):
            if declared := self._member(member, owner, scope):
                declared.traits |= carried
                # Most literals are data or arguments, whose keys would flood an outline.
                is_shown = bool(owner.name) and (
                    node.type != "object" or self._is_handler(declared)
                )
                if not is_shown and node.type != "class":
                    declared.traits |= d.UNLISTED
            carried = d.DECORATED if member.type == "decorator" else 0
        if self.is_untyped and node.type != "object":
            for method in list(scope.children):
                if method.owner is not None and self.holds(_SETS_FIELD, method.owner.node):
                    for body in method.fill().children:
                        body.fill()

    def _is_handler(self, member: Declaration) -> bool:
        """Whether a literal's member is a function, or is made from one by a call."""
        value = member.node.child_by_field_name("value")
        is_made = value is not None and value.type == "call_expression"
        return member.kind == "method" or (is_made and self.holds(HOLDS_FUNCTION, member.node))

    def _member(self, node: Node, owner: Declaration, scope: Scope) -> Declaration | None:
        kind, field = node.type, node.child_by_field_name
        if kind in _NAMELESS:
            signature = self.declare(scope, node, "method", node, name=_NAMELESS[kind])
            signature.traits = d.UNLISTED
            self.function(signature, node, scope)
            return signature
        if kind == "index_signature":
            name = INDEX if self.text(field("index_type")) == "number" else STRING_INDEX
            items = self.declare(scope, node, "field", node, name=name, traits=d.UNLISTED)
            items.type = self.later_type(field("type"))
        token = node if kind.endswith("property_identifier") else field("name") or field("key")
        if token is not None and token.type == "string":
            token = first_part(token)
        if token is None or not (kind in _METHODS or kind in _FIELDS or token == node):
            if kind == "spread_element":
                spread = Spreading(self.later_tested(first_part(node)), list(scope.names))
                owner.bases = [*owner.bases, spread]
            self.visit(node, scope)
            return None
        is_constructor = self.text(token) == "constructor" and kind in _METHODS
        member_kind: DeclarationKind = "method" if kind in _METHODS else "field"
        member = self.declare(
            scope,
            token,
            "constructor" if is_constructor else member_kind,
            node,
            space=VALUE | TYPE if owner.kind == "enum" else VALUE,
            traits=self._traits(node),
        )
        if owner.node_type == "object":
            member.also = self.filled_member(owner.node, member.name, owner)
        if kind in _METHODS:
            member.value = self.later_context(node, member) if member.also else None
            self.function(member, node, scope)
            if is_constructor:
                self._parameter_fields(node, scope)
        elif kind == "shorthand_property_identifier":
            member.value = self.value(node)
            member.also = e.Either([member.value, member.also])
        else:
            self._field(member, owner, scope)
        return member

    def _field(self, member: Declaration, owner: Declaration, scope: Scope) -> None:
        node = member.node
        written, value = node.child_by_field_name("type"), node.child_by_field_name("value")
        member.type = EnumMember(member) if owner.kind == "enum" else self.later_type(written)
        if not (member.type or (value and value.type in FUNCTIONS)):
            member.type = self.documented_type(node)
        is_changing = owner.node_type != "object" and not part_of_type(node, "readonly")
        member.value = self.changing_value(value) if is_changing else self.later_value(value)
        self.visit(written, scope)
        if member.traits & d.STATIC and value is not None and value.type not in FUNCTIONS:
            scope = self.open("block", scope, value)
            self.receivers[scope] = e.ClassOf(e.This(owner))
        self.initialise(member, value, scope)

    def _parameter_fields(self, constructor: Node, scope: Scope) -> None:
        for node in parts(constructor.child_by_field_name("parameters")):
            name = node.child_by_field_name("pattern")
            if name and part_of_type(
                node, "accessibility_modifier", "readonly", "override_modifier"
            ):
                traits = self._traits(node) | d.ASSIGNED
                field = self.declare(scope, name, "field", node, space=VALUE, traits=traits)
                field.type = self.later_type(node.child_by_field_name("type"))
                field.value = self.later_value(node.child_by_field_name("value"))

    def _traits(self, node: Node) -> int:
        traits = 0
        for word in node.children:
            traits |= _WORDS.get(word.type, 0)
            if word.type == "accessibility_modifier" and self.text(word) == "private":
                traits |= d.PRIVATE
        return traits

    def _alias(self, node: Node, outer: Scope) -> list[Declaration]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name is None:
            return []
        alias = self.declare(outer, name, "type", node, space=TYPE)
        alias.alias = self.later_type(value)
        scope = self.open("block", outer, node)
        self.type_parameters(alias, node, scope)
        self.initialise(alias, value, scope)
        return [alias]

    def _namespace(self, node: Node, scope: Scope) -> list[Declaration]:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None:
            return []
        if name.type == "string":
            self._ambient_block(ambient_key(self.text(name)[1:-1]), name, body, scope)
            return []
        names = [name]
        while names[0].named_child_count:
            names[:1] = parts(names[0])
        declared = []
        for token in names:
            declared.append(self.declare(scope, token, "namespace", node, space=TYPE | VALUE))
            scope = self.open("block", scope, body, declared[-1])
        self.inside(body, scope)
        return declared[:1]
