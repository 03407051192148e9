"""The packages that a Go file loads."""

import re
from collections.abc import Iterator

from kodine.index.resolver.conventions import Conventions
from kodine.index.syntax import expressions as e
from kodine.index.syntax.unit import SourceUnit

_IMPORT_PATH = re.compile(r"""["`]([^"`\s]+)["`]""")


class GoConventions(Conventions):
    """Go's keywords and syntax errors are those of its grammar."""

    def quoted_imports(self, unit: SourceUnit) -> Iterator[e.Expr]:
        for statement in unit.root.named_children:
            if statement.type == "import_declaration":
                for path in _IMPORT_PATH.findall(unit.source.text(statement)):
                    yield e.Import(path, unit)
