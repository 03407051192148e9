"""Turns a patch into the plan that the gate writes."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

import anyio

from kodine.errors import ToolError
from kodine.events import Change, Location, ToolResult
from kodine.tools.base import Context, Plan, reporting
from kodine.tools.files.rewriting import check_total
from kodine.tools.patch.hunks import FilePatch
from kodine.tools.patch.needs import patches_in
from kodine.tools.patch.results import Applied, PatchedFile
from kodine.tools.patch.staging import NO_EXECUTE_BITS, Stage
from kodine.workspace.diffs import diff_of
from kodine.workspace.identity import path_key
from kodine.workspace.paths import Workspace
from kodine.workspace.system.file_metadata import HAS_EXECUTE_BITS


async def plan_patch(text: str, ctx: Context) -> Plan:
    patches = await anyio.to_thread.run_sync(patches_in, text, ctx.workspace)
    names = [name for patch in patches for name in (patch.source, patch.target) if name]
    paths = _real_paths(names, ctx.workspace)
    before: dict[Path, bytes | None] = {}
    for path in dict.fromkeys(paths.values()):
        before[path] = await ctx.files.read(path)
        check_total(before.values())
    for patch in patches:
        if patch.source and not patch.target and not patch.hunks:
            _check_is_current(paths[patch.source], before, ctx)
    return await anyio.to_thread.run_sync(_plan, patches, paths, before, ctx.workspace)


def _real_paths(names: list[str], workspace: Workspace) -> dict[str, Path]:
    """The path of each name. Two spellings of one file, even of a new one, get the same path."""
    paths = {name: workspace.resolve(name) for name in dict.fromkeys(names)}
    first: dict[str, Path] = {}
    return {name: first.setdefault(path_key(path), path) for name, path in paths.items()}


def _check_is_current(path: Path, before: Mapping[Path, bytes | None], ctx: Context) -> None:
    if ctx.caller.is_behind(path, before[path]):
        raise ToolError(
            f"{ctx.workspace.display(path)} has changed since you read it, and deleting it would "
            "lose that change. Read it again first."
        )


def _plan(
    patches: list[FilePatch],
    paths: Mapping[str, Path],
    before: Mapping[Path, bytes | None],
    workspace: Workspace,
) -> Plan:
    stage = Stage(workspace, paths, before)
    try:
        for patch in patches:
            stage.apply(patch)
    except ToolError as error:
        raise ToolError(f"No file was changed. {error}") from error
    if not (changes := stage.changes()):
        advice = NO_EXECUTE_BITS if NO_EXECUTE_BITS in stage.notes else "Mark lines with - and +."
        raise ToolError(f"The patch changes nothing. {advice}")
    files = list(_summarise(changes, stage.moved_from, workspace))
    modes = [f"Mode of {workspace.display(c.path)}: {c.mode:o}" for c in changes if _is_chmod(c)]
    text = "\n".join([*map(_describe, files), *modes, *(f"[{note}]" for note in stage.notes[:10])])
    subject = files[0].path if len(files) == 1 else f"{len(files)} files"
    # A diff does not show modes, so the question's title has to.
    title = "; ".join([f"Patch {subject}", *modes])
    kept = (change.path for change in changes if change.after is not None)
    locations = tuple(Location(path, stage.first_lines.get(path)) for path in kept)
    result = ToolResult(text, Applied(files=files).model_dump())
    return Plan(title, reporting(result), tuple(changes), locations)


def _is_chmod(change: Change) -> bool:
    if change.mode is None or not HAS_EXECUTE_BITS:
        return False
    return change.before is not None or bool(change.mode & 0o111)


def _summarise(
    changes: list[Change], moved_from: Mapping[Path, Path], workspace: Workspace
) -> Iterator[PatchedFile]:
    deleted = {change.path: change.before for change in changes if change.after is None}
    moves = {
        change.path: moved_from[change.path]
        for change in changes
        if change.before is None and moved_from.get(change.path) in deleted
    }
    for change in changes:
        if change.path in moves.values():
            continue
        name, source = workspace.display(change.path), moves.get(change.path)
        before = deleted[source] if source else change.before
        if change.new_spelling:
            name, source = workspace.display(change.new_spelling), change.path
        diff = diff_of(Change(change.path, before, change.after), name)
        yield PatchedFile(
            path=name,
            added=diff.added,
            removed=diff.removed,
            action="moved" if source else _action(change),
            moved_from=workspace.display(source) if source else None,
        )


def _action(change: Change) -> Literal["added", "updated", "deleted"]:
    return "added" if change.before is None else "deleted" if change.after is None else "updated"


def _describe(file: PatchedFile) -> str:
    name = f"{file.moved_from} to {file.path}" if file.moved_from else file.path
    return f"{file.action.capitalize()} {name} (+{file.added} -{file.removed})."
