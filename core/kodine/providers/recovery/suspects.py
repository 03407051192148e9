"""The items of a request that a service may have refused, each as the change that removes it."""

from collections.abc import Iterator
from dataclasses import replace

from kodine.providers.messages import AssistantMessage, Message, ModelRequest, ToolMessage
from kodine.providers.recovery.changes import (
    Change,
    ChangeKind,
    Changes,
    digest,
    prompt_positions,
    with_plain_schema,
)
from kodine.providers.recovery.fitting_images import can_be_smaller, image_digest, images_of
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
        self._content_positions: dict[Change, int] = {}
        prompts = prompt_positions(request)
        self._first_new = _first_new_message(request)
        # If an earlier prompt has failed too, even what the model once took is doubted.
        unanswered = request.messages[self._first_new : min(prompts, default=0)]
        doubts_all = any(message.role == "user" for message in unanswered)
        for position, message in reversed(list(enumerate(request.messages))):
            is_prompt = position in prompts
            is_doubted = doubts_all or position >= self._first_new
            for change, label in _in_message(message, is_prompt, is_doubted):
                self._labels.setdefault(change, label)
                if is_doubted and not is_prompt and change.kind in ("image", "text"):
                    self._content_positions.setdefault(change, position)
        self._labels.update(_in_tools(request))
        for change in made:
            self._labels.pop(change, None)

    def of_kind(self, kind: ChangeKind) -> list[Change]:
        """The item that the model needs most comes first: the newest, or the first tool."""
        return [change for change in self._labels if change.kind == kind]

    def content_groups(self) -> list[list[Change]]:
        """The texts and images that a content policy may have flagged, other than the prompt.

        The first group is what the model has yet to take. A second adds all else that is doubted.
        """
        doubted = [change for change in self._labels if change in self._content_positions]
        new = [change for change in doubted if self._content_positions[change] >= self._first_new]
        return [group for group in (new, doubted) if group]

    def labels(self, kind: ChangeKind, changes: Changes) -> list[str]:
        """What to call the items of this kind that the changes alter, such as a tool's name."""
        return list(dict.fromkeys(self._labels[c] for c in self.of_kind(kind) if c in changes))


def _in_message(
    message: Message, is_prompt: bool, is_doubted: bool
) -> Iterator[tuple[Change, str]]:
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
        label = "your message" if is_prompt else "an earlier message"
    for image in reversed(images_of([message])):
        yield Change("image", image_digest(image)), label
        if can_be_smaller(image):
            yield Change("smaller image", image_digest(image)), label
    if isinstance(message, ToolMessage) or (is_doubted and not is_prompt):
        yield Change("text", key), label


def _first_new_message(request: ModelRequest) -> int:
    """Where the words begin that this model has not already taken, or said as its answer."""
    for position, message in reversed(list(enumerate(request.messages))):
        if isinstance(message, AssistantMessage) and message.model == request.model:
            return position if message.calls else position + 1
    return 0


def _in_tools(request: ModelRequest) -> Iterator[tuple[Change, str]]:
    for tool in request.tools:
        if tool.is_upstream:
            yield Change("tool", digest(tool)), tool.name
            usual = replace(tool, parameters=clean_schema(tool.parameters, unions=True))
            if with_plain_schema(tool) != usual:
                yield Change("plain schema", digest(tool)), tool.name
