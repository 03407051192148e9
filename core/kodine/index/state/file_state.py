"""Compares the files on disk with the store, and so knows what is left to parse.

Every method but `read` blocks, and may be called from any thread.
"""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar, cast

from anyio import to_thread

from kodine.errors import StoreError
from kodine.index.database import StoreInUseError, is_busy
from kodine.index.facts import Content, FileFacts
from kodine.index.fuzzy_match import Vocabulary
from kodine.index.languages import SUFFIXES
from kodine.index.stamps import Version, version_of
from kodine.index.store import Store
from kodine.index.syntax.scripts import has_no_suffix, read_script_suffix
from kodine.workspace.system import pathnames

_REMOVALS_AT_ONCE = 100
_MAX_LOGGED = 10_000

ResultT = TypeVar("ResultT")
logger = logging.getLogger(__name__)


class StoreReplacedError(StoreError):
    """The store failed and an empty one took its place, so the work must start over."""


class Changes(NamedTuple):
    """Counters that tell a cache how much of it still holds."""

    store: int = 0
    """Moves on when the store is replaced, and with it the numbers of all that it holds."""
    listing: int = 0
    """Moves on when a source file comes or goes."""
    outlines: int = 0
    """Moves on when a source file defines or marks other names than it did."""
    sweeps: int = 0
    logged: int = 0
    """How many paths have been logged as changed."""


