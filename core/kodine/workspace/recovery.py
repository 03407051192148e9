"""Notes of the writes in progress, so that the next Kodine can clear up after a killed one.

A writer holds a lock on its note, so a note that can be locked has lost its writer.
"""

import marshal
import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import BinaryIO

from kodine.workspace.storage import data_home, make_private_folder
from kodine.workspace.system import file_locks
from kodine.workspace.system.opening import open_descriptor


@contextmanager
def noting(path: Path, rewrite: tuple[bytes, bytes] | None = None) -> Iterator[None]:
    """`path` is a draft, or with `rewrite` a file that goes from old to new bytes in place."""
    with ExitStack() as noted:
        # Settings can be saved even where the data folder cannot be written.
        with suppress(OSError):
            note = make_private_folder(_notes()) / secrets.token_hex(8)
            descriptor = open_descriptor(note, os.O_WRONLY | os.O_CREAT | os.O_EXCL)
            stream = noted.enter_context(open(descriptor, "wb", buffering=0))
            noted.callback(_discard, note, stream)
            file_locks.lock(descriptor, wait=True)
            stream.write(marshal.dumps((os.fsencode(path), rewrite)))
        yield


def clear_up_after_kills() -> None:
    """Removes the drafts of writers that were killed, and mends the files that they tore."""
    with suppress(OSError):
        for note in list(_notes().iterdir()):
            with suppress(OSError), note.open("r+b") as stream:
                if not file_locks.lock(stream.fileno()):
                    continue
                # A note that is cut short was written before anything else was touched.
                with suppress(EOFError, ValueError, TypeError, FileNotFoundError):
                    if note.exists():
                        _clear_up(*marshal.loads(stream.read()))
                _discard(note, stream)


def _discard(note: Path, stream: BinaryIO) -> None:
    """Ends a note while its lock is still held, so that nobody else acts on it."""
    try:
        note.unlink(missing_ok=True)
    except PermissionError:
        # Windows deletes no open file. An empty note is harmless until it is deleted.
        with suppress(OSError):
            stream.truncate(0)
            stream.close()
            note.unlink()


def _notes() -> Path:
    return data_home() / "writing"


def _clear_up(path: bytes, rewrite: tuple[bytes, bytes] | None) -> None:
    if rewrite is None:
        os.unlink(path)
        return
    old, new = rewrite
    with open(path, "r+b") as stream:
        if _is_torn(stream.read(len(old) + len(new) + 1), old, new):
            stream.seek(0)
            stream.write(old)
            stream.truncate()


def _is_torn(now: bytes, old: bytes, new: bytes) -> bool:
    """Whether the write stopped halfway, and nobody has changed the file since."""
    grown = old + new[len(old) :]
    if now in (old, new) or len(now) < len(old):
        return False
    written = sum(takewhile(bool, map(eq, now, new)))
    return grown.startswith(now) or now[written:] == grown[written:]
