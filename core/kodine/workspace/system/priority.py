"""Lets background work give way to the user's own programs."""

import os
import sys


def lower_priority(niceness: int) -> None:
    """Lowers this process's priority by `niceness`, on the scale of `nice`."""
    if sys.platform != "win32":
        os.nice(niceness)
    elif niceness > 0:
        import psutil

        # The one class below this gets no time at all while anything else is busy.
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)
