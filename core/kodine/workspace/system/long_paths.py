"""Reaches past the 260 characters at which Windows ends a path, unless its user lifts the limit.

Most programs that Kodine starts could not open such a path. That is why only Kodine's own files,
a look at a file's status and the search for its real path use the long form.
"""

import os
import sys

TOO_LONG = "its path is over the 260 characters that Windows allows until LongPathsEnabled is set"

_LIMIT = 260
_LONGEST_NEW_FOLDER = 247
_UNLIMITED = "\\\\?\\"


def long_form(path: str | os.PathLike[str]) -> str:
    """A spelling of an absolute path that the system takes whatever its length."""
    text = os.fspath(path)
    if sys.platform != "win32" or len(text) <= _LONGEST_NEW_FOLDER or text.startswith(_UNLIMITED):
        return text
    text = os.path.abspath(text)
    return _UNLIMITED + ("UNC" + text[1:] if text.startswith("\\\\") else text)


def may_be_too_long(path: str | os.PathLike[str]) -> bool:
    """Whether the limit may be the reason that the system cannot find a path."""
    return sys.platform == "win32" and len(os.fspath(path)) >= _LIMIT
