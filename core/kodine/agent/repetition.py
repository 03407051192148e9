"""Notices an agent that keeps making the same calls, and asks whether it may go on."""

import json
from collections import Counter, deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from kodine.events import ToolCall, ToolResult
from kodine.gate import run_call
from kodine.permissions.rules import Need
from kodine.tools.base import AnyTool, Context, Plan, Shape, Tool, reporting

REPEATS = 3
_LONGEST_CYCLE = 4


class Repetition:
    """Watches the calls of one turn for one that repeats, and for a short cycle of replies."""

    def __init__(self) -> None:
        self._streaks: Counter[str] = Counter()
        self._replies: deque[frozenset[str]] = deque(maxlen=_LONGEST_CYCLE * REPEATS)

    async def is_stuck(self, calls: Sequence[ToolCall], ctx: Context) -> bool:
        """Takes each reply's calls in turn. True if they repeat and may not."""
        by_signature = {signature(call): call for call in calls}
        self._streaks = Counter({key: self._streaks[key] + 1 for key in by_signature})
        self._replies.append(frozenset(by_signature))
        repeated = [call for key, call in by_signature.items() if self._streaks[key] >= REPEATS]
        steps = 1 if repeated else self._cycle_length()
        if steps is None:
            return False
        self._streaks.clear()
        self._replies.clear()
        call = (repeated or calls)[0]
        question = ToolCall(f"{call.id}-repeat", _GoOn.name, {"tool": call.name})
        return (await run_call(_GoOn(steps), question, ctx)).is_error

    def note_progress(self, tools: Sequence[AnyTool], call: ToolCall, result: ToolResult) -> None:
        """Running the same tests after each new edit is work, and so is waiting for a job."""
        if result.changes and self._streaks[key := signature(call)] == 1:
            self._streaks = Counter([key])
        if not result.is_error and any(t.may_repeat and t.name == call.name for t in tools):
            del self._streaks[signature(call)]
            self._replies.clear()

    def _cycle_length(self) -> int | None:
        """How many replies make up the cycle that has just come round again, if one has.

        Each edit of a real edit-and-test loop is a new one, so such a loop is never a cycle.
        """
        replies = list(self._replies)
        for length in range(2, _LONGEST_CYCLE + 1):
            cycle = replies[-length:]
            if len(cycle) == length and replies[-length * REPEATS :] == cycle * REPEATS:
                return length
        return None


def signature(call: ToolCall) -> str:
    """Equal for calls that do the same, however their arguments are written."""
    arguments = call.arguments
    if isinstance(arguments, str):
        with suppress(ValueError, RecursionError):
            arguments = json.loads(arguments)
    return json.dumps([call.name, arguments], sort_keys=True)


class _Repeated(Shape):
    tool: str


@dataclass
class _GoOn(Tool[_Repeated]):
    """Never listed. It puts the question through the gate, like any other."""

    steps: int
    """How many replies make up what repeats."""

    name = key = description = "doom_loop"
    kind = "other"
    read_only = True
    arguments = output = _Repeated

    async def needs(self, args: _Repeated, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, args.tool)]

    async def plan(self, args: _Repeated, ctx: Context) -> Plan:
        what = f"{args.tool} call" if self.steps == 1 else f"{self.steps} steps"
        title = f"Go on, after the same {what} {REPEATS} times in a row"
        return Plan(title, reporting(ToolResult("Going on.")))
