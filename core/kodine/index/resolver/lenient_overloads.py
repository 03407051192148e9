"""Overload choice for languages with conversions that the resolver cannot see.

It never rules out every candidate: a call that seems to fit none may still mean any of them.
"""

from __future__ import annotations

from collections.abc import Sequence

from kodine.index.resolver.overloads import Fit, Overloads, _Candidate, _takes, parameter_at
from kodine.index.resolver.values import (
    NULL,
    Bindings,
    External,
    Function,
    Instance,
    Value,
    Variable,
)
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Call


class LenientOverloads(Overloads):
    binds_before_comparing = True
    """A type parameter becomes the argument's own type, and so beats a base of that type."""

    def may_convert(self, given: Value, wanted: Value) -> bool:
        """Whether the project declares a conversion that could lead from one to the other."""
        return False

    def choose(
        self, overloads: Sequence[Declaration], bindings: Bindings, call: Call
    ) -> Sequence[Declaration]:
        if len(overloads) == 1 or call.is_incomplete:
            return overloads
        counted = [overload for overload in overloads if _accepts(overload, call)]
        chosen = super().choose(counted, bindings, call)
        return self._plainest(chosen, bindings, call) or counted or overloads

    def is_applicable(self, overload: Declaration, bindings: Bindings, call: Call) -> bool:
        if call.is_incomplete or not _accepts(overload, call):
            return call.is_incomplete
        is_external = type(overload.unit.syntax) is not type(self._support)
        return is_external or Fit.NO not in self._candidate(overload, bindings, call).fits

    def fit(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        fit = super().fit(given, wanted, depth)
        if fit == Fit.NO and isinstance(given, Function) and given.overloads[0].name:
            return Fit.UNSURE if self._resolver.calls.as_function(wanted) else fit
        if fit == Fit.NO and any(map(_is_unknown, (given, wanted))):
            return Fit.UNSURE
        if fit == Fit.NO and any(map(self._is_of_another_language, (given, wanted))):
            return Fit.UNSURE
        return Fit.UNSURE if fit == Fit.NO and self.may_convert(given, wanted) else fit

    def _is_of_another_language(self, value: Value) -> bool:
        """Whether it is, or extends, a class of another language's library."""
        lineage = self._resolver.classes.lineage(value.of) if isinstance(value, Instance) else ()
        own = type(self._support)
        return any(c.unit.is_library and type(c.unit.syntax) is not own for c in lineage)

    def _candidate(self, overload: Declaration, bindings: Bindings, call: Call) -> _Candidate:
        candidate = super()._candidate(overload, bindings, call)
        for at, wanted in enumerate(candidate.wanted if self.binds_before_comparing else ()):
            if isinstance(wanted, Variable) and wanted.of in overload.type_parameters:
                if wanted.of.type is None:
                    candidate.fits[at] = Fit.SUBTYPE
                if not _is_unknown(candidate.given[at]):
                    candidate.wanted[at] = candidate.given[at]
        return candidate

    def _beats(self, rival: _Candidate, candidate: _Candidate) -> bool:
        # An argument of unknown type may be just what the other wants.
        places = zip(rival.given, rival.wanted, candidate.wanted, strict=True)
        is_unsure = any(
            _is_unknown(given) and own != other and (given is None or own != given)
            for given, own, other in places
        )
        return not (is_unsure and rival.phase == candidate.phase) and super()._beats(
            rival, candidate
        )

    def _plainest(
        self, tied: Sequence[Declaration], bindings: Bindings, call: Call
    ) -> Sequence[Declaration]:
        """Of those that want the same, the ones with no type parameters and fewest defaults."""
        if len(tied) < 2:
            return tied
        wanted = [self._candidate(overload, bindings, call).wanted for overload in tied]
        if call.keywords or any(types != wanted[0] or None in types for types in wanted):
            return tied
        cost = {o: (bool(o.type_parameters), len(o.parameters) > len(wanted[0])) for o in tied}
        return [overload for overload in tied if cost[overload] == min(cost.values())]


def _is_unknown(value: Value) -> bool:
    """A type from a library counts, since it may be an alias of any other, or convert to it."""
    return value is None or (isinstance(value, External) and value != NULL)


def _accepts(overload: Declaration, call: Call) -> bool:
    if not _takes(overload, call) or (call.type_arguments and not overload.type_parameters):
        return False
    return all(parameter_at(overload, keyword) for keyword in call.keywords)
