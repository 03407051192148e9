"""Java's keywords, and its rule that a class names its file."""

from kodine.index.editing.conventions import Conventions
from kodine.index.syntax.declarations import Declaration


class JavaConventions(Conventions):
    names_its_file = True
    contextual_words = frozenset(
        {"exports", "module", "open", "opens", "provides", "requires", "to", "transitive", "uses"}
        | {"with", "when", "record", "sealed", "permits"}
    )

    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        return name in ("boolean", "const", "goto", "_") or super().is_reserved(name, symbol)


CONVENTIONS = JavaConventions
