"""Reads the `instanceof` tests of PHP's conditions, and where each of them holds."""

from __future__ import annotations

import re
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.languages.php import inference
from kodine.index.languages.php.inference import computed
from kodine.index.languages.php.lowering import NAMES, PROPERTIES
from kodine.index.languages.php.uses import Uses
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Scope

BLOCKS = ("compound_statement", "colon_block", "case_statement", "default_statement", "program")
_INSTANCEOF = re.compile(rb"instanceof", re.IGNORECASE)
_JUMPS = ("continue_statement", "break_statement")
_BOTH, _EITHER = ("&&", "and"), ("||", "or")


class _Test(NamedTuple):
    subject: Node
    classes: list[Node]
    has_passed: bool


def leaves(statement: Node | None, *, or_jumps: bool = False) -> bool:
    """Whether a statement or a block ends by leaving its function, or else its loop's round."""
    while statement is not None and statement.type in BLOCKS:
        statement = next(reversed(parts(statement)), None)
    if statement is not None and statement.type == "expression_statement":
        statement = first_part(statement)
    kind = statement.type if statement else ""
    is_exit = kind in ("return_statement", "throw_expression", "exit_statement")
    return is_exit or (or_jumps and kind in _JUMPS)


def block_end(statement: Node) -> int:
    """Up to where the statements that follow one are sure to run after it."""
    holder = statement.parent
    return holder.end_byte if holder and holder.type in BLOCKS else statement.end_byte


class Narrowing(Uses):
    """The part of the binder that reads tests of types."""

    def read_tests(self, node: Node, scope: Scope) -> None:
        """Takes a branching statement or expression, or a logical operator."""
        field = node.child_by_field_name
        condition = field("condition") or field("left") or field("conditional_expressions")
        if condition is None or not self.holds(_INSTANCEOF, condition):
            return
        after, body = condition.end_byte, field("body")
        if node.type == "binary_expression":
            if (operator := self.text(field("operator")).lower()) in (*_BOTH, *_EITHER):
                self._assume(condition, operator in _BOTH, scope, after, node.end_byte)
        elif node.type == "match_conditional_expression":
            if len(choices := parts(condition)) == 1:
                self._assume(choices[0], True, scope, after, node.end_byte)
        elif body is not None:
            whole = node.parent if node.type == "else_if_clause" and node.parent else node
            is_guard = node.type == "if_statement" and leaves(body, or_jumps=True)
            end = block_end(node) if is_guard else whole.end_byte
            self._assume(condition, True, scope, after, body.end_byte)
            self._assume(condition, False, scope, body.end_byte, end)

    def read_assertion(self, statement: Node, scope: Scope) -> None:
        """Takes a statement that may be `assert(...)` or PHPUnit's `assertInstanceOf(...)`."""
        if (call := first_part(statement)) is None:
            return
        field = call.child_by_field_name
        name = self.text(field("function") or field("name")).lstrip("\\")
        if name not in ("assert", "assertInstanceOf"):
            return
        given = [first_part(argument) for argument in parts(field("arguments"))]
        span = statement.end_byte, block_end(statement)
        if name == "assert" and given:
            self._assume(given[0], True, scope, *span)
        elif len(given) > 1 and given[0] and given[1] and self.text(given[0]).endswith("::class"):
            self._add(_Test(given[1], parts(given[0])[:1], True), scope, *span)

    def _assume(self, test: Node | None, truth: bool, scope: Scope, start: int, end: int) -> None:
        for shown in self._tests(test, truth) if start < end else ():
            self._add(shown, scope, start, end)

    def _add(self, test: _Test, scope: Scope, start: int, end: int) -> None:
        subject = test.subject
        rule = inference.narrowed if test.has_passed else inference.excluded
        tested = e.Lazy(lambda: e.Either([self._tested_type(node) for node in test.classes]))
        to = computed(rule, self.later_operand(subject), tested)
        if subject.type in PROPERTIES or self.text(subject) == "$this":
            self.narrow(scope, subject, start, end, to)
        elif name := self._variable_name(subject):
            self.narrow(scope, name, start, end, to)

    def _variable_name(self, subject: Node | None) -> Node | None:
        if subject is not None and subject.type == "parenthesized_expression":
            return self._variable_name(first_part(subject))
        if subject is not None and subject.type == "assignment_expression":
            subject = subject.child_by_field_name("left")
        return first_part(subject) if subject and subject.type == "variable_name" else None

    def _tested_type(self, named: Node) -> e.Expr:
        if named.type not in (*NAMES, "relative_scope"):
            return None
        written = self.text(named)
        return self.instance_named("self" if written == "static" else written, named.start_byte)

    def _tests(self, node: Node | None, truth: bool) -> list[_Test]:
        """What is known if a condition has this truth value."""
        if node is None:
            return []
        if node.type == "parenthesized_expression":
            return self._tests(first_part(node), truth)
        field = node.child_by_field_name
        operator, left, right = self.text(field("operator")).lower(), field("left"), field("right")
        if operator == "!":
            return self._tests(field("argument"), not truth)
        if operator == "instanceof" and left is not None and right is not None:
            return [_Test(left, [right], truth)]
        if operator not in (*_BOTH, *_EITHER):
            return []
        first, second = self._tests(left, truth), self._tests(right, truth)
        if (operator in _BOTH) == truth:
            return first + second
        # Either side may be the one that decided, so only what both say of one subject holds.
        return [
            _Test(one.subject, one.classes + other.classes, True)
            for one in first
            for other in second
            if one.has_passed and other.has_passed
            if self.text(one.subject) == self.text(other.subject)
        ]
