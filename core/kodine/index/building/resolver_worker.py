"""Resolves each batch of files that it is sent, and stores their references itself.

Its first message gives its priority, the root, the store, and the content of each source file.
It answers a batch with the files that it failed on, and lives only as long as a pass.
"""

import gc
import logging
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar

from kodine.index.database import connect
from kodine.index.deadline import Deadline
from kodine.index.facts import Content, Symbol, indexed_word
from kodine.index.languages import LANGUAGES
from kodine.index.references.stored import StoredReferences
from kodine.index.resolver.files import FileChangedError, Files, Finder
from kodine.index.resolver.layout import Layout
from kodine.index.store import Store
from kodine.index.syntax.scripts import in_project
from kodine.index.workers.child import HostPipe
from kodine.workspace.system.cpu import lower_priority

_BUSY_SECONDS = 60
_OBJECTS_BETWEEN_COLLECTIONS = 100_000
_KEPT_ANSWERS = 2000
_RECENT_SUMMARY_BYTES = 32 << 20

ResultT = TypeVar("ResultT")


class _NoDeadline(Deadline):
    def check_in_thread(self) -> None:
        """The host ends this process if the work is no longer wanted."""


class _Finder(Finder):
    """The store, as of the contents that the host had when the pass began."""

    def __init__(self, store: Store, contents: dict[str, int]) -> None:
        self._store, self._contents = store, contents
        self._paths = {content: path for path, content in contents.items()}
        self.deadline: Deadline = _NoDeadline(time.monotonic, math.inf)
        self.has_seen_change = False
        self._definitions = lru_cache(_KEPT_ANSWERS)(self._read_definitions)

    @property
    def is_complete(self) -> bool:
        return not self.has_seen_change

    def definitions(self, name: str) -> Sequence[Symbol]:
        return self._definitions(name)

    def mentioning(self, name: str, mark: str = "") -> Sequence[str]:
        if not (word := indexed_word(name)):
            return list(self._contents)
        contents = self._store.mentioning([mark + word])
        return [self._paths[content] for content in contents if content in self._paths]

    def marked_words(self, mark: str) -> frozenset[str] | None:
        return None

    def content(self, path: str) -> Content | None:
        return self._store.content(self._contents[path]) if path in self._contents else None

    def use(self, action: Callable[[Store], ResultT]) -> ResultT:
        return action(self._store)

    def note_changed(self, path: str) -> None:
        self.has_seen_change = True

    def _read_definitions(self, name: str) -> list[Symbol]:
        rows, paths = self._store.definitions([name]), self._paths
        return [Symbol(paths[content], found) for content, found in rows if content in paths]


def main() -> None:
    # Most objects last until their file is done, so collecting in the middle of one frees nothing.
    gc.disable()
    host = HostPipe()
    niceness, root, store_path, contents = host.receive()
    lower_priority(niceness)
    finder = _Finder(Store(connect(store_path, _BUSY_SECONDS)), contents)
    files = Files(finder, Layout(root.as_posix(), contents), LANGUAGES)
    files.recent_limit = _RECENT_SUMMARY_BYTES
    references = StoredReferences(files)
    while True:
        failed = []
        for path in host.receive():
            finder.has_seen_change = False
            if gc.get_count()[0] > _OBJECTS_BETWEEN_COLLECTIONS:
                gc.collect(0)
            try:
                with in_project(root):
                    references.resolve_whole(path)
            except FileChangedError:
                # The change itself brings on another pass.
                continue
            except Exception as error:
                if isinstance(error, sqlite3.Error):
                    raise
                logging.exception("The references of %r could not be resolved.", path)
                failed.append(path)
        files.release()
        host.send(failed)


if __name__ == "__main__":
    main()
