"""How a rename or a move lists its sites, as text and as data."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from kodine.index.editing.edits import Site
from kodine.tools.base import Shape
from kodine.tools.code.unread import UnreadText
from kodine.workspace.text import scrub

_MAX_QUOTED = 20
_MAX_FILES = 40
_MAX_LINES = 20
_NAMED_FILES = 5

ReasonT = TypeVar("ReasonT", bound=str)


class Position(Shape):
    path: str
    line: int
    column: int


class Unchanged(Position):
    reason: str
    code: str


class Refactored(Shape):
    locations: list[Position]
    total: int
    files: list[str]
    moved: dict[str, str]
    unchanged: list[Unchanged]
    unread: list[UnreadText]
    complete: bool
    """False if a site that may have to change too was left unchanged."""
    notes: list[str]


def left_unchanged(
    unchanged: Sequence[tuple[ReasonT, Site]], reasons: Mapping[ReasonT, str]
) -> Iterator[str]:
    """The sites under the wording of each reason. The first ones are quoted, but never prose."""
    quotes_left = _MAX_QUOTED
    for reason, wording in reasons.items():
        if left := [site for why, site in unchanged if why == reason]:
            quoted = 0 if reason == "prose" else min(quotes_left, len(left))
            quotes_left -= quoted
            yield f"Left unchanged, {len(left)} {wording}:"
            yield from (f"{site.path}:{site.line}: {site.code}" for site in left[:quoted])
            rest = (site[:2] for site in left[quoted:])
            yield from by_file(rest, _NAMED_FILES if reason == "prose" else _MAX_FILES)


def by_file(places: Iterable[tuple[str, int]], limit: int = _MAX_FILES) -> Iterator[str]:
    """One line for each file, such as `a.py:3,7`."""
    lines: dict[str, dict[int, None]] = {}
    for path, line in places:
        lines.setdefault(path, {})[line] = None
    for path, numbers in list(lines.items())[:limit]:
        more = f" and {len(numbers) - _MAX_LINES} more" if len(numbers) > _MAX_LINES else ""
        yield f"{path}:{','.join(map(str, list(numbers)[:_MAX_LINES]))}{more}"
    if len(lines) > limit:
        yield f"[and {count(len(lines) - limit, 'more file')}]"


def count(number: int, thing: str) -> str:
    return f"{number} {thing}" if number == 1 else f"{number} {thing}s"


def position(site: Site) -> dict[str, object]:
    return {"path": scrub(site.path), "line": site.line, "column": site.column}
