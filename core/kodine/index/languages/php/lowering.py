"""Turns PHP's expressions into the resolver's."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.languages.php import inference
from kodine.index.languages.php.inference import SCALAR, array_of, computed
from kodine.index.languages.php.namespaces import CONSTANT, FUNCTION, VARIABLE
from kodine.index.languages.php.types import Types
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import PRIVATE

NAMES = ("name", "qualified_name", "relative_name")
CLOSURES = ("anonymous_function", "arrow_function")
PROPERTIES = (
    *("member_access_expression", "nullsafe_member_access_expression"),
    "scoped_property_access_expression",
)
METHOD_CALLS = (
    *("member_call_expression", "nullsafe_member_call_expression", "scoped_call_expression"),
)
_SCALARS = frozenset(
    {"string", "encapsed_string", "heredoc", "nowdoc", "integer", "float", "boolean", "null"}
    | {"unary_op_expression", "update_expression", "throw_expression"}
)
_WRAPPERS = ("parenthesized_expression", "clone_expression", "error_suppression_expression")
_LITERAL_KEY = re.compile(r"""(\d+)|'([^'\\]*)'|"([^"\\$]*)\"""")
_BINDS_NEXT = re.compile(rb"(?:Closure::bind\(|\bmacro\([^,]*,)\s*$")
_BINDS_PREVIOUS = re.compile(rb"\s*\)\s*->(?:call|bindTo)\(")
_MAX_ITEMS = 40


