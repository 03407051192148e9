"""Java's keywords, and its rule that a class names its file."""

from kodine.index.languages.java import lombok
from kodine.index.resolver.conventions import Conventions
from kodine.index.resolver.project import Project
from kodine.index.syntax.declarations import Declaration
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

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        return lombok.respelled(symbol, word, new, project)
