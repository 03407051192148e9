"""Picks among functions of one name, by the number and the types of the arguments."""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

from kodine.index.resolver.values import (
    NULL,
    Bindings,
    External,
    Function,
    Instance,
    Static,
    Union,
    Value,
    Variable,
    options,
    substitute,
)
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration, Parameter
from kodine.index.syntax.expressions import TRAILING, Call, Declared, Expr

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

_MAX_COMPARED_IN_PAIRS = 16


class Fit(IntEnum):
    """How well an argument suits a parameter."""

    SUBTYPE = 0
    CONVERTED = 1
    """It fits, but an overload that needs no conversion comes first."""
    UNSURE = 2
    NO = 3


class _Candidate(NamedTuple):
    overload: Declaration
    given: list[Value]
    wanted: list[Value]
    fits: list[Fit]
    gathers: bool
    """It takes its last arguments one by one."""

    @property
    def phase(self) -> tuple[bool, bool]:
        return self.gathers, Fit.CONVERTED in self.fits


def is_lambda(argument: Expr) -> bool:
    return isinstance(argument, Declared) and argument.declaration.kind in CALLABLE_KINDS


def parameter_at(function: Declaration, place: int | str) -> Parameter | None:
    parameters = function.opened().parameters
    if place == TRAILING:
        return parameters[-1] if parameters else None
    if isinstance(place, str):
        return next((parameter for parameter in parameters if parameter.name == place), None)
    for at, parameter in enumerate(parameters):
        if at == place or parameter.is_variadic:
            return parameter
    return None


