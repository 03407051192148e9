"""Compares the files on disk with the store, and so knows what is left to parse.

Every method blocks, and may be called from any thread.
"""

import logging
import os
import sqlite3
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import TypeVar

from kodine.errors import StoreError
from kodine.index.facts import FileFacts
from kodine.index.stamps import Version, version_of
from kodine.index.store import Store, is_busy

_REMOVALS_AT_ONCE = 100

ResultT = TypeVar("ResultT")
logger = logging.getLogger(__name__)


class StoreReplacedError(StoreError):
    """The store failed and an empty one took its place, so the work must start over."""


class Ledger:
    def __init__(self, root: Path, store_path: Path) -> None:
        self._prefix = os.path.join(root, "")
        self._store_path = store_path
        self._lock = threading.Lock()
        self._store: Store | None = None
        self._revision: int | None = None
        self._on_disk: dict[str, Version] = {}
        self._stored: dict[str, str] = {}
        self._pending: set[str] = set()
        self._removed: set[str] = set()
        self.generation = 0
        """Moves on whenever the files on disk are seen to have changed."""
        self.replacements = 0
        self.setbacks = 0
        """Moves on when stored files are lost, to a failure or to another process."""
        self.unsaved_because = ""

    def __contains__(self, path: str) -> bool:
        return path in self._on_disk

    def __len__(self) -> int:
        return len(self._on_disk)

    @property
    def is_settled(self) -> bool:
        """Whether the backlog was empty when last looked at. It does not block."""
        return self._revision is not None and not self._pending

    def paths(self) -> list[str]:
        with self._lock:
            return list(self._on_disk)

    def replace_listing(self, absolute_paths: Iterable[str]) -> None:
        """These are now all the project's source files."""
        on_disk = {
            path.removeprefix(self._prefix): version
            for path in absolute_paths
            if (version := version_of(path))
        }
        with self._lock:
            self.generation += on_disk != self._on_disk
            self._on_disk = on_disk
            self._compare_all()

    def recheck(self, paths: Iterable[str]) -> None:
        """These files were written, whatever their stamps say."""
        with self._lock:
            self.generation += 1
            for path in paths:
                if path in self._stored:
                    self._stored[path] = ""
                self._look_at(path)

    def backlog(self) -> tuple[dict[str, int], int]:
        """The size of each file whose present version is not stored, and `setbacks` as of then."""
        with self._using_store():
            return {path: self._on_disk[path].size for path in self._pending}, self.setbacks

    def still_pending(self, paths: Iterable[str]) -> list[str]:
        with self._using_store():
            return [path for path in paths if path in self._pending]

    def unnoticed_changes(self, paths: Iterable[str]) -> set[str]:
        """Those whose stored version is not the one on disk at this moment."""
        return {
            path
            for path in paths
            if (version := version_of(self._prefix + path)) is None
            or version.stamp != self._stored.get(path)
        }

    def save(self, files: Sequence[FileFacts]) -> None:
        """Also drops a few files that are gone, so that the store stays small with no build."""
        with self._using_store() as store:
            removed = list(islice(self._removed, _REMOVALS_AT_ONCE))
            store.update(files, removed)
            for path in removed:
                del self._stored[path]
                self._removed.remove(path)
            for facts in files:
                self._stored[facts.path] = facts.stamp
                self._look_at(facts.path)

    def drop_removed(self) -> None:
        while self._removed:
            self.save([])

    def use(self, action: Callable[[Store], ResultT]) -> ResultT:
        with self._using_store() as store:
            return action(store)

    def close(self) -> None:
        with self._lock:
            self._close_store()

    def _look_at(self, path: str) -> None:
        version = version_of(self._prefix + path) if path in self._on_disk else None
        self._pending.discard(path)
        self.generation += version != self._on_disk.get(path)
        if version is None:
            self._on_disk.pop(path, None)
            if path in self._stored:
                self._removed.add(path)
        else:
            self._on_disk[path] = version
            if version.stamp != self._stored.get(path):
                self._pending.add(path)

    def _compare_all(self) -> None:
        stored = self._stored
        self._pending = {path for path, now in self._on_disk.items() if now[0] != stored.get(path)}
        self._removed = stored.keys() - self._on_disk.keys()

    @contextmanager
    def _using_store(self) -> Iterator[Store]:
        with self._lock:
            store = self._store = self._store or self._open()
            try:
                if (revision := store.outside_revision()) != self._revision:
                    pending, self._stored = self._pending, store.stamps()
                    self._compare_all()
                    self._revision = revision
                    self.setbacks += not self._pending <= pending
                yield store
            except sqlite3.Error as error:
                self._close_store()
                # A second failure is no accident: the disk is full, or the file is read-only.
                hopeless = self.replacements > 0 or is_busy(error)
                self._store = self._fall_back(error) if hopeless else self._open(afresh=True)
                self.replacements += 1
                self.setbacks += 1
                raise StoreReplacedError(f"The symbol index failed ({error}). Retry.") from error

    def _open(self, *, afresh: bool = False) -> Store:
        try:
            return Store.open(self._store_path, afresh=afresh)
        except (OSError, sqlite3.Error) as error:
            return self._fall_back(error)

    def _fall_back(self, error: Exception) -> Store:
        self.unsaved_because = (
            f"The symbol index cannot be saved in {self._store_path.parent} ({error}). "
            "Make that folder writable, or set XDG_CACHE_HOME."
        )
        logger.warning("%s Until then it is kept in memory.", self.unsaved_because)
        return Store.in_memory()

    def _close_store(self) -> None:
        if self._store is not None:
            with suppress(sqlite3.Error):
                self._store.close()
        self._store = self._revision = None
