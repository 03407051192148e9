"""A conversation's messages during a turn: saved as they come, and always fit to send."""

import json
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace

from kodine.agent.records import Checkpoint, Entry, Stub
from kodine.agent.store import Store, now
from kodine.errors import ModelError
from kodine.events import ToolCall
from kodine.providers.calls import sendable_arguments
from kodine.providers.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolMessage,
    UserMessage,
)
from kodine.workspace.caller import Run

CHARACTERS_PER_TOKEN = 4
_IMAGE_TOKENS = 1500
INTERRUPTED = "Interrupted. The call may have done all, part or none of its work; check first."


@dataclass
class History:
    store: Store
    conversation: str
    entries: list[Entry]

    @classmethod
    async def load(cls, store: Store, conversation: str) -> "History":
        history = cls(store, conversation, await store.entries(conversation))
        await history.close_open_calls()
        return history

    async def add(self, entry: Entry) -> None:
        await self.store.append(self.conversation, entry)
        self.entries.append(entry)

    async def add_prompt(
        self,
        message: UserMessage,
        typed: str,
        run: Run,
        began: str | None = None,
        lasting: str = "",
    ) -> None:
        """Adds the message that begins a turn, with what a rewind needs to return to before it."""
        state = (await self.store.get(self.conversation)).state
        checkpoint = Checkpoint(run.key, began or now(), state)
        await self.add(Entry(message, shown=typed, checkpoint=checkpoint, lasting=lasting))

    @asynccontextmanager
    async def noting_failure(self) -> AsyncIterator[None]:
        """Stores the error of a model request that ends the turn, so that a replay can show it."""
        try:
            yield
        except ModelError as error:
            await self.add(Entry(AssistantMessage(), failure=str(error)))
            raise

    async def close_open_calls(self) -> None:
        """After a cancel or a kill, gives every call of the last reply its one result."""
        answered = set()
        for message in (entry.message for entry in self.entries[::-1]):
            if isinstance(message, ToolMessage):
                answered.add(message.call_id)
                continue
            for call in message.calls if isinstance(message, AssistantMessage) else ():
                if call.id not in answered:
                    await self.add(Entry(ToolMessage(call.id, call.name, INTERRUPTED, True)))
            return

    def live(self) -> list[tuple[int, Entry]]:
        """What the model sees, by position: the last summary, then all that it does not cover."""
        numbered = list(enumerate(self.entries))
        summaries = [(n, entry) for n, entry in numbered if entry.replaces is not None][-1:]
        start = summaries[0][1].replaces if summaries else 0
        kept: list[tuple[int, Entry]] = []
        turn_start = 0
        for position, entry in numbered[start:]:
            message = entry.message
            if message.role == "user" and entry.shown is not None:
                turn_start = len(kept)
            if isinstance(message, AssistantMessage) and message.finish == "refusal":
                # A model that saw the turn again would refuse every later one too.
                del kept[turn_start:]
            elif entry.replaces is None and entry.failure is None and not entry.stubs:
                kept.append((position, entry))
        return summaries + _with_stubs(kept, self.stubs())

    def stubs(self) -> dict[int, Stub]:
        """What stands for each dropped message, by its position."""
        return {stub.position: stub for entry in self.entries for stub in entry.stubs}

    def call_of(self, position: int) -> ToolCall | None:
        """The call that the result at this position answers."""
        result = self.entries[position].message
        for earlier in reversed(range(position)):
            reply = self.entries[earlier].message
            if isinstance(reply, AssistantMessage) and isinstance(result, ToolMessage):
                return next((call for call in reply.calls if call.id == result.call_id), None)
        return None

    def messages(self) -> list[Message]:
        return [entry.message for _, entry in self.live()]

    def as_request(self, request: ModelRequest) -> ModelRequest:
        """The request with this conversation in it, and the user's words of this turn marked.

        Hooks and jobs add user messages too, so the last such message may not be the user's.
        """
        live = [entry for _, entry in self.live()]
        # A summary comes first, and stands for the prompt if it has replaced it.
        typed = [
            position
            for position, entry in enumerate(live)
            if entry.message.role == "user" and (entry.shown is not None or position == 0)
        ]
        starts = [position for position in typed if live[position].checkpoint] or typed[-1:]
        return replace(
            request,
            conversation=self.conversation,
            messages=[entry.message for entry in live],
            prompts=frozenset(position for position in typed if position >= starts[-1]),
        )

    def tokens(self, overhead: int) -> int:
        """The size of the next request, from the provider's last count where that still holds."""
        for position in reversed(range(len(self.entries))):
            entry = self.entries[position]
            if entry.replaces is not None or entry.stubs:
                break
            if isinstance(entry.message, AssistantMessage) and entry.message.usage.input_tokens:
                since = estimate(later.message for later in self.entries[position:])
                return entry.message.usage.input_tokens + since
        return overhead + estimate(self.messages())


def _with_stubs(kept: list[tuple[int, Entry]], stubs: dict[int, Stub]) -> list[tuple[int, Entry]]:
    sent: list[tuple[int, Entry]] = []
    # Results follow their reply, so going backwards finds the arguments to leave out in time.
    left_out: dict[str, tuple[str, ...]] = {}
    for position, entry in reversed(kept):
        message = entry.message
        if isinstance(message, AssistantMessage):
            if left_out:
                calls = tuple(_without(left_out.pop(c.id, ()), c) for c in message.calls)
                entry = replace(entry, message=replace(message, calls=calls))
        elif stub := stubs.get(position):
            entry = replace(entry, message=replace(message, text=stub.text, images=()))
            if stub.arguments and isinstance(message, ToolMessage):
                left_out[message.call_id] = stub.arguments
        sent.append((position, entry))
    return sent[::-1]


def _without(names: tuple[str, ...], call: ToolCall) -> ToolCall:
    """No placeholder takes an argument's place, since a model might write one into a file."""
    arguments = sendable_arguments(call)
    return replace(call, arguments={key: arguments[key] for key in arguments if key not in names})


def estimate(messages: Iterable[Message]) -> int:
    characters = images = 0
    for message in messages:
        characters += len(message.text)
        if isinstance(message, AssistantMessage):
            characters += sum(len(json.dumps(call.arguments)) for call in message.calls)
        else:
            images += len(message.images)
    return characters // CHARACTERS_PER_TOKEN + images * _IMAGE_TOKENS
