"""Walks the call graph breadth first, so each function is reached once, by a shortest chain."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from kodine.index.lookup import is_test_path
from kodine.index.navigation.answers import CERTAINTIES, Certainty, Place
from kodine.index.navigation.callees import calls_in, targets_of
from kodine.index.navigation.dispatch import may_reach, may_run
from kodine.index.navigation.implementations import overriders
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.navigation.references import references
from kodine.index.references.records import IS_NOT_VIRTUAL
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_MAX_GUESSES = 3
MAX_EXPANDED = 100
MAX_EXPANDED_FOR_GOAL = 1000


class _Step(NamedTuple):
    function: Declaration
    certainty: Certainty = "exact"
    remark: str = ""
    is_repeat: bool = False
    """Another chain reaches the function, and goes on from it."""


_Route = tuple[_Step, ...]


class Chains(NamedTuple):
    """The chains from one function, and where they were cut off."""

    chains: list[list[Place]]
    """Each begins with the start. The first few cover the nearest code that is no test."""
    at_depth_limit: int
    unexplored: list[str]
    """The functions that were reached but not followed, for want of time or room."""


def trace(
    navigator: Navigator,
    start: Declaration,
    *,
    towards_callers: bool,
    depth: int,
    goals: Collection[Declaration],
    admits: Callable[[str], bool],
) -> Chains:
    """Finds the chains of calls from `start`, or with `goals`, the shortest that reach one.

    A `possible` step ends its chain, since following guesses would soon reach everything.
    """
    waiting: list[_Route] = [(_Step(start),)]
    reached, at_limit = {start}, 0
    routes: list[_Route] = []
    unexplored: list[str] = []
    for expanded, route in enumerate(waiting):
        function = route[-1].function
        if goals and routes and len(route) > len(routes[0]):
            break
        if len(route) > depth:
            at_limit += 1
            continue
        most = MAX_EXPANDED_FOR_GOAL if goals else MAX_EXPANDED
        if expanded >= most or navigator.is_out_of_time:
            unexplored.append(function.qualified_name)
            continue
        guesses = MAX_EXPANDED if function is start else _MAX_GUESSES
        steps = (
            _callers(navigator, function, goals, 0 if goals else guesses)
            if towards_callers
            else _callees(navigator, function, goals)
        )
        for step in _surest(step for step in steps if admits(step.function.unit.path)):
            longer = (*route, step._replace(is_repeat=not goals and step.function in reached))
            if not goals or step.function in goals:
                routes.append(longer)
            is_new = step.function not in reached and step.function not in goals
            if is_new and step.certainty != "possible":
                reached.add(step.function)
                waiting.append(longer)
    if goals and routes:
        at_limit, unexplored = 0, []
    routes.sort(key=_interest)
    chains = [list(map(_place, route)) for route in (routes if goals else _covering(routes))]
    return Chains(chains, at_limit, unexplored)


def _interest(route: _Route) -> tuple[bool, bool, bool, int]:
    last, is_in_tests = route[-1], any(is_test_path(s.function.unit.path) for s in route[1:])
    is_far = len(route) > 2
    return last.is_repeat and is_far, is_in_tests, last.certainty == "possible", len(route)


def _covering(routes: list[_Route]) -> Iterator[_Route]:
    """For each route that no earlier chain has shown, a whole chain that starts with it."""
    best_after = {route[:-1]: route for route in reversed(routes)}
    shown: set[_Route] = set()
    for route in routes:
        if route not in shown:
            chain = route
            while chain in best_after:
                chain = best_after[chain]
            shown.update(chain[:end] for end in range(1, len(chain) + 1))
            yield chain


def _place(step: _Step) -> Place:
    remark = ", ".join(filter(None, (step.remark, "repeat" if step.is_repeat else "")))
    return Place(symbol_of(step.function), step.certainty, remark)


def _surest(steps: Iterable[_Step]) -> Iterable[_Step]:
    surest: dict[Declaration, _Step] = {}
    for step in sorted(steps, key=lambda step: CERTAINTIES.index(step.certainty)):
        surest.setdefault(step.function, step)
    return surest.values()


def _callers(
    navigator: Navigator, function: Declaration, goals: Collection[Declaration], guesses: int
) -> Iterator[_Step]:
    """The function's callers. Of the possible ones, only the goals and the likeliest few."""
    goal_paths = {goal.unit.path for goal in goals}
    for use in references(navigator, function):
        # Whoever hands a function on, as a callback, may have it called.
        is_passed = use.role == "use" and function.kind in CALLABLE_KINDS
        if use.role != "call" and not is_passed:
            continue
        certainty = "possible" if is_passed else use.certainty
        if is_passed and use.certainty != "exact" and use.name == function.name:
            continue
        if certainty == "possible" and guesses <= 0 and use.path not in goal_paths:
            continue
        if certainty == "override" and use.usage and not may_reach(navigator, use.usage, function):
            continue
        unit = navigator.unit(use.path)
        around = unit.enclosing(use.offset) if unit else None
        is_guess = certainty == "possible" and around not in goals
        if (is_passed and not around) or (is_guess and guesses <= 0):
            continue
        guesses -= is_guess
        caller = around or (unit.module if unit else None)
        if caller is not None:
            remark = f"{'as a value' if is_passed else 'call'} at {use.line}"
            yield _Step(caller.symbol, certainty, remark)


def _callees(
    navigator: Navigator, function: Declaration, goals: Collection[Declaration]
) -> Iterator[_Step]:
    unit = function.unit
    if function.kind in CLASS_KINDS:
        resolver = navigator.resolver(unit)
        constructors = [c for c in resolver.classes.constructors(function) if not c.unit.is_library]
        yield from (_Step(symbol) for c in constructors for symbol in resolver.symbols(c))
        return
    for _, _, name, usage in calls_in(navigator, function):
        if usage.may_be and not usage.targets:
            yield from (_Step(goal, "possible") for goal in goals if goal.name == name)
        for callee, certainty in targets_of(navigator, usage):
            yield _Step(callee, certainty)
            is_virtual = callee.kind in CALLABLE_KINDS and not usage.flags & IS_NOT_VIRTUAL
            if is_virtual and certainty == "exact":
                for override in overriders(navigator, callee):
                    if may_run(navigator, usage, override):
                        yield _Step(override, "override")
