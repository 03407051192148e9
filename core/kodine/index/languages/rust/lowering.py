"""Turns Rust's expressions and types into the resolver's. A reference is what it refers to."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.languages.rust import inference, macros
from kodine.index.languages.rust.impls import FIELD, MACRO, is_impl
from kodine.index.languages.rust.inference import computed
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

EVERY = TYPE | VALUE | MACRO
SCOPED = ("scoped_identifier", "scoped_type_identifier")
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "div", "%": "rem"}
_OPERATORS |= {"&": "bitand", "|": "bitor", "^": "bitxor", "<<": "shl", ">>": "shr"}
_SAME_AS_THEIR_LAST_PART = (
    *("parenthesized_expression", "reference_expression", "unsafe_block", "async_block"),
    *("else_clause", "const_block"),
)
_NUMBER_SUFFIX = re.compile(r"[iuf](?:\d+|size)$")


class Lowering(Binder):
    identifiers = frozenset(
        {"identifier", "type_identifier", "field_identifier", "shorthand_field_identifier"}
    )

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._arguments: dict[int, Node | None] = {}

    def macro_arguments(self, call: Node) -> Node | None:
        if call.start_byte not in self._arguments:
            self._arguments[call.start_byte] = macros.arguments_of(call, self.unit.source.data)
        return self._arguments[call.start_byte]

    def value(self, node: Node | None) -> e.Expr:
        # A name may be of a tree that is not kept, whose id another would take.
        return self.lower_value(node) if node and node.type == "identifier" else super().value(node)

    def lower_value(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        match node.type:
            case "identifier" if self.text(node) in ("Self", "None"):
                return e.ClassOf(self.own_type(node)) if self.text(node) == "Self" else e.Null()
            case "identifier" | "scoped_identifier":
                return self.path(node, VALUE)
            case "self":
                return self.own_type(node)
            case "generic_function":
                return self.value(first_part(node))
            case "field_expression":
                return self._field(node)
            case "call_expression":
                return self._call(node)
            case "struct_expression":
                return computed(inference.constructed, self.type(field("name")))
            case "try_expression":
                return computed(inference.unwrapped, self.value(first_part(node)))
            case "await_expression":
                return computed(inference.awaited, self.value(first_part(node)))
            case "unary_expression":
                return self._unary(node)
            case "binary_expression" if method := _OPERATORS.get(self.text(field("operator"))):
                left = self.later_value(field("left"))
                call = e.Call(e.Member(left, method, METHOD), [self.later_value(field("right"))])
                return e.First([call, left])
            case "index_expression":
                whole, place = self.value(first_part(node)), parts(node)[-1]
                is_range = place.type == "range_expression"
                return (
                    whole
                    if is_range
                    else e.Call(e.Member(whole, "index", METHOD), [self.later_value(place)])
                )
            case "type_cast_expression":
                return self.type(field("type"))
            case "tuple_expression":
                return e.Items([self.later_value(part) for part in parts(node)])
            case "array_expression":
                return e.Builtin("_Slice", [self.later_value(first_part(node))])
            case "closure_expression" if function := self.declared_by(node):
                return e.Declared(function)
            case "macro_invocation":
                return self._macro(node)
            case "string_literal" | "raw_string_literal":
                return e.Builtin("str")
            case "integer_literal" | "float_literal":
                suffix = None if "x" in self.text(node) else _NUMBER_SUFFIX.search(self.text(node))
                return e.Builtin(suffix[0]) if suffix else None
        return self._flow(node)

    def _flow(self, node: Node) -> e.Expr:
        """All branches have one type, so the first that is known will do."""
        field, last = node.child_by_field_name, next(reversed(parts(node)), None)
        match node.type:
            case "if_expression":
                branches = [field("consequence"), field("alternative")]
            case "match_expression":
                branches = [arm.child_by_field_name("value") for arm in parts(field("body"))]
            case "block" | "expression_statement":
                return None if part_of_type(node, ";") else self.value(last)
            case kind if kind in _SAME_AS_THEIR_LAST_PART:
                return self.value(last)
            case _:
                return None
        return computed(inference.best_known, [self.later_value(branch) for branch in branches])

    def lower_type(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        match node.type:
            case "type_identifier" | "identifier" if self.text(node) in ("Self", "_"):
                return self.own_type(node) if self.text(node) == "Self" else None
            case "type_identifier" | "identifier" | "scoped_type_identifier" | "scoped_identifier":
                return computed(inference.named_type, e.Type(self.path(node, TYPE)), {})
            case "generic_type" | "generic_type_with_turbofish":
                written = e.Type(self.path(field("type"), TYPE), self._type_arguments(node))
                associated = {
                    self.text(first_part(given)): self.later_type(given.child_by_field_name("type"))
                    for given in parts(field("type_arguments"))
                    if given.type == "type_binding"
                }
                return computed(inference.named_type, written, associated)
            case "primitive_type":
                return e.Builtin(self.text(node))
            case "reference_type" | "pointer_type" | "higher_ranked_trait_bound" | "qualified_type":
                return self.type(field("type"))
            case "dynamic_type" | "abstract_type":
                return self.type(field("trait"))
            case "bracketed_type":
                return self.type(first_part(node))
            case "array_type":
                return e.Builtin("_Slice", [self.type(field("element"))])
            case "tuple_type" if not part_of_type(node, ","):
                return self.type(first_part(node))
            case "tuple_type" | "unit_type":
                return e.Items([self.type(part) for part in parts(node)])
            case "bounded_type" | "trait_bounds":
                ignored = ("lifetime", "removed_trait_bound", "use_bounds")
                return e.Either([self.type(p) for p in parts(node) if p.type not in ignored])
            case "function_type":
                function = Declaration("", "function", self.unit, self.unit.scope, node, node)
                taken = parts(field("parameters"))
                function.parameters = [Parameter("", self.later_type(part)) for part in taken]
                function.type = self.later_type(field("return_type"))
                return e.Declared(function)
        return None

    def path(self, node: Node | None, space: int) -> e.Expr:
        if node is None or node.type not in SCOPED:
            return node and self.name(node, space)
        before, name = node.child_by_field_name("path"), node.child_by_field_name("name")
        if before is None:
            return self.path(name, space)
        block = self.around(node, "class") if self.text(before) == "Self" else None
        named = block.scope.names.get(self.text(name), ()) if block and block.scope else ()
        if block and is_impl(block) and any(found.kind == "type" for found in named):
            # Another `impl` for the same type may give the name another meaning.
            return e.Member(e.This(block), self.text(name), space)
        return e.Member(self.qualifier(before), self.text(name), space)

    def qualifier(self, node: Node) -> e.Expr:
        """What stands before `::`, which is a module or a type."""
        if node.type in ("crate", "super", "self", "metavariable"):
            is_argument = node.type == "metavariable" and self.text(node) != "$crate"
            name = self.text(node).lstrip("$")
            return None if is_argument else e.Name(name, self.unit, node.start_byte, TYPE)
        if node.type in ("identifier", *SCOPED) and self.text(node) != "Self":
            return computed(inference.module_or_type, self.path(node, TYPE))
        return self.type(node)

    def own_type(self, node: Node) -> e.Expr:
        if (owner := self.around(node, "class")) is None:
            return None
        is_borrowed = is_impl(owner) or owner.node_type == "enum_variant"
        return owner.type if is_borrowed else e.This(owner, is_type=owner.kind == "interface")

    def _type_arguments(self, node: Node | None) -> list[e.Expr]:
        listed = parts(node and node.child_by_field_name("type_arguments"))
        return [self.later_type(p) for p in listed if p.type not in ("lifetime", "type_binding")]

    def _field(self, node: Node) -> e.Expr:
        receiver, name = self.value(first_part(node)), self.text(node.child_by_field_name("field"))
        member = e.Member(receiver, name, METHOD if call_around(node) else FIELD)
        return e.Item(receiver, int(name), member) if name.isdecimal() else member

    def _unary(self, node: Node) -> e.Expr:
        """One `*` mostly undoes a reference, and a method call looks through the rest."""
        operand = first_part(node)
        is_twice = self.unit.source.data.startswith(b"**", node.start_byte)
        return computed(inference.pointee, self.value(operand)) if is_twice else self.value(operand)

    def _call(self, node: Node) -> e.Expr:
        function = first_part(node)
        arguments = [
            self.value(part) if part.type == "closure_expression" else self.later_value(part)
            for part in parts(node.child_by_field_name("arguments"))
            if part.type != "attribute_item"
        ]
        callee, explicit = self.value(function), self._type_arguments(function)
        if isinstance(callee, e.Member) and callee.space == METHOD and not arguments:
            if callee.name == "collect":
                wanted = node.parent and node.parent.child_by_field_name("type")
                return computed(
                    inference.collected, (explicit or [self.type(wanted)])[0], callee.of
                )
            if callee.name == "flatten":
                return e.First([e.Call(callee), computed(inference.flattened, callee.of)])
        return e.Call(callee, arguments, type_arguments=explicit)

    def _macro(self, node: Node) -> e.Expr:
        name = self.text(first_part(node)).rpartition(":")[2]
        if name == "format":
            return e.Builtin("String")
        first = self.later_value(first_part(self.macro_arguments(node)))
        known = {"vec": e.Builtin("Vec", [first]), "dbg": first}
        macro = self.path(first_part(node), MACRO)
        return known.get(name) or computed(inference.expanded, macro, first)


def call_around(callee: Node) -> Node | None:
    parent = callee.parent
    if parent is not None and parent.type == "generic_function":
        return call_around(parent)
    is_called = parent and parent.type == "call_expression" and callee == first_part(parent)
    return parent if is_called else None
