"""What the index knows about a file. Rows are named tuples, since there are so many."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

Kind = Literal[
    "class",
    "interface",
    "enum",
    "function",
    "method",
    "type",
    "namespace",
    "variable",
    "field",
    "constructor",
]
KINDS: tuple[Kind, ...] = get_args(Kind)
"""In the order that results are ranked."""
DeclarationKind = Kind | Literal["local", "parameter", "type_parameter", "import", "module"]
"""Only a `Kind` is listed in an outline."""

# Marks in front of a file's words. No identifier starts with a digit.
EXTENDS, RENAMES = "0", "1"

MAX_FILE_BYTES = 2 << 20
TOO_LARGE = f"over {MAX_FILE_BYTES >> 20} MB"
SYNTAX_ERRORS = "syntax errors"
"""The one problem that leaves a file partly indexed. Any other leaves it out."""


class Definition(NamedTuple):
    """Lines and columns start at 1, and columns count characters."""

    name: str
    container: str
    """The names of the definitions around it, outermost first, joined by dots."""
    kind: DeclarationKind
    line: int
    """Of the name, as is `column`."""
    column: int
    start_line: int
    """Decorators and doc comments included."""
    end_line: int
    signature: str
    bases: str = ""
    """Its base types as the source names them, joined by spaces."""

    @property
    def qualified_name(self) -> str:
        return f"{self.container}.{self.name}" if self.container else self.name

    @property
    def depth(self) -> int:
        return self.container.count(".") + 1 if self.container else 0


class Symbol(NamedTuple):
    path: str
    """Relative to the root."""
    definition: Definition


@dataclass(frozen=True)
class Outline:
    definitions: tuple[Definition, ...] = ()
    """Each comes after its container and before its container's next sibling."""
    problem: str = ""


@dataclass(frozen=True)
class FileFacts:
    path: str
    stamp: str
    """Which version of the file was read."""
    outline: Outline
    words: str = ""
    """Its distinct identifiers, from strings and comments too, with a space around each."""
