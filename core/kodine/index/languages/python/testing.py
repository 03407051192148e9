"""How pytest and unittest find tests, and the names that Python calls by itself."""

import posixpath
import re
from collections.abc import Sequence

from kodine.index.languages.python.frameworks import marks
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.testing import Testing
from kodine.index.syntax.unit import SourceUnit

_SPECIAL_NAME = re.compile(r"__\w+__")


class PythonTesting(Testing):
    """Its targets are single tests and classes, in pytest's notation."""

    test_file = re.compile(r"(?:^|/)(?:test_[^/]*|tests\.py)$|_(?:unit)?test\.py$")
    needs_import = True
    loads_by_name = True

    def package_pattern(self, path: str) -> re.Pattern[str] | None:
        folder, name = posixpath.split(path)
        return re.compile(re.escape(f"{folder}/")) if folder and name == "__init__.py" else None

    def is_test_file(self, unit: SourceUnit) -> bool:
        if posixpath.basename(unit.path) == "tests.py":
            return b"TestCase" in unit.source.data or b"pytest" in unit.source.data
        return super().is_test_file(unit)

    def is_test(self, symbol: Declaration) -> bool:
        if symbol.kind not in CALLABLE_KINDS or not symbol.name.startswith("test"):
            return False
        # A test file may inherit the tests of a class in any file.
        can_be_collected = symbol.owner is not None or self.is_test_file(symbol.unit)
        return can_be_collected and not self.is_fixture(symbol)

    def is_fixture(self, symbol: Declaration) -> bool:
        return bool(marks.fixture_name(symbol))

    def is_automatic_fixture(self, fixture: Declaration) -> bool:
        return b"autouse" in fixture.unit.source.data and marks.is_autouse(fixture)

    def is_called_implicitly(self, symbol: Declaration) -> bool:
        if symbol.kind not in (*CALLABLE_KINDS, "field"):
            return False
        return _SPECIAL_NAME.fullmatch(symbol.name) is not None

    def is_export_list(self, symbol: Declaration) -> bool:
        return symbol.name == "__all__"

    def may_have_target(self, path: str) -> bool:
        return posixpath.basename(path) == "conftest.py" or super().may_have_target(path)

    def file_target(self, unit: SourceUnit) -> str:
        folder, name = posixpath.split(unit.path)
        if name == "conftest.py":
            return folder or "."
        if not self.is_test_file(unit):
            return ""
        has_tests = any(self.is_test(found) or "Test" in found.name for found in unit.definitions())
        return unit.path if has_tests else ""

    def target(self, symbol: Declaration, lineage: Sequence[Declaration]) -> str:
        if lineage and not self._is_collected(lineage):
            return ""
        if symbol.kind == "class":
            return _node_id(symbol)
        if not self.is_test(symbol):
            return ""
        return f"{_node_id(lineage[0])}::{symbol.name}" if lineage else _node_id(symbol)

    def _is_collected(self, lineage: Sequence[Declaration]) -> bool:
        own = lineage[0]
        if not self.is_test_file(own.unit) or own.parent.nearest("function") is not None:
            return False
        is_case = any(base.endswith("TestCase") for step in lineage for base in step.base_names)
        return is_case or all(part.startswith("Test") for part in own.qualified_name.split("."))


def _node_id(symbol: Declaration) -> str:
    return "::".join([symbol.unit.path, *symbol.qualified_name.split(".")])
