"""The files that `go test` runs, and the function that Go calls when it loads a package."""

import posixpath
import re

from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.testing import Testing

_TEST_NAME = re.compile("(?:Test(?!Main$)|Benchmark|Example|Fuzz)(?![a-z])")


class GoTesting(Testing):
    test_file = re.compile(r"_test\.go$")
    implicit_call = re.compile("init")
    directive = b"//go:"

    def is_test(self, symbol: Declaration) -> bool:
        is_named_so = symbol.kind == "function" and _TEST_NAME.match(symbol.name)
        return bool(is_named_so) and self.is_test_file(symbol.unit)

    def package_pattern(self, path: str) -> re.Pattern[str]:
        return re.compile(re.escape(path[: path.rfind("/") + 1]) + "[^/]*$")

    def imported_as(self, path: str) -> str:
        return posixpath.dirname(path)
