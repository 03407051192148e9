"""job and stop_job: wait for, read or stop work that an earlier call left running.

They are two tools because a client decides for a whole tool whether to ask its user first.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import ArgumentsT, Context, Plan, Shape, Tool
from kodine.tools.shell.waiting import still_running, unseen_output, wait_for, with_footer
from kodine.workspace.jobs import Job
from kodine.workspace.saved_output import MAX_SAVED_BYTES, read_page
from kodine.workspace.text import shorten


class Arguments(Shape):
    id: str = Field("", description="Leave out to list your jobs.")
    action: Literal["wait", "read", "stop"] = Field(
        "wait",
        description="read pages all output.",
        # Programs written before stop_job still send `stop`. Models are not offered it, so every
        # call that the schema admits only reads.
        json_schema_extra={"enum": ["wait", "read"]},
    )
    timeout: float = Field(30, ge=0, le=600, description="Seconds; default 30.")
    offset: int = Field(0, ge=0, description="Byte to read from.")


class StopArguments(Shape):
    id: str = Field(description="The job.")


class Listed(Shape):
    id: str
    state: str
    title: str


class JobNews(Shape):
    state: str | None = None
    """`running`, `finished` or `stopped`."""
    output: str = ""
    next_offset: int | None = None
    result: dict[str, Any] | None = None
    """What the tool that started the job would have returned."""
    jobs: list[Listed] | None = None


class _JobTool(Tool[ArgumentsT]):
    key = "job"
    kind = "execute"
    output = JobNews

    def why_unavailable(self, ctx: Context) -> str | None:
        return None if ctx.can_start_jobs(ctx) else "the tools that start jobs are off"


class WaitForJob(_JobTool[Arguments]):
    """Lists jobs, waits for one, or pages saved output."""

    name = "job"
    read_only = True
    may_repeat = True
    asks_midway = True
    description = "Wait for a long call that is still running, or page its cut output."
    arguments = Arguments

    @property
    def runs_beside_others(self) -> bool:
        # A call that follows a wait may read what the job has written.
        return False

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        # A rule on stop_job holds for the older way to stop as well.
        names = (*self.names, StopJob.name) if args.action == "stop" else self.names
        return [Need(self.key, args.action if args.id else "list", names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if not args.id and args.action != "wait":
            raise ToolError(f"{args.action} needs an id. Call job with no arguments to list them.")
        if not args.id:
            return Plan("List jobs", partial(_list, ctx))
        return _plan_for_one(args, ctx)


class StopJob(_JobTool[StopArguments]):
    """Ends a job, and gives its last output."""

    name = "stop_job"
    read_only = False
    description = "Stop a job."
    arguments = StopArguments

    async def needs(self, args: StopArguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "stop", self.names)]

    async def plan(self, args: StopArguments, ctx: Context) -> Plan:
        return _plan_for_one(Arguments(id=args.id, action="stop", timeout=0, offset=0), ctx)


def _plan_for_one(args: Arguments, ctx: Context) -> Plan:
    job = ctx.jobs.find(args.id, ctx.origin.depth)
    title = f"Job {args.action}: {job.title if job else shorten(args.id, 40)}"
    if args.action == "read":
        return Plan(title, partial(_read, job, args, ctx))
    if job is None:
        raise _unknown(args.id)
    return Plan(title, partial(_collect, job, args, ctx))


async def _list(ctx: Context) -> ToolResult:
    visible = ctx.jobs.visible_to(ctx.caller.id, ctx.origin.depth)
    lines = [f"{job.id} {job.status}: {job.title}" for job in visible]
    jobs = [Listed(id=job.id, state=job.state, title=job.title) for job in visible]
    return ToolResult(
        "\n".join(lines) or "No jobs are listed for you. An id that you were given still works.",
        JobNews(jobs=jobs).model_dump(),
    )


async def _collect(job: Job, args: Arguments, ctx: Context) -> ToolResult:
    if args.action == "stop":
        await job.stop()
    else:
        with anyio.CancelScope() as waiting, ctx.caller.inbox.interrupting(waiting):
            await wait_for(job, ctx, args.timeout)
    if job.ended.is_set() and job in ctx.caller.inbox.jobs:
        # This result tells the agent of the end, so no notice need follow.
        ctx.caller.inbox.jobs.remove(job)
    if result := job.result():
        return replace(result, data=dict(JobNews(state=job.state, result=dict(result.data))))
    text = unseen_output(job)
    footer = still_running(job) if job.state == "running" else "Stopped before it had a result"
    return ToolResult(with_footer(text, footer), dict(JobNews(state=job.state, output=text)))


async def _read(job: Job | None, args: Arguments, ctx: Context) -> ToolResult:
    if job and job.output.failure:
        raise ToolError(f'{job.output.how_to_page()}. action="wait" shows the latest output.')
    state = job.state if job else None
    if job:
        job.output.flush()
    page = await anyio.to_thread.run_sync(read_page, ctx.jobs.output_folder, args.id, args.offset)
    if page is None:
        raise _unknown(args.id)
    text, end, size = page
    if args.offset > size:
        raise ToolError(f"offset {args.offset} is past the end: {size} bytes are saved.")
    footer = f"Bytes {args.offset}-{end} of {size}"
    has_more = end < size or (state == "running" and size < MAX_SAVED_BYTES)
    if has_more:
        footer += f"; {'more' if end < size else 'still running, so read on'} from offset={end}"
    elif size == MAX_SAVED_BYTES:
        footer += f". Only the first {MAX_SAVED_BYTES // 10**6} MB are saved"
    news = JobNews(state=state, output=text, next_offset=end if has_more else None)
    return ToolResult(with_footer(text, footer), dict(news))


def _unknown(handle: str) -> ToolError:
    return ToolError(
        f"There is no job {handle[:40]!r}. A job ends with the Kodine process that started it, "
        "and old output is deleted. Call job with no arguments to list yours."
    )
