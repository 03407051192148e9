"""Takes a snapshot: walks the project and the repositories in it, and copies what git lacks."""

import os
import re
import stat
import time
from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.journal.copies import Copies, Copy
from kodine.workspace.journal.git import Repository, is_checkout_of
from kodine.workspace.journal.snapshot import File, Folder, Snapshot, Status, read_file
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.storage import cache_home, data_home, file_stamp
from kodine.workspace.system.file_status import look_at, names_in
from kodine.workspace.work_trees import is_ignored, work_tree_of

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

MAX_SECONDS = 20
_SECOND = 10**9
_CLOCK_TICK = _SECOND // 50


class TooLargeError(Exception):
    """The project could not be looked through in MAX_SECONDS."""


class _Visit(NamedTuple):
    """A folder to look at, with what it inherits from the one above."""

    path: str
    rules: int
    repository: Repository | None


class Scan:
    """One walk. A folder in `unchanged` is taken from the `previous` snapshot, unread."""

    def __init__(
        self, root: Path, previous: Snapshot, unchanged: frozenset[str], max_copied_bytes: int
    ) -> None:
        self._root, self._previous, self._unchanged = root, previous, unchanged
        self._room = max_copied_bytes
        self._new = Snapshot(time.time_ns(), {}, {}, previous.copies)
        self._own_folders = {data_home().as_posix(), cache_home().as_posix()}
        self._waiting: list[_Visit] = []
        self._undecided: defaultdict[Repository | None, dict[str, Status]] = defaultdict(dict)
        """Untracked entries that may be ignored. Asking git about many at once is quicker."""
        self._to_copy: list[tuple[int, str, str]] = []

    @staticmethod
    def empty(copies_folder: Path) -> Snapshot:
        """What the first scan starts from."""
        return Snapshot(0, {}, {}, Copies(copies_folder))

    def run(self) -> Snapshot:
        deadline, root = time.monotonic() + MAX_SECONDS, self._root
        top = work_tree_of(root)
        is_part = top is not None and top != root and not is_ignored(root, top)
        repository = self._repository(top, root.as_posix()) if top and is_part else None
        above = [file_stamp(folder / ".gitignore") for folder in root.parents if is_part]
        rules = hash((root.stat().st_ino, _rules_of(repository), *above))
        self._waiting.append(_Visit(root.as_posix(), rules, repository))
        while self._waiting:
            while self._waiting:
                if time.monotonic() > deadline:
                    raise TooLargeError
                self._visit(*self._waiting.pop())
            self._decide()
        self._copy(deadline)
        return self._new

    def _visit(self, path: str, inherited: int, repository: Repository | None) -> None:
        old = self._previous.folders.get(path)
        is_unchanged = old and path in self._unchanged and not old.can_change_unseen
        if old and is_unchanged and old.inherited == inherited:
            self._reuse(path, old, repository)
            return
        entries, has_hard_links = _list(path)
        holds_git = entries.pop(".git", None) is not None
        if holds_git:
            repository = self._repository(Path(path), path)
        rules = hash((inherited, entries.get(".gitignore"), holds_git and _rules_of(repository)))
        folder = Folder(inherited, rules, repository, can_change_unseen=holds_git or has_hard_links)
        if old and _is_still(old, folder, entries):
            self._reuse(path, old, repository)
            return
        self._new.folders[path] = folder
        tracked = repository.staged if repository else {}
        tracked_here = tracked.get(path, {})
        known = old if old and old.rules == rules else Folder(0, 0, None)
        known_folders = set(known.folders)
        for name, status in entries.items():
            if name in tracked_here or f"{path}/{name}" in tracked:
                self._add(path, name, status)
            elif name in ALWAYS_SKIPPED or f"{path}/{name}" in self._own_folders:
                folder.ignored[name] = status
            # A rule that ends in a slash tells a folder from a file of the same name.
            elif name in (known_folders if stat.S_ISDIR(status.mode) else known.files):
                self._add(path, name, status)
            elif name in known.ignored and known.ignored[name].mode == status.mode:
                folder.ignored[name] = status
            else:
                self._undecided[repository][f"{path}/{name}"] = status

    def _reuse(self, path: str, old: Folder, repository: Repository | None) -> None:
        self._new.folders[path] = old
        self._waiting += (_Visit(f"{path}/{name}", old.rules, repository) for name in old.folders)

    def _repository(self, top: Path, folder: str) -> Repository | None:
        repository = Repository.read(top, folder, self._previous.repositories.get(folder))
        if repository:
            self._new.repositories[folder] = repository
        return repository

    def _decide(self) -> None:
        while self._undecided:
            repository, entries = self._undecided.popitem()
            ignored = repository.ignored(entries) if repository else self._ignored(entries)
            for path, status in entries.items():
                parent, name = os.path.split(path)
                if path in ignored:
                    self._new.folders[parent].ignored[name] = status
                else:
                    self._add(parent, name, status)

    def _ignored(self, entries: dict[str, Status]) -> set[str]:
        """Where there is no repository, `.gitignore` files still count, as they do in a search."""
        above: dict[str, list[tuple[str, GitIgnoreSpec]]] = {}

        def rules_at(folder: str) -> list[tuple[str, "GitIgnoreSpec"]]:
            """The nearest first."""
            if folder not in above:
                is_top = folder == self._root.as_posix()
                outer = [] if is_top else rules_at(os.path.dirname(folder))
                file = Path(folder, ".gitignore")
                own = [(folder, _patterns(file, file_stamp(file)))] if os.path.isfile(file) else []
                above[folder] = own + outer
            return above[folder]

        def is_left_out(path: str, status: Status) -> bool:
            name = path + "/" * stat.S_ISDIR(status.mode)
            for folder, patterns in rules_at(os.path.dirname(path)):
                if (say := patterns.check_file(name[len(folder) + 1 :]).include) is not None:
                    return say
            return False

        return {path for path, status in entries.items() if is_left_out(path, status)}

    def _add(self, path: str, name: str, status: Status) -> None:
        folder = self._new.folders[path]
        if stat.S_ISDIR(status.mode):
            folder.folders.append(name)
            self._waiting.append(_Visit(f"{path}/{name}", folder.rules, folder.repository))
            return
        old_folder = self._previous.folders.get(path)
        old = old_folder.files.get(name) if old_folder else None
        if old and old.status == status and not old.is_recent and self._still_holds(old, path):
            folder.files[name] = old
            folder.copied_bytes += old.source.size if isinstance(old.source, Copy) else 0
        elif not status.is_file:
            folder.files[name] = File(status)
        elif folder.repository and (
            blob := folder.repository.unmodified_blob(
                f"{path}/{name}", status.changed_ns, status.as_git_sees_it
            )
        ):
            folder.files[name] = File(status, blob, self._is_recent(status))
        else:
            folder.files[name] = File(status, None, self._is_recent(status))
            self._to_copy.append((status.size, path, name))

    def _still_holds(self, old: File, path: str) -> bool:
        """Whether the content is still where it was. A repository may have been replaced."""
        was, now = self._previous.folders[path].repository, self._new.folders[path].repository
        return not isinstance(old.source, str) or bool(was and now and was.staged is now.staged)

    def _is_recent(self, status: Status) -> bool:
        tick = _CLOCK_TICK if status.changed_ns % _SECOND else 2 * _SECOND
        return status.changed_ns > self._new.taken_ns - tick

    def _copy(self, deadline: float) -> None:
        """The smallest first, so that as many as possible fit."""
        room = self._room - sum(folder.copied_bytes for folder in self._new.folders.values())
        for size, path, name in sorted(self._to_copy):
            if size > MAX_WHOLE_FILE_BYTES or time.monotonic() > deadline:
                return
            folder = self._new.folders[path]
            file = folder.files[name]
            staged = folder.repository and folder.repository.staged_at(f"{path}/{name}")
            if not staged and size > room:
                continue
            if (content := read_file(f"{path}/{name}", file.status)) is None:
                continue
            if staged and is_checkout_of(content, staged.blob):
                folder.files[name] = file._replace(source=staged.blob)
            elif size <= room and (copy := self._new.copies.add(content)):
                folder.files[name] = file._replace(source=copy)
                folder.copied_bytes += copy.size
                room -= copy.size


