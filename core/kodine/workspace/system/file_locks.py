"""Locks on open files. A lock ends when its descriptor is closed, or its process dies."""

import sys

_POLL_SECONDS = 0.001


def lock(descriptor: int, *, wait: bool = False) -> bool:
    """Takes the lock that one holder has alone. False if another has it, and `wait` is not set."""
    from filelock import lock_descriptor

    return lock_descriptor(descriptor, blocking=wait, poll_interval=_POLL_SECONDS)


def lock_shared(descriptor: int) -> bool:
    """Takes the lock together with other sharers. False if a holder has it alone.

    filelock has no shared form of this lock, so the system is asked for it.
    """
    if sys.platform == "win32":
        from kodine.workspace.system import win32_files

        return win32_files.lock_first_byte_shared(descriptor)
    import fcntl

    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
