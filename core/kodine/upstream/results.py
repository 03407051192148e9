"""Another server's result, bounded and in Kodine's terms."""

import json
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

from kodine.events import Image
from kodine.tools.base import RelayedResult
from kodine.upstream.exchange import Json
from kodine.workspace.images import ImageError, ImageLimits, decode_base64, fit_image
from kodine.workspace.saved_output import HEAD_BYTES, TAIL_BYTES, SavedOutput
from kodine.workspace.text import scrub

MAX_STRUCTURED_CHARACTERS = 1_000_000
MAX_MEDIA_CHARACTERS = 5_000_000
IMAGES_FOR_MODELS = ("image/png", "image/jpeg", "image/gif", "image/webp")
_MOST_FITTED_IMAGES = 10
"""Each can take seconds. The others are fitted when a model is sent them."""


def to_result(
    reply: Json, has_schema: bool, folder: Path, redact: Callable[[str], str]
) -> RelayedResult:
    """Blocks, since long text is saved in `folder`."""
    texts, images, others, room = [], [], [], MAX_MEDIA_CHARACTERS
    for block in _with_fitted_images(reply.get("content", ())):
        inner = block.get("resource", block)
        label = " ".join(inner[key] for key in ("name", "uri", "mimeType") if key in inner)
        if block["type"] == "text":
            texts.append(block["text"])
        elif "text" in inner:
            texts.append(f"[resource: {label}]\n{inner['text']}")
        elif (size := len(json.dumps(block))) > room:
            texts.append(f"[{block['type']} left out, at {size:,} characters: {label}]")
        elif block["type"] == "image" and block["mimeType"] in IMAGES_FOR_MODELS:
            room -= size
            images.append(Image(block["mimeType"], block["data"]))
        else:
            room -= size
            others.append(block)
            texts.append(f"[{block['type']}: {label}]")
    structured = reply.get("structuredContent")
    written = json.dumps(structured, ensure_ascii=False)
    if structured is not None and not texts:
        texts.append(written)
    text, is_error = scrub("\n".join(texts)), bool(reply.get("isError"))
    text = _bounded(redact(text) if is_error else text, folder) or (
        "(image)" if images else "(no output)"
    )
    if is_too_large := len(written) > MAX_STRUCTURED_CHARACTERS:
        text += "\n[The call ran, but its structured result is too large and is left out.]"
    data = structured if isinstance(structured, dict) and not (is_too_large or is_error) else None
    return RelayedResult(
        text,
        data or {},
        is_error,
        tuple(images),
        structured=data,
        other_blocks=tuple(others),
        breaks_schema=has_schema and data is None,
    )


def _with_fitted_images(blocks: Iterable[Json]) -> Iterator[Json]:
    """An image that cannot be read passes as it is, since the client may know its format."""
    count = 0
    for block in blocks:
        fitted = None
        if block["type"] == "image" and (count := count + 1) <= _MOST_FITTED_IMAGES:
            with suppress(ImageError):
                content = decode_base64(Image(block["mimeType"], block["data"]))
                fitted = fit_image(content, ImageLimits())
        if fitted is None:
            yield block
            continue
        if fitted.note:
            yield {"type": "text", "text": fitted.note}
        for piece in fitted.pieces:
            yield block | {"mimeType": piece.media_type, "data": piece.base64}


def _bounded(text: str, folder: Path) -> str:
    if len(content := text.encode()) <= HEAD_BYTES + TAIL_BYTES:
        return text
    with closing(SavedOutput(folder)) as saved:
        saved.add(content)
        return f"{saved.text()}\n[{saved.how_to_page()}]"
