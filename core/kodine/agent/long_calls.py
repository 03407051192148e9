"""Runs a call that starts sub-agents as a job, so that its caller need not wait for it."""

import copy
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio

from kodine.errors import ToolError, UnansweredError
from kodine.events import (
    CallAnnounced,
    Child,
    ChildEnded,
    ChildStarted,
    Event,
    Notice,
    ToolResult,
    innermost,
)
from kodine.tools.base import Context
from kodine.tools.forwarded_user import AnswerT, forwarded
from kodine.tools.shell.waiting import attend, still_running, unseen_output, with_footer
from kodine.tools.user import FormFiller, User
from kodine.workspace.jobs import Job
from kodine.workspace.saved_output import CommandOutput
from kodine.workspace.text import one_line, scrub, shorten

_LINE_CHARACTERS = 200
_MOST_NAMED_QUESTIONS = 5
_ONE_SHOT_CLIENT = "kodine call"


@dataclass(frozen=True)
class Unfinished:
    """What is known of a call that goes on as a job."""

    job: str
    progress: str
    text: str
    """The progress, and how to wait for the rest."""
    children: list[Child]
    """The sub-agents that it has started so far."""


async def run_long_call(
    title: str, work: Callable[[Context], Awaitable[ToolResult]], ctx: Context
) -> ToolResult | Unfinished:
    """Does the work, and leaves it running as a job if it is not done by the call's deadline."""
    # Without the job tool nobody could collect the result, so the call takes its time.
    if ctx.deadline is None or ctx.policy.ban_on("job", "job"):
        return await work(ctx)
    call = _LongCall(work, ctx)
    job = call.start(title)
    if result := await attend(job, ctx):
        return result
    progress = unseen_output(job)
    return Unfinished(job.id, progress, with_footer(progress, still_running(job)), call.children)


async def run_in_background(
    title: str, work: Callable[[Context], Awaitable[ToolResult]], ctx: Context
) -> ToolResult | Unfinished:
    """Leaves the work running as a job, unless it fails before its first sub-agent starts."""
    if ctx.origin.client == _ONE_SHOT_CLIENT and not ctx.origin.conversation:
        raise ToolError(
            "Nothing was started: `kodine call` exits after this call, and the sub-agent would "
            "end with it. Leave out `background`."
        )
    if not ctx.origin.conversation and ctx.policy.ban_on("job", "job"):
        raise ToolError(
            "Nothing was started: the job tool is off, so the report could not be collected. "
            "Leave out `background`."
        )
    await ctx.jobs.make_room(ctx.caller.id)
    call = _LongCall(work, ctx)
    job = call.start(title)
    try:
        await call.has_begun.wait()
        job.is_handed_back = bool(call.children)
    finally:
        if not job.is_handed_back:
            ctx.jobs.forget(job)
            await job.stop()
    if not job.is_handed_back:
        return job.result() or ToolResult("Stopped, because Kodine is closing.", is_error=True)
    job.output.keep()
    if ctx.origin.conversation:
        footer = f"Running as job {job.id}. Go on: you will get its report when it ends"
    else:
        footer = f'Running in the background. Call job with id="{job.id}" to get its report'
    progress = unseen_output(job)
    return Unfinished(job.id, progress, with_footer(progress, footer), call.children)


@dataclass
class _LongCall:
    """Gives the work a context whose events and questions go to its job."""

    work: Callable[[Context], Awaitable[ToolResult]]
    ctx: Context
    children: list[Child] = field(default_factory=list)
    has_begun: anyio.Event = field(default_factory=anyio.Event)
    """Set once a sub-agent has started, or the work has ended without one."""
    _unanswered: list[str] = field(default_factory=list)
    _job: Job = field(init=False)

    def start(self, title: str) -> Job:
        ctx = self.ctx
        self._job = ctx.jobs.start(ctx.caller.id, title, self._run, depth=ctx.origin.depth)
        return self._job

    @property
    def _reaches_user(self) -> bool:
        """Whether questions and events get through while no call waits for the job."""
        return self.ctx.deadline is None

    async def _run(self, output: CommandOutput) -> ToolResult:
        try:
            if self._reaches_user:
                return await self.work(replace(self.ctx, emit=self._note))
            return await self._run_holding_questions()
        finally:
            self.has_begun.set()

    async def _run_holding_questions(self) -> ToolResult:
        # A question about a file may be held for minutes. If it kept the client's own edit of
        # that file waiting, the client would never make the call that shows the question.
        caller = copy.copy(self.ctx.caller)
        caller.asking_about = defaultdict(anyio.Lock)
        user = forwarded(self.ctx.user, self._ask)
        result = await self.work(replace(self.ctx, caller=caller, user=user, emit=self._note))
        if not self._unanswered:
            return result
        # A sub-agent is told of each refusal, but may leave it out of its report.
        named = "; ".join(list(dict.fromkeys(self._unanswered))[:_MOST_NAMED_QUESTIONS])
        note = f"[Not done, since the user's answer was needed and could not be had: {named}]"
        return replace(result, text=f"{note}\n\n{result.text}")

    async def _ask(self, title: str, ask: Callable[[User], Awaitable[AnswerT]]) -> AnswerT:
        user, title = self.ctx.user, _as_line(title)
        try:
            if user.takes_questions or isinstance(user, FormFiller):
                return await self._job.ask(title, ask)
            # No later call of this client could reach a person either.
            return await ask(user)
        except UnansweredError as error:
            self._unanswered.append(f"{title} ({error})")
            self._log(f"Not done, since {error}: {title}")
            raise

    async def _note(self, event: Event) -> None:
        if isinstance(event, ChildStarted):
            self.children.append(event.child)
        match innermost(event):
            case ChildStarted(child=child):
                self._log(f"{child.agent} started: {child.title} [task_id: {child.conversation}]")
            case ChildEnded(child=child, stop=stop):
                self._log(f"{child.agent} ended ({stop}) [task_id: {child.conversation}]")
            case CallAnnounced(origin=origin, title=title):
                name = f"{origin.agent}-{origin.number}" if origin.number else origin.agent
                self._log(f"{name}: {title}")
            case Notice(text=text):
                self._log(text)
        if self._reaches_user or not self._job.is_handed_back:
            await self.ctx.emit(event)
        if self.children:
            self.has_begun.set()

    def _log(self, text: str) -> None:
        self._job.output.add(f"{_as_line(text)}\n".encode())


def _as_line(text: str) -> str:
    return shorten(one_line(scrub(text)), _LINE_CHARACTERS)
