"""The host's side of one running watcher: its reports, and requests that it catch up."""

import os

import anyio

from kodine.index.watching.reports import FileEvents
from kodine.index.workers.parent import Worker

_SYNC_SECONDS = 1


class WatcherLink:
    """Knows in which folders the watcher has seen nothing happen."""

    def __init__(self, worker: Worker, folders: frozenset[str]) -> None:
        self._worker, self._folders = worker, folders
        self._can_sync = False
        # Nothing is known of the time before the watcher started.
        self._changed = set(folders)
        self._asking = anyio.Lock()
        self._request = 0
        self._answered = anyio.Event()

    def take(self, report: FileEvents) -> None:
        self._can_sync = report.can_sync
        self._changed.update(map(os.path.dirname, report.changes.paths))
        if report.answers and report.answers == self._request:
            self._answered.set()

    def close(self) -> None:
        self._can_sync = False
        self._answered.set()

    async def sync(self) -> bool:
        """Waits until every change made so far has been reported. False if that is not certain."""
        with anyio.move_on_after(_SYNC_SECONDS):
            async with self._asking:
                if self._can_sync:
                    self._request += 1
                    self._answered = answered = anyio.Event()
                    await self._worker.send(self._request)
                    await answered.wait()
                return self._can_sync
        return False

    async def unchanged_folders(self) -> frozenset[str]:
        """The folders in which no entry has changed since the previous call."""
        if not await self.sync():
            return frozenset()
        changed, self._changed = self._changed, set()
        return self._folders - changed
