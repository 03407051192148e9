"""Words the result of a rename: what it changed, and all that it left."""

from collections.abc import Sequence

from kodine.events import ToolResult
from kodine.index.editing.edits import Doubt, Renaming
from kodine.tools.code.unread import Unread, as_data, counted
from kodine.tools.paging import MAX_LIMIT
from kodine.tools.refactor.site_lists import by_file, count, left_unchanged, position
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub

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
    head = f"{verb} {renaming.title} to {new} at {count(len(sites), 'site')}"
    caveat = _caveat(doubtful, is_blind, renaming.is_name_needed)
    lines = [f"{head}{caveat}:", *by_file(site[:2] for site in sites)]
    lines += [f"{move} {source} to {target}." for source, target in moves.items()]
    if in_files:
        lines.append(f"Left unchanged, {len(in_files)} in files that are not read as code:")
        lines += by_file(in_files)
    lines += left_unchanged(unchanged, _REASONS)
    if unread.harmless:
        notes = [*notes, f"Also in prose or other languages: {counted(unread.harmless)}."]
    notes = [one_line(note) for note in dict.fromkeys([*notes, unread.note]) if note]
    data = {
        "locations": [position(site) for site in sites[:MAX_LIMIT]],
        "total": len(sites),
        "files": [scrub(display(path)) for path in renaming.splices],
        "moved": {scrub(source): scrub(target) for source, target in moves.items()},
        "unchanged": [
            {**position(site), "reason": why, "code": one_line(site.code)}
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
        caveats.append(f"{count(doubtful, 'doubtful site')} left unchanged, to check below")
    if is_blind:
        caveats.append("files that could not be searched may still use it")
    if is_name_needed:
        caveats.append(
            "the language or a framework may reach it by its old name, at unlisted sites"
        )
    return f" (INCOMPLETE: {'; '.join(caveats)})" if caveats else ""
