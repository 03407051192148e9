"""Runs a sub-agent in a conversation of its own, under its own rules and its caller's."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace

import anyio

from kodine.agent.first_search import EXPLORER, with_first_search
from kodine.agent.history import History
from kodine.agent.isolation.rules import for_workspace
from kodine.agent.records import NO_CONVERSATION, Entry, State
from kodine.agent.runtime import Runtime
from kodine.agent.turn_values import Limits, Outcome
from kodine.config.model import Config
from kodine.errors import KodineError, ToolError, UsageError
from kodine.events import Child, ChildEnded, ChildEvent, ChildStarted, Event, Notice, Stop
from kodine.permissions.policy import Policy
from kodine.providers.messages import AssistantMessage, UserMessage
from kodine.tools.base import Context
from kodine.tools.forwarded_user import AnswerT, forwarded
from kodine.tools.user import User
from kodine.workspace.stopwatch import Stopwatch
from kodine.workspace.text import scrub

MAX_DEPTH = 2

STOP_NOTES: dict[Stop, str] = {
    "steps": "It reached its limit of steps, so the work may be unfinished.",
    "length": "Its reply was cut at the model's output limit.",
    "refusal": "Its model declined the task.",
    "stuck": "It was stopped because it kept repeating the same calls.",
    "cost": "It was stopped at the limit of `max_cost`, so the work may be unfinished.",
}


@dataclass(frozen=True)
class Assignment:
    agent: str
    title: str
    message: UserMessage
    model: str | None = None
    """In place of the agent's own, or else the caller's."""
    resumes: str | None = None
    limits: Limits | None = None
    timeout: float | None = None
    number: int | None = None


@dataclass(frozen=True)
class Report:
    conversation: str
    text: str
    has_failed: bool


def why_no_delegation(ctx: Context, model: str | None = None) -> str | None:
    if ctx.origin.depth >= MAX_DEPTH:
        return f"sub-agents nest at most {MAX_DEPTH} deep"
    # A client's own keys may be in our environment. They are not spent unless a model is named.
    if not (ctx.origin.conversation or model or ctx.config.settings.model):
        return 'no model is configured, so set "model" in kodine.json'
    return None


async def delegate(runtime: Runtime, work: Assignment, ctx: Context) -> Report:
    """A sub-agent's failure is in its report. Only a failure to start it raises."""
    model = work.model or ctx.config.agent(work.agent).model or ctx.origin.model
    model = model or await runtime.models.default_model(ctx.config.settings)
    child = Child(await _conversation(runtime, work, ctx), ctx.call_id, work.agent, work.title)
    with runtime.store.taking_turn(child.conversation):
        child_ctx = await _context_of(child, model, work.number, ctx)
        run = _Run(runtime, work, child, await History.load(runtime.store, child.conversation), ctx)
        try:
            if ctx.config.agent(work.agent).isolation or await _has_kept_work(work, ctx):
                await run.in_worktree(child_ctx)
            else:
                await run.take_turn(work.message, child_ctx)
        finally:
            await run.announce_end()
    # Explorers come many at a time, and a nested agent cannot take up another's work.
    if work.number is None and not ctx.origin.depth:
        run.notes += await _news_of_leftovers(runtime, child, ctx)
    return run.report()


