"""Reads classes, interfaces, enums, namespaces, aliases and object literals."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.typescript.binder import FunctionBinder
from kodine.index.languages.typescript.lowering import CALL, CONSTRUCT, FUNCTIONS, INDEX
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
    "private_property_identifier": d.PRIVATE,
}
_SETS_FIELD = re.compile(rb"this\.[\w$]+\s*=[^=]")


class ClassBinder(FunctionBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers |= {
            "class": self.anonymous_class,
            "object": self.anonymous_class,
            "object_type": self.anonymous_class,
            "type_alias_declaration": self._alias,
            "internal_module": self._namespace,
            "module": self._namespace,
            **dict.fromkeys(_KINDS, self._class),
        }

    def anonymous_class(self, node: Node, scope: Scope) -> Declaration:
        owner = self.declare_anonymous(scope, node, "class")
        self._open_class(owner, node, scope)
        return owner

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
        if node.type in ("object", "object_type"):
            # Its members may use any type parameter around it, so it is generic in all of them.
            around = (self.generics.get(outer) for outer in scope.outwards())
            owner.type_parameters = [p for found in around if found for p in found.type_parameters]
        self.inside(heritage, scope)
        carried = 0
        for member in parts(node.child_by_field_name("body") or node):
            if declared := self._member(member, owner, scope):
                declared.traits |= carried
                # Most literals are data or arguments, whose keys would flood an outline.
                is_shown = bool(owner.name) and (node.type != "object" or declared.kind == "method")
                if not is_shown and node.type != "class":
                    declared.traits |= d.UNLISTED
            carried = d.DECORATED if member.type == "decorator" else 0
        if self.is_untyped and node.type != "object":
            for method in list(scope.children):
                if method.owner is not None and self.holds(_SETS_FIELD, method.owner.node):
                    for body in method.fill().children:
                        body.fill()

    def _member(self, node: Node, owner: Declaration, scope: Scope) -> Declaration | None:
        kind, field = node.type, node.child_by_field_name
        if kind in _NAMELESS:
            signature = self.declare(scope, node, "method", node, name=_NAMELESS[kind])
            signature.traits = d.UNLISTED
            self.function(signature, node, scope)
            return signature
        if kind == "index_signature":
            items = self.declare(scope, node, "field", node, name=INDEX, traits=d.UNLISTED)
            items.type = self.later_type(field("type"))
        token = node if kind.endswith("property_identifier") else field("name") or field("key")
        if token is not None and token.type == "string":
            token = first_part(token)
        if token is None or not (kind in _METHODS or kind in _FIELDS or token == node):
            if kind == "spread_element":
                owner.bases = [*owner.bases, self.later_value(first_part(node))]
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
            member.also = e.Member(e.Lazy(partial(self.context, owner.node)), member.name, VALUE)
        if kind in _METHODS:
            member.value = member.also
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
        member.type = e.This(owner) if owner.kind == "enum" else self.later_type(written)
        member.value = self.later_value(value)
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
        if value is not None and value.type == "conditional_type":
            tested, pattern = map(value.child_by_field_name, ("left", "right"))
            alias.condition = self.later_type(tested), self.later_type(pattern)
        scope = self.open("block", outer, node)
        self.type_parameters(alias, node, scope)
        self.initialise(alias, value, scope)
        return [alias]

    def _namespace(self, node: Node, scope: Scope) -> list[Declaration]:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or body is None or name.type == "string":
            self.visit(body, scope)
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
