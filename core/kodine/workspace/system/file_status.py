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

    def look_at(path: str) -> tuple[os.stat_result, int, int]:
        """The result of `os.lstat`, the mode, and when the file last changed, in nanoseconds.

        A junction has the mode of a link. `st_ctime` is when the file was made, and any program
        can set `st_mtime` back, so the time is the one that NTFS keeps besides.
        """
        path = long_form(path)
        found = os.lstat(path)
        if describes_link(found):
            return found, stat.S_IFLNK | stat.S_IMODE(found.st_mode), found.st_mtime_ns
        changed = win32_files.change_time_ns(path)
        return found, found.st_mode, changed or max(found.st_mtime_ns, found.st_ctime_ns)

else:
    names_in = os.listdir

    def look_at(path: str) -> tuple[os.stat_result, int, int]:
        """The result of `os.lstat`, the mode, and when the file last changed, in nanoseconds."""
        found = os.lstat(path)
        return found, found.st_mode, found.st_ctime_ns
