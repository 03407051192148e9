"""The functions that C++ calls by itself: operators and destructors."""

import re

from kodine.index.syntax.testing import Testing


class CTesting(Testing):
    implicit_call = re.compile(r"operator\W.*|~\w+")
