"""Carries out a rewind, all or nothing, and mends one that a kill interrupted."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import anyio

from kodine.agent.records import Entry, State
from kodine.agent.rewind.files import FilePlan, as_steps
from kodine.agent.rewind.log import Rewind, RewindLog, StoredRewind
from kodine.agent.rewind.turns import LaterRuns, past_turns, runs_from
from kodine.agent.store import Store
from kodine.errors import ToolError
from kodine.gate.undoing import write_restored
from kodine.tools.base import Context
from kodine.workspace.files import PartlyWrittenError, UnconfirmedWriteError
from kodine.workspace.folders import remove_if_empty
from kodine.workspace.journal.undo import undone_folder

Scope = Literal["all", "partial", "conversation"]
"""`partial` leaves the files that cannot go back, and `conversation` leaves every file."""

_NO_RUNS = LaterRuns([], [], [])


class BlockedError(ToolError):
    """Some files cannot go back, so nothing was changed."""

    def __init__(self, obstacles: Sequence[str]) -> None:
        super().__init__("\n".join(obstacles))
        self.obstacles = obstacles


@dataclass(frozen=True)
class Target:
    """Where a conversation is to go."""

    position: int
    """The entries from here on are set aside."""
    state: State
    """Its todos, seen files and summary become the conversation's."""
    takes_back: StoredRewind | None = None
    """The rewind whose entries and files then come back."""


class Rewinder:
    """Rewinds one conversation. The caller holds that conversation's turn."""

    def __init__(self, store: Store, conversation: str, ctx: Context) -> None:
        self.log = RewindLog(store, conversation)
        self._store, self._conversation, self._ctx = store, conversation, ctx

    async def go_to(self, target: Target, entries: Sequence[Entry], scope: Scope) -> FilePlan:
        """Returns what it did to the files. Raises BlockedError before it changes anything."""
        ctx, turns, later = self._ctx, past_turns(entries), _NO_RUNS
        has_files, earlier = scope != "conversation", target.takes_back
        if has_files:
            later = await runs_from(target.position, turns, ctx.journal, self._conversation)
        by_run = {run.key: await ctx.journal.steps(run) for run in later.runs}
        steps = [step for run_steps in by_run.values() for step in run_steps]
        written_earlier = earlier.rewind.undone if earlier else ()

        async with ctx.locks.holding({step.path for step in (*steps, *written_earlier)}):
            plan = await FilePlan.undoing(later, steps, ctx)
            if earlier:
                await plan.reverse(written_earlier, await self.log.contents(earlier.number), ctx)
            if plan.obstacles and scope != "partial":
                raise BlockedError(plan.obstacles)
            spent = set(plan.undo.spent_steps)
            rewind = Rewind(
                target.position,
                (await self._store.get(self._conversation)).state,
                has_files,
                undone=as_steps(plan.undo.changes),
                writes=as_steps(plan.writes),
                steps={key: [s for s in found if s in spent] for key, found in by_run.items()},
                takes_back=earlier.number if earlier else None,
            )
            notes = _lasting_undo_notes(entries[target.position :], later)
            if notes:
                plan.remarks.append("What `/undo` has taken back of earlier turns stays undone.")
            sets_turns_aside = any(turn.position >= target.position for turn in turns)
            contents = await plan.contents(ctx)
            with anyio.CancelScope(shield=True):
                stored = await self.log.begin(rewind, contents)
                await self._write(stored, plan)
                remove_if_empty([*plan.undo.spare_folders, *plan.spare_folders])
                await self.log.move(stored, target.state, notes, sets_turns_aside)
                ctx.caller.seen = dict(target.state.seen)
                await plan.undo.finish()
                await self._update_journal(stored)
        return plan

    async def recover(self) -> str | None:
        """Settles a rewind that was interrupted, if there is one, and returns what to tell."""
        if (stored := await self.log.interrupted()) is None:
            return None
        if stored.status == "moved":
            await self._update_journal(stored)
            return "A rewind was interrupted at its very end, and is now finished."
        ctx, written = await self._ctx.refreshed(), stored.rewind.writes
        async with ctx.locks.holding({step.path for step in written}):
            plan = await FilePlan.undoing(_NO_RUNS, [], ctx)
            await plan.reverse(written, await self.log.contents(stored.number), ctx)
            try:
                await write_restored(plan.writes, ctx)
            except ToolError as error:
                # A file that cannot be written must not keep the conversation from going on.
                plan.obstacles.append(str(error))
            remove_if_empty(plan.spare_folders)
            await self.log.mark(stored.number, "abandoned")
        text = "A rewind was interrupted, so the conversation and its files are as before it"
        if not plan.obstacles:
            return f"{text}."
        folder = undone_folder(ctx.journal).as_posix()
        copies = f"Whatever the rewind had replaced is kept under {folder}."
        return "\n".join([f"{text}, except for these:", *plan.obstacles, copies])

    async def _write(self, stored: StoredRewind, plan: FilePlan) -> None:
        try:
            await write_restored(plan.writes, self._ctx)
        except (PartlyWrittenError, UnconfirmedWriteError) as error:
            raise ToolError(
                f"The rewind stopped midway. {error.__cause__ or error} "
                "The conversation is unchanged, and your next message puts its files back."
            ) from error
        except ToolError as error:
            await self.log.mark(stored.number, "abandoned")
            raise ToolError(
                f"Nothing was changed. {error} Mend that and try again, or leave the files "
                "with `/rewind [N] conversation`."
            ) from error

    async def _update_journal(self, stored: StoredRewind) -> None:
        """Leaves the journal with the steps of the live turns. Doing it twice does no harm."""
        journal = self._ctx.journal
        await journal.forget([s.number for steps in stored.rewind.steps.values() for s in steps])
        if earlier := await self.log.get(stored.rewind.takes_back):
            await journal.put_back(earlier.rewind.steps, await self.log.contents(earlier.number))
        await self.log.mark(stored.number, "finished")


def _lasting_undo_notes(set_aside: Sequence[Entry], later: LaterRuns) -> list[Entry]:
    """The notes of an `/undo` of a turn that stays, whose edits the model must not count on."""
    gone = {run.key for run in later.runs}
    gone.update(entry.checkpoint.run for entry in set_aside if entry.checkpoint)
    return [entry for entry in set_aside if entry.undone_run and entry.undone_run not in gone]
