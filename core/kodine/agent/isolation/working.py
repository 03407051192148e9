"""The life of an isolated task: its worktree is opened, worked in, and then applied or kept."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import anyio

from kodine.agent.isolation.applying import apply_task
from kodine.agent.isolation.leftovers import keep_or_remove, where_kept
from kodine.agent.isolation.merging import combine, hand_over_conflicts
from kodine.agent.isolation.rules import for_workspace
from kodine.agent.isolation.worktree import Facts, TaskWorktree, remove_task, repository_for
from kodine.agent.prompting import shipped
from kodine.config.model import Config
from kodine.errors import KodineError, ToolError
from kodine.events import CallAnnounced, Child, Event, innermost
from kodine.permissions.policy import Policy
from kodine.tools.access import Screen
from kodine.tools.base import Context
from kodine.tools.checkouts import Checkouts
from kodine.tools.files.read_file import ReadFile
from kodine.workspace.files import Disk
from kodine.workspace.jobs import Jobs
from kodine.workspace.journal.recording import Recorder
from kodine.workspace.journal.store import Journal
from kodine.workspace.paths import Workspace
from kodine.workspace.shell import LocalShell
from kodine.workspace.text import some
from kodine.workspace.work_trees import repository_of


class Ending(NamedTuple):
    """What became of a task's change."""

    text: str
    is_kept: bool


@dataclass
class Isolation:
    """One run of a sub-agent in its worktree. `ctx` is that sub-agent's, in the project itself."""

    worktree: TaskWorktree
    ctx: Context
    briefing: str
    """What the sub-agent must know about the place in which it works."""

    @classmethod
    async def open(cls, child: Child, ctx: Context) -> "Isolation":
        """Makes the task's worktree, or takes up the one that it left. Raises ToolError."""
        try:
            worktree = await anyio.to_thread.run_sync(kept_worktree, child.conversation, ctx)
            if worktree is None:
                worktree = await anyio.to_thread.run_sync(_new_worktree, child, ctx)
                return cls(worktree, ctx, _briefing(worktree))
            return cls(worktree, ctx, await _resumed(worktree, ctx))
        except (KodineError, OSError) as error:
            raise ToolError(
                f"{child.agent} was not started. It has `isolation: worktree`, but "
                f"{str(error).removesuffix('.')}."
            ) from error

    @asynccontextmanager
    async def context(self, ctx: Context) -> AsyncIterator[Context]:
        """`ctx` with every tool at work in the worktree. What they started ends with the block."""
        workspace = self._workspace()

        async def reload() -> tuple[Config, Policy]:
            config, policy = await ctx.reload()
            return config, for_workspace(policy, workspace)

        async def emit(event: Event) -> None:
            if isinstance(call := innermost(event), CallAnnounced):
                self.worktree.note_written(change.path for change in call.changes)
            await ctx.emit(event)

        failure = None
        async with anyio.create_task_group() as background:
            checkouts, journal = Checkouts(background, ctx.index.limits), Journal(workspace)
            ripgrep, index, servers = checkouts.of(workspace)
            recorder = Recorder(journal, workspace, index.unchanged_folders, background)
            try:
                yield replace(
                    ctx,
                    policy=for_workspace(ctx.policy, workspace),
                    reload=reload,
                    emit=emit,
                    workspace=workspace,
                    files=Disk(),
                    shell=LocalShell(),
                    jobs=Jobs(ctx.workspace.folder, background),
                    journal=journal,
                    recorder=recorder,
                    ripgrep=ripgrep,
                    index=index,
                    servers=servers,
                    checkouts=checkouts,
                )
            except Exception as error:
                # A task group would wrap it, and the caller's `except` would no longer match.
                failure = error
            finally:
                await recorder.stop_following(ctx.caller.run)
                background.cancel_scope.cancel()
                with anyio.CancelScope(shield=True):
                    await checkouts.aclose()
                    await journal.aclose()
        if failure:
            raise failure

    async def apply(self) -> Ending:
        """Puts the change through the gate. The worktree is removed only if all of it arrived."""
        worktree = self.worktree
        try:
            differences = await anyio.to_thread.run_sync(worktree.differences)
            ignored = await anyio.to_thread.run_sync(worktree.ignored_leftovers)
        except (KodineError, OSError) as error:
            return await self.keep(f"Its change could not be read: {error}.")
        text = "It changed no file."
        if differences:
            result = await apply_task(worktree, differences, self.ctx)
            if result.is_error:
                return await self.keep(f"Its change was NOT applied. {result.text}")
            text = result.text
        if ignored:
            text += f"\nFiles that its commands made and git ignores were dropped: {some(ignored)}."
        with anyio.CancelScope(shield=True):
            await anyio.to_thread.run_sync(worktree.remove)
        return Ending(text, is_kept=False)

    async def keep(self, why: str = "It did not finish, so its change was NOT applied.") -> Ending:
        """Leaves the worktree for later, unless it holds nothing new."""
        with anyio.CancelScope(shield=True):
            try:
                if not await keep_or_remove(self.worktree):
                    return Ending("It left no change to apply.", is_kept=False)
            except (KodineError, OSError) as error:
                why += f" No patch file could be written: {error}."
        return Ending(f"{why} {where_kept(self.worktree)}", is_kept=True)

    def _workspace(self) -> Workspace:
        original, worktree = self.ctx.workspace, self.worktree
        borrowed = map(Path, worktree.facts.shared.values())
        return Workspace(
            worktree.in_copy(original.project),
            worktree.in_copy(original.folder),
            worktree.top,
            original=original,
            borrowed_folders=(*original.borrowed_folders, *borrowed),
        )


