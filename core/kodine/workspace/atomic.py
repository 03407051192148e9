"""Replaces a file's content so that it is whole afterwards, and still the same file."""

import errno
import os
import secrets
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from kodine.workspace.folders import missing_folders, remove_if_empty
from kodine.workspace.recovery import noting
from kodine.workspace.system.file_metadata import (
    check_can_replace,
    copy_metadata,
    may_change_mode,
)
from kodine.workspace.system.long_paths import long_form
from kodine.workspace.system.opening import flush_to_disk, open_descriptor
from kodine.workspace.system.sharing import delete_file, when_released

_RETRY_SECONDS = (0.005, 0.015, 0.03, 0.05)
_RETRY_SECONDS_FOR_NEW_FILE = (*_RETRY_SECONDS, 0.1, 0.2, 0.4)
"""An existing file can be written in place instead, so only a new one is worth a long wait."""


def write_atomically(path: Path, content: bytes, mode: int | None = None) -> None:
    """`path` is real. On OSError the old bytes are intact and nothing is left behind."""
    if not path.exists():
        _create(path, content, mode)
        return
    if not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    status = path.stat()
    changes_mode = mode not in (None, stat.S_IMODE(status.st_mode))
    if changes_mode and not may_change_mode(status):
        raise PermissionError(errno.EPERM, "only its owner can change its mode")
    if status.st_nlink > 1 or not os.access(path.parent, os.W_OK):
        _overwrite(path, content)
    else:
        try:
            _replace(path, content)
        except PermissionError:
            # A draft cannot have all its metadata, or a program that holds it forbids a rename.
            _overwrite(path, content)
    if changes_mode:
        path.chmod(mode or 0)


def _create(path: Path, content: bytes, mode: int | None) -> None:
    new_folders = missing_folders(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        _replace(path, content, mode)
    except OSError:
        remove_if_empty(new_folders)
        raise


def _replace(path: Path, content: bytes, new_mode: int | None = None) -> None:
    draft = Path(long_form(path.with_name(f".kodine-{secrets.token_hex(6)}.tmp")))
    exists = path.exists()
    # A new file follows the umask. A replacement is private until it has the original's mode.
    at_first = 0o600 if exists or new_mode is not None else 0o666
    with noting(draft):
        descriptor = open_descriptor(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, at_first)
        try:
            with open(descriptor, "wb", buffering=0) as stream:
                if exists:
                    check_can_replace(path, draft)
                _fill(stream, content)
            if exists:
                copy_metadata(path, draft)
            elif new_mode is not None:
                draft.chmod(new_mode)
            _rename(draft, path, _RETRY_SECONDS if exists else _RETRY_SECONDS_FOR_NEW_FILE)
        except BaseException:
            delete_file(draft)
            raise


def _rename(draft: Path, path: Path, delays: Sequence[float]) -> None:
    # On a Windows drive, a scanner or an editor often holds one of the two for a moment.
    for delay in delays:
        with suppress(PermissionError):
            return os.replace(draft, path)
        time.sleep(delay)
    return os.replace(draft, path)


def _overwrite(path: Path, content: bytes) -> None:
    """In place, where a rename is refused, or would cut a hard link or lose metadata."""
    when_released(path, lambda: _try_to_overwrite(path, content))


def _try_to_overwrite(path: Path, content: bytes) -> None:
    with path.open("r+b", buffering=0) as stream:
        old = stream.read()
        with noting(path, (old, content)):
            try:
                # Claim the space first: a full disk then fails before any old byte is touched.
                _write_all(stream, content[len(old) :])
                _fill(stream, content)
            except OSError:
                with suppress(OSError):
                    stream.truncate(len(old))
                with suppress(OSError):
                    _fill(stream, old)
                raise


def _fill(stream: BinaryIO, content: bytes) -> None:
    stream.seek(0)
    _write_all(stream, content)
    stream.truncate(len(content))
    flush_to_disk(stream.fileno())
    if os.fstat(stream.fileno()).st_size != len(content):
        raise OSError(errno.EIO, "the size on disk is not the size that was written")


def _write_all(stream: BinaryIO, content: bytes) -> None:
    rest = memoryview(content)
    while rest:
        rest = rest[stream.write(rest) :]
