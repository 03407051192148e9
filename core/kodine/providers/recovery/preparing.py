"""Turns the request that an agent made into the one that a model is sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import anyio

from kodine.providers.messages import AssistantMessage, ModelRequest, ToolMessage, ToolSchema
from kodine.providers.recovery.changes import (
    Change,
    Changes,
    changed_messages,
    changed_tools,
    digest,
    limit_of,
    stored_changes,
    subjects,
    tools_over_limit,
)
from kodine.providers.recovery.fitting_images import fit_images, image_digest, images_of
from kodine.providers.recovery.tool_names import Spelling
from kodine.workspace.text import some

MOST_NAMES_SHOWN = 15


@dataclass(frozen=True)
class PreparedRequest:
    request: ModelRequest
    changes: Changes
    tools: Sequence[ToolSchema]
    """The tools that are sent, as the agent gave them."""
    spelling: Spelling
    notices: dict[str, str]
    """What the user should be told once, by a key that stays the same."""


async def prepare(request: ModelRequest, changes: Changes, *, is_gemini: bool) -> PreparedRequest:
    """Applies the changes, fits the images and respells the names."""
    notices: dict[str, str] = {}
    messages = changed_messages(request, changes)
    if images_of(messages):
        fitted = await anyio.to_thread.run_sync(
            fit_images, messages, changes, abandon_on_cancel=True
        )
        messages, notices = fitted.messages, fitted.problems
    notices.update(_withheld_input(request, changes))

    originals = {tool.name: tool for tool in request.tools}
    tools = changed_tools(list(originals.values()), changes)
    kept = {tool.name for tool in tools}
    for name in originals:
        if name not in kept:
            notices[f"tool {name}"] = f"The tool {name} is left out: {request.model} refuses it."
    limit = limit_of(changes, "tool limit", len(tools))
    if excess := [tool.name for tool in tools_over_limit(tools, messages, limit)]:
        tools = [tool for tool in tools if tool.name not in excess]
        notices[f"tools {sorted(excess)}"] = (
            f"{request.model} takes at most {limit} tools, so {len(excess)} are left out: "
            f"{some(excess, MOST_NAMES_SHOWN)}. "
            'Set "tool_search" to "always", or turn some tools off.'
        )

    refused = subjects(changes, "setting")
    options = {
        key: value
        for key, value in request.options.items()
        if refused.isdisjoint((key, f"{key}={value}"))
    }
    changed = replace(
        request,
        messages=messages,
        tools=tools,
        temperature=None if "temperature" in refused else request.temperature,
        top_p=None if "top_p" in refused else request.top_p,
        options=options,
        demands=subjects(changes, "demand"),
    )
    spelling = Spelling(request.tools, is_gemini=is_gemini)
    sent_tools = [originals[tool.name] for tool in tools]
    return PreparedRequest(spelling.for_model(changed), changes, sent_tools, spelling, notices)


def _withheld_input(request: ModelRequest, changes: Changes) -> Iterator[tuple[str, str]]:
    """Notices of what is left out because of what was found out earlier, by their keys.

    An image or a result that comes again gets a new notice, since the user expects it to be seen.
    """
    if not changes:
        return
    model, messages = request.model, request.messages
    if Change("setting", "images") in changes and (images := images_of(messages)):
        key = f"{len(images)} images up to {image_digest(images[-1])}"
        yield key, f"{model} does not take images here, so that was left out."
    refused = stored_changes(messages, model)
    for position in reversed(range(len(messages))):
        message, key = messages[position], f"message {position}"
        if isinstance(message, AssistantMessage) or not refused:
            break
        if any(Change("image", image_digest(image)) in refused for image in message.images):
            yield key, f"{model} has refused that image before, so it is left out again."
        elif isinstance(message, ToolMessage) and Change("text", digest(message)) in refused:
            yield (
                key,
                f"{model} has refused that result before, so it is left out again.",
            )
