"""Collects the tests that a change reaches, as the targets that `run_tests` takes."""

from collections.abc import Iterator
from typing import NamedTuple

from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.testing import Testing
from kodine.index.syntax.unit import SourceUnit

_SHARE_FOR_A_WHOLE_FILE = 0.8


class Route(NamedTuple):
    """How something is reached from the change. The surest and shortest sorts first."""

    is_possible: bool = False
    steps: int = 0
    through: str = ""
    """The name of the symbol or the file before."""
    is_through_file: bool = False


def testing_of(unit: SourceUnit) -> Testing:
    return unit.syntax.language.testing


def is_test_code(path: str) -> bool:
    language = language_of(path)
    return is_test_path(path) or bool(language and language.testing.test_file.search(path))


def may_have_target(path: str) -> bool:
    language = language_of(path)
    return language is not None and language.testing.may_have_target(path)


def targets(navigator: Navigator, symbol: Declaration) -> list[str]:
    """The tests that are written in a symbol. An inherited test runs once for each subclass."""
    testing, classes = testing_of(symbol.unit), navigator.resolver(symbol.unit).classes
    if not (testing.may_have_target(symbol.unit.path) or testing.is_test(symbol)):
        return []
    owner = symbol if symbol.kind == "class" else symbol.owner
    found = [testing.target(symbol, classes.lineage(owner) if owner else ())]
    if owner is not None and testing.is_test(symbol):
        found += [testing.target(symbol, classes.lineage(c)) for c in subtypes(navigator, owner)]
    return [target for target in found if target]


def in_both(tests: dict[str, Route], others: dict[str, Route]) -> dict[str, Route]:
    """The tests that both sets of targets take in, with their routes in the first."""
    kept = {}
    for target in (*tests, *others):
        routes = [tests[wider] for wider in _outside_in(target) if wider in tests]
        if routes and any(wider in others for wider in _outside_in(target)):
            kept[target] = min(routes)
    return kept


def nearest_first(navigator: Navigator, tests: dict[str, Route]) -> dict[str, Route]:
    """Orders the targets, and leaves out each that a wider one before it takes in."""
    tests, paths = _with_whole_files(navigator, tests), navigator.files.layout.paths
    folders = {target for target in tests if target.partition("::")[0] not in paths}
    # A folder says only that some of its tests may be concerned.
    tests |= {folder: tests[folder]._replace(is_possible=True) for folder in folders}
    ordered: dict[str, Route] = {}
    for target in sorted(tests, key=lambda target: (tests[target][:2], target)):
        if not any(wider in ordered for wider in _outside_in(target)):
            ordered[target] = tests[target]
    return dict(sorted(ordered.items(), key=lambda entry: entry[0] in folders))


def _with_whole_files(navigator: Navigator, tests: dict[str, Route]) -> dict[str, Route]:
    """A file stands in for most of its tests, which keeps the list short.

    It takes the route of the farthest, so that the nearer ones are still listed before it.
    """
    by_file: dict[str, list[Route]] = {}
    for target, route in tests.items():
        if "::" in target:
            by_file.setdefault(target.partition("::")[0], []).append(route)
    widened = dict(tests)
    for path, routes in by_file.items():
        if len(routes) > 1 and (unit := navigator.unit(path)):
            count = sum(map(testing_of(unit).is_test, unit.definitions()))
            if len(routes) >= _SHARE_FOR_A_WHOLE_FILE * count:
                widened[path] = min(max(routes), tests.get(path, max(routes)))
    return widened


def _outside_in(target: str) -> Iterator[str]:
    """The targets that take this one in: folders, then its file, its classes, and itself."""
    yield "."
    for at, character in enumerate(target):
        if character == "/" or target.startswith("::", at):
            yield target[:at]
    yield target
