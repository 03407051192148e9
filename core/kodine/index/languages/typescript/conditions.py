"""Notes what conditions show of the values that they test, and where that holds."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.languages.typescript.jsdoc import DocumentedBinder
from kodine.index.languages.typescript.lowering import PATHS
from kodine.index.languages.typescript.types.operators import ALL, Applied, Selected, Test
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Narrowing, Scope
from kodine.index.syntax.unit import SourceUnit

_INSTANCE_TEST = re.compile(rb"instanceof")
_BREAK = re.compile(rb"\bbreak\b")
_TESTED = ("identifier", *PATHS)
_ASSERTS = re.compile(r"(?:assert|invariant)[\w.]*")
_ASSERTS_CONDITION = ("assert", "assert.ok", "invariant")
_SELECTING = ("filter", "find", "findLast")
_CONSTANTS = ("string", "number", "true", "false", "member_expression", "identifier")
_MAX_TESTS = 12
_JUMPS = frozenset(f"{word}_statement" for word in ("return", "throw", "continue", "break"))

_Shown = list[tuple[Node, e.Expr]]
"""Each value that is tested, with what the test has shown of it."""


class ConditionBinder(DocumentedBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._scope: Scope | None = None
        """The scope of the condition that is being read."""
        self.handlers |= {
            "if_statement": self._condition,
            "ternary_expression": self._condition,
            "binary_expression": self._logical,
            "switch_statement": self._switch,
            "while_statement": self._loop,
            "expression_statement": self.statement,
        }

    def lower_value(self, node: Node) -> e.Expr:
        """A lambda that tests its parameter is a type guard, though it does not say so."""
        value = super().lower_value(node)
        callee = value.callee if isinstance(value, e.Call) else None
        if isinstance(callee, e.Member) and callee.name in _SELECTING:
            return self._selection(value, first_part(node.child_by_field_name("arguments")))
        return value

    def _selection(self, call: e.Expr, function: Node | None) -> e.Expr:
        body = function and function.child_by_field_name("body")
        if function is None or body is None or self.is_untyped:
            return call
        parameter = function.child_by_field_name("parameter") or first_part(
            function.child_by_field_name("parameters")
        )
        outer, self._scope = self._scope, None
        shown, self._scope = self._shown(body, True, _MAX_TESTS), outer
        tests = [test for subject, test in shown if self.text(subject) == self.text(parameter)]
        return Selected(call, tests) if tests else call

    def call(self, node: Node | None) -> e.Call | None:
        value = self.value(node)
        value = value.call if isinstance(value, Selected) else value
        return value if isinstance(value, e.Call) else None

    def statement(self, node: Node, scope: Scope) -> None:
        """What an assertion shows holds for the rest of its block."""
        call = first_part(node)
        name = self.text(first_part(call)) if call and call.type == "call_expression" else ""
        if call is not None and _ASSERTS.fullmatch(name) and _stands_alone(node):
            condition = first_part(call.child_by_field_name("arguments"))
            test = condition if condition and name in _ASSERTS_CONDITION else call
            self._tests(test, True, (node.end_byte, scope.end), scope)
        self.inside(node, scope)

    def _loop(self, node: Node, scope: Scope) -> None:
        if test := node.child_by_field_name("condition"):
            self._tests(test, True, node.byte_range, scope)
        self.inside(node, scope)

    def _condition(self, node: Node | None, scope: Scope) -> None:
        # A loop, since a chain of `else if` can be very long.
        while node is not None and node.type in ("if_statement", "ternary_expression"):
            field = node.child_by_field_name
            test, then, otherwise = field("condition"), field("consequence"), field("alternative")
            if test is not None and then is not None:
                self._tests(test, True, (test.start_byte, then.end_byte), scope)
                end = scope.end if _jumps(then) and _stands_alone(node) else node.end_byte
                self._tests(test, False, (then.end_byte, end), scope)
                if _stands_alone(node) and _jumps(first_part(otherwise) or node):
                    self._tests(test, True, (node.end_byte, scope.end), scope)
            self.walk([part for part in (test, then) if part], scope, self.handlers)
            is_clause = otherwise is not None and otherwise.type == "else_clause"
            node = first_part(otherwise) if is_clause else otherwise
        self.visit(node, scope)

    def _logical(self, node: Node, scope: Scope) -> None:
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

    def _switch(self, node: Node, scope: Scope) -> None:
        subject = first_part(node.child_by_field_name("value"))
        cases = [] if self.is_untyped else parts(node.child_by_field_name("body"))
        labels = [label for case in cases if (label := case.child_by_field_name("value"))]
        falling: list[Node | None] = []
        self._scope = scope
        # The labels of the cases after which the code below the statement does not run.
        left: list[Node] = []
        for case in cases:
            falling.append(case.child_by_field_name("value"))
            body = case.children_by_field_name("body")
            reached = [label for label in falling if label is not None]
            if not body or subject is None:
                continue
            span = body[0].start_byte, case.end_byte
            if subject.type == "true" and len(reached) == len(falling) == 1:
                self._tests(reached[0], True, span, scope)
            elif len(reached) == len(falling):
                self._note(self._compared(subject, reached, holds=True), span, scope)
            else:
                others = [label for label in labels if label not in reached]
                self._note(self._compared(subject, others, holds=False), span, scope)
            if _jumps(body[-1]):
                left += [] if self.holds(_BREAK, case) else reached
                falling = []
        if left and subject is not None and _stands_alone(node):
            self._note(self._compared(subject, left, False), (node.end_byte, scope.end), scope)
        self.inside(node, scope)

    def _tests(self, test: Node, outcome: bool, span: tuple[int, int], scope: Scope) -> None:
        """Notes what is known in `span`, given that `test` came out so."""
        start, self._scope = max(span[0], test.end_byte), scope
        if start < span[1] and (not self.is_untyped or self.holds(_INSTANCE_TEST, test)):
            self._note(self._shown(test, outcome, _MAX_TESTS), (start, span[1]), scope)

    def _note(self, shown: _Shown, span: tuple[int, int], scope: Scope) -> None:
        noted = (Narrowing(self.path_of(subject), *span, test) for subject, test in shown)
        scope.narrowings = [*scope.narrowings, *(test for test in noted if test.name)]

    def _shown(self, test: Node, outcome: bool, depth: int) -> _Shown:
        operator, inner = self.text(test.child_by_field_name("operator")), parts(test)
        if depth and test.type == "identifier" and (held := self._constant_value(test)):
            return self._shown(held, outcome, depth - 1)
        if not depth or not inner:
            return []
        if test.type == "parenthesized_expression" or operator in ("!", "&&" if outcome else "||"):
            outcome = outcome != (operator == "!")
            return [found for part in inner for found in self._shown(part, outcome, depth - 1)]
        if operator in ("&&", "||") and len(inner) == 2:
            return self._either(*(self._shown(side, outcome, depth - 1) for side in inner))
        if operator in ("===", "==", "!==", "!=") and len(inner) == 2:
            holds = outcome == (operator[0] == "=")
            is_reversed = inner[0].type not in ("member_expression", "unary_expression")
            is_reversed &= inner[1].type != "string" and not self._origin(inner[0])
            subject, other = inner[::-1] if is_reversed else inner
            return self._compared(subject, [other], holds)
        found: list[tuple[Node | None, e.Expr]] = []
        if operator == "instanceof":
            made = e.Call(self.later_value(inner[-1]), constructs=True, is_incomplete=True)
            found = [(inner[0], Test("is", outcome, "", [made]))]
        elif operator == "in" and inner[0].type == "string":
            found = [(inner[-1], Test("has", outcome, self.text(inner[0])[1:-1]))]
        elif test.type == "member_expression":
            found = [(inner[0], Test("truthy", outcome, self.text(inner[-1])))]
        elif test.type == "call_expression":
            guards = {"$is": first_part(test.child_by_field_name("arguments"))}
            if inner[0].type == "member_expression":
                guards["$receiverIs"] = first_part(inner[0])
            for name, guarded in guards.items():
                tested = e.invoke(self.later_value(test), name)
                found.append((guarded, Test("is", outcome, "", [tested])))
        return [(node, shown) for node, shown in found if node and node.type in _TESTED]

    def _compared(self, subject: Node, values: list[Node], holds: bool) -> _Shown:
        """What is shown if `subject` has one of these values, or has none of them."""
        inner = parts(subject)
        if subject.type == "identifier" and all(value.type in _CONSTANTS for value in values):
            constants = [*map(self.later_value, values)]
            shown: _Shown = []
            if all(value.type == "string" for value in values):
                shown.append((subject, Test("equals", holds, "", constants)))
            if origin := self._origin(subject):
                shown.append((origin[0], Test("equals", holds, origin[1], constants)))
            return shown
        if (
            not inner
            or inner[0].type not in _TESTED
            or any(v.type not in _CONSTANTS for v in values)
        ):
            return []
        if subject.type == "member_expression":
            constants = [*map(self.later_value, values)]
            return [(inner[0], Test("equals", holds, self.text(inner[-1]), constants))]
        is_typeof = self.text(subject.child_by_field_name("operator")) == "typeof"
        if is_typeof and [value.type for value in values] == ["string"]:
            return [(inner[0], Test("typeof", holds, self.text(values[0])[1:-1]))]
        return []

    def _declarator(self, name: Node) -> Node | None:
        """That of the constant which a name refers to, as far as the file has been read."""
        word, scopes = self.text(name), self._scope.outwards() if self._scope else ()
        found = next(
            (s.names[word][0] for s in scopes if s.kind != "class" and word in s.names), None
        )
        if name.type != "identifier" or found is None or found.kind != "local":
            return None
        is_constant = self.unit.source.data.startswith(b"const", found.node.start_byte)
        return first_part(found.node) if is_constant else None

    def _constant_value(self, name: Node) -> Node | None:
        """The condition in `const isCat = pet.kind === "cat"`."""
        declarator = self._declarator(name)
        is_plain = declarator is not None and self.text(first_part(declarator)) == self.text(name)
        return declarator.child_by_field_name("value") if declarator and is_plain else None

    def _origin(self, name: Node) -> tuple[Node, str] | None:
        """The object and the member that `const { kind } = pet` or `= pet.kind` has read."""
        if (declarator := self._declarator(name)) is None:
            return None
        word, value = self.text(name), declarator.child_by_field_name("value")
        if value is None or value.type not in _TESTED:
            return None
        target = parts(declarator)[0]
        if target.type == "object_pattern":
            return (value, word) if word in map(self.text, parts(target)) else None
        is_member = target.type == "identifier" and value.type == "member_expression"
        return (parts(value)[0], self.text(parts(value)[-1])) if is_member else None

    def _either(self, left: _Shown, right: _Shown) -> _Shown:
        """Where one of two conditions holds, only a value that both test is narrowed."""
        found: _Shown = []
        for path, subject in {self.path_of(subject): subject for subject, _ in left}.items():
            sides = [
                [t for node, t in side if self.path_of(node) == path] for side in (left, right)
            ]
            if all(sides):
                found.append((subject, e.Either([Applied(ALL, tests) for tests in sides])))
        return found


def _jumps(statement: Node) -> bool:
    """Whether the code after it is not reached through it."""
    while statement.type == "statement_block" and (inner := parts(statement)):
        statement = inner[-1]
    return statement.type in _JUMPS


def _stands_alone(condition: Node) -> bool:
    """Whether all the code that follows it in its scope runs after it."""
    holder = condition.parent
    while holder is not None and holder.type == "else_clause" and holder.parent:
        earlier = holder.parent.child_by_field_name("consequence")
        if earlier is None or not _jumps(earlier):
            return False
        holder = holder.parent.parent
    return holder is not None and holder.type in ("statement_block", "program")
