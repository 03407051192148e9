"""Tells the client how far a long question to the index has come."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, TypeVar

import anyio

from kodine.index.deadline import Deadline
from kodine.tools.base import Context, MeasuredProgress

if TYPE_CHECKING:
    from kodine.index.view import View

_REPORT_SECONDS = 1

AnswerT = TypeVar("AnswerT")


async def ask_index(ctx: Context, question: Callable[["View"], Awaitable[AnswerT]]) -> AnswerT:
    """Like `Index.ask`, with progress events."""
    deadline = ctx.index.new_deadline()
    return await with_progress(ctx, deadline, ctx.index.ask(question, deadline))


async def with_progress(
    ctx: Context, deadline: Deadline, work: Awaitable[AnswerT], activity: str = "Resolving names"
) -> AnswerT:
    """Awaits `work`, and reports each second how `deadline.progress` has moved."""
    failure: Exception
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_report, ctx, deadline, activity)
        try:
            return await work
        except Exception as error:
            # A task group would wrap it in an ExceptionGroup.
            failure = error
        finally:
            tasks.cancel_scope.cancel()
    raise failure


async def _report(ctx: Context, deadline: Deadline, activity: str) -> None:
    last, reported = deadline.progress, 0
    while True:
        await anyio.sleep(_REPORT_SECONDS)
        if (progress := deadline.progress) != last:
            done, total = progress
            # A query has several steps, and a client wants a number that only ever grows.
            reported += max(1, done - last[0] if total == last[1] else done)
            last, text = progress, f"{activity}: {done} of {total} files"
            await ctx.emit(MeasuredProgress(ctx.call_id, text, reported, reported + total - done))