def kept_worktree(task_id: str, ctx: Context) -> TaskWorktree | None:
    """The worktree that this task left, if it did. Blocks."""
    repository = ctx.workspace.work_tree and repository_of(ctx.workspace.work_tree)
    worktree = TaskWorktree.load(repository, task_id) if repository else None
    return worktree if worktree and worktree.top.is_dir() else None


def _new_worktree(child: Child, ctx: Context) -> TaskWorktree:
    top, repository = repository_for(ctx.workspace)
    folder = ctx.workspace.folder.as_posix()
    facts = Facts(child.agent, child.title, top.as_posix(), folder, git_folder="")
    worktree = TaskWorktree(repository, child.conversation, facts)
    try:
        worktree.create(_may_copy(ctx))
    except (KodineError, OSError) as error:
        remove_task(repository, child.conversation)
        raise ToolError(f"its worktree could not be made: {error}") from error
    return worktree


def _may_copy(ctx: Context) -> Callable[[str], bool]:
    """Tells the files that a search could show the sub-agent from those that are protected."""
    return Screen(ctx, ReadFile(), ctx.workspace.project).admits


def _briefing(worktree: TaskWorktree) -> str:
    facts = worktree.facts
    lines = [shipped("isolation").format(original=facts.original, copy=worktree.top.as_posix())]
    if facts.shared:
        lines.append(f"These are on loan, so install nothing: {some(list(facts.shared))}.")
    elif not worktree.not_lent:
        lines.append(
            "It has no virtual environment and no node_modules. If the project is installed "
            "elsewhere in editable mode, set PYTHONPATH, or tests will import the original."
        )
    if worktree.not_lent:
        lines.append(
            f"No link could be made to {some(worktree.not_lent)}, so install those dependencies "
            "if you need them."
        )
    if facts.left_out:
        lines.append(
            "Protected or very large files, or links that could not be made, were left out "
            f"({len(facts.left_out)})."
        )
    return " ".join(lines)


async def _resumed(worktree: TaskWorktree, ctx: Context) -> str:
    """Prepares a kept worktree for more work, and tells the sub-agent of any conflicts."""
    worktree.patch_file.unlink(missing_ok=True)
    differences = await anyio.to_thread.run_sync(worktree.differences)
    conflicts = (await combine(worktree, differences, ctx.files)).conflicts
    advice = await anyio.to_thread.run_sync(
        hand_over_conflicts, worktree, conflicts, _may_copy(ctx)
    )
    text = "Your worktree is as you left it, and its change has not reached the project yet."
    if advice:
        text = "\n- ".join([f"{text} The project has changed the same files:", *advice])
    return text
