"""Finds the images in a message, as terminals write the path of a file that is dropped on them."""

import os
import re

from kodine.workspace.system import IS_WINDOWS, pathnames
from kodine.workspace.system.file_urls import path_in_url

_SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".webp")
_START = r"(?:/|~/|file://|[A-Za-z]:/)"
# An apostrophe within single quotes is written '\'' by the terminals that quote.
_PATH = re.compile(
    rf"""(?<![\w/\\@])'(?P<single>{_START}(?:'\\''|[^'\n])*)'"""
    rf"""|(?<![\w/\\@])"(?P<double>{_START}[^"\n]*)\""""
    rf"""|(?<!\S)(?P<bare>{_START}(?:\\.|[^ \t\r\n\\])*)"""
)


def dropped_images(text: str) -> list[str]:
    """The absolute paths of the existing images that the text names, each once."""
    if IS_WINDOWS:
        # A backslash parts folders there, and escapes nothing.
        text = pathnames.with_slashes(text)
    paths = [_unquoted(match) for match in _PATH.finditer(text)]
    # Some terminals paste a path with its spaces as they are.
    paths += [line.strip() for line in text.splitlines() if pathnames.isabs(line.strip())]
    images = [path for path in paths if path.lower().endswith(_SUFFIXES) and os.path.isfile(path)]
    return list(dict.fromkeys(images))


def _unquoted(match: re.Match[str]) -> str:
    if match["single"]:
        path = match["single"].replace("'\\''", "'")
    elif match["double"]:
        path = match["double"]
    else:
        path = re.sub(r"\\(.)", r"\1", match["bare"]).rstrip(".,;:!?")
    if path.startswith(("file:///", "file://localhost/")):
        return path_in_url(path)
    path = pathnames.expanduser(path)
    return path if pathnames.isabs(path) else ""
