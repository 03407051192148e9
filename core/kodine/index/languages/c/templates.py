"""The result of a function template that is declared as a member type, such as `T::value_type`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kodine.index.resolver.values import Function, Value, Variable, substitute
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


def _result(call: e.Call, callee: Function, overload: Declaration, resolver: Resolver) -> Value:
    written = overload.opened().type
    while isinstance(written, e.Lazy):
        written = written.make()
    if not (isinstance(written, e.Type) and isinstance(member := written.of, e.Member)):
        return None
    if not isinstance(holder := resolver.evaluate(member.of), Variable):
        return None
    evaluate, bindings = resolver.evaluate, dict(callee.bindings)
    for parameter, argument in zip(overload.parameters, call.arguments, strict=False):
        bindings |= resolver.calls.bind(evaluate(parameter.type), evaluate(argument))
    bindings |= zip(overload.type_parameters, map(evaluate, call.type_arguments), strict=False)
    found = resolver.names.member(substitute(holder, bindings), member.name, e.TYPE).found
    return (
        substitute(evaluate(found[0].declarations[0].alias), found[0].bindings) if found else None
    )
