"""Turns C#'s expressions and types into the resolver's."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.expressions import ANY, METHOD, TYPE, VALUE
from kodine.index.syntax.scoped_binder import ScopedBinder, is_field, parent_type

INDEXER = "this[]"
LAMBDAS = ("lambda_expression", "anonymous_method_expression")

_KEYWORD_TYPES = {
    "bool": "Boolean",
    "int": "Int32",
    "uint": "UInt32",
    "long": "Int64",
    "ulong": "UInt64",
    "short": "Int16",
    "ushort": "UInt16",
    "sbyte": "SByte",
    "float": "Single",
}
_LITERALS = {
    "character_literal": "Char",
    "typeof_expression": "Type",
    "interpolated_string_expression": "String",
    **dict.fromkeys(("boolean_literal", "is_expression", "is_pattern_expression"), "Boolean"),
}
_NUMBER_SUFFIXES = {"l": "Int64", "u": "UInt32", "ul": "UInt64", "lu": "UInt64"}
_REAL_SUFFIXES = {"f": "Single", "m": "Decimal"}
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||"})
_ARITHMETIC = {
    **{name: name for name in ("String", "Decimal", "Double", "Single", "Int64", "UInt32")},
    **dict.fromkeys(("Int32", "Int16", "Char", "Byte"), "Int32"),
}
_NAMES = ("identifier", "generic_name")
_SELECTIONS = (
    *("member_access_expression", "member_binding_expression"),
    *("qualified_name", "alias_qualified_name"),
)
_HOLDS_TYPES = frozenset(
    {"type_argument_list", "base_list", "explicit_interface_specifier", "qualified_name"}
    | {"using_directive", "type_parameter_constraints_clause", "attribute"}
)
_CREATIONS = ("object_creation_expression", "primary_constructor_base_type", "attribute")
_DOTTED = re.compile(r"(?:global::)?[\w.]+")


def array_of(element: e.Expr) -> e.Expr:
    return e.Builtin("Array", [element])


class Lowering(ScopedBinder):
    identifiers = frozenset({"identifier", "implicit_parameter", "this", "base", "new"})

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case _ if kind in _NAMES or kind in _SELECTIONS:
                return self._reference(node)
            case "this" | "base" if owner := self.around(node, "class"):
                return e.This(owner) if kind == "this" else e.Super(owner)
            case "invocation_expression":
                is_nameof = self.text(field("function")) == "nameof"
                return e.Builtin("String") if is_nameof else self.call_at(node)
            case "object_creation_expression":
                return self.later_type(field("type"))
            case "implicit_object_creation_expression":
                # As an argument, its type depends on the overload, and so cannot pick one.
                return None if parent_type(node) == "argument" else self.context(node)
            case "conditional_access_expression" | "ref_expression" | "checked_expression":
                return self.value(parts(node)[-1]) if parts(node) else None
            case "parenthesized_expression" | "postfix_unary_expression" | "with_expression":
                return self.value(first_part(node))
            case "assignment_expression":
                return self.value(field("left"))
            case "prefix_unary_expression":
                is_test = node.children[0].type == "!"
                return e.Builtin("Boolean") if is_test else self.value(first_part(node))
            case "await_expression":
                return self.implied(self.value(first_part(node)), "Result", node)
            case "element_access_expression" | "element_binding_expression":
                return self.implied_call(self._receiver(node), INDEXER, node)
            case "cast_expression" | "array_creation_expression" | "default_expression":
                return self.type(field("type"))
            case "declaration_expression":
                return self.type(field("type"))
            case "implicit_array_creation_expression":
                return array_of(self.later_value(first_part(first_part(node))))
            case "as_expression":
                return self.type(field("right"))
            case "conditional_expression":
                return self._either([field("consequence"), field("alternative")])
            case "switch_expression":
                return self._either(
                    [arm.named_children[-1] for arm in parts(node)[1:] if parts(arm)]
                )
            case "binary_expression":
                return self._operation(node)
            case "tuple_expression":
                return e.Items([self.later_value(_last(part)) for part in parts(node)])
            case "predefined_type":
                return e.ClassOf(self.type(node))
            case "null_literal":
                return e.Null()
            case "integer_literal":
                digits = self.text(node).lower()
                return e.Builtin(_NUMBER_SUFFIXES.get(digits[len(digits.rstrip("ul")) :], "Int32"))
            case "real_literal":
                return e.Builtin(_REAL_SUFFIXES.get(self.text(node)[-1:].lower(), "Double"))
            case _ if kind in LAMBDAS and (function := self.declared_by(node)):
                return e.Declared(function)
        name = "String" if kind.endswith("string_literal") else _LITERALS.get(kind)
        return e.Builtin(name) if name else None

    def lower_type(self, node: Node) -> e.Expr:
        inner = node.child_by_field_name("type")
        match node.type:
            case "identifier" | "generic_name" | "qualified_name" | "alias_qualified_name":
                named = node.child_by_field_name("name") or node
                arguments = self._type_arguments(named)
                if len(arguments) == 1 and self.text(first_part(named)) == "Expression":
                    return arguments[0]
                is_dynamic = self.text(node) == "dynamic"
                return None if is_dynamic else e.Type(self.value(node), arguments)
            case "predefined_type":
                return e.Builtin(_KEYWORD_TYPES.get(word := self.text(node), word.capitalize()))
            case "array_type":
                return array_of(self.type(inner))
            case "tuple_type":
                return e.Items([self.type(part) for part in parts(node)])
        return self.type(inner)

    def lower_call(self, node: Node) -> e.Call:
        written = node.child_by_field_name("function") or node.child_by_field_name("type")
        if node.type == "attribute":
            written = node.child_by_field_name("name")
        listed = part_of_type(node, "argument_list", "attribute_argument_list")
        if node.type == "base_list":
            written = first_part(node)
        call = e.Call(self.later_value(written), constructs=node.type != "invocation_expression")
        if node.type == "constructor_initializer" and (owner := self.around(node, "class")):
            is_base = part_of_type(node, "base") is not None
            call.callee = e.ClassOf(next(iter(owner.bases), None) if is_base else e.This(owner))
        elif node.type == "implicit_object_creation_expression":
            call.callee = e.ClassOf(self.context(node))
        positional, named = [], {}
        for argument in parts(listed):
            value = _last(argument)
            lowered = self.value(value) if value.type in LAMBDAS else self.later_value(value)
            if (name := argument.child_by_field_name("name")) is None:
                positional.append(lowered)
            elif part_of_type(argument, ":"):
                named[self.text(name)] = lowered
        call.arguments, call.keywords = positional, named
        if written is not None and not call.constructs:
            call.type_arguments = self._type_arguments(
                written.child_by_field_name("name") or written
            )
        return call

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None or parent.type in ("labeled_statement", "goto_statement", "preproc_if"):
            is_case = parent is not None and part_of_type(parent, "case") is not None
            return self.use_of(self.value(node)) if is_case else None
        if node.type != "identifier":
            if parent.type not in (
                "constructor_initializer",
                "implicit_object_creation_expression",
            ):
                return None
            return e.Use(self.call_at(parent).callee, self.call_at(parent))
        if parent.type == "ERROR":
            return self._damaged_use(node)
        if (labelled := self._label_use(node, parent)) is not None:
            return labelled
        whole = parent if parent.type == "generic_name" else node
        if whole.parent and whole.parent.type in _SELECTIONS and is_field(whole, "name"):
            whole = whole.parent
        holder = whole.parent
        while holder is not None and holder.type == "qualified_name":
            holder = holder.parent
        is_import = holder is not None and holder.type == "using_directive"
        return self.use_of(self.value(whole), is_import)

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted where a lambda or a bare `new` stands."""
        parent = node.parent
        if parent is None:
            return None
        match parent.type:
            case "argument" if (listed := parent.parent) and listed.type == "argument_list":
                name = self.text(parent.child_by_field_name("name"))
                place = name or parts(listed).index(parent)
                return e.Expected(self.call_at(listed.parent), place) if listed.parent else None
            case "variable_declarator":
                return self.type(parent.parent and parent.parent.child_by_field_name("type"))
            case "property_declaration" | "cast_expression" | "parameter":
                return self.type(parent.child_by_field_name("type"))
            case "assignment_expression":
                return self.later_value(parent.child_by_field_name("left"))
            case "parenthesized_expression" | "conditional_expression" | "binary_expression":
                return self.context(parent)
            case "lambda_expression":
                return e.SignaturePart(self.context(parent))
            case "return_statement" | "arrow_expression_clause":
                if (function := self.around(parent, "function")) is not None:
                    return function.type if function.name else e.SignaturePart(function.value)
        return None

    def _reference(self, node: Node) -> e.Expr:
        named = node.child_by_field_name("name") or node
        name = self.text(first_part(named) if named.type == "generic_name" else named).lstrip("@")
        site = self.site(named, self._call_of(node), len(self._type_arguments(named)))
        space = ANY if site.call is None else METHOD | VALUE
        holder = parent_type(node)
        is_cast = holder == "as_expression" and is_field(node, "right")
        if holder in _HOLDS_TYPES or is_cast or is_field(node, "type", "returns"):
            space = TYPE
        if node.type in _NAMES:
            initialised = self._initialised(node)
            if initialised is not None:
                return e.Member(initialised, name, VALUE, site)
            return self.mention(name, site, space)
        before = first_part(node) if node.type != "member_binding_expression" else None
        if node.type == "alias_qualified_name":
            site.qualifier = "global::"
            return e.Member(None, name, TYPE, site)
        if before and before.end_byte - before.start_byte < 200:
            site.qualifier = written if _DOTTED.fullmatch(written := self.text(before)) else ""
        return e.Member(self._receiver(node), name, space, site)

    def _call_of(self, callee: Node) -> e.Call | None:
        parent = callee.parent
        if parent is None:
            return None
        is_called = parent.type == "invocation_expression" and is_field(callee, "function")
        is_made = parent.type in _CREATIONS and is_field(callee, "type", "name")
        following = callee.next_named_sibling if parent.type == "base_list" else None
        is_base = following is not None and following.type == "argument_list"
        return self.call_at(parent) if is_called or is_made or is_base else None

    def _receiver(self, node: Node) -> e.Expr:
        if not node.type.endswith("binding_expression"):
            written = node.child_by_field_name("expression") or node.child_by_field_name(
                "qualifier"
            )
            return (
                self.value(written) if self.text(written) == "base" else self.later_value(written)
            )
        while node.parent is not None:
            if node.parent.type == "conditional_access_expression" and not is_field(
                node, "condition"
            ):
                return self.later_value(node.parent.child_by_field_name("condition"))
            node = node.parent
        return None

    def _initialised(self, name: Node) -> e.Expr:
        """The object whose member is set, if this is `A` in `new T { A = 1 }`."""
        assignment = name.parent
        if assignment is None or assignment.type != "assignment_expression":
            return None
        listed = assignment.parent
        if listed is None or listed.type != "initializer_expression" or not is_field(name, "left"):
            return None
        made = listed.parent
        if made is not None and made.type == "implicit_object_creation_expression":
            return e.Lazy(lambda: self.context(made))
        return self.later_value(made)

    def _label_use(self, node: Node, parent: Node) -> e.Use | None:
        """For a name before `:` or `=` that is no variable."""
        following, holder = node.next_sibling, parent.parent
        if following is None or following.type not in (":", "=") or holder is None:
            return None
        name = self.text(node)
        match parent.type:
            case "argument" | "attribute_argument" if holder.parent:
                if holder.type == "tuple_expression":
                    return e.Use(e.Keyword(e.Call(None), name))
                call = self.call_at(holder.parent)
                if following.type == ":":
                    return e.Use(e.Keyword(call, name))
                return e.Use(self.implied(call, name, node))
            case "with_initializer":
                return e.Use(self.implied(self.value(holder), name, node))
            case "subpattern":
                return e.Use(self.implied(self._matched(holder.parent), name, node))
            case "anonymous_object_creation_expression":
                return e.Use(e.Keyword(e.Call(None), name))
        return None

    def _matched(self, pattern: Node | None) -> e.Expr:
        """What a pattern is tested against."""
        if pattern is None or (written := pattern.child_by_field_name("type")):
            return pattern and self.type(written)
        holder = pattern.parent
        is_direct = holder is not None and holder.type == "is_pattern_expression"
        return self.value(first_part(holder)) if is_direct else None

    def _damaged_use(self, node: Node) -> e.Use:
        is_member = self.text(node.prev_sibling) == "."
        name = self.text(node)
        return e.Use(self.implied(None, name, node) if is_member else self.value(node))

    def _type_arguments(self, named: Node) -> list[e.Expr]:
        listed = part_of_type(named, "type_argument_list")
        if listed is None:
            return []
        return [self.type(part) for part in parts(listed)] or [None] * (listed.child_count - 1)

    def _either(self, branches: list[Node | None]) -> e.Expr:
        return e.Either(
            [self.later_value(b) for b in branches if b and b.type != "throw_expression"]
        )

    def _operation(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        operator = self.text(field("operator"))
        if operator in _TESTS:
            return e.Builtin("Boolean")
        if operator == "??":
            return e.First([self.later_value(field("left")), self.later_value(field("right"))])
        operands = parts(node)[:1] if operator in ("<<", ">>", ">>>") else parts(node)[::-1]
        return e.Promoted([self.later_value(operand) for operand in operands], _ARITHMETIC)


def _last(node: Node) -> Node:
    """The value of an argument, after its name and modifiers."""
    return next((child for child in reversed(node.children) if not child.is_extra), node)
