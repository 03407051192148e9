"""Ranks a project's files and symbols by their users, and outlines as many as fit a budget."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from kodine.index.facts import Definition
from kodine.index.insight.census import Census, Defined, take_census
from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.navigator import Navigator
from kodine.index.parsing import outline, read_bytes
from kodine.index.syntax.declarations import CALLABLE_KINDS

_WEIGHT_OF_TESTS = 0.2
_SYMBOLS_A_FILE = 4
_SYMBOLS_IN_FOCUS = 12
_MEMBERS = 6
_USERS_OF_THE_FOCUS = 5


class Landmark(NamedTuple):
    definition: Definition
    users: int
    members: list[str]


class Region(NamedTuple):
    path: str
    users: int
    landmarks: list[Landmark]


@dataclass(frozen=True)
class Focus:
    paths: frozenset[str] = frozenset()
    symbols: frozenset[Defined] = frozenset()
    """Top-level ones. For a member, the class around it."""
    members: frozenset[str] = frozenset()


class Atlas:
    def __init__(self, navigator: Navigator, paths: Sequence[str], focus: Focus) -> None:
        """`paths` are all the files that may be shown or counted."""
        self._root, self._focus = navigator.files.layout.root, focus
        self._census: Census = navigator.remembered(
            ("census", hash(frozenset(paths))),
            lambda: take_census(self._root, paths, lambda: navigator.is_out_of_time),
        )
        self.unread = self._census.unread
        self._focused = focus.paths | {symbol.path for symbol in focus.symbols}
        self._weights = {path: _WEIGHT_OF_TESTS if is_test_path(path) else 1.0 for path in paths}
        self._scores: dict[str, dict[str, float]] = {path: {} for path in sorted(paths)}
        for symbol, users in self._census.users.items():
            self._scores[symbol.path][symbol.name] = self._score(symbol, users)

    def regions(self, room: int, size_of: Callable[[Region], int]) -> Iterator[Region]:
        """The best first. It ends at the first that does not fit even with one symbol."""
        for path in self._ranked_files():
            region = self._region(path)
            while region.landmarks and size_of(region) > room:
                region = region._replace(landmarks=region.landmarks[:-1])
                if not region.landmarks:
                    return
            if region.landmarks:
                room -= size_of(region)
                yield region

    def _score(self, symbol: Defined, users: list[str]) -> float:
        popularity = sum(map(self._weights.__getitem__, users))
        if not self._focused:
            return popularity
        if symbol.path in self._focused:
            return math.inf if symbol in self._focus.symbols else popularity
        # What everything uses says little about the focus.
        return sum(user in self._focused for user in users) / math.log(8 + popularity)

    def _ranked_files(self) -> list[str]:
        def worth(path: str) -> float:
            best = sorted(self._scores[path].values(), reverse=True)[:_SYMBOLS_A_FILE]
            return sum(best) * self._weights[path]

        def size(path: str) -> float:
            return len(self._scores[path]) * self._weights[path]

        ranked = sorted(self._scores, key=lambda path: (-worth(path), -size(path)))
        if not self._focused:
            return ranked
        own = [path for path in ranked if path in self._focused]
        used = [path for path in ranked if path not in self._focused and worth(path)]
        using = self._users_of_the_focus()
        near = [path for pair in zip(used, using, strict=False) for path in pair]
        return list(dict.fromkeys([*own, *near[: 2 * _USERS_OF_THE_FOCUS], *used, *using]))

    def _users_of_the_focus(self) -> list[str]:
        ties: dict[str, float] = defaultdict(float)
        for symbol, users in self._census.users.items():
            if symbol.path in self._focus.paths or symbol in self._focus.symbols:
                for user in users:
                    ties[user] += self._weights[user]
        return sorted(ties.keys() - self._focused, key=lambda path: (-ties[path], path))

    def _region(self, path: str) -> Region:
        language, data = language_of(path), read_bytes(f"{self._root}/{path}")
        definitions = outline(language, path, data).definitions if language and data else ()
        namespaces = {"", *(d.qualified_name for d in definitions if d.kind == "namespace")}
        outer = {
            found.name: found
            for found in reversed(definitions)
            if found.container in namespaces and found.kind != "namespace"
        }
        users = {name: self._census.users.get(Defined(path, name), []) for name in outer}
        sizes = Counter(found.container for found in definitions)

        def rank(found: Definition) -> tuple[float, ...]:
            score = self._scores[path].get(found.name, 0)
            if Defined(path, found.name) in self._focus.symbols:
                score = math.inf
            is_minor = found.name.startswith("_") or found.kind == "variable"
            return (
                -score,
                -len(users[found.name]),
                is_minor,
                -sizes[found.qualified_name],
                found.line,
            )

        is_close_up = path in self._focused and len(self._focused) <= _SYMBOLS_A_FILE
        ranked = sorted(outer.values(), key=rank)
        if self._focused and path not in self._focused:
            ranked = [found for found in ranked if rank(found)[0]] or ranked[:2]
        elif not is_close_up:
            ranked = [found for found in ranked if users[found.name]] or ranked
        landmarks = [
            Landmark(found, len(users[found.name]), self._members(found, definitions, is_close_up))
            for found in ranked[: _SYMBOLS_IN_FOCUS if is_close_up else _SYMBOLS_A_FILE]
        ]
        return Region(path, len(set().union(*users.values())), landmarks)

    def _members(
        self, owner: Definition, definitions: Sequence[Definition], in_full: bool
    ) -> list[str]:
        if owner.kind in CALLABLE_KINDS:
            return []
        wanted, spread = self._focus.members, self._census.spread
        names = dict.fromkeys(
            found.name
            for found in definitions
            if found.container == owner.qualified_name
            and (found.name in wanted or (found.kind == "method" and found.name[0] not in "_#"))
        )
        ranked = sorted(names, key=lambda name: (name not in wanted, -spread.get(name, 0)))
        return ranked[: 3 * _MEMBERS if in_full else _MEMBERS]
