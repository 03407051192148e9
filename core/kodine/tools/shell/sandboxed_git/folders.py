"""Which of git's own files a confined command may write. It all blocks."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kodine.workspace.spelling import real_path
from kodine.workspace.work_trees import git_folder_of, repository_of

# Through each of these, git can be made to run a program later, outside the sandbox.
_CONTROLS = ("hooks", "config", "config.worktree", "commondir")
_WORKTREE_CONTROLS = ("config.worktree", "commondir", "gitdir")
_WORK_TREE_SETTING = re.compile(r'^\s*worktree\s*=\s*"?(.*?)"?\s*$', re.MULTILINE)


def own_repository(top: Path) -> Path | None:
    """The git folder of the work tree at `top`, if that folder agrees that it is.

    A `.git` file can name any repository on the machine, so its word alone opens nothing.
    """
    folder, repository = git_folder_of(top), repository_of(top)
    if folder is None or repository is None:
        return None
    if repository == top / ".git":
        return repository
    folder = real_path(folder)
    with suppress(OSError):
        if folder.parent == repository / "worktrees":
            named = os.fsdecode((folder / "gitdir").read_bytes()).rstrip("\r\n")
            return repository if real_path(folder / named) == top / ".git" else None
        # A submodule's configuration names its work tree.
        setting = _WORK_TREE_SETTING.search(os.fsdecode((repository / "config").read_bytes()))
        if setting and real_path(repository / setting[1]) == top:
            return repository
    return None


def controls_in(git_folders: Iterable[Path]) -> Iterator[Path]:
    """The paths that stay read-only, whether or not they exist."""
    for folder in git_folders:
        if not folder.is_dir():
            # A worktree or a submodule: the file says where git's own files are.
            yield folder
            continue
        yield from (folder / name for name in _CONTROLS)
        worktrees = [head.parent for head in folder.glob("worktrees/*/HEAD")]
        yield from (worktree / name for worktree in worktrees for name in _WORKTREE_CONTROLS)
        for holder in (folder, *worktrees):
            yield from controls_in(_submodules_in(holder / "modules"))


def _submodules_in(modules: Path) -> Iterator[Path]:
    for parent, folders, files in os.walk(modules):
        if "HEAD" in files and "objects" in folders:
            folders.clear()
            yield Path(parent)
