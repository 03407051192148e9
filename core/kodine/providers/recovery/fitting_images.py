"""Fits all the images of a request to a service's limits, wherever they came from."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from weakref import WeakKeyDictionary

from kodine.events import Image
from kodine.providers.messages import AssistantMessage, Message
from kodine.providers.recovery.changes import Changes, digest, limit_of, subjects
from kodine.workspace.images import (
    FittedImage,
    ImageError,
    ImageLimits,
    UnknownImageFormat,
    decode_base64,
    fit_image,
)

UNSEEN_IMAGE = "[An image was left out, because this model cannot see images.]"
REFUSED_IMAGE = "[An image was left out, because the model's service refused it.]"
OLD_IMAGE = "[An image was left out, because a request cannot hold so many.]"

# Claude takes 100 images, and Gemini a request of 20 MB. Lower limits are learnt from a refusal.
MOST_IMAGES = 100
_MOST_CHARACTERS = 16_000_000

# Gemini lacks GIF, and xAI lacks WebP too (`supported_image_media_types` in pydantic-ai).
_USUAL = ImageLimits(formats=("PNG", "JPEG"))
_SMALLER = replace(_USUAL, side=1024, size=750_000, pieces=1)
_TYPES_OF_SOME_SERVICES = tuple(f"image/{name}" for name in ("png", "jpeg", "gif", "webp", "heic"))

# Every step sends the same images again, so the work is cached. Neither cache keeps an original
# in memory once its conversation is done with it: None stands for one that needs no change.
_digests: WeakKeyDictionary[Image, str] = WeakKeyDictionary()
_copies: dict[tuple[str, str, ImageLimits], FittedImage | None] = {}
_MOST_CACHED = 3 * MOST_IMAGES


@dataclass
class FittedMessages:
    messages: list[Message] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """What the user should know of images that were left out, by a key that stays the same."""


def images_of(messages: Sequence[Message]) -> list[Image]:
    inputs = (message for message in messages if not isinstance(message, AssistantMessage))
    return [image for message in inputs for image in message.images]


def can_be_smaller(image: Image) -> bool:
    """Whether the lower limits would change the image. This blocks."""
    return _fit(image, _SMALLER) != _fit(image, _USUAL)


def fit_images(messages: Sequence[Message], changes: Changes) -> FittedMessages:
    """Each image is fitted, or a note takes its place. The newest are kept first. This blocks."""
    fitter = _Fitter(changes)
    for message in reversed(messages):
        if not isinstance(message, AssistantMessage) and message.images:
            fitted = [fitter.fit(image) for image in reversed(message.images)][::-1]
            notes = [image.note for image in fitted if image.note]
            text = "\n\n".join([message.text, *notes] if message.text else notes)
            pieces = tuple(piece for image in fitted for piece in image.pieces)
            message = replace(message, text=text, images=pieces)
        fitter.result.messages.append(message)
    fitter.result.messages.reverse()
    return fitter.result


class _Fitter:
    """Fits the images of one request in turn, and counts the room that they take."""

    def __init__(self, changes: Changes) -> None:
        self.result = FittedMessages()
        self._is_blind = "images" in subjects(changes, "setting")
        self._refused = subjects(changes, "image")
        self._smaller = subjects(changes, "smaller image")
        self._images_left = limit_of(changes, "image limit", MOST_IMAGES)
        self._characters_left = _MOST_CHARACTERS
        self._limits = replace(_USUAL, pieces=min(_USUAL.pieces, self._images_left))

    def fit(self, image: Image) -> FittedImage:
        if self._is_blind:
            return FittedImage((), UNSEEN_IMAGE)
        key = image_digest(image) if self._refused or self._smaller else ""
        if key in self._refused:
            return FittedImage((), REFUSED_IMAGE)
        if self._images_left > 0 and self._characters_left > 0:
            fitted = _fit(image, _SMALLER if key in self._smaller else self._limits)
            if not fitted.pieces:
                self.result.problems[image_digest(image)] = fitted.note.strip("[]")
            self._images_left -= len(fitted.pieces)
            self._characters_left -= sum(len(piece.base64) for piece in fitted.pieces)
            if self._images_left >= 0 and self._characters_left >= 0:
                return fitted
        self.result.problems["image count"] = (
            "The conversation has more images than a request can hold, so the oldest are left out."
        )
        return FittedImage((), OLD_IMAGE)


def image_digest(image: Image) -> str:
    return _digests.get(image) or _digests.setdefault(image, digest(image))


def _fit(image: Image, limits: ImageLimits) -> FittedImage:
    """The image within the limits, from the cache if it has been sent before."""
    key = image_digest(image), image.media_type, limits
    try:
        copy = _copies[key]
    except KeyError:
        fitted = _fit_afresh(image, limits)
        if len(_copies) >= _MOST_CACHED:
            _copies.clear()
        copy = _copies[key] = None if fitted == FittedImage((image,)) else fitted
    return copy or FittedImage((image,))


def _fit_afresh(image: Image, limits: ImageLimits) -> FittedImage:
    try:
        content = decode_base64(image)
        return fit_image(content, limits)
    except ImageError as error:
        # A service may read what Pillow cannot, as Gemini reads HEIC. If not, it will refuse.
        is_unknown = isinstance(error, UnknownImageFormat)
        if is_unknown and image.media_type in _TYPES_OF_SOME_SERVICES:
            return FittedImage((Image(image.media_type, base64.b64encode(content).decode()),))
        return FittedImage((), f"[An image was left out, because it {error}.]")
