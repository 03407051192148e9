"""How `cargo test` finds tests: by an attribute, in any file."""

import re

from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.testing import Testing
from kodine.index.syntax.unit import SourceUnit

_TEST_ATTRIBUTE = re.compile(rb"#\[(?:\w+::)*(?:rs)?test\b")
_ITEM_ENDS = (b"}\n", b"}\r\n", b";\n", b";\r\n")


class RustTesting(Testing):
    test_file = re.compile(rf"{Testing.test_file.pattern}|(?:^|/)tests/[^/]*$")

    def is_test(self, symbol: Declaration) -> bool:
        if symbol.kind not in CALLABLE_KINDS:
            return False
        # Its attributes stand between the end of the item before it and its name.
        data = symbol.unit.source.data
        start = max(0, *(data.rfind(end, 0, symbol.offset) for end in _ITEM_ENDS))
        return _TEST_ATTRIBUTE.search(data, start, symbol.offset) is not None

    def may_have_target(self, path: str) -> bool:
        return True

    def file_target(self, unit: SourceUnit) -> str:
        return unit.path if _TEST_ATTRIBUTE.search(unit.source.data) else super().file_target(unit)
