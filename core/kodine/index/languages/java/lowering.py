"""Turns Java's expressions and types into the resolver's."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, part_of_type, parts
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE

_PACKAGE = re.compile(r"[a-z_]\w*(?:\.[a-z_]\w*)*")
_LITERALS = {
    "string_literal": "String",
    "character_literal": "$char",
    "true": "$boolean",
    "false": "$boolean",
    "instanceof_expression": "$boolean",
}
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_ARITHMETIC = {
    "String": "String",
    **dict.fromkeys(("$double", "Double"), "$double"),
    **dict.fromkeys(("$float", "Float"), "$float"),
    **dict.fromkeys(("$long", "Long"), "$long"),
    **dict.fromkeys(("$int", "Integer", "$short", "$char", "$byte"), "$int"),
    "$boolean": "$boolean",
}
_NAMES_NOTHING = ("labeled_statement", "break_statement", "continue_statement")


def array_of(element: e.Expr, depth: int = 1) -> e.Expr:
    for _ in range(depth):
        element = e.Builtin("$Array", [element])
    return element


class Lowering(Binder):
    identifiers = frozenset({"identifier", "type_identifier", "this", "super"})

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case "identifier":
                return self.name(node, VALUE | TYPE)
            case "this" | "super" if owner := self.around(node, "class"):
                return e.This(owner) if kind == "this" else e.Super(owner)
            case "field_access":
                return self._field(node)
            case "method_invocation":
                name = field("name")
                if field("object") is None:
                    return self._call(name and self.name(name, METHOD), node)
                return self._call(e.Member(self._receiver(node), self.text(name), METHOD), node)
            case "object_creation_expression":
                anonymous = (body := part_of_type(node, "class_body")) and self.declared_by(body)
                return e.This(anonymous) if anonymous else self.construction(node)
            case "parenthesized_expression" | "update_expression" | "assignment_expression":
                return self.value(first_part(node))
            case "cast_expression":
                return self.type(field("type"))
            case "ternary_expression":
                return e.Either(
                    [self.value(field("consequence")), self.value(field("alternative"))]
                )
            case "array_access":
                return e.Member(self.value(field("array")), "$element")
            case "array_creation_expression":
                sizes = node.children_by_field_name("dimensions")
                depth = sum(self.text(s).count("[") if s.type == "dimensions" else 1 for s in sizes)
                return array_of(self.type(field("type")), depth)
            case "binary_expression" | "unary_expression":
                return self._operation(node)
            case "class_literal":
                return e.Builtin("Class", [self.type(first_part(node))])
            case "null_literal":
                return e.Null()
            case "lambda_expression" | "method_reference" if function := self.declared_by(node):
                return e.Declared(function)
            case "generic_type" | "type_identifier" | "scoped_type_identifier":
                return self.type_name(node)
        if kind.endswith("integer_literal"):
            return e.Builtin("$long" if self.text(node)[-1] in "lL" else "$int")
        if kind.endswith("floating_point_literal"):
            return e.Builtin("$float" if self.text(node)[-1] in "fF" else "$double")
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def lower_type(self, node: Node) -> e.Expr:
        match node.type:
            case "type_identifier" | "scoped_type_identifier":
                return e.Type(self.type_name(node))
            case "generic_type":
                arguments = parts(part_of_type(node, "type_arguments"))
                return e.Type(self.type_name(node), [self.type(part) for part in arguments])
            case "array_type":
                depth = self.text(node.child_by_field_name("dimensions")).count("[")
                return array_of(self.type(node.child_by_field_name("element")), depth)
            case "integral_type" | "floating_point_type" | "boolean_type":
                return e.Builtin(f"${self.text(node)}")
            case "annotated_type" | "wildcard":
                return self.type(parts(node)[-1]) if parts(node) else e.Builtin("Object")
            case "catch_type" | "type_bound":
                return e.Either([self.type(part) for part in parts(node)])
        return None

    def type_name(self, node: Node | None) -> e.Expr:
        if node is None or node.type == "generic_type":
            return node and self.type_name(first_part(node))
        if not node.type.startswith("scoped_"):
            return self.name(node, TYPE)
        outer, name = parts(node)[0], self.text(parts(node)[-1])
        if _PACKAGE.fullmatch(package := self.text(outer)):
            return e.Member(e.Import(package, self.unit), name, TYPE)
        return e.Member(self.type_name(outer), name, TYPE)

    def imported(self, dotted: Node, is_wildcard: bool = False) -> e.Expr:
        """Classes start with a capital and packages do not; failing that, the last is the class."""
        names = "".join(self.text(dotted).split()).split(".")
        otherwise = len(names) - (not is_wildcard)
        at = next((at for at, name in enumerate(names) if name[:1].isupper()), otherwise)
        expression: e.Expr = e.Import(".".join(names[:at]), self.unit)
        for name in names[at:]:
            expression = e.Member(expression, name)
        return expression

    def construction(self, node: Node) -> e.Call:
        """The call of `new`, `this(...)`, `super(...)` or an enum's constant."""
        written = node.child_by_field_name("type")
        callee = self.type_name(written)
        if written is None and (owner := self.around(node, "class")):
            is_super = self.text(node.child_by_field_name("constructor")) == "super"
            callee = e.ClassOf(next(iter(owner.bases), None) if is_super else e.This(owner))
        elif written and node.children[0].type != "new":
            name = self.text(written).partition("<")[0]
            callee = e.Member(self.value(first_part(node)), name, TYPE)
        call = self._call(callee, node)
        call.type_arguments = [*map(self.type, parts(part_of_type(written, "type_arguments")))]
        call.constructs = True
        return call

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None or parent.type in _NAMES_NOTHING:
            return None
        if node.type in ("this", "super"):
            if parent.type != "explicit_constructor_invocation":
                return None
            call = self.construction(parent)
            return e.Use(call.callee, call)
        if node.type == "type_identifier":
            return self._type_use(node, parent)
        is_first = node == first_part(parent)
        match parent.type:
            case "method_invocation" if node == parent.child_by_field_name("name"):
                invoked = self.call(parent)
                return e.Use(invoked.callee, invoked) if invoked else None
            case "field_access" if not is_first:
                return e.Use(self.value(parent))
            case "method_reference" if not is_first:
                return e.Use(self.referred(parent), context=self.context(parent))
            case "scoped_identifier" | "import_declaration" | "package_declaration":
                return self._dotted_use(node if is_first else parent)
            case "annotation" | "marker_annotation" | "record_pattern":
                return e.Use(self.name(node, TYPE))
            case "element_value_pair" if is_first:
                annotation = self.type_name(first_part(parent.parent and parent.parent.parent))
                return e.Use(e.Member(annotation, self.text(node), METHOD))
            case "switch_label":
                switch = parent.parent and parent.parent.parent and parent.parent.parent.parent
                constant = e.Member(self.value(first_part(switch)), self.text(node), VALUE)
                return e.Use(e.First([constant, self.name(node, VALUE)]))
        return e.Use(self.value(node))

    def referred(self, reference: Node) -> e.Expr:
        """What `a::b` or `A::new` names."""
        owner, name = self.value(first_part(reference)), self.text(reference.children[-1])
        return owner if name == "new" else e.Member(owner, name, METHOD)

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted where a lambda stands."""
        parent = node.parent
        if parent is None:
            return None
        match parent.type:
            case "argument_list" if holder := parent.parent:
                is_method = holder.type == "method_invocation"
                call = self.call(holder) if is_method else self.construction(holder)
                return call and e.Expected(call, parts(parent).index(node))
            case "variable_declarator":
                return self.type(parent.parent and parent.parent.child_by_field_name("type"))
            case "assignment_expression" | "cast_expression":
                return self.value(parent)
            case "parenthesized_expression" | "ternary_expression":
                return self.context(parent)
            case "lambda_expression":
                return e.SignaturePart(self.context(parent))
            case "return_statement" if function := self.around(parent, "function"):
                return function.type if function.name else e.SignaturePart(function.value)
        return None

    def _type_use(self, node: Node, parent: Node) -> e.Use:
        whole = node
        if parent.type == "scoped_type_identifier" and node != first_part(parent):
            whole = parent
        holder = whole.parent
        if holder is not None and holder.type == "generic_type":
            holder = holder.parent
        if holder is not None and holder.type == "object_creation_expression":
            call = self.construction(holder)
            return e.Use(call.callee, call)
        return e.Use(self.type_name(whole))

    def _dotted_use(self, dotted: Node) -> e.Use | None:
        holder = dotted.parent
        while holder is not None and holder.type == "scoped_identifier":
            holder = holder.parent
        if holder is not None and holder.type == "import_declaration":
            return e.Use(self.imported(dotted), is_import=True)
        is_annotation = holder is not None and holder.type.endswith("annotation")
        return e.Use(self.type_name(dotted)) if is_annotation else None

    def _call(self, callee: e.Expr, node: Node) -> e.Call:
        arguments = [
            self.value(part)
            if part.type in ("lambda_expression", "method_reference")
            else self.later_value(part)
            for part in parts(node.child_by_field_name("arguments"))
        ]
        explicit = parts(node.child_by_field_name("type_arguments"))
        return e.Call(callee, arguments, type_arguments=[self.type(part) for part in explicit])

    def _receiver(self, node: Node) -> e.Expr:
        """What stands before the last dot. In `A.super.f()`, A is an interface or a class."""
        written = node.child_by_field_name("object")
        if written is None or written.type == "super" or not part_of_type(node, "super"):
            return self.value(written)
        for scope in self.unit.scope_at(node.start_byte).outwards():
            if scope.kind == "class" and scope.owner and scope.owner.name == self.text(written):
                return e.Super(scope.owner)
        return e.Type(self.value(written))

    def _field(self, node: Node) -> e.Expr:
        owner, name = self._receiver(node), self.text(node.child_by_field_name("field"))
        if name == "this":
            return e.Type(owner)
        if name[:1].isupper() and _PACKAGE.fullmatch(package := self.text(first_part(node))):
            owner = e.First([owner, e.Import(package, self.unit)])
        return e.Member(owner, name, VALUE | TYPE)

    def _operation(self, node: Node) -> e.Expr:
        operator = self.text(node.child_by_field_name("operator"))
        if operator in _TESTS:
            return e.Builtin("$boolean")
        # The right side first: in a long concatenation it is nearly always a string.
        operands = parts(node)[:1] if operator in ("<<", ">>", ">>>") else parts(node)[::-1]
        if any(operand.type == "string_literal" for operand in operands):
            return e.Builtin("String")
        return e.Promoted([self.later_value(operand) for operand in operands], _ARITHMETIC)
