"""The files that `go test` runs, and the function that Go calls when it loads a package."""

import posixpath
import re

from kodine.index.syntax.testing import Testing


class GoTesting(Testing):
    test_file = re.compile(r"_test\.go$")
    implicit_call = re.compile("init")
    directive = b"//go:"

    def package_pattern(self, path: str) -> re.Pattern[str]:
        return re.compile(re.escape(path[: path.rfind("/") + 1]) + "[^/]*$")

    def imported_as(self, path: str) -> str:
        return posixpath.dirname(path)
