"""Gets the model's next reply, and first makes the conversation fit its context window."""

import json
from dataclasses import replace

from kodine.agent import compaction
from kodine.agent.history import CHARACTERS_PER_TOKEN, History
from kodine.agent.records import Entry
from kodine.agent.runtime import Runtime
from kodine.errors import ContextOverflowError, ModelError
from kodine.events import Event, Notice, TextDelta
from kodine.providers.messages import AssistantMessage, ModelRequest
from kodine.tools.base import Context


class Replier:
    """Asks the model for each reply of one turn."""

    def __init__(self, runtime: Runtime, history: History) -> None:
        self._runtime, self._history = runtime, history
        self._may_compact = True

    async def reply(self, request: ModelRequest, window: int, ctx: Context) -> AssistantMessage:
        settings = ctx.config.settings.compaction
        schemas = sum(len(t.description) + len(json.dumps(t.parameters)) for t in request.tools)
        overhead = (len(request.system) + schemas) // CHARACTERS_PER_TOKEN
        if self._may_compact and compaction.is_due(self._history, overhead, window, settings):
            await compaction.compact(self._runtime, self._history, ctx, window)
            # If that made no room, doing it at every step would only spend tokens.
            self._may_compact = not compaction.is_due(self._history, overhead, window, settings)
        try:
            try:
                return await self._stream(request, ctx)
            except ContextOverflowError:
                if not (
                    settings.auto
                    and await compaction.compact(self._runtime, self._history, ctx, window)
                ):
                    raise
            return await self._stream(request, ctx)
        except ContextOverflowError as error:
            advice = (
                "It cannot be compacted enough: start" if settings.auto else "Use /compact, start"
            )
            raise ModelError(
                f"The conversation does not fit the context window of {request.model}. "
                f"{advice} a new one, or choose a larger model. ({error})"
            ) from error

    async def _stream(self, request: ModelRequest, ctx: Context) -> AssistantMessage:
        said: list[str] = []

        async def noting(event: Event) -> None:
            if isinstance(event, TextDelta):
                said.append(event.text)
            elif isinstance(event, Notice):
                said.clear()  # a retry starts the reply again
            await ctx.emit(event)

        request = replace(request, messages=self._history.messages())
        try:
            return await self._runtime.models.reply(ctx.config.settings, request, noting)
        except BaseException:
            # The user has seen this much, so the conversation must hold it too.
            if (text := "".join(said)).strip():
                await self._history.add(Entry(AssistantMessage(text, model=request.model)))
            raise
