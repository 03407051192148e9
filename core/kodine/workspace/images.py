"""Scales and converts an image to what model services take. Pillow loads at the first image."""

import base64
import io
import math
import threading
import warnings
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kodine.events import Image

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MOST_PIXELS = 100_000_000
"""A file of a few kilobytes can claim any size, and decoding takes up to 4 bytes a pixel."""
_LONGEST_SIDE = 1_000_000
"""Each row of pixels takes memory of its own, however short it is."""
_ONE_AT_A_TIME = threading.Lock()
"""The largest image takes 900 MB to scale, and a model may read many images at once."""

# Pillow reads many more, some by running another program.
_READABLE_FORMATS = ("PNG", "JPEG", "GIF", "WEBP", "BMP", "TIFF", "AVIF", "ICO")
_LONG_SHAPE = 2.5
"""An image with a side this many times the other is cut up, since scaling would blur its text."""
_OVERLAP = 40
"""The pixels that two pieces share, so that each line of text is whole in one of them."""
_ORIENTATION_TAG = 0x0112


@dataclass(frozen=True)
class ImageLimits:
    """What an image must keep to. The defaults suit every service that we know."""

    # Claude takes 8,000 pixels, but only 2,000 once a request holds over 20 images
    # (anthropics/claude-code issue 34025). One limit keeps earlier images the same throughout.
    side: int = 2000
    # As base64 this is 4 MB, below the 5 MB that Claude takes.
    size: int = 3_000_000
    pieces: int = 8
    # As base64, all the pieces together stay below the 5 MB that one result may hold.
    total_size: int = 3_700_000
    formats: tuple[str, ...] = ("PNG", "JPEG", "GIF", "WEBP")


@dataclass(frozen=True)
class FittedImage:
    """An image within its limits: one piece, or several of a very long one."""

    pieces: tuple[Image, ...]
    note: str = ""
    """Tells the model how the pieces differ from the original. Empty if they show the same."""


class ImageError(Exception):
    """The image cannot be used. The text continues a sentence that begins with its name."""


class UnknownImageFormat(ImageError):
    """The data does not begin like any image that Kodine reads."""


def fit_image(content: bytes, limits: ImageLimits) -> FittedImage:
    """Checks an image and brings it within the limits. One that fits keeps its bytes.

    This blocks, for up to a few seconds on the largest images.
    """
    with _ONE_AT_A_TIME:
        try:
            return _fitted(content, limits)
        except ImageError:
            raise
        except Exception as error:  # Pillow raises many kinds on bad pixels, frames and EXIF data.
            raise ImageError(f"is cut short or corrupt ({error})") from None


def _fitted(content: bytes, limits: ImageLimits) -> FittedImage:
    picture = _decode(content)
    kind = picture.format or ""
    is_turned = picture.getexif().get(_ORIENTATION_TAG, 1) != 1
    is_animated = kind in ("GIF", "WEBP", "PNG") and getattr(picture, "is_animated", False)
    is_small = max(picture.size) <= limits.side and len(content) <= limits.size
    if is_small and kind in limits.formats and not is_turned and not is_animated:
        return FittedImage((_as_image(kind, content),))

    picture = _upright(picture)
    original_size = picture.size
    picture = _scaled(picture, _scale_for(picture.size, limits))
    is_photo = kind in ("JPEG", "MPO", "AVIF")
    while True:
        parts = _cut(picture, limits.side)
        room = min(limits.size, limits.total_size // len(parts))
        encoded = [_encode(part, is_photo, room) for part in parts]
        if all(len(data) <= room for _, data in encoded):
            break
        picture = _scaled(picture, 0.75)
    pieces = tuple(_as_image(*piece) for piece in encoded)
    return FittedImage(pieces, _note(original_size, picture.size, len(pieces), is_animated))


def decode_base64(image: Image) -> bytes:
    """The bytes of an image. Line breaks and a `data:` prefix, which some senders add, are fine."""
    text = "".join(image.base64.rpartition(",")[2].split())
    try:
        content = base64.b64decode(text + "=" * (-len(text) % 4), altchars=b"-_", validate=True)
    except ValueError:
        raise ImageError("is not valid base64") from None
    if not content:
        raise ImageError("is empty")
    return content


def _decode(content: bytes) -> "Picture":
    import PIL.Image

    too_large = ImageError(f"has more than {MOST_PIXELS:,} pixels")
    # Our own limit stands in for this warning.
    warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)
    try:
        picture = PIL.Image.open(io.BytesIO(content), formats=_READABLE_FORMATS)
    except PIL.UnidentifiedImageError:
        raise UnknownImageFormat("is cut short, corrupt or in an unknown format") from None
    except PIL.Image.DecompressionBombError:
        raise too_large from None
    if picture.width * picture.height > MOST_PIXELS:
        raise too_large
    if max(picture.size) > _LONGEST_SIDE:
        raise ImageError(f"has a side of more than {_LONGEST_SIDE:,} pixels")
    picture.load()
    return picture


