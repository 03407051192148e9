"""Writes and clears away the short-lived files that one run of the hook leaves for another."""

import os
import time
from contextlib import suppress
from pathlib import Path

from kodine.workspace.storage import make_private_folder
from kodine.workspace.system.opening import open_descriptor

MAX_FILES = 200
"""In one folder."""


def write_private(path: Path, data: bytes) -> None:
    """Only this user can read the file, and no other process sees half of it."""
    make_private_folder(path.parent)
    draft = path.with_suffix(f".{os.getpid()}.draft")
    with open(open_descriptor(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as stream:
        stream.write(data)
    draft.replace(path)


def remove_old(folder: Path, seconds: float) -> None:
    """Removes the files that are older than this, and the oldest of too many."""
    ages = {}
    for path in folder.iterdir():
        # Another run may be clearing the same folder.
        with suppress(FileNotFoundError):
            ages[path] = time.time() - path.stat().st_mtime
    for place, path in enumerate(sorted(ages, key=ages.__getitem__)):
        if place >= MAX_FILES or ages[path] > seconds:
            path.unlink(missing_ok=True)
