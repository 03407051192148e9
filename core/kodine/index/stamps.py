"""Tells one version of a file from the next without reading it."""

import os
import time
from typing import NamedTuple

_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50


class Version(NamedTuple):
    stamp: str
    size: int


def version_of(path: str) -> Version | None:
    """None if nothing is there. The change time moves even when a program restores the mtime."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return Version(_stamp(status), status.st_size)


def stamp_as_of(path: str, moment_ns: int | None = None) -> str:
    """A stamp to keep beside what was learnt about `path` from that moment on, by default now.

    File times are coarse, so a second write in the same tick may leave them as they are. What
    changed that recently gets an empty stamp, which matches no version and so is looked at again.
    """
    now = time.time_ns()
    try:
        status = os.stat(path)
    except OSError:
        return ""
    changed = status.st_ctime_ns
    tick = _CLOCK_TICK if changed % _SECOND else 2 * _SECOND
    return "" if (moment_ns or now) - tick < changed < time.time_ns() + tick else _stamp(status)


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_ctime_ns:x} {status.st_mtime_ns:x} {status.st_size:x} {status.st_ino:x}"
