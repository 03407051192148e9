"""Small real images for tests, and the images that a request holds."""

import base64
import io
import json
import re

import PIL.Image

from kodine.events import Image


def picture(size=(8, 8), colour="red", kind="PNG", mode="RGB", **options):
    """The bytes of an image file of one colour."""
    stream = io.BytesIO()
    PIL.Image.new(mode, size, colour).save(stream, kind, **options)
    return stream.getvalue()


def attached(content, media_type="image/png"):
    return Image(media_type, base64.b64encode(content).decode())


def opened(text):
    """Decodes an image in either alphabet of base64."""
    return PIL.Image.open(io.BytesIO(base64.urlsafe_b64decode(text)))


def pictures_in(request):
    """Each PNG or JPEG in a request's body, whatever its API."""
    found = re.findall(r'[",]((?:iVBORw0KGg|[/_]9j[/_])[\w+/=-]+)"', json.dumps(request))
    return [opened(text) for text in found]
