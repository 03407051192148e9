"""Waits for a job, with progress, for no longer than the client will."""

import math

import anyio

from kodine.events import CallProgress, ToolResult
from kodine.tools.base import Context
from kodine.workspace.jobs import Job
from kodine.workspace.stopwatch import Stopwatch
from kodine.workspace.terminal_text import plain_text

_FIRST_PROGRESS_SECONDS, _PROGRESS_SECONDS = 0.4, 1
_SHORTEST_WAIT_SECONDS = 1
_GLANCE_SECONDS = 0.01
"""Even a wait of no time shows a question that is already there."""


async def wait_for(job: Job, ctx: Context, seconds: float = math.inf) -> None:
    """Waits for the job to end, and puts its questions to this call's user meanwhile.

    The time that the user takes to answer does not count.
    """
    if ctx.deadline is not None:
        # An approval may have used up the time, and a quick command should still not be a job.
        seconds = min(seconds, max(ctx.deadline - anyio.current_time(), _SHORTEST_WAIT_SECONDS))
    reported, pause = "", _FIRST_PROGRESS_SECONDS
    stopwatch = Stopwatch(max(seconds, _GLANCE_SECONDS))
    with stopwatch.scope:
        while not job.ended.is_set():
            if question := job.question:
                with stopwatch.paused():
                    await question.put_to(ctx.user)
            with anyio.move_on_after(pause):
                await job.needs_attention()
                continue
            if (line := job.output.last_line()) and line != reported:
                await ctx.emit(CallProgress(ctx.call_id, line))
            reported, pause = line, _PROGRESS_SECONDS


async def attend(job: Job, ctx: Context, seconds: float = math.inf) -> ToolResult | None:
    """The result of a job that this call started, or None if the caller must collect it later."""
    try:
        await wait_for(job, ctx, seconds)
        job.is_handed_back = not job.ended.is_set()
    finally:
        if not job.is_handed_back:
            ctx.jobs.forget(job)
            await job.stop()
    if job.is_handed_back:
        job.output.keep()
        return None
    return job.result() or ToolResult("Stopped, because Kodine is closing.", is_error=True)


def unseen_output(job: Job) -> str:
    """The end of what the job wrote since its caller last looked."""
    job.output.flush()
    unseen = job.output.size - job.shown_bytes
    data = job.output.latest(unseen)
    job.shown_bytes = job.output.size
    text = plain_text(data.decode(errors="replace"))
    if omitted := unseen - len(data):
        return f"[... {omitted:,} bytes omitted. {job.output.how_to_page()}]\n{text}"
    return text


def still_running(job: Job) -> str:
    if question := job.question:
        return (
            f"Waiting for the user's answer about: {question.title}. "
            f'Call job with id="{job.id}" to have the user asked'
        )
    return (
        f"Still running after {job.seconds:.0f} s, with no result yet. "
        f'Call job with id="{job.id}" to wait for it or read its output'
    )


def with_footer(output: str, footer: str) -> str:
    return f"{output.rstrip()}\n[{footer}]".lstrip("\n")
