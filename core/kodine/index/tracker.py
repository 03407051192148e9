"""Brings the ledger up to date before a query, doing as little as the hints allow."""

import os
import stat
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import anyio
from anyio import to_thread

from kodine.index.languages import SUFFIXES
from kodine.index.ledger import Ledger
from kodine.index.stamps import version_of
from kodine.workspace.ripgrep import Output, Ripgrep

IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_FEW_SPOTS = 32
"""Looking at so many takes less time than handing them to a thread."""
_KEPT_SEARCHES = 8
_MAX_KEPT_BYTES = 1 << 20


def only_suffixes(suffixes: Iterable[str]) -> list[str]:
    """Arguments for ripgrep. Unlike a glob, a type leaves the ignore rules in force."""
    return [*(f"--type-add=indexed:*{suffix}" for suffix in suffixes), "--type=indexed"]


class Signal:
    """An event that can be waited for again. It is never lost, but several may count as one."""

    def __init__(self) -> None:
        self._event = anyio.Event()

    def set(self) -> None:
        self._event.set()

    def is_set(self) -> bool:
        return self._event.is_set()

    async def wait(self) -> None:
        await self._event.wait()
        self._event = anyio.Event()


class Tracker:
    """With no watcher, every refresh is a sweep: list the project and stat each source file."""

    def __init__(self, root: Path, ripgrep: Ripgrep, ledger: Ledger) -> None:
        self._root, self._ripgrep, self._ledger = root, ripgrep, ledger
        self._prefix = os.path.join(root, "")
        self._lock = anyio.Lock(fast_acquire=True)
        self._touched: set[str] = set()
        self._needs_sweep = True
        self._blind_spots: dict[str, str] | None = None
        """None unless a watcher covers the project."""
        self._sync: Callable[[], Awaitable[bool]] | None = None
        self._has_command_run = False
        self._searches: dict[tuple[str, ...], Output] = {}
        """The latest searches since any file changed. A change replaces the dictionary."""
        self.changed = Signal()
        self.reshaped = Signal()
        """The set of folders to watch may have changed."""
        self.gap = ""
        """Why the last listing was incomplete, if it was."""

    def note_files(self, absolute_paths: Iterable[str]) -> None:
        for absolute in absolute_paths:
            self._searches = {}
            if os.path.basename(absolute) in IGNORE_FILES:
                self.note_reshaped()
            elif absolute.endswith(SUFFIXES) and absolute.startswith(self._prefix):
                self._touched.add(absolute.removeprefix(self._prefix))
                self.changed.set()
            with suppress(OSError):
                # A file with hard links has changed under other names too.
                if (status := os.stat(absolute)).st_nlink > 1 and stat.S_ISREG(status.st_mode):
                    self.note_anything()

    def note_written(self, paths: Iterable[Path]) -> None:
        self.note_files(map(os.path.realpath, paths))

    def note_command_ran(self) -> None:
        """The next refresh waits for the watcher's reports, or sweeps if it cannot rely on them."""
        self._has_command_run = True

    def note_anything(self) -> None:
        self._searches = {}
        self._needs_sweep = True
        self.changed.set()

    def note_reshaped(self) -> None:
        self.stop_trusting()
        self.reshaped.set()

    def trust_watcher(
        self, blind_spots: dict[str, str], sync: Callable[[], Awaitable[bool]] | None = None
    ) -> None:
        """From now on every change is reported, except to these paths, given with their stamps.

        `sync` waits for the reports that are on their way, and says whether all have come.
        """
        self._blind_spots, self._sync = blind_spots, sync
        self.note_anything()

    def stop_trusting(self) -> None:
        self._blind_spots = None

    async def refresh(self) -> bool:
        """Returns whether it looked at every file, and did not rely on the watcher."""
        async with self._lock:
            if self._has_command_run:
                await self._catch_up_with_commands()
            if spots := self._blind_spots:
                if len(spots) <= _FEW_SPOTS:
                    has_changed = _any_changed(spots)
                else:
                    has_changed = await to_thread.run_sync(_any_changed, spots)
                if has_changed:
                    self.note_reshaped()
            touched, self._touched = self._touched, set()
            # Only ripgrep can tell whether a new file belongs to the project.
            has_new_file = any(path not in self._ledger for path in touched)
            needs_sweep = self._needs_sweep or has_new_file or self._blind_spots is None
            self._needs_sweep = False
            try:
                if needs_sweep:
                    await self._sweep()
                if touched:
                    await to_thread.run_sync(self._ledger.recheck, touched)
            except BaseException:
                self._touched |= touched
                self._needs_sweep = True
                raise
            return needs_sweep

    async def search(self, arguments: Sequence[str]) -> Output:
        """Runs ripgrep on the project, unless the watcher proves that its last output still holds.

        Call it after `refresh`, which looks at the places that are not watched.
        """
        key, sync = tuple(arguments), self._sync
        is_synced = key in self._searches and sync is not None and await sync()
        # The reports that came meanwhile may have emptied the dictionary.
        if is_synced and self._blind_spots is not None and key in self._searches:
            return self._searches[key]
        searches = self._searches
        output = await self._ripgrep.run(arguments, self._root)
        if not output.gap and len(output.data) <= _MAX_KEPT_BYTES:
            searches[key] = output
            if len(searches) > _KEPT_SEARCHES:
                del searches[next(iter(searches))]
        return output

    async def _catch_up_with_commands(self) -> None:
        self._has_command_run, is_synced = False, False
        try:
            is_synced = self._sync is not None and await self._sync()
        finally:
            if not is_synced:
                self._needs_sweep = True

    async def _sweep(self) -> None:
        arguments = ["--files", "--null", *only_suffixes(SUFFIXES)]
        output = await self._ripgrep.run(arguments, self._root)
        self.gap = output.gap
        await to_thread.run_sync(self._ledger.replace_listing, _source_files(output.data))


def _source_files(listing: bytes) -> Iterable[str]:
    """Files that git tracks against an ignore rule are listed whatever their type."""
    yield from (path for path in os.fsdecode(listing).split("\0")[:-1] if path.endswith(SUFFIXES))


def _any_changed(stamps: dict[str, str]) -> bool:
    return any(
        (version := version_of(path)) is None or version.stamp != stamp
        for path, stamp in stamps.items()
    )
