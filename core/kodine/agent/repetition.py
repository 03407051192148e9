"""Notices an agent that keeps making the same call, and asks whether it may go on."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

from kodine.events import ToolCall, ToolResult
from kodine.gate import run_call
from kodine.permissions.rules import Need
from kodine.tools.base import AnyTool, Context, Plan, Shape, Tool, reporting

REPEATS = 3


class Repetition:
    def __init__(self) -> None:
        self._streaks: Counter[str] = Counter()

    async def is_stuck(self, calls: Sequence[ToolCall], ctx: Context) -> bool:
        """Takes each reply's calls in turn. True if one repeats and may not."""
        by_signature = {_signature(call): call for call in calls}
        self._streaks = Counter({key: self._streaks[key] + 1 for key in by_signature})
        repeated = [call for key, call in by_signature.items() if self._streaks[key] >= REPEATS]
        if not repeated:
            return False
        self._streaks.clear()
        question = ToolCall(f"{repeated[0].id}-repeat", _GoOn.name, {"tool": repeated[0].name})
        return (await run_call(_GoOn(), question, ctx)).is_error

    def note_progress(self, tools: Sequence[AnyTool], call: ToolCall, result: ToolResult) -> None:
        """Running the same tests after each new edit is work, not a loop."""
        if result.changes and self._streaks[signature := _signature(call)] == 1:
            self._streaks = Counter([signature])
        if not result.is_error and any(t.may_repeat and t.name == call.name for t in tools):
            del self._streaks[_signature(call)]


def _signature(call: ToolCall) -> str:
    arguments = call.arguments
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    return json.dumps([call.name, arguments], sort_keys=True)


class _Repeated(Shape):
    tool: str


class _GoOn(Tool[_Repeated]):
    """Never listed. It puts the question through the gate, like any other."""

    name = key = description = "doom_loop"
    kind = "other"
    read_only = True
    arguments = output = _Repeated

    async def needs(self, args: _Repeated, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.tool)]

    async def plan(self, args: _Repeated, ctx: Context) -> Plan:
        title = f"Go on, after the same {args.tool} call {REPEATS} times in a row"
        return Plan(title, reporting(ToolResult("Going on.")))
