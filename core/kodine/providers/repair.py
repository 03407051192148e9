"""Puts a conversation into the order that every API demands. Each wire then only spells it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from kodine.events import Image, ToolCall
from kodine.providers.calls import portable_id, result_text, sendable_arguments
from kodine.providers.messages import AssistantMessage, Message, ToolMessage, UserMessage

_NO_RESULT = "This call has no result."
_GO_ON = "Continue."


@dataclass(frozen=True)
class HistoryRules:
    """Where the APIs differ in what they take."""

    flags_errors: bool = False
    """Whether a result can be marked as an error. If not, its text says so."""
    results_hold_images: bool = True
    """If not, a user message shows them."""
    user_may_follow_result: bool = True
    spell_id: Callable[[str], str] = portable_id


def repair_history(messages: Sequence[Message], rules: HistoryRules) -> list[Message]:
    """The conversation with nothing empty, and with the user and the model taking turns.

    Each call has a unique id, an object as its arguments, and one result straight after its reply.
    """
    repaired: list[Message] = []
    taken_ids: set[str] = set()
    for reply, inputs in _exchanges(messages):
        results: list[ToolMessage] = []
        if reply is not None:
            calls = []
            for call in reply.calls:
                sent_id = _unique_id(call.id, rules, taken_ids)
                calls.append(ToolCall(sent_id, call.name, sendable_arguments(call)))
                result = _take_result(call, inputs)
                text = result_text(result, label_errors=not rules.flags_errors)
                results.append(
                    ToolMessage(sent_id, result.name, text, result.is_error, result.images)
                )
            text = reply.text if reply.text.strip() else ""
            # Nearly every reply is sound, and copying each at every step would add up.
            if (text, tuple(calls)) != (reply.text, reply.calls):
                reply = replace(reply, text=text, calls=tuple(calls))
            repaired.append(reply)
        shown = [result for result in results if result.images]
        if shown and not rules.results_hold_images:
            inputs[:0] = [UserMessage(f"The image from {r.name}:", r.images) for r in shown]
            results = [replace(result, images=()) for result in results]
        repaired += results
        if user := _merged(inputs):
            if results and not rules.user_may_follow_result:
                repaired.append(AssistantMessage("OK"))
            repaired.append(user)
        elif not results:
            repaired.append(UserMessage(_GO_ON))
    return repaired


def _exchanges(
    messages: Sequence[Message],
) -> list[tuple[AssistantMessage | None, list[UserMessage | ToolMessage]]]:
    """Each reply that says something, with what follows it. The first has no reply."""
    exchanges: list[tuple[AssistantMessage | None, list[UserMessage | ToolMessage]]] = [(None, [])]
    for message in messages:
        if not isinstance(message, AssistantMessage):
            exchanges[-1][1].append(message)
        elif message.text.strip() or message.calls:
            exchanges.append((message, []))
    return exchanges


def _unique_id(call_id: str, rules: HistoryRules, taken: set[str]) -> str:
    sent_id = rules.spell_id(call_id)
    while not sent_id or sent_id in taken:
        call_id += "_"
        sent_id = rules.spell_id(call_id)
    taken.add(sent_id)
    return sent_id


def _take_result(call: ToolCall, inputs: list[UserMessage | ToolMessage]) -> ToolMessage:
    """Removes the call's result from `inputs`, or makes one up if it is missing."""
    for index, message in enumerate(inputs):
        if isinstance(message, ToolMessage) and message.call_id == call.id:
            del inputs[index]
            return message
    return ToolMessage(call.id, call.name, _NO_RESULT, is_error=True)


def _merged(inputs: Sequence[UserMessage | ToolMessage]) -> UserMessage | None:
    """One user message for all of these. A result among them has no call, and becomes text."""
    texts: list[str] = []
    images: list[Image] = []
    for message in inputs:
        if isinstance(message, ToolMessage):
            texts.append(f"Result of {message.name}: {result_text(message, label_errors=True)}")
        elif message.text.strip():
            texts.append(message.text)
        images += message.images
    return UserMessage("\n\n".join(texts), tuple(images)) if texts or images else None
