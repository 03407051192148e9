"""Turns a rename into the plan that the gate writes."""

import os
from typing import TYPE_CHECKING, NamedTuple

from kodine.errors import ToolError
from kodine.events import Change, Location
from kodine.index.editing.edits import Renaming, Site
from kodine.index.lookup import modules_named
from kodine.index.lsp import fallback
from kodine.tools.base import Plan, reporting
from kodine.tools.code.by_name import by_name_note, is_read_by_name
from kodine.tools.code.unread import unread_uses
from kodine.tools.refactor.move_planning import plan_module_rename
from kodine.tools.refactor.rename_report import report
from kodine.tools.refactor.workbench import Workbench
from kodine.workspace.files import mode_of
from kodine.workspace.identity import path_key
from kodine.workspace.recipient import mention, with_mentions

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.syntax.declarations import Declaration

_OPINION_SECONDS = 15
_NO_RENAME = (
    "no use is proven, and nothing was renamed. "
    "find_references lists every possible use; change those that are right with apply_patch."
)


class _Verdict(NamedTuple):
    confirmed: frozenset[Site]
    note: str


async def plan_rename(bench: Workbench, new: str, *, is_dry: bool) -> Plan:
    # This comes first, so that nobody picks among namesakes only to be refused.
    paths = [bench.request.path] if bench.request.path else [s.path for s in bench.request.matches]
    if all(map(is_read_by_name, paths)) and (
        problem := by_name_note(paths, with_mentions(_NO_RENAME))
    ):
        raise ToolError(problem)
    if module := await _module_file(bench):
        return await plan_module_rename(bench, module, new, is_dry=is_dry)
    old = await bench.load_mentions()
    renaming = await _worked_out(bench, new, frozenset())
    _refuse_if_unindexed(bench, renaming)
    confirmed, opinion = await _second_opinion(bench, renaming)
    if confirmed:
        renaming = await _worked_out(bench, new, confirmed)
    # A site that only passes a value on may lie in a file that has not been screened yet.
    left = [(doubt, site) for doubt, site in renaming.left if bench.admits(site.path)]
    if len(left) < len(renaming.left):
        renaming = renaming._replace(left=left, hides_uses=True)
    changes = [c for path in renaming.splices for c in await _changes(bench, renaming, path, new)]
    unread = await unread_uses(bench.ctx, bench.view, bench.screen, renaming.coverage)
    generated = await bench.generated_note(renaming.splices)
    notes = [generated, opinion, *renaming.notes, *await bench.notes(old)]
    result = report(bench.ctx.workspace, renaming, new, unread, notes, is_dry=is_dry)
    title = f"Rename {renaming.title} to {new}"
    if is_dry:
        return Plan(f"Preview: {title}", reporting(result))
    first_lines = {site.path: site.line for site in reversed(renaming.sites)}
    root = bench.ctx.workspace.root
    places = [Location(root / renaming.moves.get(p, p), n) for p, n in sorted(first_lines.items())]
    return Plan(title, reporting(result), tuple(changes), tuple(places))


def _refuse_if_unindexed(bench: Workbench, renaming: Renaming) -> None:
    """In an additional folder only the named file is read, so other uses would be missed."""
    workspace = bench.ctx.workspace
    for path in (workspace.root / name for name in renaming.splices):
        is_additional = workspace.contains(path) and not workspace.is_in_project_folder(path)
        if is_additional and not path.is_relative_to(workspace.root):
            raise ToolError(
                f"Nothing was renamed: {path.as_posix()} is in an additional folder, "
                f"which is not indexed. Find the uses with {mention('search_files')}, "
                f"and change them with {mention('replace_in_files')}."
            )


async def _module_file(bench: Workbench) -> str | None:
    """The file of the module that the call names, if it names one."""
    request = bench.request
    name = None if request.path or request.matches or request.holders else request.name
    # A bare word is taken for a module only here, where no definition has that name.
    modules = modules_named(bench.view, name) if name and not name.qualifiers else []
    if modules := [module for module in modules if bench.admits(module.path)]:
        bench.request = request._replace(matches=modules)

    def file_of(_: "Navigator", symbol: "Declaration", __: str) -> str | None:
        return symbol.unit.path if symbol.kind == "module" else None

    return await bench.about_symbol("module", file_of)


async def _worked_out(bench: Workbench, new: str, confirmed: frozenset[Site]) -> Renaming:
    def work(navigator: "Navigator", symbol: "Declaration", spelled: str) -> Renaming:
        from kodine.index.editing.renaming import Rename, renamed_symbol

        if problem := by_name_note([symbol.unit.path], with_mentions(_NO_RENAME)):
            raise ToolError(problem)
        bare = new.removeprefix(symbol.unit.syntax.language.sigil)
        symbol = renamed_symbol(navigator, symbol, spelled, bare)
        return Rename(navigator, symbol, bare, bench.files.keys()).plan(confirmed)

    return await bench.about_symbol(("rename", new, confirmed), work)


async def _second_opinion(bench: Workbench, renaming: Renaming) -> _Verdict:
    """It can confirm a site. It is wrong too often to be allowed to strike one off the list."""
    servers = bench.ctx.servers.under(bench.ctx.config.settings.lsp)
    open_sites = [site for doubt, site in renaming.left if doubt == "possible"]
    sites = [site for site in open_sites if fallback.is_available(site.path, servers)]
    if not sites:
        return _Verdict(frozenset(), "")
    if bench.unsaved:
        return _Verdict(frozenset(), "No second opinion was asked: it cannot see unsaved files.")
    # Its answer depends on the time it had, and every plan of this call must get the same one.
    asked_of = tuple(launch.name for launch in servers.serving(sites[0].path))
    kept: list[_Verdict] = await bench.about_symbol(("verdict", asked_of), lambda *_: [])
    if not kept:
        asked = [fallback.Site(*site[:3]) for site in sites]
        seconds = min(_OPINION_SECONDS, bench.ctx.index.limits.query / 2)
        with bench.view.deadline.paused():
            opinion = await fallback.consult(servers, asked, seconds)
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
    if path_key(target) == path_key(change.path):
        return [Change(change.path, change.before, change.after, new_spelling=target)]
    if os.path.lexists(target):
        shown = bench.ctx.workspace.display(target)
        raise ToolError(f"The name would clash: {shown} exists already. Choose another name.")
    return [
        Change(target, None, change.after, mode_of(change.path)),
        Change(change.path, change.before, None),
    ]
