"""Calls that a change of parameters has left behind."""

from collections.abc import Sequence

from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import Candidates, Static, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    DECORATED,
    PROPERTY,
    STATIC,
    Declaration,
)
from kodine.index.syntax.unit import SourceUnit


def narrowed(old: SourceUnit, new: SourceUnit, start: int, end: int) -> set[str]:
    """The names under which to seek calls that may no longer fit. The offsets are `old`'s."""
    names = set()
    for was in old.definitions() if support_of(old).conventions().checks_arguments(old) else ():
        if was.kind in CALLABLE_KINDS and was.start <= end and start < was.end:
            named = (found for found in new.definitions() if found.name == was.name)
            same = [found for found in named if found.container == was.container]
            if same and not any(_takes_as_much(now, was) for now in same):
                is_constructor = was.name == support_of(old).constructor_name
                names.add(was.owner.name if was.owner and is_constructor else was.name)
    return names


def fits(navigator: Navigator, unit: SourceUnit, offset: int, name: str) -> bool | None:
    """Whether the arguments suit what is called there. None if that cannot be told."""
    node = unit.identifier_at(offset, offset + len(name.encode()))
    use = node and not unit.declaration_at(offset) and unit.binder.use(node)
    if not use or (call := use.call) is None or call.is_incomplete:
        return None
    resolver = navigator.resolver(unit)
    resolution = resolver.names.resolution(use.expression)
    callees: Sequence[Candidates] = resolution.found
    if isinstance(made := resolver.evaluate(use.expression), Static):
        callees = [Candidates(tuple(resolver.classes.constructors(made.of)))]
    elif isinstance(use.expression, e.Member) and support_of(unit).classes.has_explicit_self:
        # In `Base.method(self)`, the receiver is among the arguments.
        on_class = any(isinstance(v, Static) for v in options(resolver.evaluate(use.expression.of)))
        if on_class and not all(d.traits & STATIC for f in callees for d in f.declarations):
            return None
    is_plain = all(f.declarations and all(map(_is_plain, f.declarations)) for f in callees)
    if resolution.is_incomplete or not (callees and is_plain):
        return None
    return any(
        resolver.calls.overloads.may_take(overload, found.bindings, call)
        and _knows_keywords(overload, call)
        for found in callees
        for overload in found.declarations
    )


def _is_plain(function: Declaration) -> bool:
    """Whether its parameters are as they are written."""
    unit = function.unit
    if function.kind not in CALLABLE_KINDS or function.scope is None or unit.is_library:
        return False
    is_wrapped = function.traits & (DECORATED | PROPERTY) and not unit.syntax.has_overloads
    return not is_wrapped and support_of(unit).conventions().checks_arguments(unit)


def _knows_keywords(function: Declaration, call: e.Call) -> bool:
    return _takes_any_keyword(function) or call.keywords.keys() <= {
        parameter.name for parameter in function.parameters
    }


def _takes_any_keyword(function: Declaration) -> bool:
    header = function.unit.binder.header(function)
    return header is not None and "**" in function.unit.source.between(*header)


def _takes_as_much(now: Declaration, was: Declaration) -> bool:
    if was.unit.syntax.has_overloads:
        return now.unit.binder.signature(now) == was.unit.binder.signature(was)
    own, earlier = now.opened().parameters, was.opened().parameters
    is_kept = all(
        (p.name, p.is_variadic) == (q.name, q.is_variadic) and p.is_optional >= q.is_optional
        for p, q in zip(own, earlier, strict=False)
    )
    is_kept &= len(own) >= len(earlier) and _takes_any_keyword(now) >= _takes_any_keyword(was)
    return is_kept and all(p.is_optional or p.is_variadic for p in own[len(earlier) :])
