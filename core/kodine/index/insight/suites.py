"""How test runners find tests, and the targets that `run_tests` takes for them."""

import posixpath
import re

from kodine.index.languages.python.marks import fixture_name
from kodine.index.lookup import is_test_path
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.unit import Unit

_TEST_FILE = re.compile(
    r"(?:^|/)(?:test_[^/]*|[^/]*_(?:unit)?test\.\w+|[^/]*\.(?:test|spec)\.\w+"
    r"|(?:Test[A-Z][^/]*|[^/]*(?:Tests?|TestCase|IT|Spec))\.(?:java|kt|cs)|tests/[^/]*\.rs)$"
    r"|(?:^|/)(?:__tests__|test)/(?:.*/)?[^/]*\.[cm]?[jt]sx?$"
)
_TEST_ATTRIBUTE = re.compile(r"#\[(?:\w+::)*(?:rs)?test\b")


def is_test_file(unit: Unit) -> bool:
    data = unit.source.data
    if posixpath.basename(unit.path) == "tests.py":
        return b"TestCase" in data or b"pytest" in data
    return _TEST_FILE.search(unit.path) is not None


def is_test_code(unit: Unit) -> bool:
    return is_test_path(unit.path) or is_test_file(unit)


def whole_file(unit: Unit) -> list[str]:
    """The target for all the tests that the file's top level bears on."""
    if posixpath.basename(unit.path) == "conftest.py":
        return [posixpath.dirname(unit.path) or "."]
    if unit.path.endswith(".py"):
        has_tests = any(is_test(d) or "Test" in d.name for d in unit.definitions())
        return [unit.path] if has_tests and is_test_file(unit) else []
    has_own_tests = unit.path.endswith(".rs") and _TEST_ATTRIBUTE.search(unit.source.data.decode())
    return [unit.path] if is_test_file(unit) or has_own_tests else []


def is_test(symbol: Declaration) -> bool:
    """Whether only a runner calls it."""
    if symbol.kind not in CALLABLE_KINDS:
        return False
    if symbol.unit.path.endswith(".py"):
        is_named = symbol.name.startswith("test") and not is_fixture(symbol)
        return is_named and (symbol.owner is not None or is_test_file(symbol.unit))
    return _TEST_ATTRIBUTE.search(_decorators(symbol)) is not None


def targets(navigator: Navigator, symbol: Declaration) -> list[str]:
    """Python's runners are given single tests, and other runners files."""
    unit = symbol.unit
    if not unit.path.endswith(".py"):
        return [unit.path] if is_test_file(unit) or is_test(symbol) else []
    if symbol.kind == "class":
        return [_node_id(symbol)] if _is_collected(navigator, symbol) else []
    if not is_test(symbol):
        return []
    if symbol.owner is None:
        return [_node_id(symbol)]
    heirs = (symbol.owner, *subtypes(navigator, symbol.owner))
    return [f"{_node_id(heir)}::{symbol.name}" for heir in heirs if _is_collected(navigator, heir)]


def count_tests(unit: Unit) -> int:
    return sum(map(is_test, unit.definitions()))


def is_fixture(symbol: Declaration) -> bool:
    return symbol.unit.path.endswith(".py") and bool(fixture_name(symbol))


def _is_collected(navigator: Navigator, owner: Declaration) -> bool:
    if not is_test_file(owner.unit) or owner.parent.nearest("function") is not None:
        return False
    lineage = navigator.resolver(owner.unit).classes.lineage(owner)
    is_case = any(base.endswith("TestCase") for step in lineage for base in step.base_names)
    return is_case or all(part.startswith("Test") for part in owner.qualified_name.split("."))


def _node_id(symbol: Declaration) -> str:
    return "::".join([symbol.unit.path, *symbol.qualified_name.split(".")])


def _decorators(symbol: Declaration) -> str:
    """Some grammars put attributes beside the function, not inside it."""
    first = symbol.node
    while (before := first.prev_named_sibling) is not None and "attribute" in before.type:
        first = before
    return symbol.unit.source.between(first.start_byte, symbol.offset)
