"""How the code tools report symbols, as text and as data."""

import re
from collections.abc import Callable, Sequence
from typing import Any, Literal

from kodine.events import ToolResult
from kodine.index.facts import Definition, Symbol
from kodine.tools.base import Shape
from kodine.tools.paging import paginate
from kodine.workspace.text import printable, scrub

Certainty = Literal["exact", "override", "possible"]


class SymbolLocation(Shape):
    path: str
    line: int
    column: int
    name: str
    kind: str
    certainty: Certainty
    qualified_name: str
    start_line: int
    end_line: int
    signature: str
    bases: list[str]


class Locations(Shape):
    locations: list[SymbolLocation]
    total: int
    notes: list[str]


def after_name(definition: Definition) -> str:
    """The rest of the signature, such as the parameters."""
    for word in re.finditer(r"\w+", definition.signature):
        if word[0] == definition.name:
            return definition.signature[word.end() :]
    return ""


def report(
    symbols: Sequence[Symbol],
    offset: int,
    limit: int,
    render: Callable[[Symbol], str],
    *,
    empty: str,
    notes: Sequence[str],
    certainty: Certainty = "exact",
) -> ToolResult:
    notes = [_one_line(note) for note in notes if note]
    page = paginate(
        symbols, offset, limit, lambda hit: _one_line(render(hit)), empty=empty, notes=notes
    )
    locations = [_location(symbol, certainty) for symbol in page.hits]
    return ToolResult(page.text, {"locations": locations, "total": len(symbols), "notes": notes})


def _one_line(text: str) -> str:
    """A file's name may hold a line feed."""
    return printable(text).replace("\n", "\\n")


def _location(symbol: Symbol, certainty: Certainty) -> dict[str, Any]:
    path, definition = symbol
    return {
        "path": scrub(path),
        "line": definition.line,
        "column": definition.column,
        "name": definition.name,
        "kind": definition.kind,
        "certainty": certainty,
        "qualified_name": definition.qualified_name,
        "start_line": definition.start_line,
        "end_line": definition.end_line,
        "signature": definition.signature,
        "bases": definition.bases.split(),
    }
