"""Words the result of a rename: what it changed, and all that it left."""

from collections.abc import Iterable, Iterator, Sequence

from kodine.events import ToolResult
from kodine.index.editing.edits import Doubt, Renaming, Site
from kodine.tools.code.unread import Unread, as_data, counted
from kodine.tools.paging import MAX_LIMIT
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub

_MAX_QUOTED = 20
_MAX_FILES = 40
_MAX_LINES = 20
_NAMED_FILES = 5
_REASONS: dict[Doubt, str] = {
    "possible": "that may be uses, of unknown type or overload",
    "shared": "that mean another symbol as well",
    "derived": "that use a name made from it",
    "string": "in strings",
    "namesake": "of the same name that may have to match it",
    "prose": "in comments and prose",
}


def report(
    workspace: Workspace,
    renaming: Renaming,
    new: str,
    unread: Unread,
    notes: Sequence[str],
    *,
    is_dry: bool,
) -> ToolResult:
    display = workspace.display
    sites = [site._replace(path=display(site.path)) for site in renaming.sites]
    unchanged = [(why, site._replace(path=display(site.path))) for why, site in renaming.left]
    moves = {display(source): display(target) for source, target in renaming.moves.items()}
    in_files = [(file.path, line) for file in unread.doubtful for line, _ in file.hits]
    doubtful = len(in_files) + sum(why != "prose" for why, _ in unchanged)
    is_blind = unread.hides_uses or renaming.hides_uses

    verb, move = ("Would rename", "Would move") if is_dry else ("Renamed", "Moved")
    head = f"{verb} {renaming.title} to {new} at {_count(len(sites), 'site')}"
    caveat = _caveat(doubtful, is_blind, renaming.is_name_needed)
    lines = [f"{head}{caveat}:", *_by_file(site[:2] for site in sites)]
    lines += [f"{move} {source} to {target}." for source, target in moves.items()]
    if in_files:
        lines.append(f"Left unchanged, {len(in_files)} in files that are not read as code:")
        lines += _by_file(in_files)
    lines += _left_unchanged(unchanged)
    if unread.harmless:
        notes = [*notes, f"Also in prose or other languages: {counted(unread.harmless)}."]
    notes = [one_line(note) for note in dict.fromkeys([*notes, unread.note]) if note]
    data = {
        "locations": [_position(site) for site in sites[:MAX_LIMIT]],
        "total": len(sites),
        "files": [scrub(display(path)) for path in renaming.splices],
        "moved": {scrub(source): scrub(target) for source, target in moves.items()},
        "unchanged": [
            {**_position(site), "reason": why, "code": one_line(site.code)}
            for why, site in unchanged[:MAX_LIMIT]
        ],
        "unread": as_data(unread.files),
        "complete": not caveat,
        "notes": notes,
    }
    return ToolResult("\n".join([*map(one_line, lines), *(f"[{note}]" for note in notes)]), data)


def _caveat(doubtful: int, is_blind: bool, is_name_needed: bool) -> str:
    """What the first line must say, so that nobody takes a partial rename for a whole one."""
    caveats = []
    if doubtful:
        caveats.append(f"{_count(doubtful, 'doubtful site')} left unchanged, to check below")
    if is_blind:
        caveats.append("files that could not be searched may still use it")
    if is_name_needed:
        caveats.append(
            "the language or a framework may reach it by its old name, at unlisted sites"
        )
    return f" (INCOMPLETE: {'; '.join(caveats)})" if caveats else ""


def _left_unchanged(unchanged: Sequence[tuple[Doubt, Site]]) -> Iterator[str]:
    quotes_left = _MAX_QUOTED
    for doubt, reason in _REASONS.items():
        if left := [site for why, site in unchanged if why == doubt]:
            quoted = 0 if doubt == "prose" else min(quotes_left, len(left))
            quotes_left -= quoted
            yield f"Left unchanged, {len(left)} {reason}:"
            yield from (f"{site.path}:{site.line}: {site.code}" for site in left[:quoted])
            rest = (site[:2] for site in left[quoted:])
            yield from _by_file(rest, _NAMED_FILES if doubt == "prose" else _MAX_FILES)


def _by_file(places: Iterable[tuple[str, int]], limit: int = _MAX_FILES) -> Iterator[str]:
    lines: dict[str, dict[int, None]] = {}
    for path, line in places:
        lines.setdefault(path, {})[line] = None
    for path, numbers in list(lines.items())[:limit]:
        more = f" and {len(numbers) - _MAX_LINES} more" if len(numbers) > _MAX_LINES else ""
        yield f"{path}:{','.join(map(str, list(numbers)[:_MAX_LINES]))}{more}"
    if len(lines) > limit:
        yield f"[and {_count(len(lines) - limit, 'more file')}]"


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}" if number == 1 else f"{number} {thing}s"


def _position(site: Site) -> dict[str, object]:
    return {"path": scrub(site.path), "line": site.line, "column": site.column}
