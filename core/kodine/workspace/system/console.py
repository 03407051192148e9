"""The standard streams of a command that a person runs."""

import io
import os
import stat
import struct
import sys


def use_utf8() -> None:
    """Makes pipes and files carry UTF-8 and plain newlines on Windows, as they do elsewhere."""
    if sys.platform != "win32":
        return
    if isinstance(sys.stdin, io.TextIOWrapper) and not sys.stdin.isatty():
        # PowerShell may put a byte order mark before what it pipes.
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors, newline="\n")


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
