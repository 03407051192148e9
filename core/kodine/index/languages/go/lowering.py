"""Turns Go's expressions and types into the resolver's. A pointer is what it points to."""

from __future__ import annotations

from functools import partial

from tree_sitter import Node

from kodine.index.languages.go.packages import Key
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Function, Static, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, parts
from kodine.index.syntax.expressions import TYPE, VALUE

NAMED = VALUE | TYPE
"""All that a bare name can be: a method needs its receiver."""
_SLICES = ("slice_type", "array_type", "implicit_length_array_type")


class Lowering(Binder):
    identifiers = frozenset(
        {"identifier", "type_identifier", "field_identifier", "package_identifier"}
    )

    def lower_value(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        match node.type:
            case "identifier" | "type_identifier" | "package_identifier":
                return self.name(node, NAMED)
            case "selector_expression" | "qualified_type":
                name = self.text(field("field") or field("name"))
                return e.Member(self.value(first_part(node)), name)
            case "call_expression":
                return self._call(node)
            case "type_conversion_expression" if self._is_generic(written := field("type")):
                # The grammar cannot tell `F[T](x)` from a conversion.
                callee, explicit = self.value(first_part(written)), self._type_arguments(written)
                return e.Call(callee, [self.later_value(field("operand"))], {}, explicit)
            case "composite_literal" | "type_assertion_expression" | "type_conversion_expression":
                return self.type(field("type"))
            case "unary_expression" if self.text(field("operator")) == "<-":
                return e.Member(self.value(field("operand")), "_item")
            case "index_expression":
                return e.Computed(partial(_indexed, self.value(field("operand"))))
            case "binary_expression":
                return e.First([self.later_value(field("left")), self.later_value(field("right"))])
            case "parenthesized_expression" | "unary_expression" | "slice_expression":
                return self.value(first_part(node))
            case "type_instantiation_expression" | "generic_type" | "variadic_argument":
                return self.value(first_part(node))
            case "func_literal" if function := self.declared_by(node):
                return e.Declared(function)
            case "literal_value":
                return self._literal_type(node)
        return None

    def lower_type(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        match node.type:
            case "type_identifier" | "qualified_type" | "identifier" | "selector_expression":
                return e.Type(self.value(node))
            case "generic_type":
                return e.Type(self.value(field("type")), self._type_arguments(node))
            case "pointer_type" | "parenthesized_type" | "negated_type":
                return self.type(first_part(node))
            case "type_elem" | "type_constraint":
                return e.Either([self.type(part) for part in parts(node)])
            case kind if kind in _SLICES:
                return e.Builtin("_Slice", [self.type(field("element"))])
            case "map_type":
                return e.Builtin("_Map", [self.type(field("key")), self.type(field("value"))])
            case "channel_type":
                return e.Builtin("_Channel", [self.type(field("value"))])
            case "interface_type" if not parts(node):
                return e.Builtin("any")
            case "struct_type" | "interface_type" if owner := self.declared_by(node):
                return e.This(owner)
            case "function_type" if function := self.declared_by(node):
                return e.Declared(function)
        return None

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None or parent.type == "package_clause":
            return None
        holder = parent.parent
        if holder and holder.type == "keyed_element" and parent == first_part(holder):
            literal, name = self.value(holder.parent), self.name(node, NAMED)
            return e.Use(Key(literal, name.name, VALUE, otherwise=name))
        is_selected = parent.type in ("selector_expression", "qualified_type")
        whole = parent if is_selected and node != first_part(parent) else node
        return e.Use(self.value(whole), self._call_of(whole))

    def _call_of(self, callee: Node) -> e.Call | None:
        while (parent := callee.parent) is not None and callee == first_part(parent):
            if parent.type in ("call_expression", "type_conversion_expression"):
                return self.call(parent)
            is_index = parent.type == "index_expression" and callee.type == "identifier"
            if not (is_index or self._is_generic(parent)):
                break
            callee = parent
        return None

    def _is_generic(self, node: Node | None) -> bool:
        return node is not None and node.type == "generic_type"

    def _type_arguments(self, node: Node | None) -> list[e.Expr]:
        listed = node and node.child_by_field_name("type_arguments")
        return [self.later_type(part) for part in parts(listed)]

    def _call(self, node: Node) -> e.Expr:
        function, given = first_part(node), parts(node.child_by_field_name("arguments"))
        name = self.text(function) if function and function.type == "identifier" else ""
        if given and name in ("new", "make"):
            return self.type(given[0])
        explicit = self._type_arguments(node)
        if function is not None and function.type == "index_expression":
            explicit = [self.later_type(function.child_by_field_name("index"))]
        arguments = [self.later_value(part) for part in given]
        if given and name == "append":
            return arguments[0]
        return e.Call(self.value(function), arguments, type_arguments=explicit)

    def _literal_type(self, literal: Node) -> e.Expr:
        """An inner literal may leave its type to the one around it."""
        parent = literal.parent
        if parent is None or parent.type == "composite_literal":
            return self.value(parent)
        holder = parent.parent
        if holder is not None and holder.type == "keyed_element":
            part = "_first" if parent == first_part(holder) else "_item"
            return e.Member(self.value(holder.parent), part)
        return e.Member(self.value(holder), "_item")


def _indexed(operand: e.Expr, resolver: Resolver) -> Value:
    """An element, or else a generic function or type with its argument."""
    value = resolver.evaluate(operand)
    if isinstance(value, Function | Static):
        return value
    return resolver.value_of(resolver.names.member(value, "_item", VALUE))
