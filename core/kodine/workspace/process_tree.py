"""Finds and signals everything that a session leader started.

It also runs as a script, once Kodine has been killed, so it imports only the standard library.
"""

import os
import signal
import sys
from contextlib import suppress


def is_running(process: int) -> bool:
    try:
        os.kill(process, 0)
    except (OSError, OverflowError):
        return False
    return True


class ProcessTree:
    """A session's members and their descendants. Without /proc, only the leader's group."""

    def __init__(self, leader: int) -> None:
        self._leader = leader
        self._sessions = {leader}

    def send(self, number: int) -> bool:
        """Whether anything was still running."""
        if sys.platform != "linux":
            return _signal(-self._leader, number)
        # `timeout` and job control start groups of their own, so one group is not enough.
        return sum(_signal(-group, number) for group in self._live_groups()) > 0

    def _live_groups(self) -> set[int]:
        pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
        if self._sessions.isdisjoint(map(_session_of, pids)):
            return set()
        table = {pid: row for pid in pids if (row := _parent_group_session(pid))}
        while True:
            members = {pid for pid, (_, _, session) in table.items() if session in self._sessions}
            # Remembered, since a detached child loses its parent to the first signal.
            detached = {session for parent, _, session in table.values() if parent in members}
            if detached <= self._sessions:
                return {table[pid][1] for pid in members}
            self._sessions |= detached


def _session_of(pid: int) -> int | None:
    with suppress(OSError):
        return os.getsid(pid)
    return None


def _parent_group_session(pid: int) -> tuple[int, int, int] | None:
    with suppress(OSError, ValueError), open(f"/proc/{pid}/stat", "rb") as stat:
        state, parent, group, session = stat.read().rpartition(b")")[2].split()[:4]
        if state != b"Z":
            return int(parent), int(group), int(session)
    return None


def _signal(target: int, number: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, number)
        return True
    return False


if __name__ == "__main__":
    ProcessTree(int(sys.argv[1])).send(signal.SIGKILL)
