"""Reads the variables, functions and blocks of TypeScript and JavaScript."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.typescript.lowering import FUNCTIONS, Lowering, awaited, element
from kodine.index.resolver.support import support_of
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import TYPE, VALUE
from kodine.index.syntax.unit import SourceUnit

_NAMED_FUNCTIONS = ("function_declaration", "generator_function_declaration", "function_signature")
_BLOCKS = ("statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body")
_DEFINES = re.compile(rb"\b(?:function|class|interface|enum|type)\b|=>|\)\s*\{|this\.\w+\s*=[^=]")
_INSTANCE_TEST = re.compile(rb"instanceof")
_TESTED = ("identifier", "member_expression")
_MAX_TESTS = 12
_JUMPS = frozenset(f"{word}_statement" for word in ("return", "throw", "continue", "break"))


class FunctionBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.is_untyped = unit.syntax.language.name == "JavaScript"
        self.generics: dict[Scope, Declaration] = {}
        """The declaration whose type parameters a scope holds."""
        self._patterns: dict[int, e.Expr] = {}
        self.handlers: dict[str, Handler] = {
            "lexical_declaration": self.variables,
            "variable_declaration": self.variables,
            "return_statement": self._return,
            "if_statement": self._condition,
            "ternary_expression": self._condition,
            "binary_expression": self._operation,
            "conditional_type": self._conditional_type,
            "mapped_type_clause": self._inferred_type,
            **dict.fromkeys(_NAMED_FUNCTIONS, self.named_function),
            **dict.fromkeys((*FUNCTIONS, "function_type", "constructor_type"), self.lambda_),
            **dict.fromkeys(_BLOCKS, self._block),
        }

    def inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self.handlers)

    def visit(self, node: Node | None, scope: Scope) -> None:
        self.walk([node] if node else (), scope, self.handlers)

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
            found = self.bind(name, self.later_value(value), whole, holder, kind, written)
            declared += found
            self.walk([part for part in parts(declarator) if part != value], scope, self.handlers)
            self.initialise(found[0] if name.type == "identifier" else None, value, scope)
        return declared

    def initialise(self, holder: Declaration | None, value: Node | None, scope: Scope) -> None:
        """A name that is given a function is that function."""
        if holder is None or value is None or value.type not in FUNCTIONS or holder.type:
            count = len(scope.names.get("", ()))
            self.visit(value, scope)
            made = scope.names.get("", [])[count:]
            if holder is not None and len(made) == 1 and made[0].node == value:
                made[0].name, made[0].traits = holder.name, made[0].traits | d.UNLISTED
            return
        holder.kind = "function" if holder.kind in ("variable", "local") else "method"
        holder.value = e.Lazy(partial(self.context, value))
        self.function(holder, value, scope)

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
                inner, taken = parts(part)[-1], e.Member(value, self.text(first_part(part)), VALUE)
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
        function.value = e.Lazy(partial(self.context, node))
        self.function(function, node, scope)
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
                parameter = self.declare(scope, name, "type_parameter", written, space=TYPE)
                parameter.type = self.later_type(written.child_by_field_name("constraint"))
                generic.type_parameters = [*generic.type_parameters, parameter]
                self.generics[scope] = generic
        self.inside(listed, scope)

    def _signature(self, node: Node, body: Node | None, scope: Scope) -> None:
        function, field = scope.owner, node.child_by_field_name
        assert function is not None
        self.type_parameters(function, node, scope)
        if node.type in FUNCTIONS and (name := field("name")):
            own = self.declare_import(scope, name, node, e.Declared(function))
            own.space = VALUE
        bare = field("parameter")
        self._parameters(function, [bare] if bare else parts(field("parameters")), scope)
        result = field("return_type") or field("type")
        self.visit(result, scope)
        function.type, function.returned = self.later_type(result), []
        if body is not None and body.type == "statement_block":
            self.open("block", scope, body, fill=partial(self.inside, body))
        elif body is not None:
            function.returned.append(self.later_value(body))
            self.visit(body, scope)

    def _parameters(self, function: Declaration, listed: list[Node], scope: Scope) -> None:
        parameters: list[Parameter] = []
        for node in listed:
            field = node.child_by_field_name
            pattern, written, default = field("pattern") or node, field("type"), field("value")
            self.inside(node, scope)
            if pattern.type == "this":
                self.receivers[scope] = function.this_type = self.later_type(written)
                continue
            gathers = pattern.type == "rest_pattern"
            given: e.Expr = e.SignaturePart(function.value, len(parameters))
            value = None if gathers else e.First([given, self.later_value(default)])
            target = (first_part(pattern) if gathers else None) or pattern
            for declared in self.bind(target, value, node, scope, "parameter", written):
                members = function.parent.names.get(declared.name, ())
                declared.first = next((m for m in members if m.token == declared.token), None)
            each = element(self.later_type(written)) if gathers else self.later_type(written)
            is_optional = default is not None or node.type == "optional_parameter"
            parameters.append(Parameter(self.text(target), each, is_optional, gathers))
        function.parameters = parameters

    def _block(self, node: Node, outer: Scope) -> None:
        scope, field = self.open("block", outer, node), node.child_by_field_name
        if node.type == "catch_clause" and (caught := field("parameter")):
            self.bind(caught, None, caught, scope, "local")
        elif node.type == "for_in_statement" and field("kind") and (left := field("left")):
            item = element(self.later_value(field("right")))
            value = awaited(item) if part_of_type(node, "of") else e.Builtin("String")
            self.bind(left, value, left, scope, "local")
        self.inside(node, scope)

    def _return(self, node: Node, scope: Scope) -> None:
        function = scope.nearest("function")
        if function is not None and function.returned is not None:
            function.returned.append(self.later_value(first_part(node)) or e.Null())
        self.inside(node, scope)

    def _conditional_type(self, node: Node, scope: Scope) -> None:
        """What `infer` names is in scope in the branches too, however deep it stands."""
        if pattern := node.child_by_field_name("right"):
            self.walk([pattern], scope, {"infer_type": self._inferred_type})
        self.inside(node, scope)

    def _inferred_type(self, node: Node, scope: Scope) -> None:
        if name := first_part(node):
            self.declare(scope, name, "type_parameter", node, space=TYPE)
        self.inside(node, scope)

    def _condition(self, node: Node | None, scope: Scope) -> None:
        # A loop, since a chain of `else if` can be very long.
        while node is not None and node.type in ("if_statement", "ternary_expression"):
            field = node.child_by_field_name
            test, then, otherwise = field("condition"), field("consequence"), field("alternative")
            if test is not None and then is not None:
                self._tests(test, True, (test.start_byte, then.end_byte), scope)
                last = (parts(then)[-1:] or [then])[0] if then.type == "statement_block" else then
                end = scope.end if last.type in _JUMPS else node.end_byte
                self._tests(test, False, (then.end_byte, end), scope)
            self.walk([part for part in (test, then) if part], scope, self.handlers)
            is_clause = otherwise is not None and otherwise.type == "else_clause"
            node = first_part(otherwise) if is_clause else otherwise
        self.visit(node, scope)

    def _operation(self, node: Node, scope: Scope) -> None:
        """In `a && b`, b runs only where a holds."""
        operands: list[Node] = []
        while node.type == "binary_expression" and len(sides := parts(node)) == 2:
            operator = node.child_by_field_name("operator")
            if operator and operator.type in ("&&", "||") and len(operands) < _MAX_TESTS:
                self._tests(sides[0], operator.type == "&&", sides[1].byte_range, scope)
            node = sides[0]
            operands.append(sides[1])
        operands += parts(node) if node.type == "binary_expression" else [node]
        self.walk(operands[::-1], scope, self.handlers)

    def _tests(self, test: Node, outcome: bool, span: tuple[int, int], scope: Scope) -> None:
        """Notes what is known in `span`, given that `test` came out so."""
        if not self.is_untyped or self.holds(_INSTANCE_TEST, test):
            for subject, shown in self._shown(test, outcome, _MAX_TESTS):
                self.narrow(scope, subject, max(span[0], test.end_byte), span[1], shown)

    def _shown(self, test: Node, outcome: bool, depth: int) -> list[tuple[Node, e.Expr]]:
        operator, inner = self.text(test.child_by_field_name("operator")), parts(test)
        if not depth or not inner:
            return []
        if test.type == "parenthesized_expression" or operator in ("!", "&&" if outcome else "||"):
            outcome = outcome != (operator == "!")
            return [found for part in inner for found in self._shown(part, outcome, depth - 1)]
        if operator in ("&&", "||") and len(inner) == 2:
            left, right = (self._shown(side, outcome, depth - 1) for side in inner)
            others = {self.text(subject): shown for subject, shown in right}
            return [
                (subject, e.Either([shown, others[self.text(subject)]]))
                for subject, shown in left
                if self.text(subject) in others
            ]
        found: list[tuple[Node | None, e.Expr]] = []
        if outcome and operator == "instanceof":
            found = [
                (inner[0], e.Call(self.later_value(inner[-1]), constructs=True, is_incomplete=True))
            ]
        elif outcome and test.type == "call_expression":
            result = self.later_value(test)
            found = [(first_part(test.child_by_field_name("arguments")), e.invoke(result, "$is"))]
            if inner[0].type == "member_expression":
                found.append((first_part(inner[0]), e.invoke(result, "$receiverIs")))
        return [(node, shown) for node, shown in found if node and node.type in _TESTED]


def _function_body(scope: Scope) -> Scope:
    """Where a `var` belongs."""
    while scope.kind == "block" and not scope.owner and scope.parent:
        if scope.parent.kind == "function":
            break
        scope = scope.parent
    return scope
