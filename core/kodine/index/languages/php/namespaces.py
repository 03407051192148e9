"""Turns a name as it is written into a full one. In PHP, that takes only the file's own text."""

from dataclasses import dataclass, field
from typing import Literal

from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE

Sort = Literal["class", "function", "const", "global", "file"]
"""Names of different sorts never meet. A `global` is a variable outside any function, and a
`file` is the class that is named like the file at the end of a path."""

VARIABLE, FUNCTION, CLASS, CONSTANT = VALUE, METHOD, TYPE, TYPE
"""The name spaces. No class is declared inside another, so constants can share theirs."""
TOP_LEVEL = 8
"""All top-level names share this space too. Otherwise a rename would take a function and a
variable of one name for the two sides of one symbol, as they are in TypeScript."""


@dataclass
class Namespace:
    """One namespace statement of a file, with the `use` statements that follow it."""

    name: str
    start: int
    imports: dict[tuple[Sort, str], str] = field(default_factory=dict)
    """The full names, by sort and by alias as `folded` gives it."""

    def qualify(self, name: str) -> str:
        """The full name of what is declared here."""
        return f"{self.name}\\{name}" if self.name else name

    def imports_class(self, alias: str) -> bool:
        return ("class", alias.lower()) in self.imports

    def path(self, sort: Sort, written: str) -> str:
        """What to import for a name. See `symbol_path`."""
        first, separator, rest = written.partition("\\")
        if not first:
            return symbol_path(sort, rest)
        if separator and first.lower() == "namespace":
            return symbol_path(sort, self.qualify(rest))
        # The start of a longer name is a namespace, which is imported as a class is.
        alias_sort: Sort = "class" if separator else sort
        if imported := self.imports.get((alias_sort, folded(alias_sort, first))):
            return symbol_path(sort, imported + separator + rest)
        if sort == "class" or separator or not self.name:
            return symbol_path(sort, self.qualify(written))
        return symbol_path(sort, self.qualify(written), written)


def symbol_path(sort: Sort, *full_names: str) -> str:
    """The text of an `Import`: a sort, and then the names to try in turn."""
    return " ".join((sort, *full_names))


def folded(sort: Sort, name: str) -> str:
    """The form in which names are compared, since those of classes and functions have no case."""
    return name.lower() if sort in ("class", "function") else name


def full_name(declaration: Declaration) -> str:
    """Of a class, a function or a constant, with backslashes."""
    return f"{declaration.receiver_name}.{declaration.name}".lstrip(".").replace(".", "\\")
