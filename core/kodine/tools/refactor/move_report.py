"""Words the result of a move: what it changed, and all that may still have to follow."""

from collections.abc import Sequence

from kodine.events import ToolResult
from kodine.index.editing.edits import Leftover, Moving
from kodine.tools.paging import MAX_LIMIT
from kodine.tools.refactor.site_lists import by_file, count, left_unchanged, position
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub, some

_MAX_GAPS = 8
_REASONS: dict[Leftover, str] = {
    "access": "using what only its own package may use",
    "cycle": "closing an import cycle, which may fail on loading",
    "import": "in imports, mocks or uses that must follow, or whose alias or setting must",
    "loading": "in code that takes effect only if its file is imported",
    "location": "finding other files from the place of their own",
    "string": "in strings, settings and build files",
    "prose": "in comments and prose",
}


def report(
    workspace: Workspace,
    moving: Moving,
    created: Sequence[str],
    gaps: Sequence[str],
    notes: Sequence[str],
    *,
    is_dry: bool,
) -> ToolResult:
    """`gaps` holds the reasons why a site may be missing from the lists."""
    display = workspace.display
    sites = [site._replace(path=display(site.path)) for site in moving.sites]
    unchanged = [(why, site._replace(path=display(site.path))) for why, site in moving.left]
    caveats = [*gaps, *list(dict.fromkeys(moving.gaps))[:_MAX_GAPS]]
    if doubtful := sum(why != "prose" for why, _ in unchanged):
        caveats.insert(0, f"{count(doubtful, 'site')} left unchanged, to check below")
    head = f"{'Would move' if is_dry else 'Moved'} {moving.title}"
    head += f" ({len(moving.moves)} files)" * (len(moving.moves) > 1)
    head += f", with edits at {count(len(sites), 'site')}" * bool(sites)
    head += f" (INCOMPLETE: {'; '.join(caveats)})" * bool(caveats)
    lines = [head + (":" if sites else "."), *by_file(site[:2] for site in sites)]
    removed = [path for path, text in moving.texts.items() if text is None]
    for paths, done, planned in ((created, "Created", "create"), (removed, "Removed", "remove")):
        if paths:
            verb = f"Would {planned}" if is_dry else done
            lines.append(f"{verb} {some([display(path) for path in paths])}.")
    lines += left_unchanged(unchanged, _REASONS)
    if is_dry and (sites or unchanged):
        notes = [*notes, "Paths and lines are as they would be after the move."]
    notes = [one_line(note) for note in dict.fromkeys(notes) if note]
    data = {
        "locations": [position(site) for site in sites[:MAX_LIMIT]],
        "total": len(sites),
        "files": [scrub(display(path)) for path in moving.texts],
        "moved": {scrub(display(old)): scrub(display(new)) for old, new in moving.moves.items()},
        "unchanged": [
            {**position(site), "reason": why, "code": one_line(site.code)}
            for why, site in unchanged[:MAX_LIMIT]
        ],
        "unread": [],
        "complete": not caveats,
        "notes": notes,
    }
    return ToolResult("\n".join([*map(one_line, lines), *(f"[{note}]" for note in notes)]), data)
