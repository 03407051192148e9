"""Takes back a whole run on the user's own order, which needs no approval."""

from kodine.tools.base import Context
from kodine.workspace.files import write_all
from kodine.workspace.journal.review import Undo
from kodine.workspace.journal.store import RunRecord


async def undo_whole_run(run: RunRecord, ctx: Context) -> tuple[Undo, str]:
    steps = await ctx.journal.steps(run)
    paths = {step.path for step in steps}
    async with ctx.locks.holding(paths):
        undo = await Undo.of(ctx.journal, steps, ctx.files, ctx.workspace)
        await ctx.journal.set_aside(undo.changes, ctx.config.settings.changes.keep_runs)
        await write_all(ctx.files, undo.changes)
        ctx.checkouts.note_written(paths)
        report = await undo.finish()
    if any(change.before for change in undo.changes):
        report += f"\nWhat was replaced is kept under {ctx.journal.undone}."
    return undo, report
