"""Ranks a project's files and symbols by their users, and outlines as many as fit a budget."""

import math
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from kodine.index.facts import Definition, Symbol
from kodine.index.insight.suites import is_test_code
from kodine.index.insight.usage_counts import UsageCounts, stored_uses, with_containers
from kodine.index.navigation.navigator import Navigator
from kodine.index.syntax.declarations import CALLABLE_KINDS, PRIVATE, Declaration
from kodine.workspace.system import pathnames

_WEIGHT_OF_TESTS = 0.2
_SYMBOLS_A_FILE = 4
_SYMBOLS_IN_FOCUS = 12
_FILES_IN_CLOSE_UP = 4
_MEMBERS = 6
_NEAREST_NEIGHBOURS = 10


class SymbolOutline(NamedTuple):
    definition: Definition
    users: int
    members: list[str]


class FileOutline(NamedTuple):
    path: str
    users: int
    symbols: list[SymbolOutline]
    is_generated: bool = False


class Focus(NamedTuple):
    """What the map is centred on. Both are empty for the whole project."""

    paths: frozenset[str]
    symbols: frozenset[tuple[str, str]]
    """The path and the qualified name of each, and of all that it is declared in."""

    @classmethod
    def of(cls, paths: Iterable[str], symbols: Iterable[Symbol]) -> "Focus":
        names = ((s.path, n) for s in symbols for n in with_containers(s.definition.qualified_name))
        return cls(frozenset(paths), frozenset(names))


class RepoMap:
    """The files of a project in the order of their importance."""

    def __init__(
        self, navigator: Navigator, paths: Sequence[str], counts: UsageCounts, focus: Focus
    ) -> None:
        """`paths` are all the files that may be shown."""
        self._navigator, self._counts, self._focus = navigator, counts, focus
        self._weights = {path: _WEIGHT_OF_TESTS if is_test_code(path) else 1.0 for path in paths}
        self._focused = focus.paths | {path for path, _ in focus.symbols}
        self._used_by_focus: dict[str, Counter[str]] = defaultdict(Counter)
        for _, uses in stored_uses(navigator, sorted(self._focused - counts.uncounted)):
            for path, names in uses.items():
                self._used_by_focus[path].update(names)

    def outlines(self, budget: int, size_of: Callable[[FileOutline], int]) -> Iterator[FileOutline]:
        """The best first. It ends at the first that does not fit even with one symbol."""
        for path in self._ranked_files():
            outline = self._outline(path)
            while outline.symbols and size_of(outline) > budget:
                outline = outline._replace(symbols=outline.symbols[:-1])
                if not outline.symbols:
                    return
            if outline.symbols:
                budget -= size_of(outline)
                yield outline

    def _ranked_files(self) -> list[str]:
        ranked = sorted(self._weights, key=self._rank)
        if not self._focused:
            return ranked
        own = [path for path in ranked if path in self._focused]
        used = [
            path for path in ranked if path in self._used_by_focus and path not in self._focused
        ]
        used.sort(key=self._tie_to_focus, reverse=True)
        using = self._users_of_the_focus()
        near = [path for pair in zip(used, using, strict=False) for path in pair]
        others = [*near[:_NEAREST_NEIGHBOURS], *used, *using]
        others.sort(key=lambda path: path in self._navigator.generated)
        return list(dict.fromkeys([*own, *others]))

    def _rank(self, path: str) -> tuple[float, ...]:
        """Among files with no known user, shallow and large ones are the best guess."""
        weight, size = self._weights[path], 0
        with suppress(OSError):
            size = os.path.getsize(pathnames.join(self._navigator.files.layout.root, path))
        is_generated = path in self._navigator.generated
        return is_generated, -self._popularity(path) * weight, -weight, path.count("/"), -size

    def _popularity(self, path: str) -> float:
        return sum(self._weights[user] for user in self._counts.users.get(path, ()))

    def _tie_to_focus(self, path: str) -> float:
        # What everything uses says little about the focus.
        uses = sum(count for _, count in self._used_by_focus[path].most_common(_SYMBOLS_A_FILE))
        return uses * self._weights[path] / math.log(8 + self._popularity(path))

    def _users_of_the_focus(self) -> list[str]:
        users = {user for path in self._focused for user in self._counts.users.get(path, ())}
        ties: dict[str, float] = defaultdict(float)
        for user, uses in stored_uses(self._navigator, sorted(users - self._focused)):
            for path in self._focused.intersection(uses):
                for name in uses[path]:
                    if path in self._focus.paths or (path, name) in self._focus.symbols:
                        ties[user] += self._weights[user]
        return sorted(ties, key=lambda path: (-ties[path], path))

    def _outline(self, path: str) -> FileOutline:
        if (unit := self._navigator.unit(path)) is None:
            return FileOutline(path, 0, [])
        listed = [found for found in unit.definitions() if found.is_listed]
        namespaces = {"", *(d.qualified_name for d in listed if d.kind == "namespace")}
        members: dict[str, list[Declaration]] = defaultdict(list)
        outer: dict[str, Declaration] = {}
        for found in listed:
            members[found.container].append(found)
            # A namespace need not be a declaration of its own, as PHP's is not.
            is_top = found.parent is unit.scope and found.receiver is None
            if (is_top or found.container in namespaces) and found.kind != "namespace":
                outer.setdefault(found.qualified_name, found)
        users = self._counts.symbols.get(path, Counter())
        is_neighbour = bool(self._focused) and path not in self._focused
        interest = self._used_by_focus[path] if is_neighbour else users

        def rank(name: str) -> tuple[int, ...]:
            is_minor = outer[name].name.startswith("_") or outer[name].kind == "variable"
            is_wanted = (path, name) in self._focus.symbols
            return not is_wanted, -interest[name], -users[name], is_minor, -len(members[name])

        ranked = sorted(outer, key=rank)
        is_close_up = path in self._focused and len(self._focused) <= _FILES_IN_CLOSE_UP
        if not is_close_up:
            notable = [n for n in ranked if interest[n] or (path, n) in self._focus.symbols]
            ranked = notable or ranked[: 2 if is_neighbour else None]
        symbols = []
        for name in ranked[: _SYMBOLS_IN_FOCUS if is_close_up else _SYMBOLS_A_FILE]:
            shown = (
                [] if outer[name].kind in CALLABLE_KINDS else self._methods(members[name], users)
            )
            shown = shown[: 3 * _MEMBERS if is_close_up else _MEMBERS]
            symbols.append(SymbolOutline(unit.describe(outer[name]), users[name], shown))
        is_generated = path in self._navigator.generated
        return FileOutline(path, len(self._counts.users.get(path, ())), symbols, is_generated)

    def _methods(self, members: Sequence[Declaration], users: Counter[str]) -> list[str]:
        """The members in focus, and then the public methods, the most used first."""
        wanted = [m for m in members if (m.unit.path, m.qualified_name) in self._focus.symbols]
        methods = [m for m in members if m.kind == "method" and not m.traits & PRIVATE]
        public = [method for method in methods if method.name[0] not in "_#"]
        public.sort(key=lambda method: -users[method.qualified_name])
        return list(dict.fromkeys(member.name for member in (*wanted, *public)))
