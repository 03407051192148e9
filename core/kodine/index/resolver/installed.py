"""The files of installed libraries, and a cache of their summaries that all projects share.

The index names a project's file by its relative path, and a library's by its absolute one. So a
language reads a library just by giving that path for an import.
"""

import marshal
import os
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from kodine.index.database import UNUSED_SECONDS, format_version
from kodine.index.facts import MAX_FILE_BYTES, Content, StoredSummary, content_digest
from kodine.index.stamps import version_of
from kodine.workspace.storage import cache_home, make_private_folder


def installed_content(path: str) -> Content | None:
    """The version of a library's file. Its stamp stands for its digest, which spares reading it."""
    version = version_of(path)
    return version and Content(0, version.stamp.encode(), version.size <= MAX_FILE_BYTES)


class SharedSummaries:
    """Summaries by the name and the bytes of their file, wherever it is installed.

    It is only a cache, so an entry that cannot be read or written is made again.
    """

    def __init__(self) -> None:
        self._folder = cache_home() / "libraries"
        self._is_pruned = False

    def load(self, path: str, data: bytes) -> StoredSummary | None:
        entry = self._entry(path, data)
        with suppress(OSError, EOFError, ValueError, TypeError):
            summary = StoredSummary._make(marshal.loads(entry.read_bytes()))
            os.utime(entry)
            return summary
        return None

    def save(self, path: str, data: bytes, summary: StoredSummary) -> None:
        with suppress(OSError):
            make_private_folder(self._folder)
            self._prune()
            with tempfile.NamedTemporaryFile(dir=self._folder, delete=False) as draft:
                draft.write(marshal.dumps(tuple(summary)))
            os.replace(draft.name, self._entry(path, data))

    def _entry(self, path: str, data: bytes) -> Path:
        name = f"{format_version()}/{os.path.basename(path)}"
        return self._folder / content_digest(name, data).hex()

    def _prune(self) -> None:
        """Deletes the entries that no project has used for a long time."""
        if self._is_pruned:
            return
        self._is_pruned = True
        for entry in os.scandir(self._folder):
            with suppress(OSError):
                if time.time() - entry.stat().st_mtime > UNUSED_SECONDS:
                    os.unlink(entry)
