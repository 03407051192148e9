"""Tells one version of a file from the next without reading it."""

import os
import time
from typing import NamedTuple

from kodine.workspace.system.file_status import change_time_ns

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
    return Version(_stamp(status, change_time_ns(path, status)), status.st_size)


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
    changed = change_time_ns(path, status)
    tick = _CLOCK_TICK if changed % _SECOND else 2 * _SECOND
    is_recent = (moment_ns or now) - tick < changed < time.time_ns() + tick
    return "" if is_recent else _stamp(status, changed)


def _stamp(status: os.stat_result, changed_ns: int) -> str:
    return f"{changed_ns:x} {status.st_mtime_ns:x} {status.st_size:x} {status.st_ino:x}"
