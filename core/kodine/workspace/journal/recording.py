"""Records what tools and commands change, and says what could not be recorded."""

import os
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from subprocess import SubprocessError
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup

from kodine.errors import KodineError, StoreError, ToolError
from kodine.events import Change
from kodine.workspace.caller import Run
from kodine.workspace.files import (
    FileAccess,
    PartlyWrittenError,
    UnconfirmedWriteError,
    mode_of,
    write_all,
)
from kodine.workspace.folders import folders_to_undo, removable_folders, remove_if_empty
from kodine.workspace.jobs import Job
from kodine.workspace.journal.records import Found, JournalLimits, Note, Step, digest_of, some_of
from kodine.workspace.journal.store import Journal
from kodine.workspace.paths import Workspace
from kodine.workspace.system.pathnames import with_slashes
from kodine.workspace.work_trees import is_home_or_above

if TYPE_CHECKING:
    from kodine.workspace.journal.snapshot import Snapshot

UnchangedFolders = Callable[[], Awaitable[frozenset[str]]]
"""Asks a watcher in which folders no entry has changed since it was last asked.

It names a folder only if it is certain, so it names none if it is late or has lost events.
"""

_RETRY_SECONDS = 600
_OUTLASTED = "went on as a job, and its last changes are not recorded."


class _UnrecordedError(Exception):
    """Why a command's changes cannot be found."""


@dataclass
class _Recording:
    """One stretch of time in which a command runs, between two snapshots."""

    subject: str
    targets: Collection[str]
    run: Run
    settings: JournalLimits
    before: "Snapshot | None" = None
    after: "Snapshot | None" = None
    number: int | None = None
    """The command's number in the journal, if that could be written."""
    notes: list[Note] = field(default_factory=list)
    jobs: dict[Job, str] = field(default_factory=dict)
    """The slow commands whose changes it records too, each with its subject."""

    def running_jobs(self) -> dict[Job, str]:
        return {job: subject for job, subject in self.jobs.items() if not job.ended.is_set()}

    def unrecorded(self, why: object) -> Note:
        text = f"What {self.subject} changed is not recorded, and cannot be undone: {why}"
        return Note("gap", text.removesuffix(".") + ".")


