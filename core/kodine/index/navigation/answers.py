"""What goes into and comes out of navigation. It is cheap to import."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from kodine.errors import ToolError
from kodine.index.facts import Symbol
from kodine.index.lookup import Name
from kodine.index.references.records import Role, Usage
from kodine.workspace.recipient import has_tool

Certainty = Literal["exact", "override", "possible"]
CERTAINTIES: tuple[Certainty, ...] = ("exact", "override", "possible")


class NotDefinedError(ToolError):
    def __init__(self, name: Name, advice: str = "", where: str = "this project") -> None:
        super().__init__(f"`{name.dotted}` is not defined in {where}. {advice}".rstrip())
        self.name = name


class InstalledSymbolError(ToolError):
    """The target is a library's, and the tool works only on the project's own symbols."""

    def __init__(self, name: str) -> None:
        takers = ", ".join(filter(has_tool, ("find_definition", "find_references", "read_file")))
        advice = f" These tools take it: {takers}." if takers else ""
        super().__init__(f"`{name}` is no symbol of this project: it is from a library.{advice}")
        self.name = name


class Request(NamedTuple):
    path: str | None = None
    line: int | None = None
    column: int | None = None
    name: Name | None = None
    matches: Sequence[Symbol] = ()
    """The definitions of `name`, if no file is given."""
    holders: Sequence[Symbol] = ()
    """The definitions of its qualifier, in case it is inherited."""


class Anchor(NamedTuple):
    """A name token. It holds only until its file changes."""

    path: str
    offset: int


class Reference(NamedTuple):
    """One occurrence of a symbol's name. Its last three fields are filled in only to show it."""

    path: str
    offset: int
    line: int
    name: str
    """As written, which under an alias is not the symbol's own."""
    role: Role
    certainty: Certainty
    is_prose: bool = False
    """It stands in a comment, or in a string that does not hold it as a name or as code."""
    usage: Usage | None = None
    """None if a language server found it."""
    column: int = 0
    code: str = ""
    within: str = ""
    """The qualified name of the symbol around it."""


class Coverage(NamedTuple):
    """How far a search for one symbol's names went."""

    path: str
    """The file that declares the symbol."""
    name: str
    template_words: tuple[str, ...]
    """The other words by which a template or a component may use it."""
    is_local: bool
    """Its scope proves that no other file can use it."""
    judged: frozenset[str]
    """The files in which every occurrence has its verdict."""
    others: int
    """How many occurrences in them are proven to be something else."""


class JudgedUses(NamedTuple):
    """The verdicts on all occurrences of one symbol's names in the files that were parsed."""

    references: list[Reference]
    """All but those of something else: sure ones first, then possible ones, likeliest first."""
    coverage: Coverage


class Place(NamedTuple):
    """A declaration that answers a question."""

    symbol: Symbol
    certainty: Certainty = "exact"
    remark: str = ""


class Measure(NamedTuple):
    line: int
    end_line: int
    name: str
    complexity: int
