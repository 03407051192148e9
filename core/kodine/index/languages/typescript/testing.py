"""The files that Jest, Vitest, Mocha and Node take for tests."""

import re

from kodine.index.syntax.testing import Testing


class TypeScriptTesting(Testing):
    test_file = re.compile(rf"{Testing.test_file.pattern}|(?:^|/)(?:__tests__|test)/")
    needs_import = True