class Lowering(Types):
    """The part of the binder that reads expressions."""

    identifiers = frozenset({"name"})

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        if kind in _SCALARS:
            return SCALAR
        if kind in PROPERTIES:
            return self.member(node)
        if kind in METHOD_CALLS or kind == "function_call_expression":
            call = self.invocation(node)
            is_reference = part_of_type(field("arguments"), "variadic_placeholder")
            return call.callee if is_reference else call
        if kind in _WRAPPERS:
            return self.operand(first_part(node))
        if kind in NAMES:
            return self.symbol("const", self.text(node), node.start_byte)
        match kind:
            case "variable_name":
                return self.variable(first_part(node))
            case "class_constant_access_expression":
                return self.constant(node)
            case "object_creation_expression" | "attribute":
                anonymous = part_of_type(node, "anonymous_class")
                owner = anonymous and self.declared_by(anonymous)
                return e.This(owner) if owner else self.construction(node)
            case "subscript_expression":
                container, *index = parts(node)
                key = self.literal_key(index[0]) if index else None
                return computed(inference.indexed, self.operand(container), key)
            case "variadic_unpacking":
                return computed(inference.iterated, self.operand(first_part(node)), False)
            case "array_creation_expression":
                return self._array(parts(node))
            case "assignment_expression" | "reference_assignment_expression":
                return self.operand(field("right"))
            case "augmented_assignment_expression" | "binary_expression":
                return self._operation(node)
            case "conditional_expression":
                choices = field("body") or field("condition"), field("alternative")
                return e.Either([self.operand(choice) for choice in choices])
            case "match_expression":
                arms = (a.child_by_field_name("return_expression") for a in parts(field("body")))
                return e.Either([self.operand(arm) for arm in arms])
            case "cast_expression":
                return None if self.text(field("type")).lower() in ("array", "object") else SCALAR
            case "anonymous_function" | "arrow_function" if function := self.declared_by(node):
                return e.Declared(function)
        return None

    def operand(self, node: Node | None) -> e.Expr:
        """Its value, as narrowed by the tests around it."""
        if node is not None and (node.type in PROPERTIES or self.text(node) == "$this"):
            return self.tested(node)
        return self.value(node)

    def later_operand(self, node: Node | None) -> e.Expr:
        return None if node is None else e.Lazy(partial(self.operand, node))

    def variable(self, name: Node | None) -> e.Expr:
        if name is None:
            return None
        if self.text(name) == "this" and (owner := self.class_at(name.start_byte)):
            return None if self._is_rebound(name.start_byte) else e.This(owner)
        return self.name(name, VARIABLE)

    def _is_rebound(self, offset: int) -> bool:
        """Whether it lies in a closure that is given another `$this` where it is written."""
        for scope in self.unit.scope_at(offset).outwards():
            if scope.kind == "class":
                break
            if scope.owner is not None and scope.owner.node_type in CLOSURES:
                data, (start, end) = self.unit.source.data, scope.owner.node.byte_range
                if _BINDS_NEXT.search(data, max(0, start - 100), start):
                    return True
                if _BINDS_PREVIOUS.match(data, end):
                    return True
        return False

    def receiver(self, node: Node | None) -> e.Expr:
        """What stands before `::`."""
        if node is None or node.type not in (*NAMES, "relative_scope"):
            return self.operand(node)
        written = self.text(node)
        if written.lower() not in ("self", "static", "parent"):
            return self.class_named(written, node.start_byte)
        if (owner := self.class_at(node.start_byte)) is None:
            return None
        return e.Super(owner) if written.lower() == "parent" else e.This(owner)

    def member(self, node: Node) -> e.Expr:
        """The property or the method that is named after `->` or `::`, unless a value names it."""
        field = node.child_by_field_name
        name = field("name")
        if name is not None and node.type == "scoped_property_access_expression":
            name = first_part(name) if name.type == "variable_name" else None
        if name is None or name.type != "name":
            return None
        of = self.receiver(scope) if (scope := field("scope")) else self.operand(field("object"))
        word, space = self.text(name), VARIABLE if node.type in PROPERTIES else FUNCTION
        owner = None if scope or isinstance(of, e.This) else self.class_at(node.start_byte)
        own = owner.scope.names.get(word, ()) if owner and owner.scope else ()
        if any(member.space & space and member.traits & PRIVATE for member in own):
            of = computed(inference.seen_from, owner, of)
        return e.Member(of, word, space)

    def constant(self, node: Node) -> e.Expr:
        """`A::B`, or the class itself for `A::class`."""
        scope, name = parts(node)[0], parts(node)[-1]
        if self.text(name).lower() != "class":
            return e.Member(self.receiver(scope), self.text(name), CONSTANT)
        if scope.type in (*NAMES, "relative_scope"):
            return self.class_named(self.text(scope), scope.start_byte)
        return e.ClassOf(self.operand(scope))

    def invocation(self, node: Node) -> e.Call:
        """The call of a function or a method."""
        function = node.child_by_field_name("function")
        if function is None:
            return self._call(self.member(node), node)
        if function.type in NAMES:
            return self._call(self.symbol("function", self.text(function), node.start_byte), node)
        return self._call(self.operand(function), node)

    def construction(self, node: Node) -> e.Call:
        """The call of `new`, of a class with no name, or of an attribute."""
        named = first_part(node)
        callee: e.Expr
        if node.type == "anonymous_class":
            callee = e.Declared(owner) if (owner := self.declared_by(node)) else None
        elif named is not None and named.type in NAMES:
            callee = self.class_named(self.text(named), named.start_byte)
        else:
            callee = computed(inference.instantiated, self.operand(named))
        call = self._call(callee, node)
        call.constructs = True
        return call

    def call_of(self, argument: Node) -> e.Call | None:
        """The call that an argument is passed to."""
        holder = argument.parent and argument.parent.parent
        if holder is not None and holder.type == "anonymous_class":
            return self.construction(holder)
        return self.call(holder)

    def context(self, closure: Node) -> e.Expr:
        """The type that is wanted where a closure stands."""
        argument = closure.parent
        if argument is None or argument.type != "argument" or not (call := self.call_of(argument)):
            return None
        keyword = self.text(argument.child_by_field_name("name"))
        return e.Expected(call, keyword or parts(argument.parent).index(argument))

    def literal_key(self, node: Node | None) -> str | None:
        literal = _LITERAL_KEY.fullmatch(self.text(node))
        return literal[literal.lastindex or 0] if literal else None

    def _call(self, callee: e.Expr, node: Node) -> e.Call:
        arguments: list[e.Expr] = []
        keywords: dict[str, e.Expr] = {}
        is_incomplete = False
        for argument in parts(part_of_type(node, "arguments")):
            given = (parts(argument) or [argument])[-1]
            is_incomplete |= given.type.startswith("variadic_")
            is_closure = given.type in CLOSURES
            value = self.value(given) if is_closure else self.later_operand(given)
            if keyword := argument.child_by_field_name("name"):
                keywords[self.text(keyword)] = value
            else:
                arguments.append(value)
        return e.Call(callee, arguments, keywords, is_incomplete=is_incomplete)

    def _array(self, items: list[Node]) -> e.Expr:
        if len(items) > _MAX_ITEMS:
            return array_of(None)
        keys: list[str | None] = []
        values: list[e.Expr] = []
        for pieces in filter(None, map(parts, items)):
            if pieces[-1].type == "variadic_unpacking":
                keys.append(None)
            elif pieces[1:]:
                keys.append(self.literal_key(pieces[0]))
            else:
                keys.append(str(sum(key is not None and key.isdecimal() for key in keys)))
            values.append(self.operand(pieces[-1]))
        if not values or all(value is SCALAR for value in values):
            return array_of(SCALAR)
        if None in keys:
            return array_of(e.Either(values))
        return computed(inference.shape, keys, values)

    def _operation(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        if self.text(field("operator")) not in ("??", "??=", "+", "+="):
            return None if self.text(field("operator")) == "|>" else SCALAR
        # A sum of two arrays holds the items of both.
        return e.Either([self.operand(field("left")), self.operand(field("right"))])
