"""A run's changes as one row a file, and the changes that would take them back."""

import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Literal

import anyio

from kodine.errors import ToolError
from kodine.events import Change, ChangedFile
from kodine.workspace.diffs import diff_of
from kodine.workspace.files import FileAccess, mode_of
from kodine.workspace.journal.store import Journal, Step, digest_of
from kodine.workspace.paths import Workspace

MAX_DIFFED_BYTES = 1 << 20


def by_file(steps: Sequence[Step]) -> dict[Path, list[Step]]:
    grouped = defaultdict(list)
    for step in steps:
        grouped[step.path].append(step)
    return dict(sorted(grouped.items()))


async def changed_files(
    journal: Journal, steps: Sequence[Step], files: FileAccess, workspace: Workspace
) -> tuple[ChangedFile, ...]:
    """From before the run to now, so a file that is back as it was has no row."""
    rows = [
        await _row(journal, chain[0], files, workspace.display(path))
        for path, chain in by_file(steps).items()
    ]
    return tuple(filter(None, rows))


async def _row(journal: Journal, first: Step, files: FileAccess, name: str) -> ChangedFile | None:
    try:
        before, now = await journal.content(first.before), await _read(first.path, files)
    except ToolError:
        return ChangedFile(name, _status(first, first.path.exists()), None, None)
    if before == now and (before is None or first.old_mode in (None, mode_of(first.path))):
        return None
    status = _status(first, now is not None)
    if max(len(before or b""), len(now or b"")) > MAX_DIFFED_BYTES:
        return ChangedFile(name, status, None, None)
    diff = await anyio.to_thread.run_sync(diff_of, Change(first.path, before, now), name)
    return ChangedFile(name, status, diff.added, diff.removed, diff.text)


def _status(first: Step, exists: bool) -> Literal["added", "modified", "deleted"]:
    return "deleted" if not exists else "added" if first.before is None else "modified"


async def _read(path: Path, files: FileAccess) -> bytes | None:
    if os.path.realpath(path) != str(path):
        raise ToolError("it is now reached through a link")
    return await files.read(path)


@dataclass
class Undo:
    journal: Journal
    workspace: Workspace
    changes: list[Change] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    restored: list[str] = field(default_factory=list)
    refused: dict[str, str] = field(default_factory=dict)
    """Why, by file."""

    @classmethod
    async def of(
        cls, journal: Journal, steps: Sequence[Step], files: FileAccess, workspace: Workspace
    ) -> "Undo":
        undo = cls(journal, workspace)
        for path, chain in by_file(steps).items():
            name = workspace.display(path)
            try:
                undo.changes += await _reverse(journal, chain, files)
            except ToolError as error:
                undo.refused[name] = str(error)
            else:
                undo.steps += chain
                undo.restored.append(name)
        return undo

    async def finish(self) -> str:
        """After the changes are written. Returns what to tell."""
        made = {folder for step in self.steps for folder in step.path.parents[: step.new_folders]}
        for folder in sorted(made, reverse=True):
            with suppress(OSError):
                folder.rmdir()
        await self.journal.forget([step.number for step in self.steps])
        refused = (f"Left {name} as it is: {why}." for name, why in self.refused.items())
        show = self.workspace.display
        removed = {show(change.path) for change in self.changes if change.after is None}
        done = (f"{'Removed' if name in removed else 'Restored'} {name}" for name in self.restored)
        return "\n".join([*done, *refused])


async def _reverse(journal: Journal, chain: list[Step], files: FileAccess) -> list[Change]:
    first, last = chain[0], chain[-1]
    before, now = await journal.content(first.before), await _read(first.path, files)
    # A kill can leave the last step recorded but not written.
    is_ours = digest_of(now) in (last.after, last.before)
    if before != now and not (is_ours and all(a.after == b.before for a, b in pairwise(chain))):
        raise ToolError("someone else, or a command that was not recorded, has changed it too")
    was_made_anew = any(step.old_mode != step.new_mode or not step.after for step in chain)
    mode = first.old_mode if was_made_anew and before is not None else None
    is_back = before == now and mode in (None, mode_of(first.path))
    return [] if is_back else [Change(first.path, now, before, mode)]