@dataclass
class _Run:
    """One turn of a sub-agent, and what its report must say. `ctx` is its caller's."""

    runtime: Runtime
    work: Assignment
    child: Child
    history: History
    ctx: Context
    notes: list[str] = field(default_factory=list)
    _outcome: Outcome = field(default_factory=lambda: Outcome("cancelled"))
    _start: int | None = None
    """Where the turn begins in the history, once it has begun."""
    _is_unapplied: bool = False

    async def take_turn(self, message: UserMessage, child_ctx: Context) -> None:
        from kodine.agent.loop import Turn

        work = self.work
        if work.agent == EXPLORER and work.resumes is None:
            message = await with_first_search(message, child_ctx)
        await self.history.add(Entry(message, shown=work.message.text))
        self._start = len(self.history.entries)
        await self.ctx.emit(ChildStarted(self.child, work.message.text))
        stopwatch = Stopwatch(work.timeout or math.inf)
        child_ctx = replace(child_ctx, user=_pausing(stopwatch, child_ctx.user))
        try:
            with stopwatch.scope:
                turn = Turn(self.runtime, self.history, child_ctx.refreshed, work.limits)
                self._outcome = await turn.run()
        except KodineError as error:
            self._outcome = Outcome("error")
            self.notes.append(f"It failed: {error}")
        if stopwatch.scope.cancelled_caught:
            self.notes.append(f"It timed out after {work.timeout:g} s.")
        elif note := STOP_NOTES.get(self._outcome.stop):
            self.notes.append(note)

    async def in_worktree(self, child_ctx: Context) -> None:
        """Takes the turn in the task's worktree. Only a finished turn's change is applied."""
        from kodine.agent.isolation.working import Isolation

        isolation = await Isolation.open(self.child, child_ctx)
        message = self.work.message
        message = replace(message, text=f"{message.text}\n\n[{scrub(isolation.briefing)}]")
        ending = None
        try:
            async with isolation.context(child_ctx) as isolated:
                await self.take_turn(message, isolated)
            if self._outcome.stop == "done":
                ending = await isolation.apply()
        finally:
            with anyio.CancelScope(shield=True):
                ending = ending or await isolation.keep()
                self.notes.append(ending.text)
                self._is_unapplied = ending.is_kept
                if ending.is_kept:
                    # A cancelled call has no report, and a model may leave this out of its answer.
                    await self.ctx.emit(Notice(f"{self.work.agent}: {ending.text}"))

    async def announce_end(self) -> None:
        if self._start is not None:
            with anyio.CancelScope(shield=True):
                await self.ctx.emit(ChildEnded(self.child, self._outcome.stop))

    def report(self) -> Report:
        text = self._outcome.text.strip() or _partial_findings(self.history.entries[self._start :])
        parts = filter(None, [text, *(f"[{note}]" for note in self.notes)])
        has_failed = self._is_unapplied or self._outcome.stop not in ("done", "steps")
        text = "\n\n".join(parts) or "[It gave no answer.]"
        return Report(self.child.conversation, text, has_failed)


async def _has_kept_work(work: Assignment, ctx: Context) -> bool:
    """Whether the task that is resumed has left a worktree."""
    if work.resumes is None or not work.resumes.isalnum():
        return False
    from kodine.agent.isolation.working import kept_worktree

    return await anyio.to_thread.run_sync(kept_worktree, work.resumes, ctx) is not None


async def _news_of_leftovers(runtime: Runtime, child: Child, ctx: Context) -> list[str]:
    """Names the unapplied work of other tasks, once for each caller."""
    from kodine.agent.isolation.leftovers import leftover_work

    found = await leftover_work(ctx.workspace, runtime.store, but=child.conversation)
    news = [text for text in found if text not in ctx.caller.told]
    ctx.caller.told.update(news)
    return news


def _pausing(stopwatch: Stopwatch, user: User) -> User:
    """The same user, whose time to answer does not count towards a sub-agent's timeout."""

    async def forward(title: str, ask: Callable[[User], Awaitable[AnswerT]]) -> AnswerT:
        with stopwatch.paused():
            return await ask(user)

    return forwarded(user, forward)


async def _conversation(runtime: Runtime, work: Assignment, ctx: Context) -> str:
    root, parent = ctx.workspace.folder, ctx.origin.conversation or NO_CONVERSATION
    if work.resumes is None:
        return (await runtime.store.create(root, State(work.agent, work.title), parent)).id
    unknown = ToolError(
        f"task_id {work.resumes!r} is not one of your tasks for {work.agent}. "
        "Leave it out to start a new one."
    )
    try:
        earlier = await runtime.store.get(work.resumes)
    except UsageError as error:
        raise unknown from error
    # Work that was left in a worktree outlives its caller, so any caller may take it up.
    is_callers = earlier.parent == parent or await _has_kept_work(work, ctx)
    if (earlier.root, earlier.state.agent) != (root.as_posix(), work.agent) or not is_callers:
        raise unknown
    return earlier.id


async def _context_of(child: Child, model: str, number: int | None, ctx: Context) -> Context:
    async def reload() -> tuple[Config, Policy]:
        config, callers = await ctx.reload()
        policy = callers.delegating_to(config.agent(child.agent).policy, child.agent)
        return config, for_workspace(policy, ctx.workspace)

    async def emit(event: Event) -> None:
        await ctx.emit(ChildEvent(child, event))

    config, policy = await reload()
    origin = replace(
        ctx.origin,
        agent=child.agent,
        conversation=child.conversation,
        model=model,
        depth=ctx.origin.depth + 1,
        number=number,
    )
    return replace(
        ctx,
        config=config,
        policy=policy,
        reload=reload,
        origin=origin,
        caller=ctx.caller.child(),
        emit=emit,
        deadline=None,
        agents_above=(*ctx.agents_above, *filter(None, [ctx.origin.agent])),
    )


def _partial_findings(entries: list[Entry]) -> str:
    said = [e.message.text for e in entries if isinstance(e.message, AssistantMessage)]
    steps = [entry.shown for entry in entries if entry.shown][-20:]
    return "\n".join([*filter(None, said), *[f"Its last steps: {'; '.join(steps)}"] * bool(steps)])
