"""Turns a rename into the plan that the gate writes, and into its report."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.index import second_opinion
from kodine.index.editing.edits import Doubt, Renaming, Site
from kodine.tools.base import Plan, reporting
from kodine.tools.code.locations import some
from kodine.tools.paging import MAX_LIMIT
from kodine.tools.refactor.workbench import Workbench
from kodine.workspace.files import mode_of
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line, scrub

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_OPINION_SECONDS = 15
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


class _Verdict(NamedTuple):
    confirmed: frozenset[Site]
    note: str


async def plan_rename(bench: Workbench, new: str, *, is_dry: bool) -> Plan:
    old, is_local = await bench.load_mentions()
    renaming = await _worked_out(bench, new, frozenset())
    confirmed, opinion = await _second_opinion(bench, renaming)
    if confirmed:
        renaming = await _worked_out(bench, new, confirmed)
    changes = [c for path in renaming.splices for c in await _changes(bench, renaming, path, new)]
    notes = [opinion, *renaming.notes, *await bench.notes(old)]
    notes += [] if is_local else await _other_files(bench, old)
    result = _report(bench.ctx.workspace, renaming, new, notes, is_dry=is_dry)
    title = f"Rename {renaming.title} to {new}"
    if is_dry:
        return Plan(f"Preview: {title}", reporting(result))
    first_lines = {site.path: site.line for site in reversed(renaming.sites)}
    root = bench.ctx.workspace.root
    places = [Location(root / renaming.moves.get(p, p), n) for p, n in sorted(first_lines.items())]
    return Plan(title, reporting(result), tuple(changes), tuple(places))


async def _worked_out(bench: Workbench, new: str, confirmed: frozenset[Site]) -> Renaming:
    def work(navigator: "Navigator", symbol: "Declaration", spelled: str) -> Renaming:
        from kodine.index.editing.renaming import Rename, renamed_symbol

        symbol = renamed_symbol(navigator, symbol, spelled, new)
        return Rename(navigator, symbol, new, bench.files.keys()).plan(confirmed)

    return await bench.about_symbol(("rename", new, confirmed), work)


async def _second_opinion(bench: Workbench, renaming: Renaming) -> _Verdict:
    """It can confirm a site. It is wrong too often to be allowed to strike one off the list."""
    servers = bench.ctx.servers.under(bench.ctx.config.settings.lsp)
    open_sites = [site for doubt, site in renaming.left if doubt == "possible"]
    sites = [site for site in open_sites if second_opinion.is_available(site.path, servers)]
    if not sites:
        return _Verdict(frozenset(), "")
    if bench.unsaved:
        return _Verdict(frozenset(), "No second opinion was asked: it cannot see unsaved files.")
    # Its answer depends on the time it had, and every plan of this call must get the same one.
    asked_of = tuple(launch.name for launch in servers.serving(sites[0].path))
    kept: list[_Verdict] = await bench.about_symbol(("verdict", asked_of), lambda *_: [])
    if not kept:
        asked = [second_opinion.Site(*site[:3]) for site in sites]
        with bench.view.deadline.paused():
            opinion = await second_opinion.consult(servers, asked, _OPINION_SECONDS)
        answers, source, failure = opinion
        renamed = {site[:3] for site in renaming.sites}
        confirmed = frozenset(
            site
            for site, places in zip(sites, answers, strict=False)
            if places and all((p, d.line, d.column) in renamed for (p, d), *_ in places)
        )
        note = f"{source} confirmed {len(confirmed)} of {len(sites)} possible sites."
        kept.append(_Verdict(confirmed, f"{failure} {note if source else ''}".strip()))
    return kept[0]


async def _changes(bench: Workbench, renaming: Renaming, path: str, new: str) -> list[Change]:
    change = await bench.changed(path, renaming.splices[path], new)
    if (moved := renaming.moves.get(path)) is None:
        return [change]
    target = bench.ctx.workspace.root / moved
    if os.path.lexists(target):
        shown = bench.ctx.workspace.display(target)
        raise ToolError(f"The name would clash: {shown} exists already. Choose another name.")
    return [
        Change(target, None, change.after, mode_of(change.path)),
        Change(change.path, change.before, None),
    ]


async def _other_files(bench: Workbench, name: str) -> list[str]:
    """Build files, templates, documents and other languages may name it too."""
    workspace = bench.ctx.workspace
    arguments = ["--files-with-matches", "--null", "--fixed-strings", "--word-regexp"]
    output = await bench.ctx.ripgrep.run([*arguments, f"--regexp={name}"], workspace.root)
    listed = map(workspace.relative, os.fsdecode(output.data).split("\0"))
    paths = sorted(p for p in listed if p and p not in bench.files and bench.screen.admits(p))
    shown = some([workspace.display(path) for path in paths])
    return [f"Not searched, though they hold the word: {shown}."] if paths else []


def _report(
    workspace: Workspace, renaming: Renaming, new: str, notes: Sequence[str], *, is_dry: bool
) -> ToolResult:
    display = workspace.display
    sites = [site._replace(path=display(site.path)) for site in renaming.sites]
    unchanged = [(why, site._replace(path=display(site.path))) for why, site in renaming.left]
    moves = {display(source): display(target) for source, target in renaming.moves.items()}
    verb, move = ("Would rename", "Would move") if is_dry else ("Renamed", "Moved")
    lines = [f"{verb} {renaming.title} to {new} at {_count(len(sites), 'site')}:", *_by_file(sites)]
    lines += [f"{move} {source} to {target}." for source, target in moves.items()]
    room = _MAX_QUOTED
    for doubt, reason in _REASONS.items():
        if left := [site for why, site in unchanged if why == doubt]:
            quoted = 0 if doubt == "prose" else min(room, len(left))
            room -= quoted
            lines.append(f"Left unchanged, {len(left)} {reason}:")
            lines += [f"{site.path}:{site.line}: {site.code}" for site in left[:quoted]]
            lines += _by_file(left[quoted:], _NAMED_FILES if doubt == "prose" else _MAX_FILES)
    notes = [one_line(note) for note in dict.fromkeys(notes) if note]
    data = {
        "locations": [_position(site) for site in sites[:MAX_LIMIT]],
        "total": len(sites),
        "files": [scrub(display(path)) for path in renaming.splices],
        "moved": {scrub(source): scrub(target) for source, target in moves.items()},
        "unchanged": [
            {**_position(site), "reason": why, "code": one_line(site.code)}
            for why, site in unchanged[:MAX_LIMIT]
        ],
        "notes": notes,
    }
    return ToolResult("\n".join([*map(one_line, lines), *(f"[{note}]" for note in notes)]), data)


def _by_file(sites: Iterable[Site], limit: int = _MAX_FILES) -> Iterator[str]:
    lines: dict[str, dict[int, None]] = {}
    for site in sites:
        lines.setdefault(site.path, {})[site.line] = None
    for path, numbers in list(lines.items())[:limit]:
        more = f" and {len(numbers) - _MAX_LINES} more" if len(numbers) > _MAX_LINES else ""
        yield f"{path}:{','.join(map(str, list(numbers)[:_MAX_LINES]))}{more}"
    if len(lines) > limit:
        yield f"[and {_count(len(lines) - limit, 'more file')}]"


def _count(number: int, thing: str) -> str:
    return f"{number} {thing}{'s' * (number != 1)}"


def _position(site: Site) -> dict[str, object]:
    return {"path": scrub(site.path), "line": site.line, "column": site.column}