class FileState:
    """One checkout's files: their versions on disk, and their contents in the store."""

    def __init__(self, root: Path, store_path: Path) -> None:
        self._root, self._prefix = root, pathnames.join(root, "")
        self.store_path = store_path
        self._lock = threading.RLock()
        self._store: Store | None = None
        self._revision: int | None = None
        self._on_disk: dict[str, Version] = {}
        self._scripts: set[str] = set()
        """The source files on disk that have no suffix."""
        self._attribute_files: set[str] = set()
        self._stamps: dict[str, str] = {}
        self._contents: dict[str, int] = {}
        self._paths: dict[int, str] = {}
        self._pending: set[str] = set()
        self._removed: set[str] = set()
        self._log: deque[str] = deque(maxlen=_MAX_LOGGED)
        self._changes = Changes()
        self._kept: dict[str, tuple[object, object]] = {}
        self.generation = 0
        """Moves on whenever the files on disk are seen to have changed."""
        self.store_epoch = 0
        """Moves on when stored files are lost, to a failure or to another process."""
        self.unsaved_because = ""

    def __contains__(self, path: str) -> bool:
        return path in self._on_disk

    def is_source(self, path: str) -> bool:
        return path.endswith(SUFFIXES) or path in self._scripts

    @property
    def changes(self) -> Changes:
        return self._changes

    def changes_since(self, earlier: Changes) -> tuple[Changes, set[str] | None]:
        """The counters now, and the paths that may have changed. None stands for any path."""
        with self._lock:
            count = self._changes.logged - earlier.logged
            paths = set(islice(reversed(self._log), count)) if count <= len(self._log) else None
            return self._changes, paths

    def paths(self) -> list[str]:
        """Those of the source files."""
        with self._lock:
            named = [path for path in self._on_disk if path.endswith(SUFFIXES)]
            return named + sorted(self._scripts)

    def source_contents(self) -> dict[str, int]:
        with self._lock:
            return {path: self._contents[path] for path in self.paths() if path in self._contents}

    def marked_words(self, mark: str) -> frozenset[str]:
        """At least the words that some source file holds with this mark."""
        return self._until_outlines_change(mark, lambda store: store.marked_words(mark))

    def paths_marked(self, word: str) -> frozenset[str]:
        """The stored source files that hold a word which counts as part of their outline."""
        return self._until_outlines_change(
            f"with {word}",
            lambda store: frozenset(self.paths_of(store.mentioning([word])).values()),
        )

    def attribute_files(self) -> dict[str, str]:
        """Each `.gitattributes`, with its stamp."""
        with self._lock:
            return {p: self._on_disk[p].stamp for p in self._attribute_files if p in self._on_disk}

    def vocabulary(self) -> Vocabulary:
        """At least the names that the source files define."""
        return self._until_outlines_change("names", lambda s: Vocabulary(s.defined_names()))

    def files_holding(self, word: str) -> tuple[dict[int, str], dict[str, int]]:
        """The stored files with a word: their paths by content, and their sizes by path."""

        def read(store: Store) -> tuple[dict[int, str], dict[str, int]]:
            stored = self.paths_of(store.mentioning([word]))
            sizes = self.sizes(stored.values())
            return {number: path for number, path in stored.items() if path in sizes}, sizes

        with self._lock:
            state = self._changes.store, self._revision, self.generation
            return self._keep(f"holding {word}", state, read)

    def sizes(self, paths: Iterable[str]) -> dict[str, int]:
        with self._lock:
            return {path: self._on_disk[path].size for path in paths if path in self._on_disk}

    def paths_of(self, contents: Iterable[int]) -> dict[int, str]:
        """Of those contents that this checkout has."""
        with self._lock:
            paths = self._paths
            return {content: paths[content] for content in contents if content in paths}

    def is_pending(self, path: str) -> bool:
        return path in self._pending

    def content(self, path: str) -> Content | None:
        """The stored version of a file that is on disk."""
        with self._lock:
            number = self._contents.get(path) if path in self._on_disk else None
            return self.use(lambda store: store.content(number)) if number else None

    def replace_listing(self, absolute_paths: Iterable[str]) -> None:
        """These are now all the project's files."""
        on_disk = {
            path.removeprefix(self._prefix): version
            for path in absolute_paths
            if (version := version_of(path))
        }
        with self._lock:
            earlier, self._on_disk = self._on_disk, on_disk
            self._count("sweeps")
            if on_disk != earlier:
                self.generation += 1
                changed = {path for path, _ in on_disk.items() ^ earlier.items()}
                self._note_changed(changed)
                self._look_for_scripts(changed)
                self._attribute_files |= {p for p in changed if f"/{p}".endswith("/.gitattributes")}
                if any(path.endswith(SUFFIXES) for path in on_disk.keys() ^ earlier.keys()):
                    self._count("listing")
            self._compare_all()

    def recheck(self, paths: Collection[str]) -> None:
        """These files were written, whatever their stamps say."""
        with self._lock:
            self._note_changed(paths)
            for path in paths:
                if path in self._on_disk:
                    self.generation += 1
                if path in self._stamps:
                    self._stamps[path] = ""
                self._look_at(path)
            self._look_for_scripts(paths)

    def backlog(self) -> tuple[dict[str, int], int]:
        """The size of each file whose present version is not stored, and the `store_epoch`."""
        with self._lock:
            self.use(self._catch_up_with_store)
            return self.sizes(self._pending), self.store_epoch

    def still_pending(self, paths: Iterable[str]) -> list[str]:
        with self._lock:
            self.use(self._catch_up_with_store)
            return [path for path in paths if path in self._pending]

    def unnoticed_changes(self, paths: Iterable[str]) -> set[str]:
        """Those whose stored version is not the one on disk at this moment."""
        return {
            path
            for path in paths
            if (version := version_of(self._prefix + path)) is None
            or version.stamp != self._stamps.get(path)
        }

    def save(self, files: Sequence[FileFacts]) -> None:
        """Also drops a few files that are gone, so that the store stays small with no build."""

        def update(store: Store) -> None:
            self._catch_up_with_store(store)
            removed = list(islice(self._removed, _REMOVALS_AT_ONCE))
            paths = [*removed, *(facts.path for facts in files)]
            replaced = [self._contents[path] for path in paths if path in self._contents]
            contents, revision = store.update(self._root, files, replaced)
            if revision == self._revision:
                self._revision += 1
            for path in removed:
                self._set_content(store, path, "", None)
            for facts, content in zip(files, contents, strict=True):
                self._set_content(store, facts.path, facts.stamp, content)
                self._look_at(facts.path)

        self.use(update)

    def drop_removed(self) -> None:
        while self._removed:
            self.save([])

    def use(self, action: Callable[[Store], ResultT]) -> ResultT:
        """Raises StoreReplacedError if the store fails."""
        with self._lock:
            store = self._store = self._store or self._open()
            try:
                return action(store)
            except sqlite3.Error as error:
                self._close_store()
                # A second failure is no accident: the disk is full, or the file is read-only.
                hopeless = self._changes.store > 0 or is_busy(error)
                self._store = self._fall_back(error) if hopeless else self._open(afresh=True)
                self._count("store")
                self.store_epoch += 1
                raise StoreReplacedError(f"The symbol index failed ({error}). Retry.") from error

    async def read(self, action: Callable[[], ResultT]) -> ResultT:
        """Runs a short read in the event loop, unless it would have to wait for the store.

        Handing it to a thread takes longer than most such reads do.
        """
        if self._store is None or not self._lock.acquire(blocking=False):
            return await to_thread.run_sync(action)
        try:
            return action()
        finally:
            self._lock.release()

    def close(self) -> None:
        with self._lock:
            self._close_store()

    def _until_outlines_change(self, key: str, read: Callable[[Store], ResultT]) -> ResultT:
        with self._lock:
            return self._keep(key, (self._changes.store, self._changes.outlines), read)

    def _keep(self, key: str, state: object, read: Callable[[Store], ResultT]) -> ResultT:
        """Reads again only if `state` is not what it was the last time."""
        if key not in self._kept or self._kept[key][0] != state:
            self._kept[key] = state, self.use(read)
        return cast(ResultT, self._kept[key][1])

    def _set_content(self, store: Store, path: str, stamp: str, content: int | None) -> None:
        earlier = self._contents.pop(path, None)
        self._paths.pop(earlier or 0, None)
        self._stamps.pop(path, None)
        self._removed.discard(path)
        if content is not None:
            self._stamps[path], self._contents[path], self._paths[content] = stamp, content, path
        if content != earlier and self.is_source(path):
            self._note_changed([path])
            old, new = (store.content(n) if earlier and n else None for n in (earlier, content))
            if not (old and new and old.outline_digest == new.outline_digest):
                self._count("outlines")

    def _note_changed(self, paths: Collection[str]) -> None:
        self._log.extend(paths)
        self._count("logged", len(paths))

    def _count(self, counter: str, amount: int = 1) -> None:
        self._changes = self._changes._replace(
            **{counter: getattr(self._changes, counter) + amount}
        )

    def _look_at(self, path: str) -> None:
        earlier = self._on_disk.get(path)
        version = earlier and version_of(self._prefix + path)
        self._pending.discard(path)
        if version != earlier:
            self.generation += 1
            self._note_changed([path])
        if version is None:
            if self._on_disk.pop(path, None) and path.endswith(SUFFIXES):
                self._count("listing")
            if path in self._stamps:
                self._removed.add(path)
        else:
            self._on_disk[path] = version
            if version.stamp != self._stamps.get(path):
                self._pending.add(path)
        if version != earlier:
            self._look_for_scripts([path])

    def _look_for_scripts(self, changed: Iterable[str]) -> None:
        """A file with no suffix becomes or ceases to be a source file with its first line."""
        for path in filter(has_no_suffix, changed):
            is_script = (
                path in self._on_disk and read_script_suffix(self._prefix + path) in SUFFIXES
            )
            if is_script != (path in self._scripts):
                self._scripts ^= {path}
                self._count("listing")
                self._count("outlines")

    def _compare_all(self) -> None:
        stored = self._stamps
        self._pending = {path for path, now in self._on_disk.items() if now[0] != stored.get(path)}
        self._removed = stored.keys() - self._on_disk.keys()

    def _catch_up_with_store(self, store: Store) -> None:
        """Takes over what another process has stored for this checkout."""
        if (revision := store.revision(self._root)) == self._revision:
            return
        files, pending, earlier = store.files(self._root), self._pending, self._contents
        # Two processes may each have stored a version of one file. The one on disk wins.
        files.sort(key=lambda file: file[1] == self._on_disk.get(file[0], ("",))[0])
        self._stamps = {path: stamp for path, stamp, _ in files}
        self._contents = {path: content for path, _, content in files}
        self._paths = {content: path for path, content in self._contents.items()}
        if changed := {path for path, _ in self._contents.items() ^ earlier.items()}:
            self._note_changed(changed)
            self._count("outlines")
        self._compare_all()
        self._revision = revision
        self.store_epoch += not self._pending <= pending

    def _open(self, *, afresh: bool = False) -> Store:
        try:
            return Store.open(self.store_path, afresh=afresh)
        except (OSError, sqlite3.Error) as error:
            return self._fall_back(error)

    def _fall_back(self, error: Exception) -> Store:
        advice = "Make that folder writable, or set XDG_CACHE_HOME."
        if isinstance(error, StoreInUseError):
            advice = "Restart every Kodine that runs in this project."
        folder = self.store_path.parent.as_posix()
        self.unsaved_because = f"The symbol index cannot be saved in {folder} ({error}). {advice}"
        logger.warning("%s Until then it is kept in memory.", self.unsaved_because)
        return Store.in_memory()

    def _close_store(self) -> None:
        if self._store is not None:
            with suppress(sqlite3.Error):
                self._store.close()
        self._store = self._revision = None
