"""A run's changes as one row a file, with notes on what the rows leave out."""

import os
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import anyio

from kodine.errors import StoreError, ToolError
from kodine.events import Change, ChangedFile
from kodine.workspace.diffs import diff_of
from kodine.workspace.files import FileAccess, mode_of
from kodine.workspace.identity import path_key
from kodine.workspace.journal.records import (
    ABSENT,
    GITS_OWN,
    NOT_KEPT,
    Note,
    RunRecord,
    Step,
    digest_of,
)
from kodine.workspace.journal.store import Journal
from kodine.workspace.paths import Workspace
from kodine.workspace.spelling import as_on_disk
from kodine.workspace.system import pathnames

MAX_DIFFED_BYTES = 1 << 20
_NOTES_SHOWN = 20


@dataclass(frozen=True)
class Review:
    """One run's steps and notes."""

    run: RunRecord | None
    steps: Sequence[Step] = ()
    notes: Sequence[Note] = ()

    @classmethod
    async def of(
        cls, journal: Journal, number: str | None, owner: str | None = None, untried: bool = False
    ) -> "Review":
        """The run that `Journal.find` gives."""
        try:
            run = await journal.find(number, owner, untried)
        except StoreError as error:
            raise StoreError(f"{error} Until then, commands run unrecorded.") from error
        later = [] if number else await journal.notes_after(run, owner)
        if run is None:
            return cls(None, (), later)
        return cls(run, await journal.steps(run), [*await journal.notes(run), *later])


def texts_of(notes: Sequence[Note]) -> list[str]:
    """Only so many, and the gaps before the rest."""
    notes = list({note.text: note for note in notes}.values())
    ranked = sorted(notes, key=lambda note: (note.kind in ("gap", "dropped"), note.number))
    shown = sorted(ranked[-_NOTES_SHOWN:], key=lambda note: note.number)
    more = len(notes) - len(shown)
    return [f"{more} earlier notes like these are not shown."] * (more > 0) + [
        note.text for note in shown
    ]


def by_file(steps: Sequence[Step]) -> dict[Path, list[Step]]:
    """The steps of each file, by its last spelling. All spellings of one path are one file."""
    grouped = defaultdict(list)
    for step in steps:
        grouped[path_key(step.path)].append(step)
    chains = {chain[-1].path: chain for chain in grouped.values()}
    return dict(sorted(chains.items()))


def earlier_spelling(chain: Sequence[Step]) -> Path | None:
    """The path as it was spelled at first, if these steps changed that and it is still changed."""
    first = chain[0]
    if first.before is None or len({step.path.as_posix() for step in chain}) == 1:
        return None
    return None if as_on_disk(first.path).as_posix() == first.path.as_posix() else first.path


def own_part(chain: Sequence[Step]) -> Sequence[Step]:
    """Those of one file's steps that an undo takes back.

    They start after the last move of HEAD, since going further back would put one commit's
    content on top of another. The exception is uncommitted work that git overwrote.
    """
    start, holds_lost_work = 0, False
    for position, step in enumerate(chain):
        if step.committed is None or holds_lost_work:
            continue
        # If the file has had the committed content since, all before that is in a commit.
        versions = {earlier.before or ABSENT for earlier in chain[start : position + 1]}
        if step.committed == GITS_OWN:
            start = position + 1
        elif step.committed not in versions - {NOT_KEPT}:
            holds_lost_work = True
        elif step.committed != (step.after or ABSENT):
            start = position + 1
    return chain[start:]


async def first_steps(steps: Sequence[Step], files: FileAccess) -> list[Step]:
    """The first step of each file that is not back as it was before the run."""
    chains = [own for chain in by_file(steps).values() if (own := own_part(chain))]
    return [own[0] for own in chains if earlier_spelling(own) or not await _is_back(own[0], files)]


async def _is_back(first: Step, files: FileAccess) -> bool:
    try:
        now = await read_now(first.path, files)
    except ToolError:
        return False
    has_old_mode = now is None or first.old_mode in (None, mode_of(first.path))
    return digest_of(now) == first.before and has_old_mode


async def changed_files(
    journal: Journal, steps: Sequence[Step], files: FileAccess, workspace: Workspace
) -> tuple[ChangedFile, ...]:
    firsts = await first_steps(steps, files)
    return tuple([await row_of(journal, first, files, workspace) for first in firsts])


async def row_of(
    journal: Journal, first: Step, files: FileAccess, workspace: Workspace
) -> ChangedFile:
    """From before the run to now."""
    name = workspace.display(as_on_disk(first.path))
    try:
        before, now = await journal.content(first.before), await read_now(first.path, files)
    except ToolError:
        return ChangedFile(name, _status(first, first.path.exists()), None, None)
    status = _status(first, now is not None)
    if max(len(before or b""), len(now or b"")) > MAX_DIFFED_BYTES:
        return ChangedFile(name, status, None, None)
    diff = await anyio.to_thread.run_sync(diff_of, Change(first.path, before, now), name)
    return ChangedFile(name, status, diff.added, diff.removed, diff.text)


def _status(first: Step, exists: bool) -> Literal["added", "modified", "deleted"]:
    return "deleted" if not exists else "added" if first.before is None else "modified"


async def read_now(path: Path, files: FileAccess) -> bytes | None:
    """None if there is no such file, also where a folder has its name or a file its folder's."""
    if Path(pathnames.realpath(path)) != path:
        raise ToolError("it is now reached through a link")
    if path.is_dir() or file_above(path):
        return None
    return await files.read(path)


def file_above(path: Path) -> Path | None:
    """The file that stands where one of the path's folders would be."""
    nearest = next((folder for folder in path.parents if os.path.lexists(folder)), None)
    return None if nearest is None or nearest.is_dir() else nearest
