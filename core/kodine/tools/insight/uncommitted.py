"""The files that `diagnostics` checks when it is given no path."""

from dataclasses import dataclass

from kodine.errors import ToolError
from kodine.index.languages import language_of
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.tools.changes.own_run import own_review

_MAX_FILES = 1000


@dataclass(frozen=True)
class Versions:
    """Two versions of some files, by their paths from the root. None is a file that is absent."""

    before: dict[str, bytes | None]
    after: dict[str, bytes | None]


async def uncommitted(ctx: Context, screen: Screen) -> Versions:
    """What differs from the last commit, whoever changed it. Without git, the caller's changes."""
    from kodine.index.insight.revisions import Repository

    workspace, versions = ctx.workspace, Versions({}, {})
    repository = Repository(workspace.root)
    try:
        changed = await repository.changed_files("")
    except ToolError:
        changed = None
    readable = [f for f in changed or () if not f.path.endswith("/") and screen.admits(f.path)]
    if sum(language_of(file.path) is not None for file in readable) > _MAX_FILES:
        raise ToolError(f"Over {_MAX_FILES} source files are uncommitted. Give `path`.")
    for file in readable:
        if language_of(file.path):
            versions.before[file.path], versions.after[file.path] = await repository.contents(file)
        elif file.after is not None:
            # Only source files are compared, so the others need only be listed.
            versions.before[file.path] = versions.after[file.path] = b""
    if changed is None or not versions.after:
        await _add_own_changes(ctx, screen, versions)
    if not versions.after:
        problem = "You have changed no files" if changed is None else "No file is uncommitted"
        raise ToolError(f"{problem}. Give `path`, a file or a folder. {screen.note()}".rstrip())
    return versions


async def _add_own_changes(ctx: Context, screen: Screen, versions: Versions) -> None:
    """Each is given as unchanged, since the write has reported what it broke elsewhere."""
    for file in sorted({step.path for step in (await own_review(ctx)).steps}):
        is_there = ctx.workspace.is_in_project_folder(file) and file.is_file()
        if is_there and screen.admits(path := ctx.workspace.relative(file)):
            versions.before[path] = versions.after[path] = await ctx.files.read(file)
