"""Remembers which network shares the user has chosen, so that no other one is touched.

Windows sends the user's credentials to any server whose path a program so much as looks at. A
share is therefore closed until the user opens a project on it, maps it, or allows it by a rule.
Other systems reach a share only through a mount, so nothing is closed there.
"""

import os
import sys
from contextlib import suppress

from kodine.errors import ToolError
from kodine.workspace.system import links, windows_paths
from kodine.workspace.system.long_paths import long_form

_FOLDER_VARIABLES = (
    *("USERPROFILE", "LOCALAPPDATA", "TEMP", "CLAUDE_CONFIG_DIR", "OPENCODE_CONFIG"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_CACHE_HOME"),
)

_open_shares: set[str] = set()


def open_share_of(path: str | os.PathLike[str]) -> None:
    """Lets this process touch the share that holds a path which the user chose."""
    if share := _share_of(path):
        _open_shares.add(share)


def is_closed(path: str | os.PathLike[str]) -> bool:
    """Whether even a look at the path must be avoided. It judges the text alone."""
    share = _share_of(path)
    return share is not None and share not in _open_shares and share not in _users_shares()


def closed_end(path: str | os.PathLike[str]) -> str | None:
    """The path if its share is closed, or the place on a closed share that its links lead to."""
    if is_closed(path):
        return os.fspath(path)
    if sys.platform == "win32":
        # A path that has no plain form is refused elsewhere.
        with suppress(ToolError):
            plain = windows_paths.plain_path(os.path.abspath(path), "C:/")
            end = windows_paths.path_on_share(plain, lambda at: links.link_target(long_form(at)))
            return end if end and is_closed(end) else None
    return None


def check_open(path: str) -> None:
    if is_closed(path):
        raise ToolError(
            f"{path} is on a network share, and was not touched, since Windows would send the "
            "user's credentials to that server. The user can map the share to a drive, or add "
            f'"permission": {{"external_directory": {{"{_share_of(path)}/*": "allow"}}}} to '
            "their configuration."
        )


def _share_of(path: str | os.PathLike[str]) -> str | None:
    if sys.platform == "win32":
        # Windows takes any mix of the two slashes, and a prefix may hide a share as well.
        text = os.fspath(path).replace("\\", "/")
        if text.startswith(("//", "/??/")):
            try:
                return windows_paths.share_of(windows_paths.plain_path(text, "C:/"))
            except ToolError:
                return windows_paths.share_of(text) or text
    return None


def _users_shares() -> list[str | None]:
    """Those of the current folder and of the user's own folders."""
    folders = [os.getcwd(), *(os.environ.get(name, "") for name in _FOLDER_VARIABLES)]
    return [_share_of(folder) for folder in folders]
