"""The packages that a Go file loads, and the valid code that its grammar refuses."""

import re
from collections.abc import Iterator
from itertools import pairwise

from tree_sitter import Node

from kodine.index.resolver.conventions import Conventions
from kodine.index.syntax import expressions as e
from kodine.index.syntax.unit import SourceUnit

_IMPORT_PATH = re.compile(r"""["`]([^"`\s]+)["`]""")


class GoConventions(Conventions):
    """Go's keywords are those of its grammar, and so are nearly all of its syntax errors."""

    def is_validly_unended(self, unit: SourceUnit, node: Node) -> bool:
        """The last line of `const ( A = iota; B )` needs no `;`, though the grammar wants one."""
        if node.type not in ("const_declaration", "var_spec_list"):
            return False
        specs = [child for child in node.named_children if not child.is_extra]
        gaps = (unit.source.between(a.end_byte, b.start_byte) for a, b in pairwise(specs))
        return all(";" in gap or "\n" in gap for gap in gaps)

    def quoted_imports(self, unit: SourceUnit) -> Iterator[e.Expr]:
        for statement in unit.root.named_children:
            if statement.type == "import_declaration":
                for path in _IMPORT_PATH.findall(unit.source.text(statement)):
                    yield e.Import(path, unit)
