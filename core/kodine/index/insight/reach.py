"""Follows a change outwards, through everything that may run it, as far as the tests."""

import heapq
import posixpath
import time
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from kodine.index.facts import Symbol
from kodine.index.insight import dependents, suites
from kodine.index.insight.differences import TOP_LEVEL, Difference
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Anchor, Reference
from kodine.index.navigation.dispatch import may_reach
from kodine.index.navigation.navigator import Navigator, anchor_of, symbol_of
from kodine.index.navigation.references import references
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.unit import Unit

_CPU_SECONDS = 10
_CPU_SECONDS_ONCE_INCOMPLETE = 2
_MAX_FILES_FOR_A_NAME = 300
_SHARE_FOR_A_WHOLE_FILE = 0.8
# In place of an anchor's offset: a file's top level has changed, or it imports one that has.
_TOP_LEVEL, _IMPORTER = -1, -2


class Route(NamedTuple):
    """Sorts the surest and shortest first."""

    is_possible: bool = False
    steps: int = 0
    through: str = ""
    """The name of the symbol before."""


class Reached(NamedTuple):
    route: Route
    symbol: Symbol


@dataclass(frozen=True)
class Impact:
    dependents: list[Reached]
    """Without the change itself, and without test code."""
    tests: dict[str, Route]
    """By target, the nearest first. No target includes another."""
    gap: str
    """Why the search stopped short, if it did."""