class Overloads:
    """The overload strategy: says how arguments fit parameters, and chooses by that."""

    single_method_lambdas = False
    """A lambda can stand for an interface with one abstract method."""
    closed_classes: frozenset[str] = frozenset()
    """The library classes of which the stub gives all bases and subclasses."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._support = resolver, resolver.support
        self._library_name = resolver.classes.library_name

    def conversion(self, given: str, wanted: str) -> Fit | None:
        """How a library class fits another that it does not extend. None if nothing is special."""
        return None

    def is_closed(self, library_class: str) -> bool:
        return library_class in self.closed_classes

    def choose(
        self, overloads: Sequence[Declaration], bindings: Bindings, call: Call
    ) -> Sequence[Declaration]:
        """More than one means that the arguments' types are not known well enough."""
        separate = self._support.has_overloads
        if call.is_incomplete or (len(overloads) == 1 and not separate):
            return overloads
        counted = [overload for overload in overloads if _takes(overload, call)]
        if len(counted) == 1 and not self._may_have_rivals(counted[0]):
            return counted
        if any(type(overload.unit.syntax) is not type(self._support) for overload in counted):
            # The types of two languages cannot be compared.
            return counted
        candidates = [self._candidate(overload, bindings, call) for overload in counted]
        candidates = [candidate for candidate in candidates if Fit.NO not in candidate.fits]
        if not separate:
            return [c.overload for c in candidates[:1]] or counted[:1] or overloads[-1:]
        return [candidate.overload for candidate in self._unbeaten(candidates) or candidates]

    def may_take(self, overload: Declaration, bindings: Bindings, call: Call) -> bool:
        """Types count only where they choose among overloads."""
        if not _takes(overload, call):
            return False
        is_typed = self._support.has_overloads
        return not is_typed or Fit.NO not in self._candidate(overload, bindings, call).fits

    def _unbeaten(self, candidates: list[_Candidate]) -> list[_Candidate]:
        if len(candidates) <= _MAX_COMPARED_IN_PAIRS:
            return [c for c in candidates if not any(self._beats(r, c) for r in candidates)]
        # One that beats all the others comes out on top of a single pass.
        best = reduce(lambda held, c: c if self._beats(c, held) else held, candidates)
        left = [candidate for candidate in candidates if not self._beats(best, candidate)]
        return self._unbeaten(left) if len(left) <= _MAX_COMPARED_IN_PAIRS else left

    def fit(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        support, resolver = self._support, self._resolver
        if given is None or wanted is None or depth > 8:
            return Fit.UNSURE
        if given == wanted:
            return Fit.SUBTYPE
        if isinstance(given, Union):
            return max(self.fit(option, wanted, depth + 1) for option in given.options)
        if isinstance(wanted, Union):
            return min(self.fit(given, option, depth + 1) for option in wanted.options)
        if isinstance(wanted, Variable):
            return self.fit(given, self._bound(wanted), depth + 1)
        if isinstance(given, Variable):
            return min(self.fit(b, wanted, depth + 1) for b in options(self._bound(given)))
        given, wanted = resolver.classes.widen(given), resolver.classes.widen(wanted)
        converted = self.conversion(self._library_name(given), self._library_name(wanted))
        if converted is not None:
            return converted
        if given == NULL or self._library_name(wanted) == support.root_class:
            return Fit.SUBTYPE
        if isinstance(given, Function):
            return self._function_fit(given, wanted)
        if isinstance(given, Instance):
            return self._instance_fit(given, wanted, depth)
        if isinstance(given, External) and given.is_instance and isinstance(wanted, Instance):
            is_closed = not wanted.of.unit.is_library or self.is_closed(wanted.of.name)
            return Fit.NO if is_closed and support.has_overloads else Fit.UNSURE
        return Fit.UNSURE

    def _instance_fit(self, given: Instance, wanted: Value, depth: int) -> Fit:
        support, classes = self._support, self._resolver.classes
        ancestors = classes.ancestors(given.of)
        if isinstance(wanted, External):
            if wanted in ancestors:
                return Fit.SUBTYPE
            lineage = [c for c in classes.lineage(given.of) if c.unit.is_stub]
            is_seen = all(c.name == support.root_class or self.is_closed(c.name) for c in lineage)
            return Fit.NO if is_seen and not classes.has_unseen_ancestor(given.of) else Fit.UNSURE
        if not isinstance(wanted, Instance):
            is_plain = given.of.unit.is_stub and not isinstance(wanted, Static)
            return Fit.NO if is_plain else Fit.UNSURE
        if seen := classes.seen_as(given, wanted.of):
            if wanted.of.name != classes.tuple_class or not (seen.arguments and wanted.arguments):
                return Fit.SUBTYPE
            element, wanted_element = seen.arguments[0], wanted.arguments[0]
            names = self._library_name(element), self._library_name(wanted_element)
            if names[0] != names[1] and self.conversion(*names) is not None:
                return Fit.NO
            return self.fit(element, wanted_element, depth + 1)
        if wanted.of.unit.is_stub:
            is_open = not self.is_closed(wanted.of.name)
            return Fit.UNSURE if is_open and classes.has_unseen_ancestor(given.of) else Fit.NO
        if wanted.of.unit.is_installed and classes.has_unseen_ancestor(given.of):
            return Fit.UNSURE
        is_structural = not support.has_overloads and not given.of.unit.is_stub
        return Fit.UNSURE if is_structural or None in ancestors else Fit.NO

    def _function_fit(self, given: Function, wanted: Value) -> Fit:
        if isinstance(wanted, External):
            return Fit.UNSURE
        if (signature := self._resolver.calls.as_function(wanted)) is None:
            return Fit.NO
        takes_any = any(parameter.is_variadic for parameter in given.overloads[0].parameters)
        if not self.single_method_lambdas or takes_any:
            return Fit.SUBTYPE
        counts = (len(f.overloads[0].opened().parameters) for f in (given, signature))
        return Fit.SUBTYPE if len(set(counts)) == 1 else Fit.NO

    def _bound(self, variable: Variable) -> Value:
        if variable.of.type is not None:
            return self._resolver.evaluate(variable.of.type)
        root = self._resolver.names.library_class(self._support.root_class)
        return Instance(variable.of if variable.of.scope else root) if root else None

    def _may_have_rivals(self, overload: Declaration) -> bool:
        """Whether a base that cannot be seen may hold the overload that is meant."""
        owner = overload.owner
        if owner is None or overload.kind != "method" or not self._support.has_overloads:
            return False
        return self._resolver.classes.has_unseen_ancestor(owner)

    def _candidate(self, overload: Declaration, bindings: Bindings, call: Call) -> _Candidate:
        resolver = self._resolver
        parameters = overload.parameters
        given = [resolver.evaluate(argument) for argument in call.arguments]
        wanted = [
            substitute(resolver.evaluate(parameter.type), bindings) if parameter else None
            for parameter in (parameter_at(overload, at) for at in range(len(given)))
        ]
        gathers = any(parameter.is_variadic for parameter in parameters)
        if gathers and self._support.has_overloads and len(given) == len(parameters):
            array = resolver.names.library_class(resolver.classes.tuple_class)
            whole = Instance(array, (wanted[-1],)) if array else None
            if self.fit(given[-1], whole) == Fit.SUBTYPE:
                wanted[-1], gathers = whole, False
        fits = [self.fit(*pair) for pair in zip(given, wanted, strict=True)]
        return _Candidate(overload, given, wanted, fits, gathers)

    def _beats(self, rival: _Candidate, candidate: _Candidate) -> bool:
        """Whether `rival` is chosen whenever `candidate` could be."""
        if rival is candidate:
            return False
        places = list(zip(rival.fits, rival.wanted, candidate.wanted, strict=True))
        if any(fit == Fit.UNSURE and own != other for fit, own, other in places):
            return False
        if rival.phase != candidate.phase:
            return rival.phase < candidate.phase
        # Nothing that takes an argument is more specific than the argument's own type.
        return rival.wanted != candidate.wanted and all(
            own in (other, given) or self.fit(own, other) == Fit.SUBTYPE
            for given, own, other in zip(rival.given, rival.wanted, candidate.wanted, strict=True)
        )


def _takes(overload: Declaration, call: Call) -> bool:
    parameters = overload.opened().parameters[: -1 if TRAILING in call.keywords else None]
    count = len(call.arguments)
    has_room = count <= len(parameters) or any(p.is_variadic for p in parameters)
    left = parameters[count:]
    return has_room and all(p.is_optional or p.is_variadic or p.name in call.keywords for p in left)
