"""A process's share of the CPU: its cores, its priority, and a limit on its time."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfCpuTime(BaseException):
    """Not an Exception, which the interrupted code might swallow."""


def usable_cores() -> int:
    if sys.platform == "linux":
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def lower_priority(niceness: int) -> None:
    """Lowers this process's priority by `niceness`, on the scale of `nice`."""
    if sys.platform != "win32":
        os.nice(niceness)
    elif niceness > 0:
        import psutil

        # The one class below this gets no time at all while anything else is busy.
        psutil.Process().nice(psutil.BELOW_NORMAL_PRIORITY_CLASS)


def _interrupt(number: int, frame: object) -> None:
    raise OutOfCpuTime


if sys.platform == "win32":
    import _thread
    import threading
    import time

    _POLL_SECONDS = 0.1

    @contextmanager
    def cpu_time_limit(seconds: float) -> Iterator[None]:
        """Raises OutOfCpuTime in the main thread. Windows has no CPU timer, so a thread looks."""
        deadline, ended = time.process_time() + seconds, threading.Event()

        def keep_time() -> None:
            while not ended.wait(_POLL_SECONDS):
                if time.process_time() > deadline:
                    _thread.interrupt_main(signal.SIGTERM)
                    return

        signal.signal(signal.SIGTERM, _interrupt)
        timer = threading.Thread(target=keep_time)
        timer.start()
        try:
            yield
        finally:
            ended.set()
            timer.join()

else:

    @contextmanager
    def cpu_time_limit(seconds: float) -> Iterator[None]:
        """Raises OutOfCpuTime in the main thread, once the process has computed for so long."""
        signal.signal(signal.SIGPROF, _interrupt)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
