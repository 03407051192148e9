"""Reads the path in a `file:` URL, as editors and servers spell it."""

import re
from urllib.parse import unquote, urlsplit

from kodine.workspace.system import IS_WINDOWS

_DRIVE = re.compile(r"/{0,2}([A-Za-z])[:|](?=/|$)")


def path_in_url(url: str, *, is_windows: bool = IS_WINDOWS) -> str:
    """The path, with `/`. Only on Windows does the URL's host count, as the server of a share."""
    parts = urlsplit(url.replace("\\", "/") if is_windows else url)
    path = unquote(parts.path, errors="surrogateescape")
    if not is_windows:
        return path
    if parts.netloc.lower() not in ("", "localhost"):
        path = f"//{unquote(parts.netloc)}{path}"
    path = path.replace("\\", "/")
    if drive := _DRIVE.match(path):
        return f"{drive[1].upper()}:{path[drive.end() :] or '/'}"
    return path
