"""Runs a sub-agent in a conversation of its own, under its own rules and its caller's."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace

import anyio

from kodine.agent.first_search import EXPLORER, with_first_search
from kodine.agent.history import History
from kodine.agent.loop import Limits, Outcome, Turn
from kodine.agent.records import NO_CONVERSATION, Entry, State
from kodine.agent.runtime import Runtime
from kodine.config.model import Config
from kodine.errors import KodineError, ToolError, UsageError
from kodine.events import Child, ChildEnded, ChildEvent, ChildStarted, Event, Stop
from kodine.permissions.policy import Policy
from kodine.providers.messages import AssistantMessage, UserMessage
from kodine.tools.base import Context
from kodine.tools.forwarded_user import AnswerT, forwarded
from kodine.tools.user import User
from kodine.workspace.stopwatch import Stopwatch

MAX_DEPTH = 2

STOP_NOTES: dict[Stop, str] = {
    "steps": "It reached its limit of steps, so the work may be unfinished.",
    "length": "Its reply was cut at the model's output limit.",
    "refusal": "Its model declined the task.",
    "stuck": "It was stopped because it kept repeating one call.",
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
    outcome, problem = Outcome("cancelled"), None
    with runtime.store.taking_turn(child.conversation):
        history = await History.load(runtime.store, child.conversation)
        child_ctx = await _context_of(child, model, work.number, ctx)
        message = work.message
        if work.agent == EXPLORER and work.resumes is None:
            message = await with_first_search(message, child_ctx)
        await history.add(Entry(message, shown=work.message.text))
        start = len(history.entries)
        await ctx.emit(ChildStarted(child, work.message.text))
        try:
            stopwatch = Stopwatch(work.timeout or math.inf)
            child_ctx = replace(child_ctx, user=_pausing(stopwatch, ctx.user))
            with stopwatch.scope:
                outcome = await Turn(runtime, history, child_ctx.refreshed, work.limits).run()
            if stopwatch.scope.cancelled_caught:
                problem = f"It timed out after {work.timeout:g} s."
        except KodineError as error:
            outcome, problem = Outcome("error"), f"It failed: {error}"
        finally:
            with anyio.CancelScope(shield=True):
                await ctx.emit(ChildEnded(child, outcome.stop))
    text = outcome.text.strip() or _partial_findings(history.entries[start:])
    note = problem or STOP_NOTES.get(outcome.stop)
    text = "\n\n".join(filter(None, [text, note and f"[{note}]"])) or "[It gave no answer.]"
    return Report(child.conversation, text, outcome.stop not in ("done", "steps"))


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
    if (earlier.root, earlier.parent, earlier.state.agent) != (str(root), parent, work.agent):
        raise unknown
    return earlier.id


async def _context_of(child: Child, model: str, number: int | None, ctx: Context) -> Context:
    async def reload() -> tuple[Config, Policy]:
        config, callers = await ctx.reload()
        return config, callers.delegating_to(config.agent(child.agent).policy, child.agent)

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
