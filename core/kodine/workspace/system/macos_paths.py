"""Reads the other ways to a file that macOS has. It looks at no disk, so it runs on any system."""

import re

from kodine.errors import ToolError

_DATA_VOLUME = re.compile(r"(?i)/System/Volumes/Data(?=/)")
_SPECIAL_WAY = re.compile(r"(?i)(^/+\.(vol|file|nofollow|resolve)|/\.\.namedfork)(?=/|\Z)")


def without_data_volume(path: str) -> str:
    """The usual path of a file on the data volume, if a firmlink shows it there.

    A firmlink is no symbolic link, so `realpath` leaves both `/Users` and
    `/System/Volumes/Data/Users` as they are.
    """
    volume = _DATA_VOLUME.match(path)
    return path[volume.end() :] if volume else path


def check_ordinary(path: str) -> None:
    """Raises ToolError if an absolute path reaches a file by its number, or names a fork of one."""
    if special := _SPECIAL_WAY.search(path):
        raise ToolError(
            f"{path} cannot be used as a path: with {special[1].lstrip('/')}, macOS reaches a "
            "file under another name than its own. Write the file's ordinary path."
        )
