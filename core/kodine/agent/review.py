"""A conversation's changes: the list that ends a turn, `/changes` and `/undo`."""

from kodine.agent.history import History
from kodine.agent.records import Entry
from kodine.events import FilesChanged
from kodine.gate.undoing import undo_whole_run
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.workspace.journal.review import changed_files
from kodine.workspace.text import fenced, scrub

_NOTHING = "This conversation has no changes to take back."


async def report_changes(ctx: Context) -> None:
    journal = ctx.journal
    for run in (
        await journal.runs(key=ctx.caller.run.key) if ctx.config.settings.changes.show else ()
    ):
        if files := await changed_files(
            journal, await journal.steps(run), ctx.files, ctx.workspace
        ):
            await ctx.emit(FilesChanged(files))


async def show_run(number: str, ctx: Context) -> str:
    if (run := await ctx.journal.find(number, ctx.caller.run.owner)) is None:
        return _NOTHING
    files = await changed_files(ctx.journal, await ctx.journal.steps(run), ctx.files, ctx.workspace)
    diffs = "".join(file.diff or f"{file}\n" for file in files)
    return f"Run {run.number}: {run.title}\n\n{fenced(diffs.rstrip(), 'diff')}"


async def undo_run(number: str, history: History, ctx: Context) -> str:
    if (run := await ctx.journal.find(number, ctx.caller.run.owner)) is None:
        return _NOTHING
    _, report = await undo_whole_run(run, ctx)
    # The model would otherwise go on as if its edits were still there.
    note = f'I undid your changes for "{run.title}":\n{report}'
    await history.add(Entry(UserMessage(scrub(note))))
    return fenced(report)
