"""The one lookup: finds the declarations of a name or a member, in any language.

A language's `Scoping` says where to look, as a chain of levels. This module walks that chain.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.values import (
    NOTHING,
    UNKNOWN,
    Bindings,
    Candidates,
    Function,
    Resolution,
    Static,
    Union,
    Value,
    among,
    merge,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver
    from kodine.index.syntax.unit import SourceUnit


class Names:
    """Says what expressions refer to, where `Resolver.evaluate` says what their values are."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver = resolver
        self._memoize = resolver.memo.memoize
        self._library_classes: dict[str, Declaration | None] = {}

    def resolution(self, expression: e.Expr) -> Resolution:
        """The declarations that an expression refers to."""
        return self._memoize(self._resolution, expression, UNKNOWN)

    def member(self, value: Value, name: str, space: int) -> Resolution:
        """What a value itself has under a name. No extension counts, and no call is judged."""
        if value is None:
            return UNKNOWN
        if isinstance(value, Union):
            return merge([self.member(option, name, space) for option in value.options])
        in_module = self._resolver.modules.member(value, name, space)
        return in_module or self._resolver.classes.member_of(value, name, space)

    def imported(self, path: e.Import) -> Resolution:
        """What an import's path names. A file often writes one path many times."""
        return self._memoize(self._imported, (path.module, path.unit), UNKNOWN)

    def library_class(self, name: str) -> Declaration | None:
        """A class of the standard library, whatever any file has in scope."""
        if name not in self._library_classes:
            classes = (d for d in self._resolver.modules.library(name) if d.space & e.TYPE)
            self._library_classes[name] = next(classes, None)
        return self._library_classes[name]

    def follow(self, declarations: Sequence[Declaration], bindings: Bindings) -> Resolution:
        """The resolution of these declarations, with each import replaced by what it imports."""
        if len(declarations) == 1 and declarations[0].kind == "import":
            return self.resolution(declarations[0].value)
        own = [found for found in declarations if found.kind != "import"]
        resolution = Resolution((Candidates(tuple(own), bindings),)) if own else NOTHING
        if len(own) == len(declarations):
            return resolution
        imported = [
            self.resolution(found.value) for found in declarations if found.kind == "import"
        ]
        return merge([*imported, resolution])

    def _imported(self, key: tuple[str, SourceUnit]) -> Resolution:
        name, importer = key
        return self._resolver.for_unit(importer).modules.imported(name, importer)

    def _resolution(self, expression: e.Expr) -> Resolution:
        resolver = self._resolver
        if isinstance(expression, e.Name):
            resolver = resolver.for_unit(expression.unit)
            scoping = resolver.support.scoping.of(expression, resolver)
            return scoping.conclude_name(_first_applicable(scoping.name_levels(), scoping.suits))
        if isinstance(expression, e.Member):
            if expression.site is not None:
                resolver = resolver.for_unit(expression.site.unit)
            scoping = resolver.support.scoping.of(expression, resolver)
            receiver = resolver.evaluate(expression.of)
            chosen = _first_applicable(scoping.member_levels(receiver), scoping.suits)
            return scoping.conclude_member(chosen, receiver)
        match expression:
            case e.Import():
                return self.imported(expression)
            case e.Keyword():
                return resolver.calls.keyword(expression)
            case e.Lazy(make):
                return self.resolution(make())
            case e.Either(choices):
                return merge([self.resolution(choice) for choice in choices])
            case e.First(choices):
                return next((m for m in map(self.resolution, choices) if m.found), UNKNOWN)
        if isinstance(expression, e.Computed):
            value = expression.work(resolver)
        else:
            value = resolver.evaluate(expression)
        if isinstance(value, Resolution):
            return value
        if isinstance(value, Static):
            return among([value.of])
        return among(value.overloads) if isinstance(value, Function) else UNKNOWN


def _first_applicable(
    levels: Iterable[Resolution], suits: Callable[[Resolution], bool]
) -> Resolution:
    """The nearest level that suits the use, or failing that the nearest that has the name.

    An open level may hide a declaration, and so makes a guess of whatever is found after it.
    """
    unsuited, is_incomplete = None, False
    for level in levels:
        if level.values or (level.found and suits(level)):
            return level._replace(is_incomplete=True, is_guess=True) if is_incomplete else level
        is_incomplete |= level.is_incomplete
        if unsuited is None and level.found:
            unsuited = level
    if unsuited is None:
        return UNKNOWN if is_incomplete else NOTHING
    is_function = unsuited.declarations[0].kind in CALLABLE_KINDS
    return unsuited._replace(is_incomplete=is_incomplete, is_guess=is_incomplete or is_function)
