"""The standard streams of a command that a person runs."""

import errno
import io
import os
import stat
import struct
import sys
from typing import Any, TextIO


class _Output(io.FileIO):
    def write(self, data: Any, /) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Windows calls a pipe that its reader has closed an invalid argument.
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise


def prepare_streams() -> None:
    """Makes pipes and files act on Windows as they do elsewhere, with UTF-8 and plain newlines."""
    if sys.platform != "win32":
        return
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        # PowerShell may put a byte order mark before what it pipes.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    if sys.stdout is not None and not is_terminal(sys.stdout):
        output = io.BufferedWriter(_Output(sys.stdout.fileno(), "w", closefd=False))
        sys.stdout = io.TextIOWrapper(output, "utf-8", "backslashreplace", newline="\n")
    if isinstance(sys.stderr, io.TextIOWrapper) and not is_terminal(sys.stderr):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")


def is_terminal(stream: TextIO | None) -> bool:
    """As `isatty`, which on Windows is also true of NUL."""
    if stream is None or not stream.isatty():
        return False
    if sys.platform == "win32":
        import ctypes
        import msvcrt

        handle = ctypes.c_void_p(msvcrt.get_osfhandle(stream.fileno()))
        return bool(ctypes.windll.kernel32.GetConsoleMode(handle, ctypes.byref(ctypes.c_ulong())))
    return True


def unread_bytes(descriptor: int) -> int:
    """How many bytes wait in a pipe or a file. It neither reads them nor waits."""
    status = os.fstat(descriptor)
    if stat.S_ISREG(status.st_mode):
        return status.st_size - os.lseek(descriptor, 0, os.SEEK_CUR)
    if sys.platform == "win32":
        import _winapi
        import msvcrt

        return int(_winapi.PeekNamedPipe(msvcrt.get_osfhandle(descriptor))[0])
    import fcntl
    import termios

    return int(struct.unpack("i", fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4)))[0])
