"""When a file last changed, by a clock that programs do not set back as they do `st_mtime`."""

import os
import sys

if sys.platform == "win32":
    from kodine.workspace.system import win32_files

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """`st_ctime` is the time of creation here. A disk that keeps no other gives `st_mtime`."""
        return win32_files.change_time_ns(os.fspath(path)) or status.st_mtime_ns

else:

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """`status` is that of the file at `path`."""
        return status.st_ctime_ns