def _list(folder: str) -> tuple[dict[str, Status], bool]:
    """Its files, links and folders, and whether any file has hard links."""
    entries, has_hard_links = {}, False
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for name in names_in(folder):
            try:
                found, mode, changed_ns = look_at(f"{folder}/{name}")
            except OSError:
                continue
            kind = stat.S_IFMT(mode)
            if kind in (stat.S_IFREG, stat.S_IFDIR, stat.S_IFLNK):
                entries[name] = Status.of(found, mode, changed_ns)
                has_hard_links = has_hard_links or (kind == stat.S_IFREG and found.st_nlink > 1)
    return entries, has_hard_links


def _is_still(old: Folder, new: Folder, entries: dict[str, Status]) -> bool:
    """Whether a folder's entries are just as `old` has them."""
    return (
        (old.rules, old.can_change_unseen) == (new.rules, new.can_change_unseen)
        and len(entries) == len(old.files) + len(old.folders) + len(old.ignored)
        and all(
            entries.get(n) == file.status and not file.is_recent for n, file in old.files.items()
        )
        and all(name in entries and stat.S_ISDIR(entries[name].mode) for name in old.folders)
        and all(entries.get(name) == status for name, status in old.ignored.items())
    )


def _rules_of(repository: Repository | None) -> object:
    return repository and (repository.index_stamp, repository.rules_stamp)


@lru_cache(maxsize=256)
def _patterns(file: Path, stamp: object) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns = []
    with suppress(OSError):
        for line in file.read_text(encoding="utf-8-sig", errors="replace").splitlines():
            # Git passes over a pattern that is not valid.
            with suppress(ValueError, re.error):
                GitIgnoreSpec.from_lines([line])
                patterns.append(line)
    return GitIgnoreSpec.from_lines(patterns)
