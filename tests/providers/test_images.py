"""Images are fitted to what every service takes, before they are sent."""

import io
import random
import struct
import weakref
import zlib

import PIL.Image
import pytest

from kodine.events import Image
from kodine.providers.messages import UserMessage
from kodine.providers.recovery.fitting_images import fit_images
from kodine.upstream.results import to_result
from kodine.workspace.images import ImageError, ImageLimits, fit_image
from support.command import write
from support.pictures import attached, opened, picture, pictures_in

pytestmark = pytest.mark.anyio


def saved(image, kind="PNG", **options):
    stream = io.BytesIO()
    image.save(stream, kind, **options)
    return stream.getvalue()


def claiming(width, height):
    """A tiny PNG whose header claims this size."""
    content = picture()
    header = b"IHDR" + struct.pack(">II", width, height) + content[24:29]
    return content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]


def pieces(content, **limits):
    return [opened(piece.base64) for piece in fit_image(content, ImageLimits(**limits)).pieces]


def test_a_tall_screenshot_is_cut_up_and_loses_no_row():
    rows = b"".join(bytes((row >> 8, row & 255, 0)) for row in range(9000))
    shown = pieces(saved(PIL.Image.frombytes("RGB", (1, 9000), rows)))
    assert [piece.height for piece in shown] == [1832] * 5
    seen = {piece.getpixel((0, row)) for piece in shown for row in range(piece.height)}
    assert len(seen) == 9000


@pytest.mark.parametrize(
    ("size", "expected"),
    [
        ((400, 300), [(200, 150)]),
        ((500, 20), [(194, 20), (194, 20), (192, 20)]),
        ((1, 9000), [(1, 200)] * 8),
    ],
)
def test_each_side_keeps_to_the_limit(size, expected):
    assert [piece.size for piece in pieces(picture(size), side=200)] == expected


def test_an_image_of_too_many_bytes_becomes_a_jpeg_that_fits():
    noise = PIL.Image.frombytes("RGBA", (200, 200), random.Random(1).randbytes(160_000))
    [piece] = fit_image(saved(noise), ImageLimits(size=6000)).pieces
    assert piece.media_type == "image/jpeg" and len(piece.base64) <= 8000


def test_a_photo_is_turned_as_its_camera_says():
    exif = PIL.Image.Exif()
    exif[0x0112] = 6
    assert pieces(picture((30, 10), kind="JPEG", exif=exif))[0].size == (10, 30)


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("CMYK", (0, 0, 0, 255), "TIFF", (0, 0, 0, 255)),
        ("I;16", 32768, "TIFF", (128, 128, 128, 255)),
        ("LA", (9, 0), "TIFF", (9, 9, 9, 0)),
        ("1", 1, "BMP", (255, 255, 255, 255)),
    ],
)
def test_any_kind_of_pixel_keeps_its_colour(mode, colour, kind, expected):
    [piece] = pieces(picture(colour=colour, kind=kind, mode=mode))
    assert (piece.format, piece.convert("RGBA").getpixel((0, 0))) == ("PNG", expected)


@pytest.mark.parametrize("side", [11_000, 100_000])
def test_a_decompression_bomb_is_not_decoded(side):
    with pytest.raises(ImageError, match="more than 100,000,000 pixels"):
        fit_image(claiming(side, side), ImageLimits())


def test_millions_of_short_rows_are_not_decoded():
    with pytest.raises(ImageError, match="a side of more than"):
        fit_image(claiming(1, 90_000_000), ImageLimits())


def test_the_pieces_of_an_image_share_one_limit():
    noise = PIL.Image.frombytes("L", (60, 900), random.Random(1).randbytes(54_000))
    fitted = fit_image(saved(noise), ImageLimits(side=200, total_size=15_000))
    assert len(fitted.pieces) > 1 and sum(len(p.base64) for p in fitted.pieces) <= 20_020


def test_an_image_is_not_kept_in_memory_after_its_conversation():
    image = attached(picture((7, 7)))
    fit_images([UserMessage("Look.", (image,))], frozenset())
    reference = weakref.ref(image)
    del image
    assert reference() is None


async def test_stored_and_attached_images_are_fitted_in_every_api(serve, wire):
    served = serve(wire, "Done.")
    frames = {"save_all": True, "append_images": [PIL.Image.new("RGB", (8, 8), "blue")]}
    images = (
        attached(picture((20, 4000))),
        attached(picture(kind="JPEG"), "image/png"),
        attached(picture(kind="GIF", **frames), "image/gif"),
        attached(picture(kind="WEBP"), "image/webp"),
        attached(b"<svg/>", "image/svg+xml"),
        attached(claiming(50_000, 50_000)),
        Image("image/png", "not base64!"),
    )
    for _ in range(2):
        await served.ask(UserMessage("Look.", images))
    sent = [(image.format, image.height) for image in pictures_in(served.sent)]
    assert sent == [*[("PNG", 1360)] * 3, ("JPEG", 8), ("PNG", 8), ("PNG", 8)]
    assert ("jpeg" in served.sent_text) == (wire != "ollama")
    assert "20x4000 pixels was cut into 3 pieces" in served.sent_text
    assert "first frame" in served.sent_text
    assert served.sent_text.count("An image was left out") == len(served.notices) == 3


async def test_only_the_newest_hundred_images_are_sent(serve):
    served = serve("chat", "Done.")
    await served.ask(UserMessage("", tuple(attached(picture((n, 1))) for n in range(1, 104))))
    assert [image.width for image in pictures_in(served.sent)] == list(range(4, 104))
    assert "the oldest are left out" in served.notices[0]


async def test_read_file_fits_an_image_and_refuses_a_broken_one(project, root):
    tall = picture((40, 9000))
    write(root, {"tall.png": tall, "cut.png": tall[:40], "half.png": tall[: len(tall) // 2]})
    result = await project.call("read_file", {"path": "tall.png"})
    assert [opened(image.base64).size for image in result.images] == [(40, 1832)] * 5
    assert "40x9000 pixels was cut into 5 pieces, top to bottom" in result.text
    for name in ("cut.png", "half.png"):
        result = await project.call("read_file", {"path": name})
        assert result.is_error and f"{name} is cut short" in result.text and not result.images


def test_an_upstream_image_is_fitted_too(tmp_path):
    data = attached(picture((4000, 2000), kind="BMP", mode="1")).base64
    reply = {"content": [{"type": "image", "mimeType": "image/bmp", "data": data}]}
    result = to_result(reply, False, tmp_path, str)
    [image] = result.images
    assert (image.media_type, opened(image.base64).size) == ("image/png", (2000, 1000))
    assert "scaled to 2000x1000" in result.text


def test_only_the_first_images_of_an_upstream_result_are_decoded(tmp_path):
    block = {"type": "image", "mimeType": "image/png", "data": attached(picture((2001, 1))).base64}
    result = to_result({"content": [block] * 12}, False, tmp_path, str)
    assert result.text.count("was cut into") == 10 and result.images[-1].base64 == block["data"]