class Recorder:
    def __init__(
        self,
        journal: Journal,
        workspace: Workspace,
        unchanged_folders: UnchangedFolders,
        background: TaskGroup,
    ) -> None:
        self._journal, self._workspace = journal, workspace
        self._unchanged_folders, self._background = unchanged_folders, background
        self._looking = anyio.Lock()
        self._latest: Snapshot | None = None
        self._too_large_until = 0.0
        self._followed: dict[Run, _Recording] = {}
        """The open recording of each run that has slow commands going on as jobs."""
        self._switching = anyio.Lock(fast_acquire=True)

    async def write(
        self, files: FileAccess, changes: Sequence[Change], run: Run, settings: JournalLimits
    ) -> list[Note]:
        """Writes the changes, and removes the folders that they leave empty.

        They are recorded before they are written, so that a kill cannot lose one.
        """
        await self._catch_up(run)
        parts = [(f, change) for change in changes for f in _steps_of(change, self._workspace)]
        recorded = await self._journal.record(run, [found for found, _ in parts], settings)
        steps = [(n, change) for n, (_, change) in zip(recorded.steps, parts, strict=True)]
        last_step = {change.path: number for number, change in steps}
        try:
            saved = await write_all(files, changes)
        except ToolError as error:
            stuck = list(error.paths) if isinstance(error, PartlyWrittenError) else []
            late = error.__cause__ if stuck else error
            if isinstance(late, UnconfirmedWriteError):
                stuck.append(late.path)
                number = last_step[late.path]
                await self._journal.amend({number: digest_of(late.expected)})
                self._background.start_soon(self._amend_when_answered, number, late)
            await self._journal.forget([n for n, change in steps if change.path not in stuck])
            raise
        deleted = (change.path for change in changes if change.after is None)
        remove_if_empty(up for path in deleted for up in removable_folders(path, self._workspace))
        pairs = zip(changes, saved, strict=True)
        altered = {last_step[now.path]: now for asked, now in pairs if now != asked}
        await self._journal.amend({n: digest_of(now.after) for n, now in altered.items()})
        if not altered:
            return recorded.notes
        names = some_of(self._workspace.display(change.path) for change in altered.values())
        return [*recorded.notes, Note("left", f"The editor reformatted {names} on saving.")]

    async def _amend_when_answered(self, step: int, late: UnconfirmedWriteError) -> None:
        with suppress(KodineError):
            await self._journal.amend({step: digest_of(await late.outcome())})

    @asynccontextmanager
    async def command(
        self,
        subject: str,
        targets: Collection[str],
        run: Run,
        settings: JournalLimits,
        slow_job: Callable[[], Job | None] = lambda: None,
    ) -> AsyncIterator[list[Note]]:
        """Records what changes while the body runs. It never keeps the command from running.

        `subject` names the command in notes, and `targets` are the absolute paths that it is
        known to work in. The body may add notes to the list, which holds all of them at the end.
        If `slow_job` then gives a job, the recording goes on until that ends or `stop_following`.
        """
        recording = _Recording(subject, targets, run, settings)
        try:
            # Two recordings at once could not tell in which order a file's changes came.
            with anyio.CancelScope(shield=True):
                async with self._switching:
                    if followed := self._followed.pop(run, None):
                        await self._end(followed)
                        recording.before, recording.jobs = followed.after, followed.jobs
            await self._begin(recording)
            yield recording.notes
        finally:
            await self._end(recording)
            if job := slow_job():
                recording.jobs[job] = subject
                self._background.start_soon(self._catch_up_after, job, run)
            if recording.jobs:
                with anyio.CancelScope(shield=True):
                    async with self._switching:
                        await self._follow(recording)
                if not recording.running_jobs():
                    await self._catch_up(run)

    async def stop_following(self, run: Run) -> None:
        """Ends the recording of this run's slow commands, and notes those that still run."""
        with anyio.CancelScope(shield=True):
            async with self._switching:
                if followed := self._followed.pop(run, None):
                    for subject in followed.running_jobs().values():
                        followed.notes.append(Note("gap", f"{subject} {_OUTLASTED}"))
                    await self._end(followed)

    async def _catch_up_after(self, job: Job, run: Run) -> None:
        await job.ended.wait()
        await self._catch_up(run)

    async def _catch_up(self, run: Run) -> None:
        """Records what the run's slow commands have changed so far, which keeps steps in order."""
        with anyio.CancelScope(shield=True):
            async with self._switching:
                if (followed := self._followed.pop(run, None)) is None:
                    return
                followed.jobs = followed.running_jobs()
                await self._end(followed)
                if followed.jobs:
                    await self._follow(followed)

    async def _follow(self, ended: _Recording) -> None:
        """Records the changes of its jobs from where it has left off."""
        if followed := self._followed.get(ended.run):
            followed.jobs |= ended.jobs
            return
        subject = next(iter(ended.jobs.values()))
        followed = _Recording(subject, (), ended.run, ended.settings, ended.after, jobs=ended.jobs)
        self._followed[ended.run] = followed
        await self._begin(followed)

    async def _begin(self, recording: _Recording) -> None:
        try:
            recording.number = await self._journal.begin_command(recording.run, recording.subject)
            recording.before = recording.before or await self._look(recording.settings)
        except (StoreError, _UnrecordedError) as error:
            recording.notes.append(recording.unrecorded(error))

    async def _end(self, recording: _Recording) -> None:
        number, notes, run = recording.number, recording.notes, recording.run
        with anyio.CancelScope(shield=True):
            found: list[Found] = []
            try:
                if before := recording.before:
                    notes += self._unseen(recording.subject, recording.targets, before)
                    found = await self._compare(before, recording)
            except _UnrecordedError as error:
                notes.append(recording.unrecorded(error))
            try:
                if number is not None:
                    settings = recording.settings
                    notes[:] = await self._journal.end_command(number, run, found, notes, settings)
            except StoreError as error:
                number, notes[:] = None, [recording.unrecorded(error)]
            for note in notes if number is None else ():
                self._journal.keep_unsaved(run, note)

    def _unseen(self, subject: str, targets: Collection[str], before: "Snapshot") -> list[Note]:
        """Notes on the places that the command works in, and that no snapshot covers."""
        workspace, places = self._workspace, dict[str, list[str]]()
        for path in {target.removesuffix("/") for target in targets}:
            if where := _why_unseen(path, workspace, before):
                places.setdefault(where, []).append(workspace.display(path))
        return [
            Note("left", f"{subject} worked {where}, where nothing is recorded: {some_of(names)}.")
            for where, names in places.items()
        ]

    async def _compare(self, before: "Snapshot", recording: _Recording) -> list[Found]:
        from kodine.workspace.journal.comparing import Comparison

        recording.after = await self._look(recording.settings)
        comparison = Comparison(before, recording.after, _max_read_bytes(recording.settings))
        try:
            found = await anyio.to_thread.run_sync(comparison.steps)
        except (OSError, SubprocessError) as error:
            raise _UnrecordedError(_failure(error)) from error
        recording.notes += comparison.notes(recording.subject, self._workspace.display)
        return found

    async def _look(self, settings: JournalLimits) -> "Snapshot":
        from kodine.workspace.journal.scanning import MAX_SECONDS, Scan, TooLargeError

        root, limit = self._workspace.root, _max_read_bytes(settings)
        too_large = _UnrecordedError(f"looking through the project takes over {MAX_SECONDS} s")
        if is_home_or_above(root) or root == root.parent:
            raise _UnrecordedError(
                f"Kodine was started in {root.as_posix()}, which is not a project"
            )
        if time.monotonic() < self._too_large_until:
            raise too_large
        async with self._looking:
            # The watcher tells each change once, so a look that fails must leave no snapshot.
            previous, self._latest = self._latest, None
            unchanged = await self._unchanged_folders()
            try:
                # Starting afresh frees the copies of versions that are gone.
                if previous is None or previous.copies.size > 2 * limit:
                    previous = Scan.empty(self._journal.folder)
                scan = Scan(root, previous, unchanged, limit)
                self._latest = await anyio.to_thread.run_sync(scan.run)
            except TooLargeError as error:
                self._too_large_until = time.monotonic() + _RETRY_SECONDS
                raise too_large from error
            except (OSError, SubprocessError) as error:
                raise _UnrecordedError(_failure(error)) from error
            return self._latest


