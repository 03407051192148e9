"""The type strategy, for a language whose types are worked out from other types."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.values import Value, union
from kodine.index.syntax.expressions import Expr

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class Types:
    """Gives a language's `Operator` expressions and `Special` values their meaning.

    As it stands, it suits a language that has none, and the resolver then passes it by.
    """

    def __init__(self, resolver: Resolver) -> None:
        self.resolver = resolver

    def evaluate(self, expression: Expr) -> Value:
        """The value of an expression, which `Resolver.evaluate` then memoizes."""
        return self.resolver.evaluate_by_shared_rules(expression)

    def written(self, expression: Expr) -> Value:
        """A declared type. Its operators may be left until its type parameters are known."""
        return self.resolver.evaluate(expression)

    def settle(self, value: Value) -> Value:
        """Works out what `written` has left, as in the answers of `value_of` and `result_of`."""
        return value

    def merged(self, values: Sequence[Value]) -> Value:
        """The value of a name that is declared as several things, such as a class and a module."""
        return union(values)
