"""Finds git work trees from the files that git keeps, without running git."""

import os
import re
from contextlib import suppress
from pathlib import Path

from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames, shares
from kodine.workspace.system.ownership import have_same_owner, is_own

_GITDIR = "gitdir:"


def work_tree_of(folder: Path) -> Path | None:
    """The top of the git work tree that holds `folder`, if that top can be a project."""
    top = next((place for place in (folder, *folder.parents) if git_folder_of(place)), None)
    if top is None or is_home_or_above(top):
        return None
    # As git does, this passes over a repository that a stranger made in a shared folder.
    return top if is_own(top) or have_same_owner(top, folder) else None


def is_ignored(folder: Path, top: Path) -> bool:
    """Whether the ignore files of the work tree at `top` leave out a folder that lies in it."""
    if folder == top:
        return False
    repository = repository_of(top)
    files = [(top, repository / "info/exclude")] if repository else []
    place = top
    for name in folder.relative_to(top).parts:
        files.append((place, place / ".gitignore"))
        place /= name
        # The nearest file that has a say decides.
        says = (_ignores(file, place.relative_to(base)) for base, file in reversed(files))
        if next((say for say in says if say is not None), False):
            return True
    return False


def is_home_or_above(folder: Path) -> bool:
    return real_path(Path.home()).is_relative_to(folder)


def git_folder_of(top: Path) -> Path | None:
    """Where git keeps this work tree's HEAD and index. None if `top` is no work tree's top."""
    folder = top / ".git"
    if os.path.isfile(folder):
        text = _first_line(folder)
        folder = top / text.removeprefix(_GITDIR).strip() if text.startswith(_GITDIR) else folder
    return folder if not shares.is_closed(folder) and os.path.lexists(folder / "HEAD") else None


def repository_of(top: Path) -> Path | None:
    """The git folder that all the worktrees of one repository share."""
    folder = git_folder_of(top)
    shared = folder and Path(pathnames.realpath(folder / _first_line(folder / "commondir")))
    return None if shared is None or shares.is_closed(shared) else shared


def worktree_records(repository: Path) -> dict[Path, Path]:
    """The top of each linked worktree, by the folder in which git keeps its record."""
    try:
        names = os.listdir(repository / "worktrees")
    except OSError:
        # Git deletes the folder with its last record, which may happen at any moment.
        return {}
    files = (repository / "worktrees" / name / "gitdir" for name in names)
    return {
        file.parent: Path(pathnames.realpath(file.parent / _first_line(file))).parent
        for file in filter(os.path.exists, files)
    }


def worktrees_below(folder: Path, top: Path) -> list[Path]:
    """The worktrees of the repository at `top` that lie somewhere below `folder`."""
    repository = repository_of(top)
    found = []
    for worktree in worktree_records(repository).values() if repository else ():
        # The record of a deleted worktree stays until git prunes it.
        if folder in worktree.parents and repository_of(worktree) == repository:
            found.append(worktree)
    return found


def other_worktree_of(path: str, top: Path) -> Path | None:
    """The worktree that holds the absolute `path`, if it is another one of the same repository."""
    own, folder = top.as_posix(), path.removesuffix("/")
    # Searches ask this about each file, so the loop keeps to strings.
    while folder and folder != own:
        if os.path.lexists(f"{folder}/.git"):
            repository = repository_of(Path(folder))
            if repository is not None and repository == repository_of(top):
                return Path(folder)
        folder = folder.rpartition("/")[0]
    return None


def _ignores(file: Path, folder: Path) -> bool | None:
    """What the last line of an ignore file that matches the folder says, if any does."""
    lines: list[str] = []
    with suppress(OSError):
        if file.is_file():
            lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    if not lines:
        return None
    from pathspec import GitIgnoreSpec

    for line in reversed(lines):
        # Git passes over a pattern that is not valid.
        with suppress(ValueError, re.error):
            say = GitIgnoreSpec.from_lines([line]).check_file(f"{folder.as_posix()}/").include
            if say is not None:
                return say
    return None


def _first_line(path: Path) -> str:
    """Empty if the file cannot be read."""
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as stream:
                return os.fsdecode(stream.readline(8192)).rstrip("\r\n").partition("\0")[0]
    return ""
