"""A time limit for a whole process that runs no event loop."""

import signal
import sys
from collections.abc import Callable


def set_alarm(seconds: int, on_time_up: Callable[[], object]) -> Callable[[], object]:
    """Returns the function that cancels it. On Windows, `on_time_up` runs in another thread."""
    if sys.platform == "win32":
        import threading

        timer = threading.Timer(seconds, on_time_up)
        timer.daemon = True
        timer.start()
        return timer.cancel
    signal.signal(signal.SIGALRM, lambda *_: on_time_up())
    signal.alarm(seconds)
    return lambda: signal.alarm(0)
