"""How a language's tests are found, and what makes its code run. `change_impact` asks here.

No method may parse the file of a summary, unless its text shows that this is needed.
"""

import re
from collections.abc import Sequence

from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration
from kodine.index.syntax.unit import SourceUnit


class Testing:
    """The defaults suit a runner that is given whole files, and finds them by their names."""

    test_file = re.compile(r"(?:^|/)test_[^/]*$|(?:_(?:unit)?test|\.test|\.spec)\.\w+$")
    """Found in the path of a file that holds tests."""
    implicit_call: re.Pattern[str] | None = None
    """The names of the functions that the language calls by itself, constructors aside."""
    needs_import = False
    """A file's code can run only after another file has imported it."""
    loads_by_name = False
    """Code can load a module of the project from a string with just its name."""
    directive: bytes | None = None
    """The start of a comment that changes what the code does."""
    container_words: tuple[str, ...] = ()
    """A test with one of these starts a framework, which runs decorated classes unnamed."""

    def imported_as(self, path: str) -> str:
        """The path that an import leads to, when it loads this file."""
        return path

    def package_pattern(self, path: str) -> re.Pattern[str] | None:
        """Matches the paths of the files that run this one's top level without importing it."""
        return None

    def is_test_file(self, unit: SourceUnit) -> bool:
        return self.test_file.search(unit.path) is not None

    def is_test(self, symbol: Declaration) -> bool:
        """Whether it is known that only a runner calls it."""
        return False

    def is_fixture(self, symbol: Declaration) -> bool:
        """Whether the runner calls it for the tests that ask for it."""
        return False

    def is_automatic_fixture(self, fixture: Declaration) -> bool:
        """Whether the runner calls a fixture for all the tests around it, unasked."""
        return False

    def is_called_implicitly(self, symbol: Declaration) -> bool:
        """Whether the language runs it unnamed, as it does a constructor or an operator."""
        if symbol.kind not in CALLABLE_KINDS:
            return False
        is_special = self.implicit_call is not None and self.implicit_call.fullmatch(symbol.name)
        return symbol.kind == "constructor" or bool(is_special)

    def is_export_list(self, symbol: Declaration) -> bool:
        """Whether it is a variable whose strings only pass names on."""
        return False

    def may_have_target(self, path: str) -> bool:
        """False if the path alone shows that `file_target` would be empty."""
        return self.test_file.search(path) is not None

    def file_target(self, unit: SourceUnit) -> str:
        """What `run_tests` takes for all the tests that a file's top level bears on, if any."""
        return unit.path if self.is_test_file(unit) else ""

    def target(self, symbol: Declaration, lineage: Sequence[Declaration]) -> str:
        """What `run_tests` takes for the tests that are written in a symbol, if any.

        `lineage` is the class that is or has the symbol, and then its ancestors.
        """
        return symbol.unit.path if self.is_test_file(symbol.unit) or self.is_test(symbol) else ""
