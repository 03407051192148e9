"""Combines a sub-agent's change with the project, which may have moved on since the task began."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import anyio

from kodine.agent.isolation.git import (
    CONFLICT_MARK,
    EXECUTABLE,
    LINK,
    Difference,
    Version,
    git_mode,
    merge,
)
from kodine.agent.isolation.worktree import TaskWorktree
from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.patch.staging import with_execute_bits
from kodine.workspace.atomic import write_atomically
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES, FileAccess, is_too_large, mode_of
from kodine.workspace.system import pathnames

OWN_VERSION_SUFFIX = ".sub-agent"


@dataclass(frozen=True)
class Conflict:
    """A file that both the project and the sub-agent have changed, in ways that do not merge."""

    name: str
    current: bytes | None
    """What the project's file holds."""
    marked: bytes | None
    """Both versions with conflict markers, if they are text."""


@dataclass
class Combined:
    """The changes that would bring a task's work into the project, and what stands in the way."""

    changes: list[Change] = field(default_factory=list)
    merged: list[str] = field(default_factory=list)
    """The files that both sides changed, without a conflict."""
    conflicts: list[Conflict] = field(default_factory=list)
    obstacles: list[str] = field(default_factory=list)
    """Why other files cannot be written."""

    @property
    def is_already_applied(self) -> bool:
        return not (self.changes or self.conflicts or self.obstacles)


async def combine(
    worktree: TaskWorktree, differences: Sequence[Difference], files: FileAccess
) -> Combined:
    """Compares each changed file with the project's, as `files` has it. It writes nothing."""
    combined = Combined()
    plain = []
    for difference in differences:
        if (obstacle := _obstacle(worktree, difference)) is None:
            plain.append(difference)
        elif not await anyio.to_thread.run_sync(_has_arrived, worktree, difference):
            combined.obstacles.append(f"{difference.name} {obstacle}")
    blobs = {side.blob for each in plain for side in (each.before, each.after) if side}
    contents = await anyio.to_thread.run_sync(worktree.objects.contents, blobs)
    if len(contents) < len(blobs):
        raise ToolError("git no longer has the versions that the task started from")
    for name, before, after in plain:
        path = worktree.original / name
        current = await files.read(path)
        base = contents[before.blob] if before else None
        content = contents[after.blob] if after else None
        if content and CONFLICT_MARK in content and CONFLICT_MARK not in (base or b""):
            combined.obstacles.append(f"{name} still has conflict markers")
            continue
        if content == base and current is not None:
            # The sub-agent changed only the mode.
            content = current
        elif current not in (base, content):
            merged = None
            if current is not None and content is not None:
                merged = await anyio.to_thread.run_sync(merge, current, base or b"", content)
            if merged is None or not merged[1]:
                combined.conflicts.append(Conflict(name, current, merged[0] if merged else None))
                continue
            content = merged[0]
            combined.merged.append(name)
        mode = _new_mode(path, worktree.top / name, before, after)
        if content != current or mode is not None:
            combined.changes.append(Change(path, current, content, mode))
    # Deletions come last, so that a kill during a move cannot lose the file.
    combined.changes.sort(key=lambda change: change.after is None)
    return combined


def hand_over_conflicts(
    worktree: TaskWorktree, conflicts: Sequence[Conflict], may_copy: Callable[[str], bool]
) -> list[str]:
    """Puts the project's side of each conflict into the worktree, and says what to do. Blocks."""
    advice = []
    for conflict in conflicts:
        name, current = conflict.name, conflict.current
        path, original = worktree.top / name, worktree.original / name
        if not may_copy(original.as_posix()):
            advice.append(f"{name}: the project has its own, which you may not read. Remove yours.")
            continue
        if pathnames.realpath(path) != path.as_posix():
            # The link may lead to the user's own files.
            advice.append(f"{name}: yours is behind a symbolic link. Remove the link.")
            continue
        if conflict.marked is not None:
            write_atomically(path, conflict.marked)
            advice.append(f"{name}: it now has conflict markers. Resolve them.")
        else:
            yours = "You had deleted it"
            if path.exists():
                aside = _unused_name(worktree, name + OWN_VERSION_SUFFIX)
                worktree.note_written([worktree.top / aside])
                path.rename(worktree.top / aside)
                yours = f"Yours is now {aside}. Move that back or delete it"
            if current is not None:
                write_atomically(path, current, mode_of(original))
            done = "deleted it" if current is None else "changed it, and you now have that version"
            advice.append(f"{name}: the project has {done}. {yours}.")
        if current is None:
            worktree.facts.base.pop(name, None)
        else:
            old = worktree.facts.base.get(name)
            mode = old.mode if old else git_mode(mode_of(original) or 0)
            worktree.facts.base[name] = Version(mode, worktree.objects.add(current))
        worktree.save()
    return advice


def _unused_name(worktree: TaskWorktree, name: str) -> str:
    while os.path.lexists(worktree.top / name):
        name += "~"
    return name


def _obstacle(worktree: TaskWorktree, difference: Difference) -> str | None:
    """Why an edit, which writes and undoes whole regular files, cannot carry this difference."""
    path = worktree.original / difference.name
    if any(side and side.mode == LINK for side in (difference.before, difference.after)):
        return "is a symbolic link, which an edit cannot make, change or delete"
    if pathnames.realpath(path) != path.as_posix():
        return "is behind a symbolic link in the project"
    if path.is_dir() or any(folder.is_file() for folder in path.parents):
        return "needs a file where the project has a folder, or a folder where it has a file"
    if is_too_large(path) or is_too_large(worktree.top / difference.name):
        return f"is over the {MAX_WHOLE_FILE_BYTES >> 20} MB limit of an edit"
    return None


def _has_arrived(worktree: TaskWorktree, difference: Difference) -> bool:
    """Whether the user has made this change in the project by other means. Blocks."""
    versions = worktree.objects.store(worktree.original, [difference.name])
    return versions.get(difference.name) == difference.after


def _new_mode(path: Path, copy: Path, before: Version | None, after: Version | None) -> int | None:
    """The permission bits to give the project's file. None leaves them as they are."""
    current = mode_of(path)
    if after is None or (before and before.mode == after.mode):
        return None
    if current is None:
        return mode_of(copy)
    wanted = with_execute_bits(current, after.mode == EXECUTABLE)
    return None if wanted == current else wanted
