"""Turns the expressions and types of TypeScript and JavaScript into the resolver's."""

from __future__ import annotations

from tree_sitter import Node

from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Scope
from kodine.index.syntax.expressions import ANY, TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

CALL, CONSTRUCT, INDEX = "()", "new()", "[]"
"""The names under which signatures that have none are kept."""
FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
_LITERALS = {
    "string": "String",
    "template_string": "String",
    "template_literal_type": "String",
    "number": "Number",
    "true": "Boolean",
    "false": "Boolean",
    "boolean": "Boolean",
    "regex": "RegExp",
}
_WRAPPERS = frozenset(
    {"parenthesized_expression", "non_null_expression", "satisfies_expression", "jsx_expression"}
    | {"instantiation_expression"}
)
_TYPE_WRAPPERS = frozenset(
    {"type_annotation", "opting_type_annotation", "parenthesized_type", "readonly_type"}
    | {"optional_type", "constraint", "literal_type", "type_predicate_annotation"}
)
_JSX_TAGS = ("jsx_opening_element", "jsx_self_closing_element", "jsx_closing_element")
_KEEP_THEIR_ITEMS = ("concat", "filter", "reverse", "slice", "sort", "toSorted")
_SAMPLED_ITEMS = 4


def element(iterable: e.Expr) -> e.Expr:
    own = e.Member(e.invoke(iterable, "[Symbol.iterator]"), "$element")
    return e.First([e.Member(iterable, "$element"), own])


def awaited(promise: e.Expr) -> e.Expr:
    return e.First([e.Member(promise, "$awaited"), promise])


