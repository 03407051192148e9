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

from kodine.workspace.storage import data_home, make_private_folder


@contextmanager
def noting(path: Path, rewrite: tuple[bytes, bytes] | None = None) -> Iterator[None]:
    """`path` is a draft, or with `rewrite` a file that goes from old to new bytes in place."""
    import fcntl

    with ExitStack() as noted:
        # Settings can be saved even where the data folder cannot be written.
        with suppress(OSError):
            note = make_private_folder(_notes()) / secrets.token_hex(8)
            descriptor = os.open(note, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
            noted.callback(os.close, descriptor)
            noted.callback(note.unlink, missing_ok=True)
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            os.write(descriptor, marshal.dumps((os.fsencode(path), rewrite)))
        yield


def clear_up_after_kills() -> None:
    import fcntl

    with suppress(OSError):
        for note in list(_notes().iterdir()):
            with suppress(OSError), note.open("rb") as stream:
                fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A note that is cut short was written before anything else was touched.
                with suppress(EOFError, ValueError, TypeError, FileNotFoundError):
                    if note.exists():
                        _clear_up(*marshal.loads(stream.read()))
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
