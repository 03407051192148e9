"""Words the results of search_code, and shares the answer's size among their excerpts."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from kodine.events import ToolResult
from kodine.index.navigation.answers import Place
from kodine.tools.base import Shape
from kodine.tools.code.locations import (
    GENERATED_LABEL,
    SymbolLocation,
    displayed,
    generated_field,
    location,
)
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub, shorten, some

if TYPE_CHECKING:
    from kodine.index.retrieval.excerpts import Line
    from kodine.index.retrieval.results import Result, Results

_MAX_CALLERS = 3
_MAX_NAME_CHARACTERS = 120
_LEAST_EXCERPT = 160
"""Fewer characters than this show too little, so the last results get no excerpt."""
_LEFT_OUT_NOTE_CHARACTERS = 80


class CallerLocation(Shape):
    """A place that uses a result. `within` names the definition around it."""

    path: str
    line: int
    within: str


class Match(SymbolLocation):
    """One result. `excerpt` holds numbered lines, as read_file gives them."""

    excerpt: str
    callers: list[CallerLocation]


class Matches(Shape):
    """The structured result of search_code."""

    locations: list[Match]
    total: int
    notes: list[str]


def report_results(
    workspace: Workspace,
    results: "Results",
    generated: Collection[str],
    size: int,
    notes: Sequence[str],
) -> ToolResult:
    """The text is at most `size` characters long, unless the notes and one heading are longer."""
    if results.best and results.absent_words:
        notes = [f"No result holds: {shorten(some(results.absent_words), 100)}.", *notes]
    notes = [one_line(note) for note in notes if note]
    room = size - sum(len(note) + 3 for note in notes) - _LEFT_OUT_NOTE_CHARACTERS
    headings: list[str] = []
    for result in results.best:
        heading = _heading(workspace, result, result.symbol.path in generated)
        if headings and len(heading) + 1 > room:
            break
        headings.append(heading)
        room -= len(heading) + 1
    shown = results.best[: len(headings)]
    callers = [_callers_line(workspace, result) for result in shown]
    if sum(map(len, callers)) + len(callers) > room / 2:
        callers = [""] * len(shown)
    room -= sum(len(line) + 1 for line in callers if line)
    excerpts = _excerpts(results, len(shown), room)
    if left_out := results.total - len(shown):
        argument = "size" if len(shown) < len(results.best) else "limit"
        notes.insert(0, f"{left_out} or more weaker matches; raise `{argument}` for them.")

    lines = [] if shown else ["Nothing matches."]
    locations = []
    for result, heading, source, used_by in zip(shown, headings, excerpts, callers, strict=True):
        lines += filter(None, [heading, source, used_by])
        is_generated = result.symbol.path in generated
        locations.append(_location(workspace, result, source) | generated_field(is_generated))
    text = "\n".join([*lines, *(f"[{note}]" for note in notes)])
    return ToolResult(text, {"locations": locations, "total": results.total, "notes": notes})


def _heading(workspace: Workspace, result: "Result", is_generated: bool) -> str:
    path, found = result.symbol
    name = found.qualified_name if result.passage.name else ""
    heading = f"{workspace.display(path)}:{found.start_line}-{found.end_line} {result.kind} "
    heading += shorten(name, _MAX_NAME_CHARACTERS)
    return one_line(heading.rstrip() + GENERATED_LABEL * is_generated)


def _callers_line(workspace: Workspace, result: "Result") -> str:
    """Only some files were looked at, so finding no caller is not worth saying."""
    if result.callers is None or not (found := result.callers.found):
        return ""
    named = []
    for path, line, within in found[:_MAX_CALLERS]:
        file = "" if path == result.symbol.path else workspace.display(path)
        named.append(f"{within} {file}:{line}".strip())
    has_more = len(found) > _MAX_CALLERS
    rest = ", and more" if has_more else ", and maybe more" if result.callers.is_partial else ""
    return one_line(f"  used by {', '.join(named)}{rest}")


def _excerpts(results: "Results", count: int, room: int) -> list[str]:
    """Each result gets a share of the room that is left, and a better result a larger one."""
    from kodine.index.retrieval.excerpts import excerpt

    shares = [1 / (rank + 2) for rank in range(count)]
    texts = []
    for rank, result in enumerate(results.best[:count]):
        allowed = max(_LEAST_EXCERPT, int(room * shares[rank] / sum(shares[rank:])))
        lines: list[Line] = []
        if room >= allowed:
            lines = excerpt(result.passage, results.matcher, allowed)
        texts.append("\n".join(map(str, lines)))
        room -= len(texts[-1]) + bool(lines)
    return texts


def _location(workspace: Workspace, result: "Result", source: str) -> dict[str, Any]:
    callers = result.callers.found[:_MAX_CALLERS] if result.callers else []
    return location(displayed(workspace, Place(result.symbol))) | {
        "kind": result.kind,
        "excerpt": source,
        "callers": [
            {"path": scrub(workspace.display(path)), "line": line, "within": within}
            for path, line, within in callers
        ],
    }
