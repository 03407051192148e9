"""One turn: ask the model, run its calls, and repeat until it answers in text."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from kodine.agent import compaction
from kodine.agent.batch import Batch
from kodine.agent.history import History
from kodine.agent.hooking import TurnHooks
from kodine.agent.job_news import (
    leave_jobs,
    remind_of_slow_commands,
    tell_ended_jobs,
    wait_for_sub_agent,
)
from kodine.agent.prompting import system_prompt
from kodine.agent.records import Entry
from kodine.agent.repetition import REPEATS, Repetition
from kodine.agent.replying import Replier
from kodine.agent.runtime import Runtime
from kodine.agent.steering import tell_sub_agent
from kodine.agent.tool_search.offering import offer_tools
from kodine.agent.turn_values import Limits, Outcome
from kodine.config.model import Agent
from kodine.events import Notice, UsageChanged
from kodine.providers.messages import AssistantMessage, ModelRequest, ToolSchema
from kodine.tools.base import AnyTool, Context
from kodine.workspace.jobs import Job
from kodine.workspace.text import scrub

_MOST_CUT_REPLIES = 3
_CUT = "Your reply hit the output limit, so none of its calls ran. Make smaller or fewer calls."
_STUCK = f"Not run: the same calls were made {REPEATS} times in a row, and the turn was stopped."
_SPENT = "Not run: the budget of tool calls is spent."


class Turn:
    """`situation` gives the agent, model and rules before each step, since any may change.

    `read_messages` adds to the history what the user has written since the last step.
    """

    def __init__(
        self,
        runtime: Runtime,
        history: History,
        situation: Callable[[], Awaitable[Context]],
        limits: Limits | None = None,
        read_messages: Callable[[History, Context], Awaitable[None]] = tell_sub_agent,
    ) -> None:
        self._runtime, self._history, self._situation = runtime, history, situation
        self._limits = limits or Limits()
        self._read_messages = read_messages
        self._repetition = Repetition()
        self._hooks = TurnHooks(history)
        self._steps = self._calls = self._cut_replies = 0
        self._replier = Replier(runtime, history)

    async def run(self) -> Outcome:
        ctx = await self._situation()
        outcome = None
        # The jobs of earlier turns have had their reminder.
        reminded = set(ctx.caller.inbox.jobs)
        try:
            while True:
                await tell_ended_jobs(self._history, ctx)
                await self._read_messages(self._history, ctx)
                # A message may have been taken back, which leaves nothing to answer.
                if outcome is None or self._history.entries[-1].message.role == "user":
                    outcome = await self._step(ctx)
                    self._steps += 1
                if await self._hooks.must_stop(ctx):
                    return outcome or Outcome("done")
                if outcome and not await self._goes_on(outcome, reminded, ctx):
                    return outcome
                ctx = await self._situation()
        finally:
            await self._history.close_open_calls()
            await leave_jobs(self._history, ctx)

    async def _goes_on(self, outcome: Outcome, reminded: set[Job], ctx: Context) -> bool:
        """Whether a model that has finished must hear from the user, a job or a hook."""
        if outcome.stop != "done":
            return False
        # A sub-agent's report stands, since the main agent is about to read the message itself.
        if ctx.caller.inbox.messages and not ctx.origin.depth:
            return True
        return (
            await wait_for_sub_agent(ctx)
            or await remind_of_slow_commands(self._history, reminded, ctx)
            or await self._hooks.sends_back(outcome.text, ctx)
        )

    async def _step(self, ctx: Context) -> Outcome | None:
        agent = ctx.config.agent(ctx.origin.agent or "")
        tools = await self._tools(ctx, None)
        is_spent = 0 < (agent.steps or 0) <= self._steps or self._calls == self._limits.calls
        offer = offer_tools(tools, self._history.entries, ctx)
        if offer.search:
            tools.append(offer.search)
        is_new = not any(entry.message.role == "assistant" for entry in self._history.entries)
        if offer.notice and is_new:
            await ctx.emit(Notice(offer.notice))
        has_servers = any(tool.relayed is not None for tool in tools)
        from_servers = self._runtime.server_instructions(ctx) if has_servers else ()
        system = system_prompt(agent, ctx, is_spent, from_servers, offer.listed)
        request = _request(agent, system, offer.listed, is_spent, ctx)
        window = await self._runtime.models.context_window(ctx.config.settings, request.model)
        reply = await self._replier.reply(request, tools, window, ctx)
        if reply is None:
            return Outcome("cost")
        tools += self._replier.own_tools(ctx)
        is_refusal = reply.finish == "refusal"
        if is_spent or is_refusal:
            reply = replace(reply, calls=(), native=None)
        if is_spent:
            await ctx.emit(Notice(f"Agent {agent.name} has reached its limit of steps."))
        if reply.text.strip() or reply.calls or is_refusal:
            await self._history.add(Entry(reply))
        cost = await self._runtime.store.add_cost(self._history.conversation, reply.usage.cost)
        await ctx.emit(UsageChanged(reply.usage, window, cost))
        if is_spent and not is_refusal:
            return Outcome("steps", reply.text)
        if not reply.calls:
            if hint := _hint(reply, request.tools):
                await ctx.emit(Notice(hint))
            return Outcome("done" if reply.finish == "stop" else reply.finish, reply.text)
        room = compaction.result_budget(window)
        on_result = partial(self._repetition.note_progress, tools)
        batch = Batch(tools, self._tools, self._history, room, on_result)
        return await self._act(reply, batch, agent, ctx)

    async def _tools(self, ctx: Context, awaited: str | None) -> list[AnyTool]:
        return list(filter(self._limits.admits, await self._runtime.tools(ctx, awaited)))

    async def _act(
        self, reply: AssistantMessage, batch: Batch, agent: Agent, ctx: Context
    ) -> Outcome | None:
        self._cut_replies = self._cut_replies + 1 if reply.finish == "length" else 0
        if self._cut_replies:
            await batch.skip(reply.calls, _CUT, ctx)
            return Outcome("length", reply.text) if self._cut_replies == _MOST_CUT_REPLIES else None
        if await self._repetition.is_stuck(reply.calls, ctx):
            await batch.skip(reply.calls, _STUCK, ctx)
            await ctx.emit(Notice(f"Agent {agent.name} was stopped: it kept repeating itself."))
            return Outcome("stuck", reply.text)
        budget, counted = self._limits.calls, []
        for call in reply.calls[: budget and budget - self._calls]:
            self._calls += 1
            count = self._steps + 1 if agent.steps and not budget else self._calls
            origin = replace(ctx.origin, count=count, limit=budget or agent.steps)
            counted.append((call, replace(ctx, origin=origin)))
        await batch.run(counted)
        await batch.skip(reply.calls[len(counted) :], _SPENT, ctx)
        return None


def _request(
    agent: Agent, system: str, tools: Sequence[AnyTool], is_spent: bool, ctx: Context
) -> ModelRequest:
    return ModelRequest(
        model=ctx.origin.model or "",
        system=scrub(system),
        messages=(),
        tools=[
            ToolSchema(tool.name, tool.describe(ctx), tool.input_schema(), tool.relayed is not None)
            for tool in tools
        ],
        text_only=is_spent,
        temperature=agent.temperature,
        top_p=agent.top_p,
        options=agent.options,
    )


def _hint(reply: AssistantMessage, tools: Sequence[ToolSchema]) -> str | None:
    """What the user should know about a reply that ends the turn."""
    if reply.finish == "refusal":
        return "The model declined. It will not be shown this turn again; any edits stay."
    if reply.finish == "length":
        return "The reply was cut at the model's output limit."
    if not reply.text.strip():
        return f"{reply.model} gave an empty reply. Try again, or choose another model."
    written = re.findall(r'(?:"name"\s*:\s*"|<function[= ]|<invoke name=")(\w+)', reply.text)
    if "<tool_call>" in reply.text or any(tool.name in written for tool in tools):
        return (
            "The model wrote a tool call as plain text, so it did not run. Choose a model that "
            "supports tool calling, or turn that on in its server (llama.cpp needs --jinja)."
        )
    return None
