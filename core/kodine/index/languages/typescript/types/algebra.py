"""What all the rules for types share: the ways into each other, and the bound on their work."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable
from itertools import product
from math import prod

from kodine.index.languages.typescript.types.budget import Budget
from kodine.index.languages.typescript.types.operators import ALL, ONE_OF
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    NEVER,
    NON_PRIMITIVE,
    TOP,
    Keyword,
    Literal,
    Operation,
    either,
    operands_of,
)
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.types import Types
from kodine.index.resolver.values import (
    NULL,
    Bindings,
    Instance,
    Union,
    Value,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Expr

YES, UNSURE, NO = Fit.SUBTYPE, Fit.UNSURE, Fit.NO
PRIMITIVES = ("String", "Number", "Boolean", "Symbol", "BigInt")
MAX_COMBINATIONS = 256


class Algebra(Types, ABC):
    """The lowest layer of the rules. None is a type that could not be worked out."""

    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self.memoize, self.classes = resolver.memo.memoize, resolver.classes
        self.budget = Budget(resolver.memo)
        self.bounded, self.apart = self.budget.step, self.budget.apart

    @abstractmethod
    def work_out(self, operation: Operation) -> Value:
        """What an operation gives. That is itself, if it depends on what is not known."""

    @abstractmethod
    def apparent(self, value: Value) -> Value:
        """The type whose members a value has, such as the constraint of a type parameter."""

    @abstractmethod
    def fits(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        """Whether a value of one type can be assigned to the other."""

    def reduce(self, value: Value) -> Value:
        """The value with its outermost operations worked out."""
        if isinstance(value, Operation):
            return self.bounded(self.work_out, value, None)
        if isinstance(value, Union) and any(isinstance(o, Operation | Keyword) for o in value[0]):
            return either(map(self.reduce, value.options))
        return value

    def settle(self, value: Value) -> Value:
        value = self.reduce(value)
        if isinstance(value, Keyword):
            return NULL if value is NEVER else None
        if isinstance(value, Union) and NON_PRIMITIVE in value.options:
            return union(None if each is NON_PRIMITIVE else each for each in value.options)
        return value

    def filled(self, expression: Expr, bindings: Bindings) -> Value:
        """A written type, with what its type parameters stand for."""
        return substitute(self.written(expression), bindings)

    def expanded(self, alias: Operation) -> Value:
        assert isinstance(alias.rule, Declaration)
        return self.filled(alias.rule.alias, alias.bindings)

    def choices(self, value: Value) -> list[Value]:
        """Each type whose members the value may have."""
        return [
            inner
            for choice in options(self.apparent(value))
            for outer in operands_of(choice, ONE_OF) or (choice,)
            for inner in options(outer)
        ]

    def built_in(self, name: str, *arguments: Value) -> Value:
        owner = self.resolver.names.library_class(name)
        return Instance(owner, arguments) if owner else None

    def string(self, text: str) -> Literal:
        return Literal(self.built_in("String"), text)

    def primitive(self, value: Value) -> str:
        """The name of its class, if it is a primitive value or a literal of one."""
        name = self.classes.library_name(value.base if isinstance(value, Literal) else value)
        return name if name in PRIMITIVES else ""

    def cases(self, value: Value) -> list[Value]:
        """The options of a reduced type, of which `boolean` has two."""
        found: list[Value] = []
        for choice in options(value):
            is_boolean = isinstance(choice, Instance) and self.primitive(choice) == "Boolean"
            found += [Literal(choice, "true"), Literal(choice, "false")] if is_boolean else [choice]
        return found

    def one_of(self, values: Iterable[Value]) -> Value:
        """The type that is one of these, where it is not known which."""
        flat = (inner for value in values for inner in operands_of(value, ONE_OF) or (value,))
        distinct = list(dict.fromkeys(each for each in flat if each not in (NEVER, NULL)))
        if len(distinct) > 1:
            return Operation(ONE_OF, distinct)
        return distinct[0] if distinct else NEVER

    def intersection(self, values: Iterable[Value]) -> Value:
        """The intersection of reduced types, as a union of intersections that hold no union."""
        choices = [options(value) for value in values if value is not TOP]
        if prod(map(len, choices)) > MAX_COMBINATIONS * 2:
            return None
        return either(map(self._meet, product(*choices)))

    def _meet(self, given: Collection[Value]) -> Value:
        parts = list(dict.fromkeys(p for part in given for p in operands_of(part, ALL) or (part,)))
        if NEVER in parts or ANYTHING in parts:
            return NEVER if NEVER in parts else ANYTHING
        if len(parts) < 2:
            return parts[0] if parts else TOP
        literals = [part for part in parts if isinstance(part, Literal)]
        primitives = set(filter(None, map(self.primitive, parts)))
        if NULL in parts or len(literals) > 1 or len(primitives) > 1:
            return NEVER
        if literals and all(map(self.primitive, parts)):
            return literals[0]
        # An empty object type is often added to rule out null, or to change how a type is shown.
        kept = [part for part in parts if part is not NON_PRIMITIVE and not _is_empty(part)]
        return Operation(ALL, kept) if len(kept) > 1 else (kept or parts)[0]


def _is_empty(value: Value) -> bool:
    if not isinstance(value, Instance) or value.of.node_type != "object_type":
        return False
    return value.of.scope is not None and not value.of.scope.fill().names


def every(fits: Iterable[Fit]) -> Fit:
    """Whether all of them hold. It stops at the first that does not."""
    verdict = YES
    for fit in fits:
        if fit == NO:
            return NO
        verdict = max(verdict, fit)
    return verdict


def some(fits: Iterable[Fit]) -> Fit:
    """Whether any of them holds. It stops at the first that does."""
    verdict = NO
    for fit in fits:
        if fit == YES:
            return YES
        verdict = min(verdict, fit)
    return verdict
