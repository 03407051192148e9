"""Reads the variables, functions and blocks of TypeScript and JavaScript."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.typescript.conditions import ConditionBinder
from kodine.index.languages.typescript.frameworks.base import callback_title
from kodine.index.languages.typescript.jsdoc import Comment
from kodine.index.languages.typescript.lowering import FUNCTIONS
from kodine.index.languages.typescript.types import operators as o
from kodine.index.languages.typescript.types.operators import awaited, element
from kodine.index.resolver.support import support_of
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import VALUE
from kodine.index.syntax.unit import SourceUnit

_NAMED_FUNCTIONS = ("function_declaration", "generator_function_declaration", "function_signature")
_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body")
_DEFINES = re.compile(rb"\b(?:function|class|interface|enum|type)\b|=>|\)\s*\{|this\.\w+\s*=[^=]")
_CONSTANTS = ("string", "number", "true", "false", "ternary_expression", "member_expression")
_AROUND_HANDLERS = (
    *("arguments", "call_expression", "new_expression", "member_expression"),
    *("as_expression", "satisfies_expression", "parenthesized_expression"),
)
HOLDS_FUNCTION = re.compile(rb"=>|\bfunction\b|\)\s*\{")


class FunctionBinder(ConditionBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._patterns: dict[int, e.Expr] = {}
        self.handlers |= {
            "lexical_declaration": self.variables,
            "variable_declaration": self.variables,
            "return_statement": self._return,
            "conditional_type": self._conditional_type,
            **dict.fromkeys(_NAMED_FUNCTIONS, self.named_function),
            **dict.fromkeys((*FUNCTIONS, "function_type", "constructor_type"), self.lambda_),
            **dict.fromkeys(_BLOCKS, self.block),
        }

    def destructured(self, pattern: Node | None) -> e.Expr:
        if pattern is None:
            return None
        self.unit.scope_at(pattern.start_byte)
        return self._patterns.get(pattern.id)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        node = declaration.node
        if declaration.scope is None or declaration.kind == "type":
            return None
        start = next((c for c in node.children if c.type != "decorator"), node).start_byte
        return start, max(start, min(self._body_start(declaration.scope), node.end_byte))

    def _body_start(self, scope: Scope) -> int:
        node = self.unit.root.descendant_for_byte_range(scope.start, scope.end)
        body = node and node.child_by_field_name("body")
        return body.start_byte if body else scope.end

    def variables(self, node: Node, scope: Scope) -> list[Declaration]:
        holder = _function_body(scope) if node.type == "variable_declaration" else scope
        is_top = holder.kind == "module" or (holder.owner and holder.owner.kind == "namespace")
        declared: list[Declaration] = []
        declarators = [part for part in parts(node) if part.type == "variable_declarator"]
        for declarator in declarators:
            name, value = first_part(declarator), declarator.child_by_field_name("value")
            written = declarator.child_by_field_name("type")
            whole = node if len(declarators) == 1 else declarator
            if name is None:
                continue
            kind: DeclarationKind = "variable" if is_top else "local"
            if imported := self.required(value):
                declared += self.bind(name, imported, whole, holder, "import")
                continue
            is_constant = self.unit.source.data.startswith(b"const", node.start_byte)
            held = self.later_tested(value) if is_constant else self.changing_value(value)
            documented = (
                None if value and value.type in FUNCTIONS else self.documented_type(declarator)
            )
            found = self.bind(name, documented or held, whole, holder, kind, written)
            if documented and name.type == "identifier":
                found[0].type = documented
            declared += found
            self.walk([part for part in parts(declarator) if part != value], scope, self.handlers)
            self.initialise(found[0] if name.type == "identifier" else None, value, scope)
        return declared

    def changing_value(self, value: Node | None) -> e.Expr:
        """What a variable holds that starts with this value, and may be given others."""
        is_constant = value is not None and value.type in _CONSTANTS
        return (
            o.Applied(o.WIDENED, [self.later_value(value)])
            if is_constant
            else self.later_value(value)
        )

    def initialise(self, holder: Declaration | None, value: Node | None, scope: Scope) -> None:
        """A name that is given a function is that function."""
        if holder is None or value is None or value.type not in FUNCTIONS or holder.type:
            count = len(scope.names.get("", ()))
            self.visit(value, scope)
            made = scope.names.get("", [])[count:]
            for inner in made if holder is not None else ():
                if holder and (inner.node == value or self._holds_handlers(inner, holder, value)):
                    inner.name, inner.traits = holder.name, inner.traits | d.UNLISTED
            return
        holder.kind = "function" if holder.kind in ("variable", "local") else "method"
        holder.value = self.later_context(value, holder)
        self.function(holder, value, scope)

    def _holds_handlers(self, inner: Declaration, holder: Declaration, value: Node | None) -> bool:
        """Whether it is the object in `api = router({ remove() {} })`, which reads as `api`."""
        if inner.node_type != "object" or holder.kind not in ("variable", "field"):
            return False
        if holder.kind == "field" and not (holder.owner and holder.owner.name):
            return False
        outer = inner.node.parent
        while outer is not None and outer != value and outer.type in _AROUND_HANDLERS:
            outer = outer.parent
        return outer == value and self.holds(HOLDS_FUNCTION, inner.node)

    def bind(
        self,
        target: Node,
        value: e.Expr,
        whole: Node,
        scope: Scope,
        kind: DeclarationKind,
        written: Node | None = None,
    ) -> list[Declaration]:
        if target.type in ("identifier", "shorthand_property_identifier_pattern"):
            if kind == "import":
                original = (
                    value.name
                    if isinstance(value, e.Member)
                    else support_of(self.unit).modules.whole_export
                )
                return [self.declare_import(scope, target, whole, value, original)]
            declaration = self.declare(scope, target, kind, whole, space=VALUE)
            declaration.value, declaration.type = value, self.later_type(written)
            if target.type != "identifier":
                declaration.also = value
            return [declaration]
        value = self._patterns[target.id] = self.later_type(written) or value
        found: list[Declaration] = []
        at = 0
        for part in target.children:
            at += part.type == ","
            if not part.is_named or part.is_extra:
                continue
            inner, taken = part, value
            if target.type == "array_pattern" and part.type != "rest_pattern":
                taken = e.Item(value, at, element(value))
            elif part.type == "pair_pattern":
                inner, taken = (
                    parts(part)[-1],
                    e.Member(value, self.text(first_part(part)).strip("'\""), VALUE),
                )
            elif target.type == "object_pattern" and part.type != "rest_pattern":
                taken = e.Member(value, self.text(first_part(part) or part), VALUE)
            if inner.type.endswith(("assignment_pattern", "rest_pattern")):
                inner = first_part(inner) or inner
            if inner.type.endswith(("identifier", "pattern")) and inner != target:
                found += self.bind(inner, taken, whole, scope, kind)
        return found

    def named_function(self, node: Node, scope: Scope) -> list[Declaration]:
        if (name := node.child_by_field_name("name")) is None:
            return []
        function = self.declare(scope, name, "function", node, space=VALUE)
        self.function(function, node, scope)
        return [function]

    def lambda_(self, node: Node, scope: Scope) -> Declaration:
        function = self.declare_anonymous(scope, node, "function")
        function.value = self.later_context(node, function) if node.type in FUNCTIONS else None
        self.function(function, node, scope)
        if node.type in FUNCTIONS and (title := callback_title(self.unit, node)):
            function.name, function.traits = title.name, d.DECORATED
            function.place(title.token, title.call)
            self.unit.declared[function.offset] = function
        return function

    def function(self, function: Declaration, node: Node, outer: Scope) -> None:
        body = node.child_by_field_name("body")
        scope = self.open("function", outer, node, function, partial(self._signature, node, body))
        scope.may_define = body is not None and self.holds(_DEFINES, body)
        if body is None:
            function.traits |= d.OVERLOAD
        if node.type != "arrow_function" and body is not None:
            is_constructor = function.kind == "function" and function.name[:1].isupper()
            own = e.Call(e.Declared(function), constructs=True) if is_constructor else None
            self.receivers[scope] = (
                function.receiver or own or e.SignaturePart(function.value, "receiver")
            )
        if (owner := function.owner) is not None:
            instance = e.This(owner)
            if node.type != "arrow_function" or owner.node_type != "object":
                self.receivers[scope] = (
                    e.ClassOf(instance) if function.traits & d.STATIC else instance
                )

    def type_parameters(self, generic: Declaration, node: Node, scope: Scope) -> None:
        for written in parts(listed := node.child_by_field_name("type_parameters")):
            if name := written.child_by_field_name("name"):
                parameter = self.type_parameter(name, written, scope)
                parameter.type = self.later_type(written.child_by_field_name("constraint"))
                parameter.value = self.later_type(written.child_by_field_name("value"))
                generic.type_parameters = [*generic.type_parameters, parameter]
        self.inside(listed, scope)

    def _signature(self, node: Node, body: Node | None, scope: Scope) -> None:
        function, field = scope.owner, node.child_by_field_name
        assert function is not None
        self.type_parameters(function, node, scope)
        if node.type in FUNCTIONS and (name := field("name")):
            own = self.declare_import(scope, name, node, e.Declared(function))
            own.space = VALUE
        bare, comment = field("parameter"), self.comment_on(node)
        function.type_parameters = function.type_parameters or comment.type_parameters
        self._parameters(function, [bare] if bare else parts(field("parameters")), comment, scope)
        result = field("return_type") or field("type")
        self.visit(result, scope)
        function.type, function.returned = self.later_type(result) or comment.result, []
        if body is not None and part_of_type(node, "async", "*"):
            function.traits |= o.GENERATOR if part_of_type(node, "*") else o.ASYNC
        if body is not None and body.type == "statement_block":
            self.open("block", scope, body, fill=partial(self.inside, body))
        elif body is not None:
            function.returned.append(self.later_value(body))
            self.visit(body, scope)

    def _parameters(
        self, function: Declaration, listed: list[Node], comment: Comment, scope: Scope
    ) -> None:
        parameters: list[Parameter] = []
        for node in listed:
            field = node.child_by_field_name
            pattern, written, default = field("pattern") or node, field("type"), field("value")
            self.inside(node, scope)
            if pattern.type == "this":
                self.receivers[scope] = function.this_type = self.later_type(written)
                continue
            gathers = pattern.type == "rest_pattern"
            target = (first_part(pattern) if gathers else None) or pattern
            is_named = target.type == "identifier"
            documented = comment.parameter(self.text(target) if is_named else len(parameters))
            value = documented
            if not (written or documented):
                given = (o.RestOf if gathers else e.SignaturePart)(function.value, len(parameters))
                value = e.First([given, self.changing_value(default)])
            for declared in self.bind(target, value, node, scope, "parameter", written):
                declared.type = declared.type or (documented if is_named else None)
                self.describe(declared, comment)
                members = function.parent.names.get(declared.name, ())
                declared.first = next((m for m in members if m.token == declared.token), None)
            whole = self.later_type(written) or documented
            each = o.Rest(whole) if gathers and whole else whole
            is_optional = default is not None or node.type == "optional_parameter"
            parameters.append(Parameter(self.text(target), each, is_optional, gathers))
        function.parameters = parameters

    def block(self, node: Node, outer: Scope) -> None:
        scope, field = self.open("block", outer, node), node.child_by_field_name
        if node.type == "catch_clause" and (caught := field("parameter")):
            self.bind(caught, None, caught, scope, "local")
        elif node.type == "for_in_statement" and field("kind") and (left := field("left")):
            item = element(self.later_tested(field("right")))
            value = awaited(item) if part_of_type(node, "of") else e.Builtin("String")
            self.bind(left, value, left, scope, "local")
        self.inside(node, scope)

    def _return(self, node: Node, scope: Scope) -> None:
        function = scope.nearest("function")
        if function is not None and function.returned is not None:
            function.returned.append(self.later_value(first_part(node)) or e.Null())
        self.inside(node, scope)

    def _conditional_type(self, node: Node, scope: Scope) -> None:
        """What `infer` names is in scope from the pattern to the end of the first branch."""
        inner = parts(node)
        inferred = _inferred_names(inner[1]) if len(inner) == 4 else []
        if not inferred:
            self.inside(node, scope)
            return
        own = Scope("block", scope, inner[1].start_byte, inner[2].end_byte, None)
        for written in inferred:
            name, *bound = parts(written)
            if self.text(name) not in own.names:
                self.type_parameter(name, written, own).type = self.later_type(
                    next(iter(bound), None)
                )
        self.walk(inner[1:3], own, self.handlers)
        self.walk([inner[0], inner[3]], scope, self.handlers)


def _inferred_names(pattern: Node) -> list[Node]:
    found, waiting = [], [pattern]
    while waiting:
        if (node := waiting.pop()).type == "infer_type" and node.named_child_count:
            found.append(node)
        elif node.type != "conditional_type":
            waiting += reversed(node.named_children)
    return found


def _function_body(scope: Scope) -> Scope:
    """Where a `var` belongs."""
    while scope.kind == "block" and not scope.owner and scope.parent:
        if scope.parent.kind == "function":
            break
        scope = scope.parent
    return scope
