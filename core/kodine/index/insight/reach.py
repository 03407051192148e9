"""Follows a change outwards, through everything that may run it, as far as the tests."""

import heapq
import posixpath
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from kodine.index.facts import Symbol
from kodine.index.insight import suites
from kodine.index.insight.dependents import Dependent, Dependents, holders, receiver_class
from kodine.index.insight.differences import TOP_LEVEL, Difference
from kodine.index.insight.file_graph import FileGraph
from kodine.index.insight.suites import Route, testing_of
from kodine.index.languages import LANGUAGES, language_of
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.dispatch import module_name
from kodine.index.navigation.navigator import Navigator, anchor_of, symbol_of
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.scripts import has_no_suffix
from kodine.index.syntax.unit import SourceUnit

SEARCHES_BY_SYMBOL = 10_000
"""After so many searches of one file for one name, the rest is followed from file to file.

That reads each file once, so it ends in a project of any size, though it chooses more tests.
"""
_STEPS_BY_NAME = 2
"""Callers that only match by name would soon lead everywhere."""
# In place of an anchor's offset: a file's top level has changed, or it imports one that has.
_TOP_LEVEL, _IMPORTER = -1, -2


class Impact(NamedTuple):
    """All that a change reaches, the nearest first."""

    callers: dict[Anchor, Route]
    """Without the change itself, and without test code. A top level has a negative offset."""
    tests: dict[str, Route]
    went_by_file: bool
    """The far part was followed from file to file, and its callers are not listed."""
    left_out: int
    """How many targets were reached, but seem unable to run the change."""
    has_open_ends: bool
    """Some callers that only match by name were not followed."""

    def described(self, navigator: Navigator, count: int) -> list[tuple[Symbol, Route]]:
        """The first callers, with their names and lines."""
        found = []
        for anchor, route in islice(self.callers.items(), count):
            if symbol := _symbol_at(navigator, anchor):
                found.append((symbol_of(symbol), route))
        return found


