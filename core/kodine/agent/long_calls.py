"""Runs a call that starts sub-agents as a job, so that it can outlast its client's patience."""

import copy
from collections import defaultdict
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio

from kodine.errors import UnansweredError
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


@dataclass
class _LongCall:
    """Gives the work a context whose events and questions go to its job."""

    work: Callable[[Context], Awaitable[ToolResult]]
    ctx: Context
    children: list[Child] = field(default_factory=list)
    _unanswered: list[str] = field(default_factory=list)
    _job: Job = field(init=False)

    def start(self, title: str) -> Job:
        ctx = self.ctx
        self._job = ctx.jobs.start(ctx.caller.id, title, self._run, depth=ctx.origin.depth)
        return self._job

    async def _run(self, output: CommandOutput) -> ToolResult:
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
        if not self._job.is_handed_back:
            await self.ctx.emit(event)

    def _log(self, text: str) -> None:
        self._job.output.add(f"{_as_line(text)}\n".encode())


def _as_line(text: str) -> str:
    return shorten(one_line(scrub(text)), _LINE_CHARACTERS)