def _upright(picture: "Picture") -> "Picture":
    """The picture as a viewer shows it, in a mode that can be scaled smoothly."""
    from PIL import ImageOps

    ImageOps.exif_transpose(picture, in_place=True)
    if picture.mode.startswith("I;16"):  # A plain conversion would clip nearly all of it to white.
        picture = picture.convert("I").point(lambda value: value / 256).convert("L")
    mode = "RGBA" if picture.has_transparency_data else "RGB"
    return picture if picture.mode in (mode, "L") else picture.convert(mode)


def _scale_for(size: tuple[int, int], limits: ImageLimits) -> float:
    short, long = sorted(size)
    pieces = limits.pieces if long > short * _LONG_SHAPE else 1
    longest = pieces * (limits.side - _OVERLAP) + _OVERLAP
    return min(1, limits.side / short, longest / long)


def _scaled(picture: "Picture", scale: float) -> "Picture":
    from PIL.Image import Resampling

    if scale == 1:
        return picture
    size = max(1, round(picture.width * scale)), max(1, round(picture.height * scale))
    return picture.resize(size, Resampling.LANCZOS, reducing_gap=3)


def _cut(picture: "Picture", side: int) -> list["Picture"]:
    """Equal pieces along the longer side, none of them longer than `side`."""
    width, height = picture.size
    length = max(width, height)
    if length <= side:
        return [picture]
    count = math.ceil((length - _OVERLAP) / (side - _OVERLAP))
    step = math.ceil((length - _OVERLAP) / count)
    pieces = []
    for start in range(0, step * count, step):
        end = min(start + step + _OVERLAP, length)
        box = (0, start, width, end) if height > width else (start, 0, end, height)
        pieces.append(picture.crop(box))
    return pieces


def _encode(picture: "Picture", is_photo: bool, room: int) -> tuple[str, bytes]:
    """PNG keeps text sharp, so JPEG is only for photos and for what is too large as PNG."""
    import PIL.Image

    if not is_photo:
        stream = io.BytesIO()
        picture.save(stream, "PNG", compress_level=3, icc_profile=None)
        if stream.tell() <= room:
            return "PNG", stream.getvalue()
    if picture.mode == "RGBA":
        white = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(white, picture).convert("RGB")
    stream = io.BytesIO()
    picture.save(stream, "JPEG", quality=85)
    return "JPEG", stream.getvalue()


def _as_image(kind: str, content: bytes) -> Image:
    return Image(f"image/{kind.lower()}", base64.b64encode(content).decode())


def _note(before: tuple[int, int], after: tuple[int, int], pieces: int, is_animated: bool) -> str:
    changes = []
    if is_animated:
        changes.append("reduced to its first frame")
    if after != before:
        changes.append(f"scaled to {after[0]}x{after[1]}")
    if pieces > 1:
        order = "top to bottom" if after[1] > after[0] else "left to right"
        changes.append(f"cut into {pieces} pieces, {order}, which overlap by {_OVERLAP} pixels")
    if not changes:
        return ""
    return f"[The image of {before[0]}x{before[1]} pixels was {' and '.join(changes)}.]"
