"""Brings the `FileState` up to date before a query, doing as little as the hints allow."""

import os
import re
import stat
from collections.abc import Awaitable, Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path

import anyio
from anyio import to_thread

from kodine.index.stamps import version_of
from kodine.index.state.file_state import FileState
from kodine.index.syntax.scripts import has_no_suffix, read_script_suffix
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.spelling import real_path
from kodine.workspace.system import pathnames

IGNORE_FILES = (".gitignore", ".ignore", ".rgignore")
_FEW_SPOTS = 32
"""Looking at so many takes less time than handing them to a thread."""
_MAX_UNLISTED = 10_000
_MAX_NAMED_SCRIPTS = 200
_GLOB_SYNTAX = re.compile(r"[^A-Za-z0-9_-]+")


def only_sources(suffixes: Iterable[str], scripts: Collection[str]) -> list[str]:
    """Arguments that keep ripgrep to files with these suffixes, or named like these scripts.

    Unlike a glob, a type leaves the ignore rules in force.
    """
    if len(scripts) > _MAX_NAMED_SCRIPTS:
        return []
    names = {_GLOB_SYNTAX.sub("*", os.path.basename(path)) for path in scripts}
    globs = [*(f"*{suffix}" for suffix in suffixes), *sorted(names)]
    return [*(f"--type-add=indexed:{glob}" for glob in globs), "--type=indexed"]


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
    """With no watcher, every refresh is a sweep: list the project and stat each file."""

    def __init__(self, root: Path, ripgrep: Ripgrep, file_state: FileState) -> None:
        self._root, self._ripgrep, self._file_state = root, ripgrep, file_state
        self._prefix = pathnames.join(root, "")
        self._lock = anyio.Lock(fast_acquire=True)
        self._touched: set[str] = set()
        self._needs_sweep = True
        self._blind_spots: dict[str, str] | None = None
        """None unless a watcher covers the project."""
        self._sync: Callable[[], Awaitable[bool]] | None = None
        self._has_command_run = False
        self._unlisted: set[str] = set()
        """Paths that were touched, but that a sweep then found to be ignored."""
        self.changed = Signal()
        self.edited = Signal()
        """Like `changed`, but only for a source file that was named."""
        self.reshaped = Signal()
        """The set of folders to watch may have changed."""
        self.incomplete_reason = ""
        """Why the last listing was incomplete, if it was."""

    def note_files(self, absolute_paths: Iterable[str]) -> None:
        for absolute in absolute_paths:
            if os.path.basename(absolute) in IGNORE_FILES:
                self.note_reshaped()
            if absolute.startswith(self._prefix):
                self._touched.add(absolute.removeprefix(self._prefix))
            # A log that grows all day is no reason to wake the background work.
            if self._is_source(absolute):
                self.changed.set()
                self.edited.set()
            with suppress(OSError):
                # A file with hard links has changed under other names too.
                if (status := os.stat(absolute)).st_nlink > 1 and stat.S_ISREG(status.st_mode):
                    self.note_anything()

    def note_written(self, paths: Iterable[Path]) -> None:
        self.note_files(real_path(path).as_posix() for path in paths)

    def note_command_ran(self) -> None:
        """The next refresh sweeps, unless the watcher can vouch for its reports."""
        self._has_command_run = True

    def note_anything(self) -> None:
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
        self._unlisted.clear()
        self.note_anything()

    def stop_trusting(self) -> None:
        self._blind_spots = None

    async def refresh(self) -> bool:
        """Returns whether the `FileState` is certain to hold every change that was made before."""
        async with self._lock:
            is_synced = await self._wait_for_reports()
            if spots := self._blind_spots:
                if len(spots) <= _FEW_SPOTS:
                    has_changed = _any_changed(spots)
                else:
                    has_changed = await to_thread.run_sync(_any_changed, spots)
                if has_changed:
                    self.note_reshaped()
            touched, self._touched = self._touched, set()
            # Only ripgrep can tell whether a new file belongs to the project.
            has_new_file = any(map(self._may_be_new, touched))
            needs_sweep = self._needs_sweep or has_new_file or self._blind_spots is None
            self._needs_sweep = False
            try:
                if needs_sweep:
                    await self._sweep(touched)
                if touched:
                    await to_thread.run_sync(self._file_state.recheck, touched)
            except BaseException:
                self._touched |= touched
                self._needs_sweep = True
                raise
            return needs_sweep or is_synced

    async def _wait_for_reports(self) -> bool:
        must_be_sure, self._has_command_run, is_synced = self._has_command_run, False, False
        try:
            if self._sync is not None and self._blind_spots is not None:
                is_synced = await self._sync()
        finally:
            self._needs_sweep |= must_be_sure and not is_synced
        return is_synced

    def _is_source(self, absolute: str) -> bool:
        """Whether it is one, or was one when it was last seen."""
        was_one = self._file_state.is_source(absolute.removeprefix(self._prefix))
        return was_one or (has_no_suffix(absolute) and bool(read_script_suffix(absolute)))

    def _may_be_new(self, path: str) -> bool:
        is_unknown = path not in self._file_state and path not in self._unlisted
        return is_unknown and os.path.isfile(self._prefix + path)

    async def _sweep(self, touched: Iterable[str]) -> None:
        present = [path for path in touched if self._may_be_new(path)]
        output = await self._ripgrep.run(["--files", "--null"], self._root)
        self.incomplete_reason = output.gap
        await to_thread.run_sync(self._file_state.replace_listing, output.paths())
        if not output.gap and len(self._unlisted) < _MAX_UNLISTED:
            self._unlisted.update(path for path in present if self._may_be_new(path))


def _any_changed(stamps: dict[str, str]) -> bool:
    return any(
        (version := version_of(path)) is None or version.stamp != stamp
        for path, stamp in stamps.items()
    )