class Lowering(Binder):
    identifiers = frozenset(
        {"identifier", "type_identifier", "property_identifier", "private_property_identifier"}
        | {"shorthand_property_identifier", "shorthand_property_identifier_pattern", "super"}
    )

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.receivers: dict[Scope, e.Expr] = {}
        """What `this` is, for each scope that settles it."""

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case "identifier" | "shorthand_property_identifier":
                return self.name(node, VALUE)
            case "member_expression":
                owner, name = self.tested(parts(node)[0]), self.text(parts(node)[-1])
                if name == "prototype":
                    return e.Call(owner, constructs=True, is_incomplete=True)
                return e.Member(owner, name, VALUE)
            case "call_expression" | "new_expression":
                return self._call(node)
            case "this":
                outwards = self.unit.scope_at(node.start_byte).outwards()
                return next((self.receivers[s] for s in outwards if s in self.receivers), None)
            case "super" if subclass := self.around(node, "class"):
                return e.Super(subclass)
            case "as_expression":
                written = parts(node)
                return self.type(written[1]) if len(written) > 1 else self.value(written[0])
            case "type_assertion":
                return self.type(first_part(first_part(node)))
            case "await_expression":
                return awaited(self.value(first_part(node)))
            case "assignment_expression" | "augmented_assignment_expression":
                return e.First([self.value(field("right")), self.value(field("left"))])
            case "sequence_expression":
                return self.value(parts(node)[-1])
            case "ternary_expression":
                return e.Either(
                    [self.value(field("consequence")), self.value(field("alternative"))]
                )
            case "binary_expression" if (operator := self.text(field("operator"))) in [
                "&&",
                "||",
                "??",
            ]:
                sides = [field("right")] if operator == "&&" else parts(node)
                return e.Either([self.later_value(side) for side in sides])
            case "subscript_expression":
                return self._indexed(self.value(field("object")), field("index"))
            case "array":
                items = [self._item(part) for part in parts(node)[:_SAMPLED_ITEMS]]
                return e.Builtin("Array", [e.Either(items)])
            case "null" | "undefined":
                return e.Null()
            case "object" if declaration := self.declared_by(node):
                return e.This(declaration)
            case _ if kind in _WRAPPERS:
                return self.value(first_part(node))
            case _ if kind in (*FUNCTIONS, "class") and (declaration := self.declared_by(node)):
                return e.Declared(declaration)
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def lower_type(self, node: Node) -> e.Expr:
        kind, inner = node.type, parts(node)
        match kind:
            case "type_identifier" | "nested_type_identifier":
                return e.Type(self.type_name(node))
            case "generic_type":
                arguments = [self.type(part) for part in parts(inner[-1])]
                if self.text(inner[0]) == "ReturnType" and arguments:
                    return e.SignaturePart(arguments[0])
                if self.text(inner[0]) == "InstanceType" and arguments:
                    return e.Call(arguments[0], constructs=True, is_incomplete=True)
                return e.Type(self.type_name(inner[0]), arguments)
            case "infer_type" if inner:
                return e.Type(self.type_name(inner[0]))
            case "type_predicate" if len(inner) == 2:
                guard = "$ReceiverGuard" if inner[0].type == "this" else "$Guard"
                return e.Builtin(guard, [self.type(inner[1])])
            case "array_type":
                return e.Builtin("Array", [self.type(inner[0])])
            case "tuple_type":
                return e.Items([self.type(p.child_by_field_name("type") or p) for p in inner])
            case "union_type" | "intersection_type":
                return e.Either([self.later_type(part) for part in inner])
            case "conditional_type":
                return e.Either([self.later_type(part) for part in inner[2:]])
            case "lookup_type" if len(inner) == 2:
                return self._indexed(self.type(inner[0]), first_part(inner[1]) or inner[1])
            case "type_query":
                return self.value(first_part(node))
            case "this_type" if owner := self.around(node, "class"):
                return e.This(owner, is_type=True)
            case "function_type" | "constructor_type" if declaration := self.declared_by(node):
                return e.Declared(declaration)
            case "object_type" if copied := self._copied_type(node):
                return self.type(copied)
            case "object_type" if declaration := self.declared_by(node):
                return e.This(declaration)
            case "predefined_type":
                kind = self.text(node)
            case _ if kind in _TYPE_WRAPPERS:
                return self.type(first_part(node))
        if kind in ("null", "undefined", "void", "never"):
            return e.Null()
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def type_name(self, node: Node) -> e.Expr:
        if not node.named_child_count:
            return self.name(node, TYPE)
        return e.Member(self.type_name(parts(node)[0]), self.text(parts(node)[-1]), TYPE)

    def module(self, string: Node | None) -> e.Import:
        return e.Import(self.text(string)[1:-1], self.unit)

    def required(self, node: Node | None) -> e.Expr:
        """What `require("a")` or `require("a").b` gives, and None for anything else."""
        if node is not None and node.type == "member_expression":
            return self.required(first_part(node)) and self.value(node)
        is_call = node is not None and node.type == "call_expression"
        return self.value(node) if is_call and self.text(first_part(node)) == "require" else None

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None:
            return None
        is_first, whole = node == first_part(parent), node
        match parent.type:
            case "import_specifier" | "export_specifier":
                declaration = self.unit.declaration_at(parts(parent)[-1].start_byte)
                return e.Use(declaration.value, is_import=True) if declaration else None
            case "export_statement":
                return e.Use(self.name(node, ANY), is_import=True)
            case "nested_type_identifier" | "nested_identifier":
                return e.Use(self.type_name(node if is_first else parent))
            case "pair_pattern" if is_first:
                return e.Use(e.Member(self.destructured(parent.parent), self.text(node), VALUE))
            case "jsx_attribute":
                return e.Use(e.Member(self._properties(parent.parent), self.text(node), VALUE))
            case "member_expression" if not is_first:
                whole, parent = parent, parent.parent or parent
            case "index_signature":
                return None
        if node.type == "type_identifier":
            return e.Use(self.name(node, TYPE))
        if whole.type.endswith("property_identifier") and not whole.type.startswith("shorthand"):
            return None
        if node.type == "shorthand_property_identifier_pattern":
            return e.Use(self.name(node, VALUE))
        while parent.type in ("non_null_expression", "parenthesized_expression") and parent.parent:
            whole, parent = parent, parent.parent
        if parent.type in _JSX_TAGS:
            if whole == node and self.text(node)[:1].islower():
                return None
            call = (
                None if "closing" in parent.type else e.Call(self.value(whole), is_incomplete=True)
            )
            return e.Use(self.value(whole), call)
        if parent.type in ("call_expression", "new_expression") and whole == first_part(parent):
            call = self.call(parent)
            if node.type == "super" and call:
                return e.Use(call.callee, call)
            return e.Use(self.value(whole), call)
        return None if node.type == "super" else e.Use(self.value(whole))

    def destructured(self, pattern: Node | None) -> e.Expr:
        """The value that a pattern takes apart."""
        return None

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted where a function or an object literal stands."""
        parent = node.parent
        if parent is None:
            return None
        match parent.type:
            case "arguments":
                call = self.call(parent.parent)
                return call and e.Expected(call, parts(parent).index(node))
            case "variable_declarator" | "public_field_definition" | "required_parameter":
                return self.type(parent.child_by_field_name("type"))
            case "assignment_expression":
                return self.value(parent.child_by_field_name("left"))
            case "as_expression" | "satisfies_expression" if len(parts(parent)) > 1:
                return self.type(parts(parent)[-1])
            case "pair" if parent.parent:
                return e.Member(self.context(parent.parent), self.text(first_part(parent)), VALUE)
            case "object":
                name = self.text(node.child_by_field_name("name"))
                return e.Member(self.context(parent), name, VALUE)
            case "jsx_attribute":
                name = self.text(first_part(parent))
                return e.Member(self._properties(parent.parent), name, VALUE)
            case "array":
                return element(self.context(parent))
            case "member_expression" if node.type == "array" and parent.parent:
                keeps_items = self.text(parts(parent)[-1]) in _KEEP_THEIR_ITEMS
                return self.context(parent.parent) if keeps_items else None
            case "return_statement" | "arrow_function":
                inside = self.unit.scope_at(node.start_byte - 1)
                function = inside.nearest("function")
                return (
                    awaited(function.type or e.SignaturePart(function.value)) if function else None
                )
            case "ternary_expression" | "binary_expression" | "as_expression":
                return self.context(parent)
        return self.context(parent) if parent.type in _WRAPPERS else None

    def _properties(self, tag: Node | None) -> e.Expr:
        component = self.value(tag and tag.child_by_field_name("name"))
        explicit = [*map(self.type, parts(tag and tag.child_by_field_name("type_arguments")))]
        call = e.Call(component, type_arguments=explicit, is_incomplete=True)
        return e.First([e.Expected(call, 0), e.Member(call, "props", VALUE)])

    def _copied_type(self, node: Node) -> Node | None:
        """The `T` of `{ [K in keyof T]: T[K] }`, which has just the members of `T`."""
        signature = first_part(node)
        clause = part_of_type(signature, "mapped_type_clause")
        if signature is None or clause is None or clause.child_by_field_name("alias"):
            return None
        keys = clause.child_by_field_name("type")
        if keys is None or keys.type != "index_type_query":
            return None
        source, key = first_part(keys), self.text(clause.child_by_field_name("name"))
        value = self.text(first_part(signature.child_by_field_name("type")))
        return source if value == f"{self.text(source)}[{key}]" else None

    def _item(self, node: Node) -> e.Expr:
        is_spread = node.type == "spread_element"
        return element(self.value(first_part(node))) if is_spread else self.later_value(node)

    def _indexed(self, owner: e.Expr, index: Node | None) -> e.Expr:
        written, any_item = self.text(index), e.Member(owner, INDEX)
        if index is not None and index.type == "string":
            return e.First([e.Member(owner, written[1:-1], VALUE), any_item])
        if index is not None and index.type in ("identifier", "member_expression"):
            # A member with a computed name is kept under the text of its key.
            return e.First([e.Member(owner, f"[{written}]", VALUE), any_item])
        is_place = written.isdecimal() and len(written) < 4
        return e.Item(owner, int(written), any_item) if is_place else any_item

    def _call(self, node: Node) -> e.Expr:
        function, listed = parts(node)[0], node.child_by_field_name("arguments")
        given = parts(listed) if listed is not None and listed.type == "arguments" else []
        if self.text(function) in ("require", "import") and given and given[0].type == "string":
            return self.module(given[0])
        callee, constructs = self.value(function), node.type == "new_expression"
        if function.type == "super" and (owner := self.around(node, "class")):
            callee, constructs = e.ClassOf(next(iter(owner.bases), None)), True
        elif isinstance(callee, e.Member) and callee.name == "bind" and len(given) == 1:
            return callee.of
        arguments = [
            self.value(part) if part.type in FUNCTIONS else self.later_value(part) for part in given
        ]
        explicit = [self.type(part) for part in parts(node.child_by_field_name("type_arguments"))]
        is_incomplete = any(part.type == "spread_element" for part in given)
        return e.Call(callee, arguments, {}, explicit, constructs, is_incomplete)
