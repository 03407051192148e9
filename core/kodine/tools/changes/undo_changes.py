"""undo_changes: takes back the caller's last change, or all its changes to some files."""

from collections.abc import Sequence

from pydantic import Field

from kodine.errors import ToolError
from kodine.events import Location, ToolResult
from kodine.permissions.rules import Need
from kodine.tools.access import path_needs
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.changes.own_run import own_steps, why_no_own_run
from kodine.workspace.journal.review import Undo, by_file
from kodine.workspace.journal.store import Step


class Arguments(Shape):
    files: list[str] = Field(default_factory=list, description="Restore these files instead.")


class Undone(Shape):
    restored: list[str]
    refused: list[str]


class UndoChanges(Tool[Arguments]):
    name = "undo_changes"
    key = "edit"
    kind = "edit"
    read_only = False
    may_repeat = True
    description = "Take back your last change to files."
    arguments = Arguments
    output = Undone

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        paths = [str(path) for path in by_file(await _chosen(args, ctx))]
        needs = [n for path in paths for n in path_needs(ctx, self.key, path, self.names, "*")]
        return needs or [Need(self.key, "*", self.names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if why := why_no_own_run(ctx):
            raise ToolError(f"Nothing can be undone: {why}.")
        steps = await _chosen(args, ctx)
        changed = by_file(steps)
        if others := [name for name in args.files if ctx.workspace.resolve(name) not in changed]:
            raise ToolError(f"You have not changed {', '.join(others)}. See list_changes.")
        if not steps:
            raise ToolError("You have no changes to undo.")
        undo = await Undo.of(ctx.journal, steps, ctx.files, ctx.workspace)

        async def finish() -> ToolResult:
            data = Undone(restored=undo.restored, refused=list(undo.refused))
            return ToolResult(await undo.finish(), dict(data), is_error=bool(undo.refused))

        places = tuple(Location(change.path) for change in undo.changes)
        return Plan("Undo changes", finish, tuple(undo.changes), places, is_undo=True)


async def _chosen(args: Arguments, ctx: Context) -> list[Step]:
    steps = await own_steps(ctx)
    if paths := {ctx.workspace.resolve(name) for name in args.files}:
        return [step for step in steps if step.path in paths]
    return [step for step in steps if step.call == steps[-1].call]