class Reach:
    """One search. Between steps it holds only anchors, so parsed files can be dropped."""

    def __init__(self, navigator: Navigator, admits: Callable[[str], bool]) -> None:
        self._navigator, self._admits = navigator, admits
        self._waiting: list[tuple[Route, Anchor]] = []
        self._best: dict[Anchor, Route] = {}
        self._dependents: dict[Symbol, Route] = {}
        self._tests: dict[str, Route] = {}
        self._too_common: list[str] = []
        self._started = time.thread_time()

    def start_at(self, symbol: Declaration) -> None:
        self._add(symbol, Route())

    def start_at_difference(self, difference: Difference) -> None:
        """It is looked up in the files as they are now, which a later commit may have changed."""
        path, name, kind, status = difference
        unit, route = self._navigator.unit(path), Route(False, 1, name or path)
        container, _, last = name.rpartition(".")
        if name == TOP_LEVEL and unit is not None:
            if status != "added" or suites.whole_file(unit):
                self.start_at(unit.module)
        elif name == TOP_LEVEL:
            self._follow_missing(path, _module_name(path), route, is_member=False)
        elif found := _named(unit, name):
            for symbol in found:
                self.start_at(symbol)
        else:
            # Where an override is gone, calls still resolve, but to other code.
            for owner in _named(unit, container):
                self._add(owner, route)
            self._follow_missing(path, last, route, bool(container), is_bound=kind == "import")

    def start_at_file(self, path: str) -> None:
        """For a file that is not code: the code that names it in a string."""
        name = posixpath.basename(path)
        for unit in self._mentioning(name, posixpath.splitext(name)[0]):
            for offset in unit.source.occurrences(name):
                if unit.string_at(offset) and dependents.names_something(unit, offset, name):
                    self._add_holders(unit, offset, Route(True, 1, path))

    def finish(self) -> Impact:
        classes = self._receiver_classes()
        self._spread()
        if classes and not (self._waiting or self._too_common):
            self._keep_tests_that_reach(classes)
        gap = ""
        if self._too_common:
            gap = f"`{self._too_common[0]}` is used in over {_MAX_FILES_FOR_A_NAME} files"
        elif self._waiting or self._navigator.unsearched:
            gap = "time ran out"
        reached = [Reached(route, symbol) for symbol, route in self._dependents.items()]
        return Impact(reached, self._fewest_targets(), gap)

    def _spread(self) -> None:
        while self._waiting and not self._is_late():
            route, anchor = heapq.heappop(self._waiting)
            if route == self._best[anchor]:
                self._visit(anchor, route)

    def _receiver_classes(self) -> list[Anchor]:
        """Empty unless the change is to methods alone."""
        classes = []
        for anchor in self._best:
            symbol = self._navigator.declaration(anchor) if anchor.offset >= 0 else None
            owner = symbol and dependents.receiver_class(self._navigator, symbol)
            if owner is None:
                return []
            classes.append(anchor_of(owner))
        return classes

    def _keep_tests_that_reach(self, classes: list[Anchor]) -> None:
        """Calls through a base class reach all its users, but only an instance runs a method."""
        makers = Reach(self._navigator, self._admits)
        for anchor in classes:
            makers._push(anchor, Route())
        makers._spread()
        if makers._waiting or makers._too_common:
            return
        kept: dict[str, Route] = {}
        for target, route in self._tests.items():
            if any(wider in makers._tests for wider in _outside_in(target)):
                kept[target] = route
        for target in makers._tests:
            if wider := next((t for t in _outside_in(target) if t in self._tests), None):
                kept.setdefault(target, self._tests[wider])
        # If no test seems to make one, then something unseen does.
        self._tests = dict(sorted(kept.items(), key=lambda entry: entry[1])) or self._tests

    def _is_late(self) -> bool:
        allowed = _CPU_SECONDS_ONCE_INCOMPLETE if self._too_common else _CPU_SECONDS
        return self._navigator.is_out_of_time or time.thread_time() - self._started > allowed

    def _visit(self, anchor: Anchor, route: Route) -> None:
        if (unit := self._navigator.unit(anchor.path)) is None:
            return
        symbol = unit.module if anchor.offset < 0 else unit.declaration_at(anchor.offset)
        if symbol is None:
            return
        is_test = suites.is_test(symbol)
        if route.steps and not is_test and not suites.is_test_code(unit):
            self._dependents.setdefault(symbol_of(symbol), route)
        onward = Route(route.is_possible, route.steps + 1, symbol.qualified_name)
        if symbol is unit.module:
            self._choose(suites.whole_file(unit), route)
            self._follow_file(unit, onward, is_changed=anchor.offset == _TOP_LEVEL)
            return
        targets = suites.targets(self._navigator, symbol)
        self._choose(targets, route)
        if not (is_test and targets):
            self._follow_symbol(symbol, onward)

    def _follow_symbol(self, symbol: Declaration, route: Route) -> None:
        navigator = self._navigator
        container = dependents.container(navigator, symbol)
        if dependents.is_nameless_call(symbol):
            self._add(container, route)
            if symbol.name != "init":
                return
        if suites.is_fixture(symbol):
            self._follow_fixture(symbol, container, route)
            return
        uses = []
        for use in self._references(symbol, symbol.name):
            is_own = use.path == symbol.unit.path and symbol.spans(use.offset)
            if use.role in ("declaration", "import") or (is_own and symbol.kind not in CLASS_KINDS):
                continue
            if (user := navigator.unit(use.path)) and dependents.is_use(user, use):
                uses += [] if is_own else [use]
                if may_reach(navigator, use, symbol):
                    onward = _doubting(route, use.certainty == "possible")
                    self._add_holders(user, use.offset, onward)
        if dependents.may_run_unnamed(navigator, symbol, uses):
            self._add(container, _doubting(route, symbol.kind != "field"))

    def _follow_fixture(self, fixture: Declaration, container: Declaration, route: Route) -> None:
        """Only test code runs a fixture, and the runner calls it only for those who ask."""
        if fixture.unit.rules.has_unnamed_uses(fixture):
            self._add(container, route)
        for use in references(self._navigator, fixture):
            if use.role in ("declaration", "import", "comment") or not self._admits(use.path):
                continue
            user = self._navigator.unit(use.path)
            is_possible = use.certainty == "possible"
            if user and (not is_possible or suites.is_test_code(user)) and not use.is_prose:
                self._add_holders(user, use.offset, _doubting(route, is_possible))

    def _follow_file(self, unit: Unit, route: Route, *, is_changed: bool) -> None:
        # Files of one package may use each other with no import.
        for symbol in unit.definitions() if is_changed else ():
            if symbol.is_listed and symbol.parent.kind == "module":
                self._add(symbol, _doubting(route))
        for use in self._references(unit.module, _module_name(unit.path)):
            if use.role == "text":
                user = self._navigator.unit(use.path)
                if user and dependents.names_something(user, use.offset, use.name):
                    self._push(Anchor(use.path, _IMPORTER), _doubting(route))
            elif use.certainty != "possible":
                self._push(Anchor(use.path, _IMPORTER), route)

    def _follow_missing(
        self, home: str, name: str, route: Route, is_member: bool, *, is_bound: bool = False
    ) -> None:
        """The uses of a name that `home` no longer defines, or now imports from elsewhere."""
        own = language_of(home)
        for unit in self._mentioning(name, name):
            if own is None or not unit.rules.language.can_use(own):
                continue
            if is_bound and _module_name(home).encode() not in unit.source.data:
                continue
            for offset in unit.source.occurrences(name):
                node = unit.identifier_at(offset, offset + len(name.encode()))
                if node is None:
                    if unit.string_at(offset) and dependents.names_something(unit, offset, name):
                        self._add_holders(unit, offset, _doubting(route))
                    continue
                reading = self._navigator.occurrence(unit, *node.byte_range).reading
                if reading is None or (reading.symbols and not is_bound):
                    continue
                if reading.role == "import":
                    if not (is_member or reading.symbols):
                        self._push(Anchor(unit.path, _IMPORTER), route)
                elif is_bound or reading.may_be or not reading.is_member:
                    self._add_holders(unit, offset, _doubting(route))

    def _references(self, symbol: Declaration, name: str) -> list[Reference]:
        if len(self._navigator.finder.mentioning(name)) > _MAX_FILES_FOR_A_NAME:
            self._too_common.append(name)
            return []
        return [use for use in references(self._navigator, symbol) if self._admits(use.path)]

    def _mentioning(self, name: str, word: str) -> Iterable[Unit]:
        project = self._navigator.project
        paths = project.mentioning(word or name)
        if len(paths) > _MAX_FILES_FOR_A_NAME:
            self._too_common.append(name)
            return
        for path in filter(self._admits, paths):
            if self._is_late():
                self._navigator.unsearched.add(path)
            elif unit := project.files.parse(path):
                yield unit

    def _add_holders(self, unit: Unit, offset: int, route: Route) -> None:
        for holder in dependents.holders(unit, offset):
            self._add(holder, route)

    def _add(self, symbol: Declaration, route: Route) -> None:
        is_whole_file = symbol.kind in ("module", "namespace") or not symbol.name
        whole = Anchor(symbol.unit.path, _TOP_LEVEL)
        self._push(whole if is_whole_file else anchor_of(symbol.symbol), route)

    def _push(self, anchor: Anchor, route: Route) -> None:
        known = self._best.get(anchor)
        if (known is None or route[:2] < known[:2]) and self._admits(anchor.path):
            self._best[anchor] = route
            heapq.heappush(self._waiting, (route, anchor))

    def _choose(self, targets: Iterable[str], route: Route) -> None:
        for target in targets:
            if self._admits(target.partition("::")[0]):
                self._tests.setdefault(target, route)

    def _fewest_targets(self) -> dict[str, Route]:
        """A file stands in for most of its tests, which keeps the list short."""
        counts = Counter(target.partition("::")[0] for target in self._tests if "::" in target)
        chosen = set(self._tests)
        for path, count in counts.items():
            unit = self._navigator.unit(path)
            if unit and count > 1 and count >= _SHARE_FOR_A_WHOLE_FILE * suites.count_tests(unit):
                chosen.add(path)
        fewest: dict[str, Route] = {}
        for target, route in self._tests.items():
            fewest.setdefault(next(t for t in _outside_in(target) if t in chosen), route)
        return fewest


def _outside_in(target: str) -> Iterable[str]:
    yield "."
    for at, character in enumerate(target):
        if character == "/" or target.startswith("::", at):
            yield target[:at]
    yield target


def _named(unit: Unit | None, qualified_name: str) -> list[Declaration]:
    found = unit.definitions() if unit and qualified_name else []
    return [symbol for symbol in found if symbol.qualified_name == qualified_name]


def _module_name(path: str) -> str:
    language = language_of(path)
    return language.module_path(path).rpartition(".")[2] if language else path


def _doubting(route: Route, is_doubtful: bool = True) -> Route:
    return route._replace(is_possible=route.is_possible or is_doubtful)
