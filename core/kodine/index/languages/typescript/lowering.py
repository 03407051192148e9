"""Turns the expressions of TypeScript and JavaScript into the resolver's."""

from __future__ import annotations

from functools import partial

from tree_sitter import Node

from kodine.index.languages.typescript.type_lowering import TypeLowering
from kodine.index.languages.typescript.types import operators as o
from kodine.index.languages.typescript.types.operators import awaited, element
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Resolution
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Scope
from kodine.index.syntax.expressions import VALUE
from kodine.index.syntax.unit import SourceUnit

__all__ = ["FUNCTIONS", "PATHS", "WRAPPERS", "Lowering", "awaited", "element"]

FUNCTIONS = ("arrow_function", "function_expression", "generator_function")
WRAPPERS = frozenset(
    {"parenthesized_expression", "non_null_expression", "satisfies_expression", "jsx_expression"}
    | {"instantiation_expression"}
)
PATHS = ("member_expression", "subscript_expression")
_ARITHMETIC = ("-", "*", "/", "%", "**", "|", "&", "^", "<<", ">>", ">>>")
_CLASSES = {"template_string": "String", "regex": "RegExp"}
_COMPARISONS = ("==", "===", "!=", "!==", "<", ">", "<=", ">=", "in", "instanceof")
_MAX_OBJECTS_IN_TUPLE = 4
_MAX_ITEMS = 200
_MAX_CONSTANT = 100


