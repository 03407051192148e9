"""Finds the handler of an HTTP path, by joining the routes that each framework reports."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kodine.index.facts import ROUTES, Symbol
from kodine.index.navigation.answers import Certainty, Place
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.references.records import Key
from kodine.index.resolver.frameworks import UNKNOWN_PATH, Route
from kodine.index.resolver.support import support_of

_PARAMETER = re.compile(r"\{.*\}|<.*>|:\w+\??|\*\w*")
_MAX_PATHS = 50
"""A router is rarely mounted twice, and a cycle of mounts must end."""


class Endpoint(NamedTuple):
    """A handler with one of its whole paths."""

    handler: Symbol
    methods: tuple[str, ...]
    steps: tuple[str, ...]
    """The parts of the path between its slashes."""
    is_rooted: bool
    """Its routers lead up to an application, so nothing more can stand before its path."""


def handlers_of(navigator: Navigator, method: str, path: str) -> list[Place]:
    """The handlers of a path, best first. Failing those, the routes that end or start with it."""
    wanted = _steps(path.partition("?")[0])
    endpoints = navigator.memoize("routes", lambda: _Routes(navigator).endpoints())
    endpoints = [e for e in endpoints if not (method and e.methods) or method in e.methods]
    whole = [e for e in endpoints if _fits(e.steps, wanted)]
    # A fixed step wins over a parameter, as `/users/me` does over `/users/{id}`.
    whole.sort(key=lambda endpoint: sum(map(_is_parameter, endpoint.steps)))
    if whole:
        return [_place(endpoint, "exact") for endpoint in whole]
    near = [e for e in endpoints if _may_fit(e, wanted)]
    near.sort(key=lambda endpoint: -sum(step in wanted for step in endpoint.steps))
    below = [e for e in endpoints if _fits(e.steps[: len(wanted)], wanted) and e not in near]
    return [_place(endpoint, "possible") for endpoint in (*near, *below)]


class _Routes:
    """All the routes of a project, by the routers that they belong to."""

    def __init__(self, navigator: Navigator) -> None:
        self._navigator = navigator
        self._handlers: list[tuple[Key | None, str, Symbol, tuple[str, ...]]] = []
        self._mounts: dict[Key, list[tuple[Key | None, str, bool]]] = defaultdict(list)
        self._prefixes: dict[Key, str] = {}
        self._roots: set[Key] = set()
        paths: set[str] = set()
        for language in navigator.files.languages:
            if any(path.endswith(language.suffixes) for path in navigator.files.layout.paths):
                words = {w for f in support_of(language).frameworks for w in f.route_words}
                paths |= navigator.finder.mentioning_any(words, ROUTES)
        for path in sorted(paths):
            if navigator.is_out_of_time:
                navigator.unsearched.add(path)
            elif unit := navigator.files.parse(path):
                for framework in support_of(unit).frameworks_with("routes"):
                    for route in framework.routes(unit, navigator.resolver(unit)):
                        self._add(route)

    def endpoints(self) -> list[Endpoint]:
        found = [
            Endpoint(handler, methods, _steps(f"{start}/{path}"), is_rooted)
            for router, path, handler, methods in self._handlers
            for _, (start, is_rooted) in zip(range(_MAX_PATHS), self._starts(router), strict=False)
        ]
        return list(dict.fromkeys(found))

    def _add(self, route: Route) -> None:
        router = self._navigator.key(route.router) if route.router else None
        target = self._navigator.key(route.target)
        if route.step == "handler":
            self._handlers.append((router, route.path, symbol_of(route.target), route.methods))
        elif route.step == "mount":
            self._mounts[target].append((router, route.path, route.replaces_prefix))
        elif route.step == "prefix":
            self._prefixes[target] = route.path
        else:
            self._roots.add(target)

    def _starts(self, router: Key | None, below: Sequence[Key] = ()) -> Iterator[tuple[str, bool]]:
        """Each path at which a router is served, and whether that starts at an application."""
        if router is None or router in below:
            yield "", False
            return
        own = self._prefixes.get(router, "")
        if router not in self._mounts:
            yield own, router in self._roots
        for parent, path, replaces_prefix in self._mounts.get(router, ()):
            for start, is_rooted in self._starts(parent, [*below, router]):
                yield f"{start}/{path}/{'' if replaces_prefix else own}", is_rooted


def _steps(path: str) -> tuple[str, ...]:
    return tuple(step for step in path.split("/") if step)


def _is_parameter(step: str) -> bool:
    return _PARAMETER.fullmatch(step) is not None


def _fits(steps: Sequence[str], wanted: Sequence[str]) -> bool:
    """A parameter takes any step, be that a value or a parameter under any name."""
    return len(steps) == len(wanted) and all(
        step == other or _is_parameter(step) for step, other in zip(steps, wanted, strict=True)
    )


def _may_fit(endpoint: Endpoint, wanted: tuple[str, ...]) -> bool:
    """Whether the two end alike, so that one of them may lack its start."""
    unknown = [at for at, step in enumerate(endpoint.steps) if UNKNOWN_PATH in step]
    known = endpoint.steps[unknown[-1] + 1 :] if unknown else endpoint.steps
    if len(known) < len(wanted) and endpoint.is_rooted and not unknown:
        return False
    count = min(len(known), len(wanted))
    ending = known[len(known) - count :]
    return not all(map(_is_parameter, ending)) and _fits(ending, wanted[-count:])


def _place(endpoint: Endpoint, certainty: Certainty) -> Place:
    path = "/" + "/".join(endpoint.steps).replace(UNKNOWN_PATH, "…")
    return Place(endpoint.handler, certainty, f"{'|'.join(endpoint.methods)} {path}".lstrip())
