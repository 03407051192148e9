"""Narrows a union by what a condition has shown, or by the literal that is given for it."""

from collections.abc import Iterable, Sequence

from kodine.index.languages.typescript.types.algebra import NO, YES
from kodine.index.languages.typescript.types.members import is_present
from kodine.index.languages.typescript.types.operators import (
    ALL,
    Applied,
    Filled,
    Test,
)
from kodine.index.languages.typescript.types.reduction import Reduction
from kodine.index.languages.typescript.types.values import NEVER, Literal, operands_of
from kodine.index.resolver.mutation import unseen_write
from kodine.index.resolver.values import (
    NULL,
    Function,
    Instance,
    Union,
    Value,
    options,
    union,
)
from kodine.index.syntax import expressions as e

_CLASSES_BY_WORD = {"string": "String", "number": "Number", "boolean": "Boolean"}


class Narrowing(Reduction):
    def name_value(self, name: e.Name) -> Value:
        """Its declared value, after all the tests around it."""
        resolution = self.resolver.names.resolution(name)
        value = self.settle(self.resolver.value_of(resolution))
        tests = [
            test
            for scope in name.unit.scope_at(name.offset).outwards()
            for test in scope.narrowings
            if test.name == name.name and test.start <= name.offset < test.end
        ]
        if not tests:
            return value
        own = [found for found in resolution.declarations if found.unit is name.unit]
        is_assigned = any(unseen_write(found) == "assigned" for found in own)
        for test in sorted(tests, key=lambda test: test.start):
            # A variable that is declared inside the span is not the one that was tested.
            if not any(test.start <= found.offset < test.end for found in own):
                value = self.narrowed(value, [test.type], is_assigned)
        return value

    def narrowed(self, value: Value, tests: Iterable[e.Expr], is_assigned: bool = False) -> Value:
        """A variable that `is_assigned` may have changed, so no option is ruled out by a member."""
        for test in tests:
            if isinstance(test, e.Either):
                outcomes = [self.narrowed(value, [each], is_assigned) for each in test.options]
                value = value if None in outcomes else union(outcomes)
            elif isinstance(test, Applied):
                value = self.narrowed(value, test.operands, is_assigned)
            elif isinstance(test, Test) and test.kind == "is":
                value = self._instances(value, self.resolver.evaluate(test.operands[0]), test.holds)
            elif isinstance(test, Test) and not is_assigned:
                value = self._passing(value, test)
        return value

    def selected(self, result: Value, tests: Sequence[e.Expr]) -> Value:
        """An item or an array of items, after tests of each."""
        if isinstance(result, Instance) and self.classes.library_name(result) == "Array":
            items = (self.narrowed(self.settle(item), tests) for item in result.arguments)
            return Instance(result.of, tuple(items))
        return self.narrowed(result, tests) if isinstance(result, Union) else result

    def _instances(self, declared: Value, tested: Value, holds: bool) -> Value:
        if tested is None:
            return declared
        matching = [choice for choice in options(declared) if self._is_a(choice, tested)]
        if not holds:
            others = [choice for choice in options(declared) if choice not in matching]
            return union(others) if others else declared
        if len(matching) >= len(options(tested)):
            return union(matching)
        is_named = all(isinstance(each, Instance) and each.of.name for each in options(tested))
        if is_named or declared is None:
            return union([*matching, tested])
        # A test for a shape adds to what is known.
        return self.intersection([declared, tested])

    def _is_a(self, value: Value, tested: Value) -> bool:
        for wanted in options(tested):
            if isinstance(wanted, Instance) and wanted.of.kind == "class" and wanted.of.name:
                parts = map(self.classes.widen, operands_of(value, ALL) or (value,))
                if any(
                    isinstance(p, Instance) and self.classes.seen_as(p, wanted.of) for p in parts
                ):
                    return True
            elif value is not None and self.fits(value, wanted) == YES:
                return True
        return False

    def _passing(self, value: Value, test: Test) -> Value:
        if value is None and test.kind == "typeof" and test.holds:
            return self.built_in(_CLASSES_BY_WORD.get(test.name, ""))
        if test.kind == "equals" and not test.name:
            return self._compared(value, test)
        if not isinstance(value, Union):
            return value
        kept = [
            choice for choice in value.options if choice is None or self._may_pass(choice, test)
        ]
        return union(kept) if kept else value

    def _compared(self, value: Value, test: Test) -> Value:
        """What is left of a value that is itself compared with constants."""
        constants = [self.resolver.evaluate(operand) for operand in test.operands]
        if not constants or not all(isinstance(each, Literal) for each in constants):
            return value
        others = [choice for choice in options(value) if choice not in constants]
        return union(constants) if test.holds else union(others) if others else value

    def _may_pass(self, value: Value, test: Test) -> bool:
        if test.kind == "typeof":
            word = self._typeof(value)
            return not word or (word == test.name) == test.holds
        has_member = self.has_member(value, test.name)
        if test.kind == "has":
            is_sure = has_member == YES and not self.is_optional(value, test.name)
            return has_member != NO if test.holds else not is_sure
        if has_member != YES or (not test.holds and self.is_optional(value, test.name)):
            return True
        held = self.cases(self.reduce(self.member_type(value, test.name)))
        if test.kind == "truthy":
            refused = "false" if test.holds else "true"
            are_refused = (
                (each in (NULL, NEVER) and test.holds)
                or (
                    isinstance(each, Literal)
                    and self.primitive(each) == "Boolean"
                    and each.text == refused
                )
                for each in held
            )
            return not all(are_refused)
        values = [self.resolver.evaluate(operand) for operand in test.operands]
        values = [choice for each in values for choice in options(each)] if test.holds else values
        if not all(isinstance(each, Literal) for each in values):
            return True
        if test.holds:
            return any(self._may_equal(each, other) for each in held for other in values)
        return not all(each in values for each in held)

    def _may_equal(self, held: Value, literal: Value) -> bool:
        if isinstance(held, Literal) and isinstance(literal, Literal):
            # A member of an enum equals a string or a number that is not looked up.
            return held == literal or held.base != literal.base
        return held not in (NULL, NEVER)

    def _typeof(self, value: Value) -> str:
        """What `typeof` gives, or nothing if that is not sure."""
        if primitive := self.primitive(value):
            return primitive.lower()
        if isinstance(value, Function):
            return "function"
        is_object = isinstance(value, Instance) and value.of.kind != "enum"
        return "object" if is_object and not self.signatures(value) else ""

    def filled_options(self, key: Filled) -> Value:
        context = self.resolver.evaluate(key.context)
        if not isinstance(context, Union):
            return context
        for name, value in key.constants.items():
            context = self._passing(context, Test("equals", True, name, [value]))
        having = [c for c in options(context) if c is None or self._can_hold(c, key.name)]
        return union(having) if having else context

    def _can_hold(self, value: Value, name: str) -> bool:
        member = self.member(value, name)
        return is_present(member) and self.reduce(self.resolver.value_of(member)) is not NEVER
