"""Reads the `file:` URIs that editors and language servers write."""

import os
import re
from urllib.parse import unquote, unquote_to_bytes, urlsplit

from kodine.workspace.system import IS_WINDOWS

_DRIVE = re.compile(r"/?([A-Za-z]):(?=/|$)")


def path_of_uri(uri: str, *, is_windows: bool = IS_WINDOWS) -> str | None:
    """The path that a URI names. None if it is no `file:` URI.

    On Windows, `file:///C:/a`, `file:///c%3A/a` and `file://C:/a` are all in use, and a host
    stands for a share. Elsewhere the host is left out, since it can only be this machine.
    """
    parts = urlsplit(uri)
    if parts.scheme != "file":
        return None
    if not is_windows:
        return os.fsdecode(unquote_to_bytes(parts.path))
    host = "" if parts.netloc == "localhost" else parts.netloc
    path = unquote(host + parts.path).replace("\\", "/")
    if drive := _DRIVE.match(path):
        return f"{drive[1].upper()}:{path[drive.end() :] or '/'}"
    return f"//{path}" if host else path
