"""Gets the model's next reply, and first makes the conversation fit its context window."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from kodine.agent import compaction
from kodine.agent.history import CHARACTERS_PER_TOKEN, History
from kodine.agent.pruning import Pruner
from kodine.agent.read_result import ReadResult
from kodine.agent.records import Entry
from kodine.agent.runtime import Runtime
from kodine.agent.spending import charge, is_over_budget
from kodine.errors import ContextOverflowError, ModelError
from kodine.events import Event, Notice, ReplyRestarted, TextDelta
from kodine.gate import why_off
from kodine.permissions.rules import Need
from kodine.providers.messages import AssistantMessage, ModelRequest, ToolSchema
from kodine.tools.base import AnyTool, Context


class Replier:
    """Asks the model for each reply of one turn."""

    def __init__(self, runtime: Runtime, history: History) -> None:
        self._runtime, self._history = runtime, history
        self._read_result = ReadResult(history)
        self._next_attempt = 0
        """The size in tokens that the conversation must pass before it is compacted again."""

    async def reply(
        self, request: ModelRequest, tools: Sequence[AnyTool], window: int, ctx: Context
    ) -> AssistantMessage | None:
        """The next reply, or None if the turn has reached `max_cost`."""
        if await is_over_budget(ctx):
            return None
        settings = ctx.config.settings.compaction
        pruner = Pruner(self._history, tools, self._can_retrieve(ctx))
        if settings.prune:
            await pruner.prune(window)
        schemas = sum(len(t.description) + len(json.dumps(t.parameters)) for t in request.tools)
        overhead = (len(request.system) + schemas) // CHARACTERS_PER_TOKEN
        is_due = partial(compaction.is_due, self._history, overhead, window, settings)
        if is_due() and self._history.tokens(overhead) > self._next_attempt:
            await self._shrink(pruner, window, ctx)
            # If that made no room, doing it at every step would only spend tokens.
            self._next_attempt = self._history.tokens(overhead) + window // 4 if is_due() else 0
        try:
            try:
                return await self._ask(request, ctx)
            except ContextOverflowError:
                if not (settings.auto and await self._shrink(pruner, window, ctx)):
                    raise
            return await self._ask(request, ctx)
        except ContextOverflowError as error:
            advice = (
                "It cannot be compacted enough: start" if settings.auto else "Use /compact, start"
            )
            raise ModelError(
                f"The conversation does not fit the context window of {request.model}. "
                f"{advice} a new one, or choose a larger model. ({error})"
            ) from error

    def own_tools(self, ctx: Context) -> list[AnyTool]:
        """`read_result`, from the first time that a result is dropped which only it can show."""
        is_needed = any(stub.is_retrievable for stub in self._history.stubs().values())
        return [self._read_result] if is_needed and self._can_retrieve(ctx) else []

    def _can_retrieve(self, ctx: Context) -> bool:
        decision = ctx.policy.decide([Need(self._read_result.key, "*")])
        return decision.action == "allow" and why_off(self._read_result, ctx) is None

    async def _shrink(self, pruner: Pruner, window: int, ctx: Context) -> bool:
        """Summarises the conversation, or else drops its results. Returns whether it shrank."""
        compacted = await compaction.compact(self._runtime, self._history, ctx, window)
        if compacted.status != "failed":
            return compacted.status == "done"
        has_dropped = ctx.config.settings.compaction.prune and await pruner.make_room()
        instead = "Old tool results are left out instead." if has_dropped else "It may not fit."
        await ctx.emit(Notice(f"{compacted.text} {instead}"))
        return has_dropped

    async def _ask(self, request: ModelRequest, ctx: Context) -> AssistantMessage | None:
        # A summary may have used up what was left.
        if await is_over_budget(ctx):
            return None
        own = [ToolSchema(t.name, t.describe(ctx), t.input_schema()) for t in self.own_tools(ctx)]
        reply = await self._stream(replace(request, tools=[*request.tools, *own]), ctx)
        await charge(reply, ctx.caller.budget, ctx)
        return reply

    async def _stream(self, request: ModelRequest, ctx: Context) -> AssistantMessage:
        said: list[str] = []

        async def noting(event: Event) -> None:
            if isinstance(event, TextDelta):
                said.append(event.text)
            elif isinstance(event, ReplyRestarted):
                said.clear()
            await ctx.emit(event)

        request = self._history.as_request(request)
        try:
            return await self._runtime.models.reply(ctx.config.settings, request, noting)
        except BaseException:
            # The user has seen this much, so the conversation must hold it too.
            if (text := "".join(said)).strip():
                await self._history.add(Entry(AssistantMessage(text, model=request.model)))
            raise
