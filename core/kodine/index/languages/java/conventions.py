"""Java's keywords, and its rule that a class names its file."""

from kodine.index.resolver.conventions import Conventions
from kodine.index.syntax.unit import SourceUnit


class JavaConventions(Conventions):
    names_its_file = True
    contextual_words = frozenset(
        {"exports", "module", "open", "opens", "provides", "requires", "to", "transitive", "uses"}
        | {"with", "when", "record", "sealed", "permits"}
    )
    unlisted_keywords = frozenset({"boolean", "const", "goto", "_"})

    def checks_arguments(self, unit: SourceUnit) -> bool:
        return True