def _why_unseen(path: str, workspace: Workspace, snapshot: "Snapshot") -> str:
    """Empty if a change at this path would be recorded, or named by the comparison."""
    is_inside = workspace.contains(path)
    if is_inside and not snapshot.ignores(path):
        return ""
    if workspace.other_worktree_of(path):
        return "in another worktree"
    if not is_inside:
        return "outside the project"
    is_seen_file = os.path.dirname(path) in snapshot.folders and not os.path.isdir(path)
    return "" if is_seen_file else "in an ignored folder"


def _max_read_bytes(settings: JournalLimits) -> int:
    return settings.max_megabytes << 20


def _failure(error: OSError | SubprocessError) -> str:
    if isinstance(error, OSError):
        name = with_slashes(str(error.filename))
        return f"the project could not be read ({error.strerror}: {name})"
    return "git failed or took too long"


def _steps_of(change: Change, workspace: Workspace) -> list[Found]:
    """One step, or for a new spelling one that removes the old name and one that adds the new."""
    mode = mode_of(change.path)
    folders = 0 if change.path.exists() else len(folders_to_undo(change.path, workspace))
    new_mode = mode if change.mode is None else change.mode
    before, after = digest_of(change.before), digest_of(change.after)
    if change.new_spelling is None:
        return [(Step(change.path, before, after, mode, new_mode, folders), change.before)]
    return [
        (Step(change.path, before, None, mode, mode, 0), change.before),
        (Step(change.new_spelling, None, after, None, new_mode, 0), None),
    ]
