"""Runs the calls of one reply, and records exactly one result for each."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby

import anyio

from kodine.agent.folder_instructions import new_instructions
from kodine.agent.history import INTERRUPTED, History
from kodine.agent.holding import run_unless_user_writes
from kodine.agent.job_news import follow_job
from kodine.agent.records import Entry
from kodine.errors import KodineError
from kodine.events import CallAnnounced, Event, ToolCall, ToolResult
from kodine.gate import Refused, decline, find_tool
from kodine.providers.messages import ToolMessage
from kodine.tools.base import AnyTool, Context
from kodine.workspace.text import scrub

_MOST_AT_ONCE = 10
_SMALLEST_SHARE = 600
_CUT_OFF = ToolResult(INTERRUPTED, is_error=True)


@dataclass
class Batch:
    tools: Sequence[AnyTool]
    late_tools: Callable[[Context, str], Awaitable[Sequence[AnyTool]]]
    """A resumed conversation may call a tool whose server is still starting."""
    history: History
    room: int
    """Characters left for this reply's results."""
    on_result: Callable[[ToolCall, ToolResult], None]
    _results: dict[str, ToolResult] = field(default_factory=dict)
    _announced: dict[str, CallAnnounced] = field(default_factory=dict)

    async def run(self, calls: Sequence[tuple[ToolCall, Context]]) -> None:
        """Neighbours that cannot disturb each other run at once. The rest keep their order."""
        sharing = {tool.name for tool in self.tools if tool.runs_beside_others}
        for together, run in groupby(calls, key=lambda pair: pair[0].name in sharing):
            pairs = list(run)
            for group in [pairs] if together else [[pair] for pair in pairs]:
                await self._run_together(group)

    async def skip(self, calls: Sequence[ToolCall], why: str, ctx: Context) -> None:
        for call in calls:
            await self._record(call, await decline(Refused(call, why), ctx), ctx)

    async def _run_together(self, group: list[tuple[ToolCall, Context]]) -> None:
        slots = anyio.Semaphore(_MOST_AT_ONCE)

        async def run_one(call: ToolCall, ctx: Context) -> None:
            async with slots:
                self._results[call.id] = await self._call(call, ctx)

        try:
            async with anyio.create_task_group() as running:
                for call, ctx in group:
                    running.start_soon(run_one, call, ctx)
        finally:
            # In the calls' order even after a cancel, since some servers pair them by position.
            for call, ctx in group:
                await self._record(call, self._results.get(call.id, _CUT_OFF), ctx)

    async def _call(self, call: ToolCall, ctx: Context) -> ToolResult:
        async def noting(event: Event) -> None:
            if isinstance(event, CallAnnounced):
                self._announced[event.call.id] = event
            await ctx.emit(event)

        try:
            # The user may have changed the rules, or the agent, while the model was answering.
            ctx = await ctx.refreshed()
            is_known = any(tool.name == call.name for tool in self.tools)
            tools = self.tools if is_known else await self.late_tools(ctx, call.name)
            tool = find_tool(tools, call.name, ctx)
        except KodineError as error:
            return await decline(Refused(call, str(error)), ctx)
        result = await run_unless_user_writes(tool, call, replace(ctx, emit=noting))
        follow_job(result, ctx)
        return result

    async def _record(self, call: ToolCall, result: ToolResult, ctx: Context) -> None:
        text = self._within_room(scrub(result.text)) or "(no output)"
        announced = self._announced.get(call.id)
        instructions = ""
        if announced and not result.is_error:
            touched = [place.path for place in announced.locations]
            touched += (change.path for change in announced.changes)
            instructions = new_instructions(touched, self.history, ctx)
        message = ToolMessage(
            call.id, call.name, text + instructions, result.is_error, result.images
        )
        entry = Entry(message, lasting=instructions)
        if announced:
            entry = replace(entry, shown=announced.title, kind=announced.kind)
        await self.history.add(entry)
        self.on_result(call, result)

    def _within_room(self, text: str) -> str:
        share = max(self.room, _SMALLEST_SHARE)
        self.room -= len(text)
        if len(text) <= share:
            return text
        return (
            f"{text[:share].rpartition(chr(10))[0] or text[:share]}\n"
            "[Cut here: this reply's results are too large together. Ask for less at a time.]"
        )
