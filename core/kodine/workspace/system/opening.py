"""Opens files as bytes, without the traps that `os.open` has on one system or another."""

import errno
import os
import sys
from contextlib import suppress
from typing import BinaryIO

if sys.platform == "win32":
    # Without this flag, the C library changes line endings and stops at a Ctrl-Z.
    _BINARY = os.O_BINARY
    _NOT_BLOCKING = 0
    _NOT_FOLLOWING = 0
else:
    _BINARY = 0
    _NOT_BLOCKING = os.O_NONBLOCK
    _NOT_FOLLOWING = os.O_NOFOLLOW


def open_descriptor(path: str | os.PathLike[str], flags: int, mode: int = 0o600) -> int:
    """Like `os.open`, but bytes pass unchanged, and a new file is private by default."""
    return os.open(path, flags | _BINARY, mode)


def open_without_blocking(
    path: str | os.PathLike[str], *, follow_link: bool = True, buffering: int = -1
) -> BinaryIO:
    """Opens a file for reading, and does not wait for a writer if a pipe has taken its place.

    A read from such a pipe may return None. Raises OSError, also for a link that is not followed.
    """
    flags = _NOT_BLOCKING
    if not follow_link:
        if not _NOT_FOLLOWING and os.path.islink(path):
            raise OSError(errno.ELOOP, "it is a link", os.fspath(path))
        flags |= _NOT_FOLLOWING
    return open(path, "rb", buffering, opener=lambda name, usual: os.open(name, usual | flags))


def open_for_appending(path: str | os.PathLike[str]) -> BinaryIO:
    """Opens a log that several processes share. Each write goes to its end in one piece."""
    if sys.platform == "win32":
        from kodine.workspace.system import win32_files

        # The C library appends by a seek and then a write, and another process can come between.
        descriptor = win32_files.open_for_appending(os.fspath(path))
    else:
        descriptor = open_descriptor(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT)
    return open(descriptor, "wb", buffering=0)


def flush_to_disk(descriptor: int) -> None:
    """Makes sure that what was written reaches the disk before any later change does."""
    if sys.platform == "darwin":
        import fcntl

        # After a plain fsync, macOS lets the drive store a rename before the content.
        f_barrierfsync = 85
        with suppress(OSError):
            fcntl.fcntl(descriptor, f_barrierfsync)
            return
    os.fsync(descriptor)
