"""undo_changes: takes back the caller's last change, or all its changes to some files."""

import os
from collections.abc import Sequence

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import file_need, path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.changes.own_run import own_review, why_no_own_run
from kodine.workspace.identity import path_key
from kodine.workspace.journal.records import Step
from kodine.workspace.journal.review import Review, by_file, own_part, texts_of
from kodine.workspace.journal.undo import Undo
from kodine.workspace.recipient import mention


class Arguments(Shape):
    files: list[str] = Field(default_factory=list, description="Restore these files instead.")


class Undone(Shape):
    restored: list[str]
    refused: list[str]
    left: list[str] = Field(default_factory=list)
    """Files that stay as a move of git's HEAD brought them."""
    notes: list[str] = Field(default_factory=list)


class UndoChanges(Tool[Arguments]):
    name = "undo_changes"
    key = "edit"
    kind = "edit"
    read_only = False
    may_repeat = True
    description = "Revert your last change through these tools."
    arguments = Arguments
    output = Undone

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        chains = by_file(_chosen(args, await own_review(ctx, untried=not args.files), ctx))
        paths = [path.as_posix() for path, chain in chains.items() if own_part(chain)]
        needs = [n for path in paths for n in path_needs(ctx, self.key, path, self.names, "*")]
        # A path that is a folder now has been judged as one, and is about to be a file again.
        needs += (file_need(ctx, self.key, p, self.names) for p in paths if os.path.isdir(p))
        return needs or [Need(self.key, "*", self.names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if why := why_no_own_run(ctx):
            raise ToolError(f"Nothing can be undone: {why}.")
        review = await own_review(ctx, untried=not args.files)
        steps, told = _chosen(args, review, ctx), texts_of(review.notes)
        changed = {path_key(step.path) for step in steps}
        if others := [name for name in args.files if _key_of(name, ctx) not in changed]:
            names = ", ".join(others)
            lead = f"No change of yours to {names} is recorded." if told else ""
            raise ToolError(
                "\n".join(
                    [lead or f"You have not changed {names}. See {mention('list_changes')}.", *told]
                )
            )
        if not (steps or review.run):
            raise ToolError("\n".join(["You have no changes to undo.", *told]))
        numbers = {step.number for step in steps}
        rest = [step for step in review.steps if step.number not in numbers]
        # A note on an earlier call waits until that call's steps are undone.
        calls = {step.call for step in rest if not step.was_left}
        waiting = calls - {step.call for step in steps}
        notes = [note for note in review.notes if note.call not in waiting]
        undo = await Undo.of(
            ctx.journal, steps, notes, ctx.files, ctx.workspace, {step.path for step in rest}
        )

        async def finish() -> ToolResult:
            text = await undo.finish()
            if undo.refused and not args.files:
                text += "\nCall again to go on to any change before this one, or name `files`."
            data = Undone(
                restored=undo.restored,
                refused=list(undo.refused),
                left=undo.left,
                notes=texts_of(notes),
            )
            return ToolResult(text, dict(data), is_error=undo.has_failed)

        places = tuple(Location(change.path) for change in undo.changes)
        return Plan("Undo changes", finish, tuple(undo.changes), places, is_undo=True)


def _chosen(args: Arguments, review: Review, ctx: Context) -> list[Step]:
    """The steps of the named files, or of the last call that no undo has been tried on."""
    if keys := {_key_of(name, ctx) for name in args.files}:
        return [step for step in review.steps if path_key(step.path) in keys]
    untried = [step for step in review.steps if not step.was_left] or review.steps
    last = [step for step in untried if step.call == untried[-1].call]
    # The steps that an undo has left still say what happened to these files afterwards.
    keys = {path_key(step.path) for step in last}
    later = (step for step in review.steps if step.number >= last[0].number)
    return [step for step in later if path_key(step.path) in keys]


def _key_of(name: str, ctx: Context) -> str:
    return path_key(ctx.workspace.resolve(name))
