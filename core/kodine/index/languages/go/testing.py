"""The files that `go test` runs, and the function that Go calls when it loads a package."""

import re

from kodine.index.syntax.testing import Testing


class GoTesting(Testing):
    test_file = re.compile(r"_test\.go$")
    implicit_call = re.compile("init")
