"""When a file last changed, by a clock that programs do not set back as they do `st_mtime`."""

import os
import sys

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.CreateFileW.restype = wintypes.HANDLE
    _INVALID_HANDLE = wintypes.HANDLE(-1).value
    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 0x80, 7, 3, 0x02000000
    _FILE_BASIC_INFO = 0
    _CHANGE_TIME = 3
    """Its place among the five 64-bit fields of `FILE_BASIC_INFO`."""
    _TICKS_BEFORE_1970 = 116_444_736_000_000_000

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """`st_ctime` is the time of creation here. A disk that keeps no other gives `st_mtime`."""
        handle = _kernel.CreateFileW(
            os.fspath(path), _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None
        )
        if handle == _INVALID_HANDLE:
            return status.st_mtime_ns
        fields = (ctypes.c_int64 * 5)()
        _kernel.GetFileInformationByHandleEx(
            wintypes.HANDLE(handle), _FILE_BASIC_INFO, fields, ctypes.sizeof(fields)
        )
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        ticks = int(fields[_CHANGE_TIME])
        return (ticks - _TICKS_BEFORE_1970) * 100 if ticks else status.st_mtime_ns

else:

    def change_time_ns(path: str | os.PathLike[str], status: os.stat_result) -> int:
        """`status` is that of the file at `path`."""
        return status.st_ctime_ns
