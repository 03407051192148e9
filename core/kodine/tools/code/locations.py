"""How the code tools report symbols, as text and as data."""

import re
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from kodine.events import ToolResult
from kodine.index.facts import Definition
from kodine.index.navigation.answers import Certainty, Place
from kodine.tools.base import Shape
from kodine.tools.paging import paginate
from kodine.workspace.paths import Workspace
from kodine.workspace.text import printable, scrub

_LEADING_TYPE = re.compile(r"([\w.]+(?:<.*>)?(?:\[\])*) $")
_FINAL = re.compile(r"(?:(?<=\()|(?<=, ))final (?=\w)")
"""On a parameter, it tells a caller nothing."""
_KEYWORDS = frozenset(
    {"class", "interface", "enum", "record", "type", "namespace", "module", "def", "function"}
    | {"const", "let", "var", "async", "get", "set", "static", "abstract", "readonly", "default"}
    | {"public", "protected", "private", "override", "declare", "for", "as", "struct", "union"}
    | {"func", "fn", "fun", "val", "trait", "mod", "mut", "object", "typealias", "using"}
    | {"alias", "protocol", "extension", "actor", "mixin", "factory", "operator", "case", "local"}
)

GENERATED_LABEL = " [generated]"

HitT = TypeVar("HitT")


class Location(Shape):
    path: str
    line: int
    column: int
    name: str
    kind: str
    certainty: Certainty
    generated: bool = False


class SymbolLocation(Location):
    qualified_name: str
    start_line: int
    end_line: int
    signature: str
    bases: list[str]
    remark: str


class Locations(Shape):
    locations: list[SymbolLocation]
    total: int
    notes: list[str]


def any_case(choice: object) -> object:
    return (choice.strip().lower() or None) if isinstance(choice, str) else choice


def label(certainty: Certainty) -> str:
    return "" if certainty == "exact" else f" [{certainty}]"


def generated_field(is_generated: bool) -> dict[str, object]:
    """Most hits leave it out."""
    return {"generated": True} if is_generated else {}


def after_name(definition: Definition) -> str:
    """The rest of the signature, such as the parameters. A type before the name moves behind."""
    name, signature = definition.name, definition.signature
    if name == "(anonymous)":
        return f" {' '.join(definition.bases.split())}"
    if (found := re.search(rf"(?<![\w$])\$?{re.escape(name)}(?![\w$])", signature)) is None:
        return ""
    rest = _FINAL.sub("", signature[found.end() :])
    written = _LEADING_TYPE.search(signature[: found.start()])
    if written is None or written[1] in _KEYWORDS:
        return rest
    return f"{rest}: {written[1]}" if rest.startswith(("(", "<")) else f": {written[1]}{rest}"


def describe(place: Place, before_remark: str = "; ") -> str:
    (path, found), certainty, remark = place
    head = f"{path}:{found.line}{label(certainty)} {found.kind} {found.qualified_name}"
    return head + after_name(found) + (remark and before_remark + remark)


def page_of(
    hits: Sequence[HitT],
    offset: int,
    limit: int,
    render: Callable[[HitT], str],
    *,
    empty: str,
    notes: Sequence[str],
) -> tuple[str, Sequence[HitT], list[str]]:
    """The text, the hits that it shows, and the notes that are not blank."""
    notes = [one_line(note) for note in notes if note]
    page = paginate(
        hits, offset, limit, lambda hit: one_line(render(hit)), empty=one_line(empty), notes=notes
    )
    return page.text, page.hits, notes


def displayed(workspace: Workspace, place: Place) -> Place:
    """The same place, with its path as the caller sees it."""
    return place._replace(symbol=place.symbol._replace(path=workspace.display(place.symbol.path)))


def report(
    workspace: Workspace,
    places: Sequence[Place],
    offset: int,
    limit: int,
    render: Callable[[Place], str],
    *,
    empty: str,
    notes: Sequence[str],
    generated: Collection[str] = (),
) -> ToolResult:
    """`generated` holds those of the places' paths that are generated files."""
    places = [displayed(workspace, place) for place in places]
    marked = set(map(workspace.display, generated))

    def line(place: Place) -> str:
        return render(place) + GENERATED_LABEL * (place.symbol.path in marked)

    text, shown, notes = page_of(places, offset, limit, line, empty=empty, notes=notes)
    locations = [location(p) | generated_field(p.symbol.path in marked) for p in shown]
    return ToolResult(text, {"locations": locations, "total": len(places), "notes": notes})


def one_line(text: str) -> str:
    """A file's name may hold a line feed."""
    return printable(text).replace("\n", "\\n")


def location(place: Place) -> dict[str, Any]:
    path, definition = place.symbol
    return {
        "path": scrub(path),
        "line": definition.line,
        "column": definition.column,
        "name": definition.name,
        "kind": definition.kind,
        "certainty": place.certainty,
        "qualified_name": definition.qualified_name,
        "start_line": definition.start_line,
        "end_line": definition.end_line,
        "signature": definition.signature,
        "bases": definition.bases.split(),
        "remark": place.remark,
    }


def finds_nothing_certain(result: ToolResult) -> bool:
    """Whether a result in the shape of `Locations` lists nothing, or only possible hits."""
    assert result.data is not None
    return all(hit["certainty"] == "possible" for hit in result.data["locations"])
