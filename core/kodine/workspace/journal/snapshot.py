"""The state of a project's files at one moment, with a way back to each file's content.

Git already holds the content of unmodified files, so only the others are copied. A snapshot
shares the folders that have not changed with the one before it.
"""

from __future__ import annotations

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.journal.copies import Copies, Copy
from kodine.workspace.journal.git import Repository, seen_as
from kodine.workspace.system.opening import open_without_blocking


class Status(NamedTuple):
    """Differs between any two versions of a file, unless one clock tick holds both."""

    changed_ns: int
    modified_ns: int
    size: int
    inode: int
    """0 on a disk that does not number its files."""
    mode: int
    gits_changed_ns: int
    """What git's index has in place of `changed_ns`. On Windows, it is when the file was made."""

    @classmethod
    def of(cls, found: os.stat_result, mode: int, changed_ns: int) -> Status:
        """It takes what `look_at` returns."""
        return cls(
            changed_ns, found.st_mtime_ns, found.st_size, found.st_ino, mode, found.st_ctime_ns
        )

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def as_git_sees_it(self) -> str:
        return seen_as(self.gits_changed_ns, self.modified_ns, self.size)


class File(NamedTuple):
    """A regular file or a link."""

    status: Status
    source: str | Copy | None = None
    """The name of the git blob that holds its content, or a copy. None if it is not kept."""
    is_recent: bool = False
    """It was written so shortly before that another write could leave its status as it is."""


@dataclass(eq=False)
class Folder:
    """One folder's own entries, by name."""

    inherited: int
    """The `rules` of the folder above."""
    rules: int
    """A hash of all that decides which of its entries are tracked or ignored."""
    repository: Repository | None
    files: dict[str, File] = field(default_factory=dict)
    folders: list[str] = field(default_factory=list)
    ignored: dict[str, Status] = field(default_factory=dict)
    """Its ignored files and folders."""
    can_change_unseen: bool = False
    """It holds a repository, or a file with hard links. A watcher reports neither's changes."""
    copied_bytes: int = 0


@dataclass(frozen=True)
class Snapshot:
    taken_ns: int
    folders: dict[str, Folder]
    """By absolute path. An ignored folder is left out, with all that is below it."""
    repositories: dict[str, Repository]
    copies: Copies

    def file_at(self, path: str) -> File | None:
        folder, name = os.path.split(path)
        return self.folders[folder].files.get(name) if folder in self.folders else None

    def repository_of(self, path: str) -> Repository | None:
        """The repository that holds a file of this snapshot."""
        return self.folders[os.path.dirname(path)].repository

    def ignores(self, path: str) -> bool:
        """Whether an absolute path is an ignored file or folder, or lies below one."""
        folder, name = os.path.split(path)
        while name and folder not in self.folders:
            folder, name = os.path.split(folder)
        return folder in self.folders and name in self.folders[folder].ignored

    def folders_unlike(self, other: Snapshot) -> Iterator[tuple[str, Folder]]:
        """Those that had to be looked at again, or that `other` lacks."""
        for path, folder in self.folders.items():
            if other.folders.get(path) is not folder:
                yield path, folder


class Difference(NamedTuple):
    """A regular file that may have changed between two snapshots. None stands for no file."""

    path: str
    old: File | None
    new: Status | None


def read_file(path: str, status: Status) -> bytes | None:
    """None if it is too large or cannot be read."""
    if status.is_file and status.size <= MAX_WHOLE_FILE_BYTES:
        # It may have become a pipe or a link since it was looked at.
        with suppress(OSError), open_without_blocking(path, follow_link=False) as stream:
            return stream.read()
    return None
