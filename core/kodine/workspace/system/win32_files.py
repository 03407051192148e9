"""The calls of Windows on files that Python does not offer. Import it on Windows alone."""

import sys

assert sys.platform == "win32"

import ctypes  # noqa: E402
import msvcrt  # noqa: E402
from ctypes import wintypes  # noqa: E402

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_LOCKFILE_FAIL_IMMEDIATELY = 1
_ERROR_LOCK_VIOLATION = 33
_OVERLAPPED_BYTES = 32


def lock_first_byte_shared(descriptor: int) -> bool:
    """Shares the byte that filelock locks. False if a holder has it alone."""
    handle = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))
    at_start = ctypes.create_string_buffer(_OVERLAPPED_BYTES)
    if _kernel.LockFileEx(handle, _LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, at_start):
        return True
    if (code := ctypes.get_last_error()) == _ERROR_LOCK_VIOLATION:
        return False
    raise ctypes.WinError(code)
