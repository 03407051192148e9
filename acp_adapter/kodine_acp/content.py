"""Content in ACP's terms: a prompt's blocks coming in, and a call's display going out."""

import re
from collections.abc import Iterable, Sequence
from typing import Any
from urllib.parse import urlsplit

from kodine.agent.mentions import Attachment, Prompt
from kodine.errors import UsageError
from kodine.events import CallAnnounced, Change, Image, Todo, ToolResult
from kodine.workspace.diffs import text_of
from kodine.workspace.system.file_urls import path_in_url
from kodine.workspace.text import fenced, one_line
from kodine_acp.editor import Json


def to_prompt(blocks: Sequence[Any]) -> Prompt:
    text, images, attachments = "", [], []
    for block in blocks:
        resource = getattr(block, "resource", block)
        media_type = getattr(resource, "mime_type", None) or ""
        if block.type == "text":
            text += "\n" * bool(text[-1:].strip() and block.text[:1].strip()) + block.text
        elif block.type == "image":
            images.append(Image(media_type, block.data))
        elif media_type.startswith("image/") and hasattr(resource, "blob"):
            images.append(Image(media_type, resource.blob))
        elif block.type in ("resource", "resource_link"):
            attachments.append(_attachment(resource.uri, getattr(resource, "text", None)))
            # Editors split a sentence around each mention, and its place there has meaning.
            if text.endswith(" "):
                text += f"`{attachments[-1].name}`"
        else:
            raise UsageError(f"A prompt cannot hold {block.type}. Send text, images or files.")
    return Prompt(text.strip(), tuple(images), tuple(attachments))


def _attachment(uri: str, text: str | None) -> Attachment:
    if not uri.startswith("file:"):
        return Attachment(uri, is_file=False, text=text)
    return Attachment(path_in_url(uri), True, text, urlsplit(uri).fragment)


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def image_block(image: Image) -> Json:
    return {"type": "image", "mimeType": image.media_type, "data": image.base64}


def shown_text(text: str) -> Json:
    """Fenced, because editors read content as markdown."""
    return {"type": "content", "content": text_block(fenced(text))}


def shown_list(heading: str, items: Iterable[str]) -> Json:
    """A list for the user to read whole. Editors wrap a code span, but cut off a fenced line."""
    lines = [heading, "", *(f"- {_code_span(one_line(item))}" for item in items)]
    return {"type": "content", "content": text_block("\n".join(lines))}


def _code_span(text: str) -> str:
    ticks = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{ticks} {text} {ticks}"


def call_fields(announced: CallAnnounced) -> Json:
    asker = f"{announced.origin.agent}: " if announced.origin.depth else ""
    locations = [
        {"path": str(place.path)} | ({"line": place.line} if place.line else {})
        for place in announced.locations
    ]
    return {
        "toolCallId": announced.call.id,
        "title": one_line(asker + announced.title),
        "name": announced.call.name,
        "kind": announced.kind,
        "status": "pending",
        "rawInput": announced.call.arguments,
        "locations": locations,
        "content": diffs(announced.changes),
    }


def diffs(changes: Iterable[Change]) -> list[Json]:
    return [_diff(change) for change in changes]


def _diff(change: Change) -> Json:
    before, after = text_of(change.before), text_of(change.after)
    if before is None or after is None:
        return shown_text(f"Binary file {change.path.as_posix()} changes.")
    old = None if change.before is None else before
    return {"type": "diff", "path": str(change.path), "oldText": old, "newText": after}


def result_content(result: ToolResult) -> list[Json]:
    images = [{"type": "content", "content": image_block(image)} for image in result.images]
    return diffs(result.changes) or [shown_text(result.text), *images]


def plan_entries(todos: Iterable[Todo]) -> list[Json]:
    return [
        {"content": todo.content, "status": todo.status, "priority": todo.priority}
        for todo in todos
        if todo.status != "cancelled"
    ]
