"""Locks on open files. A lock ends when its descriptor is closed, or its process dies.

filelock has no shared form of this lock, and takes longer to load than a write takes.
"""

import sys

if sys.platform == "win32":
    from kodine.workspace.system import win32_files
else:
    import fcntl


def lock(descriptor: int, *, shared: bool = False, wait: bool = False) -> bool:
    """Takes the lock alone, or with other sharers. False if it is held and `wait` is not set."""
    if sys.platform == "win32":
        return win32_files.lock_first_byte(descriptor, shared=shared, wait=wait)
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
