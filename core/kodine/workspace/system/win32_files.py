"""The calls of Windows on files that Python does not offer. Import it on Windows alone."""

import sys

assert sys.platform == "win32"

import ctypes  # noqa: E402
import msvcrt  # noqa: E402
import os  # noqa: E402
import stat  # noqa: E402
from collections.abc import Iterator  # noqa: E402
from contextlib import contextmanager  # noqa: E402
from ctypes import wintypes  # noqa: E402

_FILE_READ_DATA = 0x1
_FILE_APPEND_DATA = 0x4
_FILE_READ_ATTRIBUTES = 0x80
_FILE_WRITE_ATTRIBUTES = 0x100
_SYNCHRONIZE = 0x100000
_SHARE_NOTHING, _SHARE_ALL = 0, 7
_OPEN_EXISTING, _OPEN_ALWAYS = 3, 4
_FILE_FLAG_BACKUP_SEMANTICS = 0x2000000
_FILE_BASIC_INFO, _FILE_STREAM_INFO = 0, 7
_OWNER_AND_DACL = 0x1 | 0x4
_LOCKFILE_FAIL_IMMEDIATELY = 1

_ERROR_INVALID_FUNCTION = 1
_ERROR_SHARING_VIOLATION = 32
_ERROR_LOCK_VIOLATION = 33
_ERROR_NOT_SUPPORTED = 50
_ERROR_MORE_DATA = 234

_OVERLAPPED_BYTES = 32
_LARGEST_DESCRIPTOR_BYTES = 1 << 16
_TICKS_BEFORE_1970 = 116_444_736_000_000_000
_NANOSECONDS_PER_TICK = 100

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateFileW.restype = wintypes.HANDLE
_security = ctypes.WinDLL("advapi32", use_last_error=True)


class _BasicInfo(ctypes.Structure):
    """FILE_BASIC_INFO. When it is set, a field of 0 leaves the file's own value."""

    _fields_ = (
        ("created", ctypes.c_int64),
        ("accessed", ctypes.c_int64),
        ("written", ctypes.c_int64),
        ("changed", ctypes.c_int64),
        ("attributes", wintypes.DWORD),
    )


def lock_first_byte_shared(descriptor: int) -> bool:
    """Shares the byte that filelock locks. False if a holder has it alone."""
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    at_start = ctypes.create_string_buffer(_OVERLAPPED_BYTES)
    if _kernel.LockFileEx(handle, _LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, at_start):
        return True
    if (code := ctypes.get_last_error()) == _ERROR_LOCK_VIOLATION:
        return False
    raise ctypes.WinError(code)


def open_for_appending(path: str) -> int:
    """A descriptor whose every write goes to the end in one step."""
    access = _FILE_APPEND_DATA | _FILE_READ_ATTRIBUTES | _SYNCHRONIZE
    return msvcrt.open_osfhandle(_open(path, access, _SHARE_ALL, _OPEN_ALWAYS), os.O_NOINHERIT)


def is_held_open(path: str) -> bool:
    """Whether any program has the file open, so that it cannot be opened alone."""
    try:
        with _opened(path, _FILE_READ_DATA, _SHARE_NOTHING):
            return False
    except OSError as error:
        return error.winerror == _ERROR_SHARING_VIOLATION


def change_time_ns(path: str) -> int | None:
    """When the file's content or metadata last changed. None if the disk does not tell."""
    try:
        ticks: int = _basic_info(path).changed
    except OSError:
        return None
    return (ticks - _TICKS_BEFORE_1970) * _NANOSECONDS_PER_TICK if ticks else None


def has_alternate_streams(path: str) -> bool:
    streams = (wintypes.DWORD * 256)()
    with _opened(path, _FILE_READ_ATTRIBUTES) as handle:
        size = ctypes.sizeof(streams)
        if _kernel.GetFileInformationByHandleEx(handle, _FILE_STREAM_INFO, streams, size):
            # The first field of the first entry is the distance to the next one.
            return bool(streams[0])
        # Any other error comes from a disk that has no streams.
        return ctypes.get_last_error() == _ERROR_MORE_DATA


def owner_and_acl(path: str) -> bytes:
    """In a form that serves only to compare two files. Empty on a disk that has neither."""
    descriptor, needed = ctypes.create_string_buffer(_LARGEST_DESCRIPTOR_BYTES), wintypes.DWORD()
    size = len(descriptor)
    if _security.GetFileSecurityW(path, _OWNER_AND_DACL, descriptor, size, ctypes.byref(needed)):
        return descriptor.raw[: needed.value]
    if (code := ctypes.get_last_error()) in (_ERROR_INVALID_FUNCTION, _ERROR_NOT_SUPPORTED):
        return b""
    raise ctypes.WinError(code)


def copy_attributes_and_creation_time(original: str, draft: str) -> bool:
    """False if an attribute cannot be given in this way, as compression and encryption cannot."""
    plain = stat.FILE_ATTRIBUTE_ARCHIVE | stat.FILE_ATTRIBUTE_NORMAL
    settable = (
        stat.FILE_ATTRIBUTE_HIDDEN
        | stat.FILE_ATTRIBUTE_SYSTEM
        | stat.FILE_ATTRIBUTE_NOT_CONTENT_INDEXED
    )
    wanted = _basic_info(original)
    attributes = (wanted.attributes & settable) | stat.FILE_ATTRIBUTE_ARCHIVE
    given = _BasicInfo(created=wanted.created, attributes=attributes)
    with _opened(draft, _FILE_WRITE_ATTRIBUTES) as handle:
        info, size = ctypes.byref(given), ctypes.sizeof(given)
        if not _kernel.SetFileInformationByHandle(handle, _FILE_BASIC_INFO, info, size):
            return False
    return bool(_basic_info(draft).attributes | plain == wanted.attributes | plain)


def _basic_info(path: str) -> _BasicInfo:
    found = _BasicInfo()
    with _opened(path, _FILE_READ_ATTRIBUTES) as handle:
        info, size = ctypes.byref(found), ctypes.sizeof(found)
        if not _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, info, size):
            raise ctypes.WinError(ctypes.get_last_error())
    return found


@contextmanager
def _opened(path: str, access: int, sharing: int = _SHARE_ALL) -> Iterator[wintypes.HANDLE]:
    handle = wintypes.HANDLE(_open(path, access, sharing, _OPEN_EXISTING))
    try:
        yield handle
    finally:
        _kernel.CloseHandle(handle)


def _open(path: str, access: int, sharing: int, creation: int) -> int:
    # The flag lets a folder be opened too.
    flags = _FILE_FLAG_BACKUP_SEMANTICS
    handle: int = _kernel.CreateFileW(path, access, sharing, None, creation, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        raise ctypes.WinError(ctypes.get_last_error())
    return handle
