"""Tells links from files and folders, and reads where they lead."""

import os
import stat
import sys


def is_link(path: str | os.PathLike[str]) -> bool:
    """Whether it is a symbolic link, or a junction, which `os.path.islink` takes for a folder."""
    try:
        return describes_link(os.lstat(path))
    except (OSError, ValueError):
        return False


def link_target(path: str) -> str | None:
    """The text of a link, which is not followed. None for anything else."""
    try:
        return os.readlink(path) if is_link(path) else None
    except (OSError, ValueError):
        return None


def link_destination(path: str | os.PathLike[str]) -> str | None:
    """As `link_target`, but spelled as an ordinary path, with `/`."""
    target = link_target(os.fspath(path))
    if sys.platform == "win32" and target:
        return target.replace("\\", "/").replace("//?/UNC/", "//").removeprefix("//?/")
    return target


def describes_link(status: os.stat_result) -> bool:
    """As `is_link`, for a result of `os.lstat`."""
    if sys.platform == "win32" and status.st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return True
    return stat.S_ISLNK(status.st_mode)
