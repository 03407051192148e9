"""Walks the call graph breadth first, so each function is reached once, by a shortest chain."""

from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

from kodine.index.navigation.answers import CERTAINTIES, Certainty, Place
from kodine.index.navigation.callees import calls_in, targets_of
from kodine.index.navigation.implementations import overriders
from kodine.index.navigation.navigator import Navigator, anchor_of, symbol_of
from kodine.index.navigation.references import references
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_MAX_GUESSES = 3
_MAX_FILES_FOR_A_STEP = 60
"""Finding the callers of a name like `get` would take many seconds, and list half the project."""
MAX_EXPANDED = 100
MAX_EXPANDED_FOR_GOAL = 1000

Edge = tuple[Declaration, Certainty]


class Chains(NamedTuple):
    chains: list[list[Place]]
    """Each begins with the start."""
    at_depth_limit: int
    unexplored: int
    """How many functions were reached but not followed, for want of time or room."""


def trace(
    navigator: Navigator,
    start: Declaration,
    *,
    towards_callers: bool,
    depth: int,
    goals: Collection[Declaration],
    admits: Callable[[str], bool],
) -> Chains:
    """A `possible` step ends its chain: following guesses would soon reach everything."""
    routes: dict[Declaration, list[Edge]] = {start: [(start, "exact")]}
    chains: list[list[Edge]] = []
    waiting, at_limit, unexplored = [start], 0, 0
    for expanded, function in enumerate(waiting):
        route = routes[function]
        is_deep = len(route) > depth
        is_late = expanded >= (MAX_EXPANDED_FOR_GOAL if goals else MAX_EXPANDED)
        is_late |= navigator.is_out_of_time
        if towards_callers and function is not start and not (is_deep or is_late):
            is_late = (
                len(navigator.project.finder.mentioning(function.name)) > _MAX_FILES_FOR_A_STEP
            )
        at_limit += is_deep
        unexplored += is_late and not is_deep
        guesses = 0 if goals else MAX_EXPANDED if function is start else _MAX_GUESSES
        edges = (
            _callers(navigator, function, goals, guesses)
            if towards_callers
            else _callees(navigator, function)
        )
        steps = {} if is_deep or is_late else _surest(edges)
        steps = {to: how for to, how in steps.items() if admits(to.unit.path)}
        for following, certainty in steps.items():
            longer = [*route, (following, certainty)]
            if following in goals:
                chains.append(longer)
            elif following not in routes and certainty != "possible":
                routes[following] = longer
                waiting.append(following)
            elif not goals:
                chains.append(longer)
        if not steps and not goals and function is not start:
            chains.append(route)
        if goals and chains and len(route) >= len(chains[0]):
            at_limit = unexplored = 0
            break
    chains.sort(key=lambda chain: chain[-1][1] == "possible")
    symbols = {step: symbol_of(step) for step in {s for chain in chains for s, _ in chain}}
    described = [[Place(symbols[step], how) for step, how in chain] for chain in chains]
    return Chains(described, at_limit, unexplored)


def _surest(edges: Iterable[Edge]) -> dict[Declaration, Certainty]:
    steps: dict[Declaration, Certainty] = {}
    for function, certainty in sorted(edges, key=lambda edge: CERTAINTIES.index(edge[1])):
        steps.setdefault(function, certainty)
    return steps


def _callers(
    navigator: Navigator, function: Declaration, goals: Collection[Declaration], guesses: int
) -> Iterator[Edge]:
    """Of the possible callers, only the goals and the likeliest few."""
    wanted = {anchor_of(goal) for goal in goals}
    for use in references(navigator, function):
        is_guess = use.certainty == "possible" and use.caller not in wanted
        if use.role == "call" and not (is_guess and guesses <= 0):
            guesses -= is_guess
            unit = navigator.project.unit(use.path)
            caller = (
                navigator.declaration(use.caller) if use.caller else unit.module if unit else None
            )
            if caller is not None:
                yield caller.symbol, use.certainty


def _callees(navigator: Navigator, function: Declaration) -> Iterator[Edge]:
    if function.kind in CLASS_KINDS:
        resolver = navigator.resolver(function.unit)
        constructors = [c for c in resolver.classes.constructors(function) if not c.unit.is_library]
        yield from ((symbol, "exact") for c in constructors for symbol in resolver.symbols(c))
        return
    for _, reading in calls_in(navigator, function):
        for callee, certainty in targets_of(reading):
            yield callee, certainty
            if callee.kind in CALLABLE_KINDS and certainty == "exact" and reading.is_virtual:
                yield from ((other, "override") for other in overriders(navigator, callee))
