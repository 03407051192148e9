"""A conversation's changes: the list that ends a turn, `/changes` and `/undo`."""

from kodine.agent.history import History
from kodine.agent.records import Entry
from kodine.events import FilesChanged, Notice
from kodine.gate.undoing import undo_whole_run
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.workspace.journal.review import Review, changed_files, texts_of
from kodine.workspace.text import fenced, scrub

_NOTHING = "This conversation has no changes to take back."


async def report_changes(ctx: Context) -> None:
    journal = ctx.journal
    if not ctx.config.settings.changes.show:
        return
    for run in await journal.runs(key=ctx.caller.run.key):
        steps = await journal.steps(run)
        if files := await changed_files(journal, steps, ctx.files, ctx.workspace):
            await ctx.emit(FilesChanged(files))
        for text in texts_of([note for note in await journal.notes(run) if note.kind != "git"]):
            await ctx.emit(Notice(text))


async def show_run(number: str, ctx: Context) -> str:
    review = await Review.of(ctx.journal, number, ctx.caller.run.owner)
    if (run := review.run) is None:
        return _nothing(review)
    files = await changed_files(ctx.journal, review.steps, ctx.files, ctx.workspace)
    diffs = "".join(file.diff or f"{file}\n" for file in files)
    parts = [f"Run {run.number}: {run.title}", fenced(diffs.rstrip(), "diff")]
    if review.notes:
        parts.append(fenced("\n".join(texts_of(review.notes))))
    return "\n\n".join(parts)


async def undo_run(number: str, history: History, ctx: Context) -> str:
    review = await Review.of(ctx.journal, number, ctx.caller.run.owner)
    if (run := review.run) is None:
        return _nothing(review)
    _, report = await undo_whole_run(review, ctx)
    # The model would otherwise go on as if its edits were still there.
    note = f'I undid your changes for "{run.title}":\n{report}'
    await history.add(Entry(UserMessage(scrub(note)), undone_run=run.key))
    return fenced(report)


def _nothing(review: Review) -> str:
    return " ".join([_NOTHING, *texts_of(review.notes)])