class Reach:
    """One search. Between steps it holds only anchors, so summaries can be dropped."""

    def __init__(
        self, navigator: Navigator, admits: Callable[[str], bool], files: FileGraph | None = None
    ) -> None:
        self._navigator, self._admits = navigator, admits
        self._dependents = Dependents(navigator, files or FileGraph(navigator))
        self._waiting: list[tuple[Route, Anchor]] = []
        self._visited_files: set[str] = set()
        self._unloaded: set[str] = set()
        """The new files that nothing imports. Whatever loads one by name has changed as well."""
        self._best: dict[Anchor, Route] = {}
        self._callers: dict[Anchor, Route] = {}
        self._tests: dict[str, Route] = {}
        self._has_open_ends = False

    def start_at(self, symbol: Declaration) -> None:
        is_inner = not symbol.is_listed and symbol.kind != "module"
        for start in holders(symbol.unit, symbol.offset) if is_inner else [symbol]:
            self._add([Dependent(start, is_possible=False)], Route())

    def start_at_difference(self, difference: Difference) -> None:
        """It is looked up in the files as they are now, which a later commit may have changed."""
        path, name, kind, status = difference
        if self._navigator.is_out_of_time or path in self._unloaded:
            return
        route, dependents = Route(False, 1, name or path, not name), self._dependents
        # No import of such a file is followed, and other code may run it by its name.
        if kind == "file" or has_no_suffix(path) or LANGUAGES.is_read_by_name(path):
            self._add(dependents.of_quoted(posixpath.basename(path)), route)
        if kind == "file":
            return
        unit = self._navigator.unit(path)
        if name == TOP_LEVEL:
            if unit is None:
                self._add(dependents.of_missing(path, module_name(path)), route)
            elif status != "added" or self._is_run_unimported(unit):
                self.start_at(unit.module)
            elif testing_of(unit).needs_import and not dependents.files.importers(unit):
                self._unloaded.add(path)
            return
        definitions = unit.definitions() if unit else []
        if found := [symbol for symbol in definitions if symbol.qualified_name == name]:
            self._add((Dependent(symbol, is_possible=False) for symbol in found), Route())
            return
        container, _, last = name.rpartition(".")
        # Where an override is gone, calls still resolve, but to other code.
        owners = [d for d in definitions if container and d.qualified_name == container]
        self._add((Dependent(owner, is_possible=False) for owner in owners), route)
        is_member, is_import = bool(container), kind == "import"
        self._add(
            dependents.of_missing(path, last, is_member=is_member, is_import=is_import), route
        )

    def finish(self) -> Impact:
        starts, classes = dict(self._best), self._receiver_classes()
        went_by_file, tests = self._spread(), self._tests
        if classes and tests:
            # Calls through a base class reach all its users, but only an instance runs a method.
            makers = Reach(self._navigator, self._admits, self._dependents.files)
            makers._add((Dependent(owner, is_possible=False) for owner in classes), Route())
            makers._spread()
            tests = self._narrowed(tests, makers._tests)
        if any(route.is_possible for route in tests.values()):
            # Doubts soon lead everywhere, but a test can run only the files that it depends on.
            sure = {target: route for target, route in tests.items() if not route.is_possible}
            tests = self._narrowed(tests, self._tests_by_file(starts)) | sure
        callers = dict(sorted(self._callers.items(), key=lambda entry: (entry[1][:2], entry[0])))
        left_out = len(self._tests.keys() - suites.in_both(self._tests, tests).keys())
        ordered = suites.nearest_first(self._navigator, tests)
        return Impact(callers, ordered, went_by_file, left_out, self._has_open_ends)

    def _is_run_unimported(self, unit: SourceUnit) -> bool:
        """Whether a new file runs though no other has changed: a test, or a package's own file."""
        testing = testing_of(unit)
        is_package = testing.needs_import and testing.package_pattern(unit.path)
        return bool(is_package or testing.file_target(unit))

    def _narrowed(self, tests: dict[str, Route], able: dict[str, Route]) -> dict[str, Route]:
        """Those of the tests that are able to run the change. If none is, that proves nothing."""
        if self._navigator.finder.deadline.has_cut_work:
            return tests
        # What a file that is read by name depends on is not known.
        unknown = {
            target: route for target, route in tests.items() if LANGUAGES.is_read_by_name(target)
        }
        return (suites.in_both(tests, able) or tests) | unknown

    def _receiver_classes(self) -> list[Declaration]:
        """The classes of the changed methods. Empty unless the change is to methods alone."""
        classes = []
        for anchor in self._best:
            symbol = _symbol_at(self._navigator, anchor)
            if (owner := symbol and receiver_class(self._navigator, symbol)) is None:
                return []
            classes.append(owner)
        return classes

    def _spread(self) -> bool:
        """Visits all that is waiting. Returns whether it had to go from file to file."""
        visited = 0
        while self._waiting and not self._navigator.is_out_of_time:
            if visited and self._dependents.files_searched > SEARCHES_BY_SYMBOL:
                self._spread_by_file()
                return True
            route, anchor = heapq.heappop(self._waiting)
            if route == self._best[anchor]:
                self._visit(anchor, route)
                visited += 1
                self._navigator.finder.deadline.progress = visited, len(self._best)
        return False

    def _visit(self, anchor: Anchor, route: Route) -> None:
        if (symbol := self._record(anchor, route)) is None:
            return
        if route.steps >= _STEPS_BY_NAME and LANGUAGES.is_read_by_name(anchor.path):
            self._has_open_ends |= not suites.is_test_code(anchor.path)
            return
        self._visited_files.add(anchor.path)
        if anchor.offset < 0:
            found = self._dependents.of_file(symbol.unit, is_changed=anchor.offset == _TOP_LEVEL)
        else:
            found = self._dependents.of_symbol(symbol)
        onward = Route(route.is_possible, route.steps + 1, symbol.qualified_name, anchor.offset < 0)
        self._add(found, onward)

    def _record(self, anchor: Anchor, route: Route) -> Declaration | None:
        """Lists what is reached as a caller or a test. Returns it, unless the search ends there."""
        if (symbol := _symbol_at(self._navigator, anchor)) is None:
            return None
        unit, testing = symbol.unit, testing_of(symbol.unit)
        is_test = testing.is_test(symbol)
        if route.steps and not is_test and not suites.is_test_code(unit.path):
            caller = Anchor(unit.path, max(anchor.offset, _TOP_LEVEL))
            self._callers[caller] = min(route, self._callers.get(caller, route))
        if symbol is unit.module:
            self._choose([testing.file_target(unit)], route)
            return symbol
        targets = suites.targets(self._navigator, symbol)
        self._choose(targets, route)
        return None if is_test and targets else symbol

    def _spread_by_file(self) -> None:
        """Chooses every test file that depends on the file of something that is waiting."""
        left: dict[Anchor, Route] = {}
        # In the order of their files, each summary is loaded only once.
        for route, anchor in sorted(self._waiting, key=lambda entry: entry[1]):
            if self._navigator.is_out_of_time:
                return
            # What is one step away or surely reached is still worth listing by itself.
            is_near = not route.is_possible or route.steps <= 1
            if route == self._best[anchor] and (not is_near or self._record(anchor, route)):
                left[anchor] = route
        for target, route in self._tests_by_file(left).items():
            self._choose([target], route)

    def _tests_by_file(self, starts: dict[Anchor, Route]) -> dict[str, Route]:
        """The tests of all the files that depend on those of `starts`, at any depth."""
        navigator = self._navigator
        tests: dict[str, Route] = {}
        if not any(map(suites.may_have_target, navigator.files.layout.paths)):
            return tests
        waiting = sorted((r._replace(is_possible=True), a.path) for a, r in starts.items())
        reached = set()
        while waiting and not navigator.is_out_of_time:
            route, path = heapq.heappop(waiting)
            if path in reached or not self._admits(path) or not (language := language_of(path)):
                continue
            reached.add(path)
            if language.testing.may_have_target(path) and (unit := navigator.unit(path)):
                tests[language.testing.file_target(unit)] = route
            onward = Route(True, route.steps + 1, path, is_through_file=True)
            users = self._dependents.files.dependents(path, language)
            is_visited = path in self._visited_files and language.testing.needs_import
            if is_visited and (unit := navigator.unit(path)):
                users += self._dependents.files.loaders(unit)
            for user in users:
                if user not in reached:
                    heapq.heappush(waiting, (onward, user))
        tests.pop("", None)
        return tests

    def _add(self, dependents: Iterable[Dependent], sure_route: Route) -> None:
        for symbol, is_possible, is_import in dependents:
            route = sure_route._replace(is_possible=True) if is_possible else sure_route
            if symbol.kind in ("module", "namespace") or not symbol.name:
                anchor = Anchor(symbol.unit.path, _IMPORTER if is_import else _TOP_LEVEL)
            else:
                anchor = anchor_of(symbol.symbol)
            known = self._best.get(anchor)
            if (known is None or route < known) and self._admits(anchor.path):
                self._best[anchor] = route
                heapq.heappush(self._waiting, (route, anchor))

    def _choose(self, targets: Iterable[str], route: Route) -> None:
        for target in targets:
            if target and self._admits(target.partition("::")[0]):
                self._tests[target] = min(route, self._tests.get(target, route))


def _symbol_at(navigator: Navigator, anchor: Anchor) -> Declaration | None:
    if (unit := navigator.unit(anchor.path)) is None:
        return None
    return unit.module if anchor.offset < 0 else unit.declaration_at(anchor.offset)
