"""Refuses git commands that the sandbox would cut short, and reports those that it did."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.tools.shell.sandboxed_git import forecast
from kodine.tools.shell.sandboxed_git.forecast import GitCommand
from kodine.tools.shell.sandboxed_git.queries import Git
from kodine.workspace.paths import Workspace
from kodine.workspace.work_trees import repository_of, work_tree_of

_WRITING_COMMANDS = (
    *("add", "am", "checkout", "cherry-pick", "commit", "fetch", "merge", "mv", "pull"),
    *("rebase", "reset", "restore", "revert", "rm", "switch"),
)
_FILES_NAMED = 5
_BY_THE_USER = "The user can run it outside the sandbox."


@dataclass(frozen=True)
class GitChecks:
    """The checks around one confined command line."""

    git: Git
    commands: Sequence[GitCommand]
    workspace: Workspace
    guarded: Sequence[Path]
    """Paths that must not be written, whether or not they exist."""
    changed_and_hidden: Sequence[Path]

    async def refuse_if_doomed(self) -> None:
        """Raises ToolError for a git command that would fail, or leave the files half changed."""
        for command in self.commands:
            top = work_tree_of(command.folder) if command.folder.is_dir() else None
            if top and (why := await self._why_doomed(command, top)):
                raise ToolError(f"Nothing was run: in the sandbox, `git {command.name}` {why}")

    async def head(self) -> str | None:
        return await self.git.commit("HEAD") if work_tree_of(self.git.folder) else None

    async def warning_afterwards(self, old_head: str | None) -> str | None:
        """Catches what no forecast can see, such as a script or a commit that was just fetched."""
        return await self._left_behind(old_head) or await self._unfinished_merge()

    async def _unfinished_merge(self) -> str | None:
        for command in self.commands:
            if command.name in ("pull", "merge", "rebase") and (
                top := work_tree_of(command.folder)
            ):
                written = await forecast.files_written(
                    command, replace(self.git, folder=command.folder)
                )
                if files := await self._unwritable(top, written):
                    return (
                        f"`git {command.name}` cannot finish, since the sandbox does not let git "
                        f"write {self._listed(files)}. It may have written other files already. "
                        f"{_BY_THE_USER}"
                    )
        return None

    async def _left_behind(self, old_head: str | None) -> str | None:
        """A warning, if HEAD has moved and files that the sandbox protects could not follow."""
        top = work_tree_of(self.git.folder)
        if not (top and old_head and (head := await self.head())) or head == old_head:
            return None
        moved = await self._unwritable(top, await self.git.differing(old_head, head, "--"))
        if not moved:
            return None
        deleted = await self.git.differing("--diff-filter=D", old_head, head, "--")
        differing = {top / name for name in await self.git.differing(head, "--")}
        differing |= {top / name for name in deleted if os.path.lexists(top / name)}
        if not (stale := [path for path in moved if path in differing]):
            return None
        return (
            f"HEAD moved, but the sandbox does not let git write {self._listed(stale)}. What is "
            "on disk there differs from HEAD, and committing it would revert HEAD's version. "
            "The user can run `git status` outside the sandbox, and restore it"
        )

    async def _why_doomed(self, command: GitCommand, top: Path) -> str | None:
        limits, git = self.git.sandbox.confinement, replace(self.git, folder=command.folder)
        if not limits.shows(top) and self.workspace.contains(command.folder):
            return f"cannot see its work tree, {top}, which is outside the project. {_BY_THE_USER}"
        repository = repository_of(top)
        is_writing = command.name in _WRITING_COMMANDS
        if is_writing and repository and not limits.allows_writing(repository):
            return f"cannot write to {repository}. The user can add it to `sandbox.writable`."
        if _moves_gits_controls(command):
            return f"would stop halfway, since git's configuration is read-only. {_BY_THE_USER}"
        if files := await self._unwritable(top, await forecast.files_written(command, git)):
            return (
                f"would have to change {self._listed(files)}. Configuration, hidden files and "
                f"files outside the project cannot be written there. {_BY_THE_USER}"
            )
        if self.changed_and_hidden:
            read = {top / name for name in await forecast.files_read(command, git)}
            if files := sorted(read.intersection(self.changed_and_hidden)):
                return (
                    f"would have to read the changes in {self._listed(files)}, which the rules "
                    "hide. Name the other files, or the user can allow reading it."
                )
        return None

    async def _unwritable(self, top: Path, names: Iterable[str]) -> list[Path]:
        # A switch of branches can name tens of thousands of files.
        return await anyio.to_thread.run_sync(self._find_unwritable, top, names)

    def _find_unwritable(self, top: Path, names: Iterable[str]) -> list[Path]:
        limits = self.git.sandbox.confinement
        protected = {*self.guarded, *limits.hidden}
        return [
            path
            for path in (top / name for name in sorted(names))
            if not limits.allows_writing(path)
            or any(up in protected and limits.allows_writing(up) for up in (path, *path.parents))
        ]

    def _listed(self, paths: Sequence[Path]) -> str:
        named = ", ".join(map(self.workspace.display, paths[:_FILES_NAMED]))
        return named + f" and {len(paths) - _FILES_NAMED} more" * (len(paths) > _FILES_NAMED)


def _moves_gits_controls(command: GitCommand) -> bool:
    if command.name == "worktree":
        return command.operands[:1] in (["remove"], ["move"], ["prune"])
    return command.name == "branch" and command.options.has("-m -M --move -c -C --copy")
