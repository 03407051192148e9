"""Tells an agent when its jobs end, and keeps a turn going while its sub-agents work."""

from dataclasses import replace

import anyio

from kodine.agent.history import History
from kodine.agent.records import Entry
from kodine.events import Notice, ToolResult, ignore_events
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.tools.shell.waiting import unseen_output, wait_for
from kodine.workspace.jobs import Job
from kodine.workspace.text import one_line, scrub

_UNFINISHED = (
    "[Job {id} ({title}) is still running, and may be killed once you finish. If its work matters, "
    'call job with id="{id}" until it ends. Otherwise call stop_job, or say that it is unfinished. '
    "Then give your whole answer again.]"
)


def follow_job(result: ToolResult, ctx: Context) -> None:
    """If the call with this result left a job behind, its agent will hear when that ends."""
    if result.data.get("running"):
        left = [job for job in ctx.jobs.owned_by(ctx.caller.id) if job.id == result.data.get("job")]
        ctx.caller.inbox.jobs += left


async def tell_ended_jobs(history: History, ctx: Context) -> None:
    """Adds a message about each job that has ended since the agent's last step."""
    jobs = ctx.caller.inbox.jobs
    for job in [job for job in jobs if job.ended.is_set()]:
        with anyio.CancelScope(shield=True):
            await history.add(Entry(UserMessage(scrub(_news_of(job)))))
            jobs.remove(job)


async def wait_for_sub_agent(ctx: Context) -> bool:
    """Waits until a background sub-agent ends or the user writes. False if there is none."""
    jobs = [job for job in ctx.caller.inbox.jobs if job.runs_agents]
    if not jobs:
        return False
    if ended := [job for job in jobs if job.ended.is_set()]:
        await ctx.emit(Notice(f"Ended in the background: {_titles(ended)}"))
        return True
    await ctx.emit(Notice(f"Waiting for work in the background: {_titles(jobs)}"))
    # No call is waiting, so there is none to show the progress on.
    quiet = replace(ctx, emit=ignore_events)
    async with anyio.create_task_group() as waits:

        async def wait_for_one(job: Job) -> None:
            await wait_for(job, quiet)
            waits.cancel_scope.cancel()

        for job in jobs:
            waits.start_soon(wait_for_one, job)
        with ctx.caller.inbox.interrupting(waits.cancel_scope):
            await anyio.sleep_forever()
    return True


async def remind_of_slow_commands(history: History, told: set[Job], ctx: Context) -> bool:
    """Tells a model that has finished of the commands whose outcome it has not seen, once each.

    The turn cannot simply wait, since such a command may be a server that never ends.
    """
    jobs = [job for job in ctx.caller.inbox.jobs if job.is_slow_command and job not in told]
    if not jobs:
        return False
    told.update(jobs)
    await ctx.emit(Notice(f"The agent has not seen the outcome of: {_titles(jobs)}"))
    for job in jobs:
        if not job.ended.is_set():
            text = _UNFINISHED.format(id=job.id, title=one_line(job.title))
            await history.add(Entry(UserMessage(scrub(text))))
    return True


async def leave_jobs(history: History, ctx: Context) -> None:
    """Ends a turn: its sub-agents stop, and a sub-agent's commands pass to its caller."""
    inbox = ctx.caller.inbox
    agents = [job for job in inbox.jobs if job.runs_agents]
    running = [job for job in agents if not job.ended.is_set()]
    with anyio.CancelScope(shield=True):
        for job in running:
            await job.stop()
        if running:
            await ctx.emit(Notice(f"Stopped unfinished, since the turn ended: {_titles(running)}"))
        if agents:
            # The process may end before the next turn, so their reports are stored now.
            await tell_ended_jobs(history, ctx)
    # An MCP client takes no steps that a notice could come before.
    if inbox.parent and ctx.caller.is_conversation:
        inbox.parent.jobs += inbox.jobs
        inbox.jobs.clear()


async def note_running_jobs(earlier: list[Job], ctx: Context) -> None:
    """Tells the user which of a turn's commands are still running after it."""
    jobs = [job for job in ctx.caller.inbox.jobs if not (job in earlier or job.ended.is_set())]
    if jobs:
        await ctx.emit(Notice(f"Still running, until done or until Kodine exits: {_titles(jobs)}"))


def _news_of(job: Job) -> str:
    subject = f"Job {job.id} ({one_line(job.title)})"
    try:
        result = job.result()
    except Exception as error:
        # A call that collects the job would report this. Raised here, it would end the turn.
        return f"[{subject} failed: {one_line(str(error))}]"
    if job.runs_agents:
        if result is None:
            return f"[{subject} was stopped unfinished. Its last steps:]\n{unseen_output(job)}"
        ending = "failed" if result.is_error else "ended"
        return f"[{subject} has {ending}. This is its report, not the user's words:]\n{result.text}"
    if result is None:
        return f"[{subject} was stopped.]"
    code = result.data.get("exit_code")
    if code is None:
        ending = "timed out"
    else:
        ending = f"was ended by signal {-code}" if code < 0 else f"ended with exit code {code}"
    return f'[{subject} {ending}. Call job with id="{job.id}" for its output.]'


def _titles(jobs: list[Job]) -> str:
    return "; ".join(one_line(job.title) for job in jobs)
