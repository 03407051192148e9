"""Where Kodine keeps its own files, and small versioned JSON records among them."""

import hashlib
import json
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.errors import StoreError
from kodine.workspace.system import IS_WINDOWS, pathnames, user_folders
from kodine.workspace.system.file_status import change_time_ns
from kodine.workspace.system.sharing import FileInUseError, when_released

UNPACKED_MARK = "!"
ARCHIVE_NOTE = "archive.txt"
"""The first file to be written into an archive's folder. It holds the archive's path."""


def config_home() -> Path:
    return user_folders.config_folder() / "kodine"


def data_home() -> Path:
    return user_folders.data_folder("kodine")


def cache_home() -> Path:
    return user_folders.cache_folder("kodine")


def unpacked_home() -> Path:
    """Holds files from archives, with one folder for each version of an archive."""
    return cache_home() / "unpacked"


def unpacked_folder(archive: str, version: str) -> Path:
    """Where the files of one archive go. `version` starts with `UNPACKED_MARK`."""
    if IS_WINDOWS:
        # With the archive's whole path in it, a file's path would often pass 260 characters.
        digest = hashlib.sha256(os.fsencode(archive)).hexdigest()[:16]
        archive = f"{os.path.basename(archive)[:40]}-{digest}"
    return unpacked_home() / (archive.lstrip("/") + version)


def archive_of(path: str) -> str | None:
    """The archive that a file was unpacked from, whose permission rules hold for it too."""
    if UNPACKED_MARK not in path:
        return None
    if not path.startswith(home := pathnames.join(unpacked_home(), "")):
        return None
    inside = path.removeprefix(home)
    if not IS_WINDOWS:
        return "/" + inside.rpartition(UNPACKED_MARK)[0]
    try:
        return os.fsdecode(Path(home, inside.partition("/")[0], ARCHIVE_NOTE).read_bytes())
    except (OSError, ValueError):
        return None


def project_key(root: Path) -> str:
    """A folder name that is unique to a project and that a person can recognise."""
    label = re.sub(r"[^A-Za-z0-9._-]", "_", root.name)[:40]
    return f"{label}-{hashlib.sha256(os.fsencode(root.as_posix())).hexdigest()[:16]}"


def project_data(root: Path) -> Path:
    return data_home() / "projects" / project_key(root)


def make_private_folder(folder: Path) -> Path:
    """Create `folder` and any missing parents, for this user alone."""
    if not folder.is_dir():
        make_private_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def unusable(path: Path, cause: object) -> StoreError:
    """For a file or folder under `data_home`."""
    return StoreError(
        f"{path} cannot be used ({cause}). Free some space, move a damaged file aside, "
        "or set XDG_DATA_HOME to a writable folder."
    )


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Changes whenever the file does. None if it is missing."""
    try:
        status = os.stat(path)
    except OSError:
        return None
    return change_time_ns(path, status), status.st_size, status.st_ino


@dataclass(frozen=True)
class Record:
    """One JSON object on disk, shared between processes and stamped with a format version."""

    path: Path
    version: int

    def read(self) -> dict[str, Any]:
        try:
            content = dict(json.loads(when_released(self.path, self.path.read_bytes)))
        except FileNotFoundError:
            return {}
        except (OSError, TypeError, ValueError) as error:
            raise StoreError(f"{self.path} cannot be read ({error}). Mend or delete it.") from error
        if content.pop("format", None) != self.version:
            raise StoreError(f"{self.path} is in a newer format. Upgrade Kodine, or delete it.")
        return content

    def update(self, change: Callable[[dict[str, Any]], dict[str, Any]]) -> None:
        from filelock import FileLock

        draft = self.path.with_suffix(".draft")
        try:
            make_private_folder(self.path.parent)
            with FileLock(self.path.with_suffix(".lock"), mode=0o600):
                content = {"format": self.version, **change(self.read())}
                draft.touch(mode=0o600)
                with draft.open("w", encoding="utf-8") as stream:
                    json.dump(content, stream, indent=2)
                    stream.flush()
                    os.fsync(stream.fileno())
                self._replace_by(draft)
        except OSError as error:
            raise unusable(self.path, error.strerror) from error

    def _replace_by(self, draft: Path) -> None:
        try:
            when_released(self.path, lambda: draft.replace(self.path))
        except FileInUseError:
            # A reader on Windows still lets the file be written. One write that covers all of the
            # old text leaves valid JSON at every moment.
            with self.path.open("r+b", buffering=0) as stream:
                stream.write(draft.read_bytes().ljust(self.path.stat().st_size))
                os.fsync(stream.fileno())
            draft.unlink()
