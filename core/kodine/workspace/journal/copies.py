"""Holds the content of files that git does not have, in case a command overwrites them."""

import os
import tempfile
import weakref
from pathlib import Path
from typing import NamedTuple

from kodine.workspace.storage import make_private_folder


class Copies:
    """An unnamed file that only grows. It is gone once no `Copy` refers to it, or at a kill."""

    def __init__(self, folder: Path) -> None:
        with tempfile.TemporaryFile(dir=make_private_folder(folder)) as file:
            self.descriptor = os.dup(file.fileno())
        weakref.finalize(self, os.close, self.descriptor)
        self.size = 0

    def add(self, content: bytes) -> "Copy | None":
        """None if the disk is full."""
        try:
            if os.pwrite(self.descriptor, content, self.size) != len(content):
                return None
        except OSError:
            return None
        self.size += len(content)
        return Copy(self, self.size - len(content), len(content))


class Copy(NamedTuple):
    holder: Copies
    offset: int
    size: int

    def read(self) -> bytes:
        return os.pread(self.holder.descriptor, self.size, self.offset)
