"""Keeps a watcher on the project's folders, and tells the tracker when it can be trusted.

While it cannot, each query sweeps the project, so a gap in watching costs time but no accuracy.
"""

import logging
import os
import time
from pathlib import Path
from typing import assert_never

import anyio

from kodine.index.state.tracker import Tracker
from kodine.index.watching.folders import survey
from kodine.index.watching.link import WatcherLink
from kodine.index.watching.reports import HEARTBEAT_SECONDS, EventsLost, FileEvents, Refused, Report
from kodine.index.workers.parent import Worker, WorkerError, start_worker
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.ripgrep import Ripgrep

_START_SECONDS = 60
_SETTLE_SECONDS = 0.2
_MIN_POLL_SECONDS = 10
_POLL_SHARE = 0.005
"""The share of the time that checking up on the watcher may take."""

logger = logging.getLogger(__name__)


class WatcherSupervisor:
    def __init__(self, root: Path, ripgrep: Ripgrep, tracker: Tracker) -> None:
        self._root, self._ripgrep, self._tracker = root, ripgrep, tracker
        self._refusal = ""
        self._survey_seconds = 0.0
        self._link: WatcherLink | None = None

    async def unchanged_folders(self) -> frozenset[str]:
        """The folders in which it is certain that no entry has changed since the previous call."""
        return await self._link.unchanged_folders() if self._link else frozenset()

    async def run(self) -> None:
        while not self._refusal:
            try:
                await self._watch_until_outdated()
            finally:
                self._tracker.stop_trusting()
                if self._link:
                    self._link.close()
            await anyio.sleep(_SETTLE_SECONDS + self._survey_seconds)
        logger.warning(
            "Cannot watch %s (%s), so the symbol index polls instead, which slows its queries. "
            "On Linux, raise fs.inotify.max_user_watches and restart Kodine.",
            self._root.as_posix(),
            self._refusal,
        )
        while True:
            self._tracker.note_anything()
            await anyio.sleep(self._poll_seconds)

    @property
    def _poll_seconds(self) -> float:
        return max(_MIN_POLL_SECONDS, self._survey_seconds / _POLL_SHARE)

    async def _watch_until_outdated(self) -> None:
        started = time.monotonic()
        folders = (await survey(self._root, self._ripgrep)).folders
        self._survey_seconds = time.monotonic() - started
        if not folders:
            self._refusal = "its name is not UTF-8"
            return
        async with start_worker("watching.worker") as watcher:
            self._link = link = WatcherLink(watcher, folders)
            await watcher.send(folders)
            with anyio.fail_after(_START_SECONDS):
                if not self._take(await watcher.receive(), link):
                    return
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._listen, watcher, link, tasks.cancel_scope)
                await self._vouch_for(folders, link)
                tasks.cancel_scope.cancel()

    async def _vouch_for(self, watched: frozenset[str], link: WatcherLink) -> None:
        """Returns once other folders need watching."""
        # Surveying after the watcher started leaves no moment that neither of them saw.
        while (layout := await survey(self._root, self._ripgrep)).folders == watched:
            if not self._tracker.reshaped.is_set():
                self._tracker.trust_watcher(
                    layout.blind_spots, link.sync if layout.is_complete else None
                )
            with anyio.move_on_after(self._poll_seconds):
                await self._tracker.reshaped.wait()
                await anyio.sleep(_SETTLE_SECONDS + self._survey_seconds)
        self._tracker.stop_trusting()

    async def _listen(
        self, watcher: Worker, link: WatcherLink, watching: anyio.CancelScope
    ) -> None:
        try:
            while True:
                with anyio.fail_after(3 * HEARTBEAT_SECONDS):
                    report = await watcher.receive()
                if not self._take(report, link):
                    break
        except (TimeoutError, WorkerError):
            logger.info("The file watcher fell silent, and is being replaced.")
        finally:
            link.close()
            self._tracker.note_reshaped()
            watching.cancel()

    def _take(self, report: Report, link: WatcherLink) -> bool:
        """Whether the watcher is still of use."""
        match report:
            case FileEvents(changes):
                self._tracker.note_files(changes.paths)
                moved = map(os.path.basename, changes.moved_folders)
                if changes.may_lack_some or any(name not in ALWAYS_SKIPPED for name in moved):
                    self._tracker.note_reshaped()
                link.take(report)
                return True
            case Refused(reason):
                self._refusal = reason
                return False
            case EventsLost():
                return False
            case _:
                assert_never(report)
