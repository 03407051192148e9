"""The values that TypeScript adds to the shared ones."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kodine.index.languages.typescript.types.operators import Conditional, Mapped
from kodine.index.resolver.values import (
    Bindings,
    Function,
    Instance,
    Special,
    Tuple,
    Union,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Expr

_NO_VARIABLES: frozenset[Declaration] = frozenset()


@dataclass(frozen=True, slots=True)
class Literal(Special):
    """One string, number, boolean or member of an enum."""

    base: Value
    text: str


@dataclass(frozen=True, slots=True, eq=False)
class Keyword(Special):
    name: str


ANYTHING, TOP, NEVER, NON_PRIMITIVE = map(Keyword, ("any", "unknown", "never", "object"))
KEYWORDS = {keyword.name: keyword for keyword in (ANYTHING, TOP, NEVER, NON_PRIMITIVE)}


class Operation(Special):
    """A type that is worked out only when something needs it.

    Its rule is the name of an operator, one of the classes below, or else an alias, a conditional
    type or a mapped type. The operands of those three are what their type parameters stand for.
    """

    __slots__ = ("_hash", "operands", "rule", "variables")

    def __init__(self, rule: Hashable, operands: Iterable[Value]) -> None:
        self.rule, self.operands = rule, tuple(operands)
        self.variables = free_variables(*self.operands)
        # Types share their parts, so hashing them afresh could take exponential time.
        self._hash = hash((rule, self.operands))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Operation) or self._hash != other._hash:
            return False
        return self.rule == other.rule and self.operands == other.operands

    def __repr__(self) -> str:
        rule = (
            type(self.rule).__name__ if isinstance(self.rule, Conditional | Mapped) else self.rule
        )
        return f"{rule}{list(self.operands)}"

    @property
    def bindings(self) -> dict[Declaration, Value]:
        if isinstance(self.rule, Conditional | Mapped):
            return dict(zip(self.rule.outer, self.operands, strict=True))
        assert isinstance(self.rule, Declaration)
        return dict(zip(self.rule.type_parameters, self.operands, strict=True))

    def substituted(self, bindings: Bindings) -> Value:
        if not any(variable in bindings for variable in self.variables):
            return self
        return Operation(self.rule, [substitute(operand, bindings) for operand in self.operands])

    def rebound(self, parameter: Declaration, value: Value) -> Operation:
        return Operation(self.rule, (self.bindings | {parameter: value}).values())


@dataclass(frozen=True, slots=True)
class Pattern(Special):
    """The template of a mapped type over the keys of `source`, whose `item` is to be inferred."""

    template: Value
    source: Declaration
    item: Operation


class Texts(NamedTuple):
    """The rule of a template literal type."""

    around: tuple[str, ...]


class Spread(NamedTuple):
    """The rule of a tuple type whose items at these places stand for any number."""

    places: tuple[int, ...]


class Hint(NamedTuple):
    """The rule that infers a type parameter from what is wanted of a call's result.

    Its operand is what the parameter stands for if that tells nothing.
    """

    context: Expr
    result: Value
    parameter: Declaration


def operands_of(value: Value, rule: str) -> tuple[Value, ...]:
    """Nothing, unless the value is an operation with this rule."""
    return value.operands if isinstance(value, Operation) and value.rule == rule else ()


def free_variables(*values: Value) -> frozenset[Declaration]:
    """The type parameters that these types use."""
    found = _NO_VARIABLES
    for value in values:
        if isinstance(value, Instance):
            if value.arguments:
                found |= free_variables(*value.arguments)
        elif isinstance(value, Variable):
            found |= {value.of}
        elif isinstance(value, Operation):
            found |= value.variables
        elif isinstance(value, Tuple | Union):
            found |= free_variables(*value[0])
        elif isinstance(value, Function):
            found |= free_variables(*(bound for _, bound in value.bindings))
    return found


def either(values: Iterable[Value]) -> Value:
    """Their union, in which `never` counts for nothing, and `any` and `unknown` for everything."""
    choices = [choice for value in values for choice in options(value) if choice is not NEVER]
    for widest in (ANYTHING, TOP):
        if any(choice is widest for choice in choices):
            return widest
    return union(choices) if choices else NEVER


def widened(value: Value) -> Value:
    return union(
        choice.base if isinstance(choice, Literal) else choice for choice in options(value)
    )
