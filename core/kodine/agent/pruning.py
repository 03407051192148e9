"""Drops old tool results from what is sent to the model. The store keeps them.

A change to an earlier message spoils the provider's cache from there on. So results are dropped
in rare large steps, and each step is stored, which keeps every later request's prefix the same.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from kodine.agent.history import CHARACTERS_PER_TOKEN, History, estimate
from kodine.agent.records import Entry, Stub
from kodine.agent.repetition import signature
from kodine.events import ToolCall
from kodine.permissions.keys import READ_RESULT, TOOL_SEARCH
from kodine.providers.calls import sendable_arguments
from kodine.providers.messages import AssistantMessage, ToolMessage, UserMessage
from kodine.tools.base import AnyTool

_NEVER_DROPPED = ("skill", "todowrite", "todoread", "question", "plan_exit", TOOL_SEARCH)
_REFUSAL = "The user refused this call"
"""How a result begins that may hold the user's own words."""
_LOOKUP_KEYS = ("read", "list", "grep", "lsp")
"""The permission keys of tools that only look at the project, and so are harmless to repeat."""
_RECENT_REPLIES = 5
_SMALLEST_RESULT = 400
_SMALLEST_ARGUMENT = 1000
_LARGEST_WINDOW = 256_000
"""A larger window does not make old results any cheaper to send."""


@dataclass(frozen=True)
class Pruner:
    """Chooses what to drop from a conversation before one request."""

    history: History
    tools: Sequence[AnyTool]
    can_retrieve: bool
    """Whether the agent has `read_result`. Without it, only what it can look up again goes."""

    async def prune(self, window: int) -> None:
        """Drops all but the recent results, once that saves enough to pay for the lost cache."""
        live, window = self.history.live(), min(window, _LARGEST_WINDOW)
        start = _start_of_recent(live, _RECENT_REPLIES, window // 32)
        savings = self._savings(live[:start], spared=self._fetched_again(live))
        # The recent part loses its cache. Dropping as much pays that back within nine requests.
        recent = estimate(entry.message for _, entry in live[start:])
        if sum(savings.values()) >= max(window // 12, recent):
            await self._drop(savings)

    async def make_room(self) -> bool:
        """Drops every result that the model has seen. Returns whether there was any."""
        live = self.history.live()
        savings = self._savings(live[: _start_of_recent(live, 1, 0)], spared=set())
        if savings:
            await self._drop(savings)
        return bool(savings)

    async def _drop(self, savings: dict[Stub, int]) -> None:
        await self.history.add(Entry(AssistantMessage(), stubs=tuple(savings)))

    def _savings(self, older: list[tuple[int, Entry]], spared: set[int]) -> dict[Stub, int]:
        """A stub for each entry that can go, with the tokens that it would save."""
        settled = spared | self.history.stubs().keys()
        prompts = [n for n, entry in enumerate(self.history.entries) if entry.checkpoint]
        turn_start = max(prompts, default=0)
        savings: dict[Stub, int] = {}
        reply = AssistantMessage()
        for position, entry in older:
            message, stub, saved = entry.message, None, 0
            if isinstance(message, AssistantMessage):
                reply = message
            elif position in settled:
                continue
            elif isinstance(message, ToolMessage):
                large = _large_arguments(reply, message.call_id) if self.can_retrieve else {}
                stub = self._result_stub(position, message, entry.lasting, tuple(large))
                saved = sum(large.values()) // CHARACTERS_PER_TOKEN
            elif message.images and position < turn_start and self.can_retrieve:
                note = f"[Images dropped to save space. {READ_RESULT}(id={position}) shows them.]"
                stub = Stub(position, f"{message.text}\n{note}", is_retrievable=True)
            if stub:
                savings[stub] = saved + estimate([message]) - estimate([UserMessage(stub.text)])
        return savings

    def _result_stub(
        self, position: int, result: ToolMessage, lasting: str, arguments: tuple[str, ...]
    ) -> Stub | None:
        is_large = bool(result.images) or len(result.text) - len(lasting) >= _SMALLEST_RESULT
        is_refusal = result.is_error and result.text.startswith(_REFUSAL)
        if result.name in _NEVER_DROPPED or is_refusal or not (is_large or arguments):
            return None
        if self._is_lookup(result.name) and not arguments:
            note = "[Dropped to save space. Repeat the call if you need it.]"
            return Stub(position, f"{note}\n{lasting}".rstrip())
        if not self.can_retrieve:
            return None
        parts = [f"argument `{name}`" for name in arguments] + ["result"] * is_large
        note = (
            f"[Dropped to save space: this call's {' and '.join(parts)}. Do not make the call "
            f"again for that; use {READ_RESULT}(id={position}).]"
        )
        text = f"{note}\n{lasting if is_large else result.text}".rstrip()
        return Stub(position, text, is_retrievable=True, arguments=arguments)

    def _is_lookup(self, name: str) -> bool:
        own = (tool for tool in self.tools if tool.relayed is None and tool.read_only)
        return name == READ_RESULT or any(t.name == name and t.key in _LOOKUP_KEYS for t in own)

    def _fetched_again(self, live: list[tuple[int, Entry]]) -> set[int]:
        """The latest result of each call that the model made to get a dropped one back.

        It has shown that it needs these, and dropping them again could send it round in circles.
        """
        stubs = self.history.stubs()
        calls: dict[str, ToolCall] = {}
        dropped: set[str] = set()
        latest: dict[str, int] = {}
        for position, entry in live:
            message = entry.message
            if isinstance(message, AssistantMessage):
                calls = {call.id: call for call in message.calls}
            elif isinstance(message, ToolMessage) and (call := calls.get(message.call_id)):
                key = signature(call)
                if position in stubs and not stubs[position].is_retrievable:
                    dropped.add(key)
                elif key in dropped or call.name == READ_RESULT:
                    latest[key] = position
        return set(latest.values())


def _start_of_recent(live: list[tuple[int, Entry]], replies: int, tokens: int) -> int:
    """Where the part begins that holds at least this many replies and this many tokens."""
    for index in reversed(range(len(live))):
        message = live[index][1].message
        tokens -= estimate([message])
        if isinstance(message, AssistantMessage):
            replies -= 1
            if replies <= 0 and tokens <= 0:
                return index
    return 0


def _large_arguments(reply: AssistantMessage, call_id: str) -> dict[str, int]:
    """The size in characters of each argument of a call that is worth leaving out."""
    # A provider checks the signature of its reasoning, so such a reply goes back as it came.
    if reply.native:
        return {}
    sizes = {
        name: len(json.dumps(value))
        for call in reply.calls
        if call.id == call_id
        for name, value in sendable_arguments(call).items()
    }
    return {name: size for name, size in sizes.items() if size >= _SMALLEST_ARGUMENT}
