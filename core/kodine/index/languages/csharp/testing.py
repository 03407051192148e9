"""The usual names of test classes in C#, and the members that the language calls by itself."""

import re

from kodine.index.syntax.testing import Testing


class CSharpTesting(Testing):
    test_file = re.compile(r"(?:^|/)Test[A-Z][^/]*$|(?:Tests?|TestCase|IT|Spec)\.cs$")
    implicit_call = re.compile(r"operator\W.*|~\w+")
