"""Finds the work that earlier tasks left in their worktrees, and clears away what holds none."""

import shlex
from pathlib import Path

import anyio

from kodine.agent.isolation.merging import combine
from kodine.agent.isolation.worktree import TaskWorktree, home_of, prune_records, remove_task
from kodine.agent.store import Store
from kodine.errors import KodineError, StoreError
from kodine.workspace.files import Disk
from kodine.workspace.paths import Workspace
from kodine.workspace.work_trees import repository_of


async def keep_or_remove(worktree: TaskWorktree) -> bool:
    """Removes the worktree if the project lacks nothing that it holds. Says whether it is kept."""
    differences = await anyio.to_thread.run_sync(worktree.differences)
    if (await combine(worktree, differences, Disk())).is_already_applied:
        await anyio.to_thread.run_sync(worktree.remove)
        return False
    await anyio.to_thread.run_sync(worktree.write_patch, differences)
    return True


def where_kept(worktree: TaskWorktree) -> str:
    """Where a task's work is, and the ways to go on with it."""
    facts = worktree.facts
    text = (
        f"The work is kept in {worktree.top.as_posix()}. To finish and apply it, call task with "
        f'subagent_type="{facts.agent}" and task_id="{worktree.task_id}".'
    )
    if worktree.patch_file.exists():
        # The original of a nested task is its caller's worktree, which may be gone by now.
        place = ["-C", facts.original] if worktree.original.is_dir() else []
        command = ["git", *place, "apply", "--reject", worktree.patch_file.as_posix()]
        text += f" The user can also apply it with `{shlex.join(command)}`."
    return f"{text} Deleting {worktree.place.as_posix()} discards it."


async def leftover_work(workspace: Workspace, store: Store, but: str = "") -> list[str]:
    """A sentence for each task, other than `but`, that has ended with its change unapplied."""
    repository = workspace.work_tree and repository_of(workspace.work_tree)
    if repository is None:
        return []
    found = []
    for place in sorted(home_of(repository).glob("*/")):
        if place.name == but or _is_running(place.name, store):
            continue
        try:
            if worktree := await _unapplied(repository, place, store):
                name = f'{worktree.facts.agent} ("{worktree.facts.title}")'
                if worktree.facts.folder != workspace.folder.as_posix():
                    name += f", which was started in {worktree.facts.folder},"
                found.append(f"A change by {name} was never applied. {where_kept(worktree)}")
        except (KodineError, OSError) as error:
            shown = place.as_posix()
            found.append(f"{shown} may hold a sub-agent's work, and cannot be checked: {error}")
    await anyio.to_thread.run_sync(prune_records, repository)
    return found


async def _unapplied(repository: Path, place: Path, store: Store) -> TaskWorktree | None:
    with store.taking_turn(place.name):
        worktree = await anyio.to_thread.run_sync(TaskWorktree.load, repository, place.name)
        if worktree is None:
            await anyio.to_thread.run_sync(remove_task, repository, place.name)
            return None
        return worktree if await keep_or_remove(worktree) else None


def _is_running(task_id: str, store: Store) -> bool:
    try:
        with store.taking_turn(task_id):
            return False
    except StoreError:
        return True
