"""Takes back whole runs on the user's own order, which needs no approval."""

from collections.abc import Sequence

from kodine.events import Change
from kodine.tools.base import Context
from kodine.workspace.journal.review import Review
from kodine.workspace.journal.undo import Undo, undone_folder, write_undo


async def undo_whole_run(review: Review, ctx: Context) -> tuple[Undo, str]:
    paths, settings = {step.path for step in review.steps}, ctx.config.settings.changes
    async with ctx.locks.holding(paths):
        undo = await Undo.of(ctx.journal, review.steps, review.notes, ctx.files, ctx.workspace)
        await write_undo(ctx.journal, undo.changes, ctx.files, ctx.workspace, settings)
        ctx.checkouts.note_written(paths)
        report = await undo.finish()
    if any(change.before for change in undo.changes):
        report += f"\nWhat was replaced is kept under {undone_folder(ctx.journal).as_posix()}."
    return undo, report


async def write_restored(changes: Sequence[Change], ctx: Context) -> None:
    """Writes all of a rewind's changes or none. The caller holds the locks of their files."""
    if changes:
        settings = ctx.config.settings.changes
        await write_undo(ctx.journal, changes, ctx.files, ctx.workspace, settings)
        ctx.checkouts.note_written({change.path for change in changes})
