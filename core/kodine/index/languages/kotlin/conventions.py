"""Kotlin's keywords. Its modifiers are all good names."""

from kodine.index.resolver.conventions import Conventions
from kodine.index.syntax.declarations import Declaration

_HARD_KEYWORDS = frozenset(
    {"as", "break", "class", "continue", "do", "else", "false", "for", "fun", "if", "in"}
    | {"interface", "is", "null", "object", "package", "return", "super", "this", "throw", "true"}
    | {"try", "typealias", "typeof", "val", "var", "when", "while"}
)


class KotlinConventions(Conventions):
    def is_reserved(self, name: str, symbol: Declaration) -> bool:
        return name in _HARD_KEYWORDS
