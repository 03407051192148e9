"""Results that take a template's default arguments, or a member type such as `T::value_type`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kodine.index.resolver.values import Bindings, Function, Value, Variable, substitute
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


def dependent_result(call: e.Call, resolver: Resolver) -> Value:
    """None unless every overload that the call may mean gives the same."""
    callee = resolver.evaluate(call.callee)
    if not isinstance(callee, Function):
        return None
    chosen = resolver.overloads.choose(callee.overloads, dict(callee.bindings), call)
    results = {_result(call, callee, overload, resolver) for overload in chosen}
    return results.pop() if len(results) == 1 else None


def with_defaults(function: Declaration, bindings: Bindings, resolver: Resolver) -> Bindings:
    """Adds the template parameters that nothing has bound, as `U` in `template <class U = T>`."""
    unbound = (p for p in function.opened().type_parameters if p not in bindings)
    return {**bindings, **{p: substitute(resolver.evaluate(p.alias), bindings) for p in unbound}}


def _result(call: e.Call, callee: Function, overload: Declaration, resolver: Resolver) -> Value:
    evaluate, given = resolver.evaluate, dict(callee.bindings)
    if not overload.opened().type_parameters and not given:
        return None
    for parameter, argument in zip(overload.parameters, call.arguments, strict=False):
        given |= resolver.calls.bind(evaluate(parameter.type), evaluate(argument))
    given |= zip(overload.type_parameters, map(evaluate, call.type_arguments), strict=False)
    bindings, written = with_defaults(overload, given, resolver), overload.type
    while isinstance(written, e.Lazy):
        written = written.make()
    member = written.of if isinstance(written, e.Type) else None
    if not (isinstance(member, e.Member) and isinstance(holder := evaluate(member.of), Variable)):
        return substitute(evaluate(written), bindings)
    for declarations, outer in resolver.names.member(
        substitute(holder, bindings), member.name, e.TYPE
    ).found:
        return substitute(evaluate(declarations[0].alias), outer)
    return None
