"""Works out the file changes of a rewind. It writes nothing."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from kodine.agent.rewind.turns import LaterRuns
from kodine.errors import ToolError
from kodine.events import Change
from kodine.tools.base import Context
from kodine.workspace.files import mode_of
from kodine.workspace.folders import missing_folders
from kodine.workspace.journal.records import Note, Step, digest_of
from kodine.workspace.journal.review import read_now, texts_of
from kodine.workspace.journal.undo import Undo


@dataclass
class FilePlan:
    """The changes to write, and what stands in their way."""

    undo: Undo
    """The journal's undo of the later turns."""
    changes: dict[Path, Change]
    obstacles: list[str] = field(default_factory=list)
    """Why some change cannot be taken back. Any of these stops a rewind that is not partial."""
    remarks: list[str] = field(default_factory=list)
    """What the journal never recorded, and so stays."""
    spare_folders: list[Path] = field(default_factory=list)
    """Those that an earlier rewind made, and that go if the changes leave them empty."""

    @classmethod
    async def undoing(cls, later: LaterRuns, steps: Sequence[Step], ctx: Context) -> "FilePlan":
        """Plans one undo of all the runs, whose `steps` these are."""
        notes: list[Note] = []
        obstacles: list[str] = []
        for run in later.runs:
            for note in await ctx.journal.notes(run):
                if note.kind == "dropped":
                    obstacles.append(f'"{run.title}": {note.text}')
                else:
                    notes.append(note)
        for run in later.unplaced:
            if await ctx.journal.steps(run):
                obstacles.append(
                    f'"{run.title}": an older Kodine stored several messages that begin so, and '
                    f"not which of them made run {run.number}. `/undo {run.number}` takes it back."
                )
        in_order = sorted(steps, key=lambda step: step.number)
        undo = await Undo.of(ctx.journal, in_order, notes, ctx.files, ctx.workspace)
        obstacles += (f"{name}: {why}." for name, why in undo.refused.items())
        remarks = [f"A move of git's HEAD brought in {name}, so it stays." for name in undo.left]
        remarks += texts_of(notes)
        remarks += (
            f"The journal has no record of message {turn.number}, so any edits that it made stay."
            for turn in later.unrecorded
        )
        if later.has_old_commands:
            remarks.append(
                "An older Kodine ran commands in these turns. Whatever they changed in ignored "
                "files or outside a git repository was not recorded."
            )
        return cls(undo, {change.path: change for change in undo.changes}, obstacles, remarks)

    async def reverse(
        self, written: Sequence[Step], contents: Mapping[str, bytes], ctx: Context
    ) -> None:
        """Adds the changes that put back what an earlier rewind wrote, after those planned."""
        for step in reversed(written):
            name, planned = ctx.workspace.display(step.path), self.changes.get(step.path)
            try:
                now = await read_now(step.path, ctx.files)
            except ToolError as error:
                self.obstacles.append(f"{name}: {error}.")
                continue
            if digest_of(planned.after if planned else now) not in (step.after, step.before):
                self.obstacles.append(f"{name}: it has been changed since the rewind.")
                continue
            wanted = None if step.before is None else contents[step.before]
            self.spare_folders += step.path.parents[: step.new_folders]
            self.changes.pop(step.path, None)
            if wanted != now or (now is not None and step.old_mode != mode_of(step.path)):
                self.changes[step.path] = Change(step.path, now, wanted, step.old_mode)

    @property
    def writes(self) -> list[Change]:
        """Removals come first, to make way for a file that had the name of their folder."""
        return sorted(self.changes.values(), key=lambda change: change.after is not None)

    async def contents(self, ctx: Context) -> dict[str, bytes]:
        """What the files and the journal will lose, by digest."""
        replaced = [change.before for change in (*self.undo.changes, *self.writes)]
        kept = {digest_of(data) or "": data for data in replaced if data is not None}
        for digest in {step.before for step in self.undo.spent_steps if step.before} - set(kept):
            # The journal may have dropped a version between a run's first and its last.
            with suppress(ToolError):
                kept[digest] = await ctx.journal.content(digest) or b""
        return kept


def as_steps(changes: Sequence[Change]) -> tuple[Step, ...]:
    """The record of changes that are about to be written."""
    return tuple(
        Step(
            change.path,
            digest_of(change.before),
            digest_of(change.after),
            old_mode=None if change.before is None else mode_of(change.path),
            new_mode=change.mode,
            new_folders=len(missing_folders(change.path)),
        )
        for change in changes
    )