class Lowering(TypeLowering):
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
                return self.import_type(node) or self.name(node, VALUE)
            case "member_expression" if self.path_of(node) == "module.exports":
                return self.own_module()
            case "member_expression":
                owner, name = self.tested(parts(node)[0]), self.text(parts(node)[-1])
                if name == "prototype":
                    return e.Call(owner, constructs=True, is_incomplete=True)
                if isinstance(owner, e.Name) and owner.name == "exports":
                    owner = e.First([owner, self.own_module()])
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
            case "assignment_expression" if self.text(field("left")) == "module.exports":
                return e.First([self.value(field("right")), self.own_module()])
            case "assignment_expression" | "augmented_assignment_expression":
                return e.First([self.value(field("right")), self.value(field("left"))])
            case "sequence_expression":
                return self.value(parts(node)[-1])
            case "ternary_expression":
                return e.Either(
                    [self.value(field("consequence")), self.value(field("alternative"))]
                )
            case "binary_expression" | "unary_expression" if node.named_child_count:
                return self._operation(node)
            case "string" | "number" | "true" | "false":
                return self._constant(node)
            case "subscript_expression":
                return self._indexed(self.tested(field("object")), field("index"))
            case "array":
                return self._array(node)
            case "null" | "undefined":
                return e.Null()
            case "object" if declaration := self.declared_by(node):
                return e.This(declaration)
            case "parenthesized_expression" if cast := self.documented_type(node):
                return cast
            case _ if kind in WRAPPERS:
                return self.value(first_part(node))
            case _ if kind in (*FUNCTIONS, "class") and (declaration := self.declared_by(node)):
                return e.Declared(declaration)
        return e.Builtin(_CLASSES[kind]) if kind in _CLASSES else None

    def module(self, string: Node | None) -> e.Import:
        return e.Import(self.text(string)[1:-1], self.unit)

    def required(self, node: Node | None) -> e.Expr:
        """What `require("a")` or `require("a").b` gives, and None for anything else."""
        if node is not None and node.type == "member_expression":
            return self.required(first_part(node)) and self.value(node)
        is_call = node is not None and node.type == "call_expression"
        return self.value(node) if is_call and self.text(first_part(node)) == "require" else None

    def documented_type(self, node: Node) -> e.Expr:
        """The type that a comment gives to what follows it."""
        return None

    def later_tested(self, node: Node | None) -> e.Expr:
        is_path = node is not None and node.type in PATHS
        return e.Lazy(partial(self.tested, node)) if is_path else self.later_value(node)

    def tested(self, node: Node | None) -> e.Expr:
        """Its value, after the tests around it. Those of a plain name are applied to the name."""
        if node is None or node.type not in PATHS:
            return self.value(node)
        offset, path = node.start_byte, self.path_of(node)
        tests = [
            test
            for scope in self.unit.scope_at(offset).outwards()
            for test in scope.narrowings
            if test.name == path and test.start <= offset < test.end
        ]
        tests.sort(key=lambda test: test.start)
        return o.Narrowed(self.value(node), [t.type for t in tests]) if tests else self.value(node)

    def path_of(self, node: Node) -> str:
        """The text by which tests of `a.b` and of `a?.b` are known."""
        return self.text(node).replace("?.", ".") if node.end_byte - node.start_byte < 200 else ""

    def own_module(self) -> e.Expr:
        return e.Computed(partial(module_of, self.unit))

    def _constant(self, node: Node) -> e.Expr:
        text = self.text(node)
        if node.type in ("true", "false"):
            return o.Constant(text, "Boolean")
        if node.type != "string":
            return o.Constant(text, "Number")
        return (
            o.Constant(text[1:-1], "String") if len(text) < _MAX_CONSTANT else e.Builtin("String")
        )

    def _operation(self, node: Node) -> e.Expr:
        operator = self.text(node.child_by_field_name("operator"))
        if operator == "!" or operator in _COMPARISONS:
            return e.Builtin("Boolean")
        if node.type == "unary_expression":
            is_negative = operator == "-" and parts(node)[0].type == "number"
            return self._constant(node) if is_negative else None
        if operator in _ARITHMETIC:
            return e.Builtin("Number")
        sides = parts(node)[1:] if operator == "&&" else parts(node)
        # An empty fallback, as in `options || {}`, adds nothing to the type.
        sides = [
            s for s in sides if s.named_child_count or s.type not in ("object", "array")
        ] or sides
        return e.Either([*map(self.later_value, sides)]) if operator in ("&&", "||", "??") else None

    def _array(self, node: Node) -> e.Expr:
        items, holder = parts(node), node.parent
        is_plain = 0 < len(items) <= _MAX_ITEMS and all(i.type != "spread_element" for i in items)
        is_table = sum(item.type == "object" for item in items) > _MAX_OBJECTS_IN_TUPLE
        if is_plain and not is_table and holder and holder.type in ("arguments", "as_expression"):
            return e.Items([*map(self.later_value, items)])
        values = [*map(self.item, items[:_MAX_ITEMS])]
        return e.Builtin("Array", [e.Either([*values, None] if items[_MAX_ITEMS:] else values)])

    def item(self, node: Node) -> e.Expr:
        """What one entry of an array literal or of a list of arguments adds."""
        is_spread = node.type == "spread_element"
        return element(self.value(first_part(node))) if is_spread else self.later_value(node)

    def _indexed(self, owner: e.Expr, index: Node | None) -> e.Expr:
        written, by_key = self.text(index), o.Applied(o.ITEM, [owner, self.later_value(index)])
        if index is not None and index.type in ("identifier", "member_expression"):
            # A member with a computed name is kept under the text of its key.
            return e.First([e.Member(owner, f"[{written}]", VALUE), by_key])
        return by_key

    def _call(self, node: Node) -> e.Expr:
        function, listed = parts(node)[0], node.child_by_field_name("arguments")
        given = parts(listed) if listed is not None and listed.type == "arguments" else []
        if self.text(function) in ("require", "import") and given and given[0].type == "string":
            is_awaited = (
                function.type == "import" and node.parent and node.parent.type != "type_query"
            )
            module = self.module(given[0])
            return e.Builtin("Promise", [module]) if is_awaited else module
        callee, constructs = self.value(function), node.type == "new_expression"
        if function.type == "super" and (owner := self.around(node, "class")):
            callee, constructs = e.ClassOf(next(iter(owner.bases), None)), True
        elif isinstance(callee, e.Member) and callee.name == "bind" and len(given) == 1:
            return callee.of
        arguments = [
            self.value(part) if part.type in FUNCTIONS else self.later_tested(part)
            for part in given
        ]
        typed, is_tagged = node, listed is not None and listed.type == "template_string"
        if is_tagged and function.type == "non_null_expression":
            # See `repairs`, which shows the grammar a `!` after the type arguments of a tag.
            typed = first_part(function) or node
        explicit = [self.type(part) for part in parts(typed.child_by_field_name("type_arguments"))]
        is_incomplete = is_tagged or any(part.type == "spread_element" for part in given)
        return e.Call(callee, arguments, {}, explicit, constructs, is_incomplete)


def module_of(unit: SourceUnit, resolver: Resolver) -> Resolution:
    """What `module.exports` is, inside the module itself."""
    return resolver.modules.imported_module(resolver.modules.module_of(unit))
