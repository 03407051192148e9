"""Finds and signals everything that a session leader started, on Linux and macOS.

It also runs as a script, once Kodine has been killed, so it imports nothing of Kodine.
"""

import os
import signal
import sys
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

_MOST_IDS_TRIED = 100_000

if sys.platform == "win32":

    def is_running(process: int) -> bool:
        import psutil

        return 0 < process < 2**31 and psutil.pid_exists(process)

else:

    def is_running(process: int) -> bool:
        try:
            os.kill(process, 0)
        except (OSError, OverflowError):
            return False
        return True

    class _Process(NamedTuple):
        parent: int | None
        group: int
        session: int

    class ProcessTree:
        """A session's members and their descendants."""

        def __init__(self, leader: int) -> None:
            self._leader = leader
            self._sessions = {leader}
            self.is_complete = True
            """False if the system lists no processes, which hides those in a new session."""

        def terminate(self) -> bool:
            """Asks all to end. Returns whether any was running."""
            return self._send(signal.SIGTERM)

        def kill(self) -> bool:
            """Ends all at once. Returns whether any was running."""
            return self._send(signal.SIGKILL)

        def kill_leader(self) -> None:
            """Ends the leader and its group, which takes no search."""
            _signal_group(self._leader, signal.SIGKILL)

        def is_running(self) -> bool:
            return self._send(0)

        def close(self) -> None:
            """Nothing is held open."""

        def _send(self, number: int) -> bool:
            # `timeout` and job control start groups of their own, so one group is not enough.
            signalled = [_signal_group(group, number) for group in self._live_groups()]
            return any(signalled)

        def _live_groups(self) -> set[int]:
            table = self._table()
            while True:
                members = {pid for pid, row in table.items() if row.session in self._sessions}
                # Remembered, since a detached child loses its parent to the first signal.
                detached = {row.session for row in table.values() if row.parent in members}
                if detached <= self._sessions:
                    return {table[pid].group for pid in members}
                self._sessions |= detached

        def _table(self) -> dict[int, _Process]:
            """The live processes by id, or none if the tree has no member."""
            if sys.platform == "linux":
                if not (listed := _ids_in_proc()):
                    self.is_complete = False
                    return _table_without_parents(_ids_since(self._leader), self._leader)
                # Most programs leave nothing behind, and loading psutil takes longer than they run.
                if not self._has_member_among(listed):
                    return {}
            import psutil

            pids = psutil.pids()
            return _table_with_parents(pids) if self._has_member_among(pids) else {}

        def _has_member_among(self, pids: Iterable[int]) -> bool:
            return not self._sessions.isdisjoint(map(_session_of, pids))

    def _ids_in_proc() -> list[int]:
        """Empty if /proc is missing, or lists the processes of another container."""
        with suppress(OSError):
            pids = [int(name) for name in os.listdir("/proc") if name.isdigit()]
            if os.getpid() in pids:
                return pids
        return []

    def _table_with_parents(pids: Iterable[int]) -> dict[int, _Process]:
        import psutil

        table = {}
        for pid in pids:
            with suppress(OSError, psutil.Error):
                process = psutil.Process(pid)
                with process.oneshot():
                    if process.status() != psutil.STATUS_ZOMBIE:
                        table[pid] = _Process(process.ppid(), os.getpgid(pid), os.getsid(pid))
        return table

    def _table_without_parents(pids: Iterable[int], session: int) -> dict[int, _Process]:
        table = {}
        for pid in pids:
            with suppress(OSError):
                if os.getsid(pid) == session:
                    table[pid] = _Process(None, os.getpgid(pid), session)
        return table

    def _ids_since(first: int) -> list[int]:
        """The ids that Linux has given out since `first`, as far as they can be tried quickly.

        It counts upwards for processes and threads alike, so a new thread has the latest id.
        """
        probe = threading.Thread()
        probe.start()
        probe.join()
        latest = probe.native_id or first
        if first <= latest <= first + _MOST_IDS_TRIED:
            return list(range(first, latest + 1))
        # The count has gone far, or has started again from the bottom.
        half = _MOST_IDS_TRIED // 2
        return [*range(first, first + half), *range(max(latest - half, 1), latest)]

    def _session_of(pid: int) -> int | None:
        with suppress(OSError):
            return os.getsid(pid)
        return None

    def _signal_group(group: int, number: int) -> bool:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(group, number)
            return True
        return False

    if __name__ == "__main__":
        ProcessTree(int(sys.argv[1])).kill()
