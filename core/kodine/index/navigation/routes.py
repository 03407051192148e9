"""Finds the handler of an HTTP path, by joining the routes that each framework reports."""

import glob
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import islice
from typing import Literal, NamedTuple

from kodine.index.facts import ROUTES, Symbol
from kodine.index.navigation.answers import Certainty, Place
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.references.records import Key
from kodine.index.resolver.frameworks import UNKNOWN_PATH, Route
from kodine.index.resolver.support import support_of

_PARAMETER = re.compile(r"\{(?:[^{}]|\{[^{}]*\})*\}|<[^<>]*>|(?<!\w):\w+\??|\*+\w*")
_TAKES_THE_REST = re.compile(r"\{\w+:path\}|\{\*\w+\}|<path:\w+>|\*\*|\*\w+")
_MAX_PATHS = 50
"""A router is rarely mounted twice, and a cycle of mounts must end."""

Start = Literal["root", "lost", "open"]
"""A path starts at an application, at a router whose mount was not found, or no one can tell."""


class _Piece(NamedTuple):
    """A part of a path, with the files that it was read from."""

    text: str = ""
    sources: frozenset[str] = frozenset()

    def then(self, other: "_Piece") -> "_Piece":
        return _Piece(f"{self.text}/{other.text}", self.sources | other.sources)


class Endpoint(NamedTuple):
    """A handler with one of its whole paths."""

    handler: Symbol
    methods: tuple[str, ...]
    steps: tuple[str, ...]
    """The parts of the path between its slashes."""
    sources: frozenset[str]
    start: Start


def handlers_of(
    navigator: Navigator, method: str, path: str, admits: Callable[[str], bool]
) -> list[Place]:
    """The handlers of a path, best first. Failing those, the routes that end or start with it.

    A route is left out if any part of it comes from a file that `admits` does not pass.
    """
    wanted = _steps(path.partition("?")[0])
    endpoints = navigator.memoize("routes", lambda: _Routes(navigator).endpoints())
    endpoints = [e for e in endpoints if not (method and e.methods) or method in e.methods]
    endpoints = [e for e in endpoints if all(map(admits, e.sources))]
    whole = [e for e in endpoints if e.start != "lost" and _fits(e.steps, wanted)]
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
        self._handlers: list[tuple[Key | None, _Piece, Symbol, tuple[str, ...]]] = []
        self._mounts: dict[Key, list[tuple[Key | None, _Piece, bool]]] = defaultdict(list)
        self._prefixes: dict[Key, _Piece] = {}
        self._roots: set[Key] = set()
        files, paths = navigator.files, set[str]()
        for language in files.languages:
            if any(path.endswith(language.suffixes) for path in files.layout.paths):
                words = {w for f in support_of(language).frameworks for w in f.route_words}
                paths |= navigator.finder.mentioning_any(words, ROUTES)
        for path in sorted(paths):
            if navigator.is_out_of_time:
                navigator.unsearched.add(path)
            elif unit := files.parse(path):
                frameworks, resolver = support_of(unit).frameworks, navigator.resolver(unit)
                with files.tracking() as consulted:
                    routes = [route for f in frameworks for route in f.routes(unit, resolver)]
                sources = frozenset({path, *(key[1] for key in consulted if key[0] == "text")})
                for route in routes:
                    self._add(route, _Piece(route.path, sources))

    def endpoints(self) -> list[Endpoint]:
        found = []
        for router, path, handler, methods in self._handlers:
            for before, start in islice(self._starts(router), _MAX_PATHS):
                text, sources = before.then(path)
                found.append(Endpoint(handler, methods, _steps(text), sources, start))
        return list(dict.fromkeys(found))

    def _add(self, route: Route, path: _Piece) -> None:
        router = self._navigator.key(route.router) if route.router else None
        target = self._navigator.key(route.target)
        if route.step == "handler":
            self._handlers.append((router, path, symbol_of(route.target), route.methods))
        elif route.step == "mount":
            self._mounts[target].append((router, path, route.replaces_prefix))
        elif route.step == "prefix":
            self._prefixes[target] = path
        else:
            self._roots.add(target)

    def _starts(
        self, router: Key | None, below: Sequence[Key] = ()
    ) -> Iterator[tuple[_Piece, Start]]:
        """Each path at which a router is served."""
        if router is None or router in below:
            yield _Piece(), "open"
            return
        own = self._prefixes.get(router, _Piece())
        if router not in self._mounts:
            yield own, "root" if router in self._roots else "lost" if self._roots else "open"
        for parent, path, replaces_prefix in self._mounts.get(router, ()):
            for before, start in self._starts(parent, [*below, router]):
                yield before.then(path if replaces_prefix else path.then(own)), start


def _steps(path: str) -> tuple[str, ...]:
    return tuple(step for step in path.split("/") if step)


def _is_parameter(step: str) -> bool:
    return _PARAMETER.search(step) is not None


def _fits(steps: Sequence[str], wanted: Sequence[str]) -> bool:
    """A parameter takes any text, be that a value or a parameter under any name."""
    if steps and _TAKES_THE_REST.fullmatch(steps[-1]):
        wanted = wanted[: len(steps)]
    return len(steps) == len(wanted) and all(map(_fits_step, steps, wanted))


def _fits_step(step: str, wanted: str) -> bool:
    return fnmatchcase(wanted, "?*".join(map(glob.escape, _PARAMETER.split(step))))


def _may_fit(endpoint: Endpoint, wanted: tuple[str, ...]) -> bool:
    """Whether the two end alike, so that one of them may lack its start."""
    unknown = [at for at, step in enumerate(endpoint.steps) if UNKNOWN_PATH in step]
    known = endpoint.steps[unknown[-1] + 1 :] if unknown else endpoint.steps
    if len(known) < len(wanted) and endpoint.start == "root" and not unknown:
        return False
    count = min(len(known), len(wanted))
    ending = known[len(known) - count :]
    # Parameters alone fit any path, which says something only if the start is known to be missing.
    is_telling = endpoint.start == "lost" or not all(map(_is_parameter, ending))
    return count > 0 and is_telling and _fits(ending, wanted[-count:])


def _place(endpoint: Endpoint, certainty: Certainty) -> Place:
    path = "/" + "/".join(endpoint.steps).replace(UNKNOWN_PATH, "…")
    return Place(endpoint.handler, certainty, f"{'|'.join(endpoint.methods)} {path}".lstrip())
