"""Takes back a whole run on the user's own order, which needs no approval."""

from kodine.tools.base import Context
from kodine.workspace.files import write_all
from kodine.workspace.journal.review import Undo
from kodine.workspace.journal.store import RunRecord


async def undo_whole_run(run: RunRecord, ctx: Context) -> tuple[Undo, str]:
    steps = await ctx.journal.steps(run)
    paths = {step.path for step in steps}
    async with ctx.locks.holding(paths):
        undo = await Undo.of(ctx.journal, steps, ctx.files)
        await write_all(ctx.files, undo.changes)
        ctx.index.note_written(paths)
        return undo, await undo.finish()
