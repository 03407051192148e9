"""Holds the content of files that git does not have, in case a command overwrites them."""

import tempfile
import threading
import weakref
from pathlib import Path
from typing import NamedTuple

from kodine.workspace.storage import make_private_folder


class Copies:
    """A temporary file that only grows. It is gone once no `Copy` refers to it, or at a kill."""

    def __init__(self, folder: Path) -> None:
        folder = make_private_folder(folder)
        self._file = tempfile.TemporaryFile(buffering=0, dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        # A scan may add a copy while a comparison reads one, and each moves the file's position.
        self._lock = threading.Lock()
        self.size = 0

    def add(self, content: bytes) -> "Copy | None":
        """None if the disk is full."""
        with self._lock:
            try:
                self._file.seek(self.size)
                if self._file.write(content) != len(content):
                    return None
            except OSError:
                return None
            self.size += len(content)
            return Copy(self, self.size - len(content), len(content))

    def read(self, offset: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(offset)
            return self._file.read(size)


class Copy(NamedTuple):
    holder: Copies
    offset: int
    size: int

    def read(self) -> bytes:
        return self.holder.read(self.offset, self.size)
