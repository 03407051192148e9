"""Checks the two paths of a move, and lists the files that it takes along."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.editing.edits import Relocation
from kodine.tools.access import file_need
from kodine.tools.base import Context
from kodine.tools.files.missing import not_found_in_project
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.identity import other_spelling
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames
from kodine.workspace.system.links import describes_link, is_link

MAX_FILES = 2000
MAX_BYTES = 100 << 20
_TWIN_SUFFIXES = ((".py", ".pyi"), (".js", ".d.ts"), (".mjs", ".d.mts"), (".cjs", ".d.cts"))


async def relocation_of(ctx: Context, path: str, new_path: str) -> Relocation:
    """A file goes into `new_path` if that is a folder, or ends in a slash."""
    workspace = ctx.workspace
    if not (path and new_path):
        raise ToolError("Give both `path` and `new_path`.")
    if is_link(pathnames.normpath(workspace.spelled(path))):
        raise ToolError(f"{path} is a symbolic link. Move it with {mention('run_command')}.")
    source = inside(ctx, path)
    if not source.exists():
        raise await not_found_in_project(ctx, source)
    is_folder = source.is_dir()
    if not is_folder and (
        pathnames.with_slashes(new_path).endswith("/") or workspace.resolve(new_path).is_dir()
    ):
        new_path = pathnames.join(new_path, source.name)
    target = inside(ctx, new_path)
    new_name = os.path.basename(pathnames.normpath(new_path))
    # On a disk that ignores letter case, a new spelling leads to the source itself.
    respelled = other_spelling(source, new_name) if target == source else None
    if respelled:
        target = respelled
    else:
        _check_target(ctx, source, target, new_path)
    files = await to_thread.run_sync(_files_of, ctx, source)
    twins = []
    for twin, new_twin in () if is_folder else _twins(source, target):
        if os.path.lexists(new_twin) and not respelled:
            raise ToolError(f"{workspace.display(new_twin)} exists already. Choose another place.")
        files += _files_of(ctx, twin)
        twins.append((workspace.relative(twin), workspace.relative(new_twin)))
    return Relocation(workspace.relative(source), workspace.relative(target), files, tuple(twins))


def _check_target(ctx: Context, source: Path, target: Path, new_path: str) -> None:
    workspace, is_folder = ctx.workspace, source.is_dir()
    old, new = workspace.display(source), workspace.display(target)
    if target == source:
        raise ToolError(f"{old} is there already.")
    if target.is_relative_to(source):
        raise ToolError(f"{old} cannot be moved into itself. Move it to another place first.")
    is_empty_folder = is_folder and target.is_dir() and not any(target.iterdir())
    if os.path.lexists(workspace.spelled(new_path)) and not is_empty_folder:
        advice = f"To move into it, give {new}/{source.name}." if is_folder else "Choose another."
        raise ToolError(f"{new} exists already, and nothing is overwritten. {advice}")


def _twins(source: Path, target: Path) -> Iterator[tuple[Path, Path]]:
    """A module and its stub have one name, and so can only move together."""
    for pair in _TWIN_SUFFIXES:
        for own, other in (pair, pair[::-1]):
            twin = source.with_name(source.name.removesuffix(own) + other)
            if source.name.endswith(own) and target.name.endswith(own) and twin.is_file():
                yield twin, target.with_name(target.name.removesuffix(own) + other)


def inside(ctx: Context, path: str) -> Path:
    """The real path. Raises ToolError unless a file of the project could be there."""
    workspace = ctx.workspace
    real = workspace.resolve(path)
    is_own = real.is_relative_to(workspace.root) and real != workspace.root
    if not is_own or workspace.other_worktree_of(real) != workspace.other_worktree:
        raise ToolError(f"{path} is not inside the project, so no import could follow.")
    if _is_protected(ctx, real):
        # This comes before any look at the disk, so that no answer tells what is there.
        raise ToolError(f"Denied: the permission rules forbid reading {path}. Choose another path.")
    if ".git" in Path(workspace.relative(real).lower()).parts:
        raise ToolError(f"{path} is part of a git repository's own data.")
    if blocking := next((above for above in real.parents if above.is_file()), None):
        raise ToolError(f"{workspace.display(blocking)} is a file, so nothing can be inside it.")
    return real


def _is_protected(ctx: Context, path: Path) -> bool:
    need = file_need(ctx, "read", path.as_posix())
    return ctx.policy.decide([need], ctx.caller.grants()).action == "deny"


def _files_of(ctx: Context, source: Path) -> list[str]:
    """Ignored files too. Raises ToolError for anything that an undo could not put back."""
    workspace, files, size = ctx.workspace, [], 0
    for path in _walk(source) if source.is_dir() else [source]:
        if _is_protected(ctx, path):
            raise ToolError(
                "Denied: the move would take along a file that the permission rules forbid "
                "reading. Nothing was moved. If the task needs this, tell the user."
            )
        status = path.lstat()
        files.append(workspace.relative(path))
        size += status.st_size
        if path.name == ".git":
            obstacle = f"{workspace.display(path.parent)} is a git repository"
        elif describes_link(status):
            obstacle = f"{workspace.display(path)} is a symbolic link"
        elif private := _private_folder(path, source):
            obstacle = f"{workspace.display(private)} is a folder that only its owner may enter"
        elif not stat.S_ISREG(status.st_mode):
            obstacle = f"{workspace.display(path)} is a pipe, socket or device"
        elif status.st_size > MAX_WHOLE_FILE_BYTES:
            obstacle = f"{workspace.display(path)} is over {MAX_WHOLE_FILE_BYTES >> 20} MB"
        elif len(files) > MAX_FILES or size > MAX_BYTES:
            obstacle = f"the folder holds over {MAX_FILES} files or {MAX_BYTES >> 20} MB"
        else:
            continue
        raise ToolError(
            f"Nothing was moved: {obstacle}, which this tool cannot move and undo. "
            f"Move that part with {mention('run_command')}, and the rest with this tool."
        )
    if not files:
        raise ToolError(
            f"{workspace.display(source)} holds no file. Move it with {mention('run_command')}."
        )
    return files


def _private_folder(file: Path, source: Path) -> Path | None:
    """A moved folder that shuts others out, unlike its parent. A move would open it to them."""

    def is_open(folder: Path) -> bool:
        return bool(folder.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO))

    folders = (folder for folder in file.parents if folder.is_relative_to(source))
    return next((f for f in folders if not is_open(f) and is_open(f.parent)), None)


def _walk(folder: Path) -> Iterator[Path]:
    """All that is below a folder, but for the folders that it enters."""
    for path in sorted(folder.iterdir()):
        if path.is_dir() and not is_link(path) and path.name != ".git":
            yield from _walk(path)
        else:
            yield path
