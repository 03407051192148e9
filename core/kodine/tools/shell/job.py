"""job: waits for, reads or stops work that an earlier call left running."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

import anyio
from pydantic import Field

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.shell.waiting import still_running, unseen_output, wait_for, with_footer
from kodine.workspace.jobs import Job
from kodine.workspace.saved_output import MAX_SAVED_BYTES, read_page
from kodine.workspace.text import shorten

_STARTERS = ("run_command", "run_tests")


class Arguments(Shape):
    id: str = Field("", description="Leave out to list your jobs.")
    action: Literal["wait", "read", "stop"] = Field(
        "wait", description="wait (default) gives the result or new output; read pages all output."
    )
    timeout: float = Field(30, ge=0, le=600, description="Seconds to wait; default 30.")
    offset: int = Field(0, ge=0, description="Byte to read from.")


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


class ControlJob(Tool[Arguments]):
    name = "job"
    key = "job"
    kind = "execute"
    read_only = False
    may_repeat = True
    description = "Wait for, read or stop a job of run_command or run_tests, or page cut output."
    arguments = Arguments
    output = JobNews

    def why_unavailable(self, ctx: Context) -> str | None:
        if all(ctx.policy.ban_on("bash", name) for name in _STARTERS):
            return "the tools that start jobs are off"
        return None

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.action if args.id else "list", self.names)]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        if not args.id and args.action != "wait":
            raise ToolError(f"{args.action} needs an id. Call job with no arguments to list them.")
        if not args.id:
            return Plan("List jobs", partial(_list, ctx))
        job = ctx.jobs.find(args.id)
        title = f"Job {args.action}: {job.title if job else shorten(args.id, 40)}"
        if args.action == "read":
            return Plan(title, partial(_read, job, args, ctx))
        if job is None:
            raise _unknown(args.id)
        return Plan(title, partial(_collect, job, args, ctx))


async def _list(ctx: Context) -> ToolResult:
    own = ctx.jobs.owned_by(ctx.caller.id)
    left = [job for job in ctx.jobs.abandoned() if job not in own]
    lines = [f"{job.id} {job.state}: {job.title}" for job in own]
    lines += (f"{job.id} {job.state}, but its client has left: {job.title}" for job in left)
    jobs = [Listed(id=job.id, state=job.state, title=job.title) for job in own + left]
    return ToolResult(
        "\n".join(lines) or "No jobs are listed for you. An id that you were given still works.",
        JobNews(jobs=jobs).model_dump(),
    )


async def _collect(job: Job, args: Arguments, ctx: Context) -> ToolResult:
    if args.action == "stop":
        await job.stop()
    else:
        await wait_for(job, ctx, args.timeout)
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
