"""Looks at a file's status, with the meaning that POSIX gives to it."""

import os
import stat
import sys

from kodine.workspace.system.links import describes_link
from kodine.workspace.system.long_paths import long_form

if sys.platform == "win32":
    from kodine.workspace.system import win32_files

    def names_in(folder: str) -> list[str]:
        return os.listdir(long_form(folder))

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """When the file last changed, by a clock that programs do not set back.

        `st_ctime` is when the file was made, so this is the time that NTFS keeps besides.
        """
        changed = win32_files.change_time_ns(long_form(path))
        return changed or max(status.st_mtime_ns, status.st_ctime_ns)

    def look_at(path: str) -> tuple[os.stat_result, int, int]:
        """The result of `os.lstat`, the mode, and `change_time_ns`. A junction counts as a link."""
        found = os.lstat(long_form(path))
        if describes_link(found):
            return found, stat.S_IFLNK | stat.S_IMODE(found.st_mode), found.st_mtime_ns
        return found, found.st_mode, change_time_ns(path, found)

else:
    names_in = os.listdir

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """When the file last changed, by a clock that programs do not set back."""
        return status.st_ctime_ns

    def look_at(path: str) -> tuple[os.stat_result, int, int]:
        """The result of `os.lstat`, the mode, and `change_time_ns`."""
        found = os.lstat(path)
        return found, found.st_mode, found.st_ctime_ns
