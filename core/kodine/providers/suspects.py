"""The items of a request that a service may have refused, each as the change that removes it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kodine.providers.changes import (
    Change,
    ChangeKind,
    Changes,
    digest,
    latest_prompt,
    with_plain_schema,
)
from kodine.providers.fitting_images import can_be_smaller, image_digest, images_of
from kodine.providers.messages import AssistantMessage, Message, ModelRequest, ToolMessage
from kodine.providers.schemas import clean_schema

IMAGE_KINDS: tuple[ChangeKind, ...] = ("smaller image", "image")
ITEM_KINDS: tuple[ChangeKind, ...] = (
    "reasoning",
    *IMAGE_KINDS,
    "plain schema",
    "tool",
    "calls",
    "text",
)
"""In the order in which they are tried: a change that loses less comes first."""


class Suspects:
    """Every change that would alter a request, with the words that tell the user of it.

    Making one blocks, since it scales the request's images.
    """

    def __init__(self, request: ModelRequest, made: Changes) -> None:
        self._labels: dict[Change, str] = {}
        for change, label in (*_in_history(request), *_in_tools(request)):
            if change not in made:
                self._labels.setdefault(change, label)

    def of_kind(self, kind: ChangeKind) -> list[Change]:
        """The item that the model needs most comes first: the newest, or the first tool."""
        return [change for change in self._labels if change.kind == kind]

    def labels(self, kind: ChangeKind, changes: Changes) -> list[str]:
        """What to call the items of this kind that the changes alter, such as a tool's name."""
        return list(dict.fromkeys(self._labels[c] for c in self.of_kind(kind) if c in changes))


def _in_history(request: ModelRequest) -> Iterator[tuple[Change, str]]:
    prompt = latest_prompt(request.messages)
    first_doubted = _first_doubted_message(request.messages, request.model)
    for position, message in reversed(list(enumerate(request.messages))):
        key = digest(message)
        if isinstance(message, AssistantMessage):
            label = "an earlier reply"
            if message.native:
                yield Change("reasoning", key), label
            if message.calls:
                yield Change("calls", key), ", ".join(dict.fromkeys(c.name for c in message.calls))
        elif isinstance(message, ToolMessage):
            label = f"a result of {message.name}"
        else:
            label = "your message" if message is prompt else "an earlier message"
        for image in reversed(images_of([message])):
            yield Change("image", image_digest(image)), label
            if can_be_smaller(image):
                yield Change("smaller image", image_digest(image)), label
        is_doubted = position >= first_doubted or isinstance(message, ToolMessage)
        if is_doubted and message is not prompt:
            yield Change("text", key), label


def _first_doubted_message(messages: Sequence[Message], model: str) -> int:
    """Where the words begin that this model has not already taken, or said as its answer."""
    for position, message in reversed(list(enumerate(messages))):
        if isinstance(message, AssistantMessage) and message.model == model:
            later = messages[position + 1 :]
            if sum(other.role == "user" for other in later) > 1:
                return 0  # An earlier prompt may have failed too, so nothing is taken on trust.
            return position if message.calls else position + 1
    return 0


def _in_tools(request: ModelRequest) -> Iterator[tuple[Change, str]]:
    for tool in request.tools:
        if tool.is_upstream:
            yield Change("tool", digest(tool)), tool.name
            usual = replace(tool, parameters=clean_schema(tool.parameters, unions=True))
            if with_plain_schema(tool) != usual:
                yield Change("plain schema", digest(tool)), tool.name
