"""Turns the snapshots from before and after a command into steps, and notes on the rest."""

import os
import stat
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from kodine.workspace import spelling
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.journal.beside_git import ABOUT_GIT_ALONE, BesideGit
from kodine.workspace.journal.copies import Copy
from kodine.workspace.journal.git import FAILURES, Repository, as_on_disk
from kodine.workspace.journal.records import (
    NOT_KEPT,
    Found,
    Note,
    Step,
    digest_of,
    some_of,
)
from kodine.workspace.journal.snapshot import Difference, File, Snapshot, Status, read_file
from kodine.workspace.system import pathnames
from kodine.workspace.system.file_status import look_at

_CLOCK_SLACK_NS = 50_000_000

_IGNORED = "changed {}. Ignored files are not recorded."
_LINKS = "changed {}. Links are not recorded."
_FILTERED = (
    "changed {}, which git stores through a filter. Undo restores the form that git stores, "
    "which may differ from what was on disk."
)
_NOT_KEPT = (
    "changed {}, which undo cannot restore: the earlier content was too large to keep "
    "or could not be read, or git no longer has it, or the file was ignored or was moved here."
)


class Comparison:
    """Reads at most `max_bytes` of earlier content from git."""

    def __init__(self, before: Snapshot, after: Snapshot, max_bytes: int) -> None:
        self._before, self._after, self._room = before, after, max_bytes
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        """The paths that each kind of note is about."""
        self._blobs: dict[str, bytes] = {}
        self._git = BesideGit(before, after, self._named, self._blobs)
        self._unkept_inodes: set[int] = set()
        """Of changed files whose earlier content is not kept, and that may have been moved."""

    def steps(self) -> list[Found]:
        self._git.compare_repositories()
        self._compare_ignored()
        differences = sorted(self._differences(), key=_in_order)
        gits_own = {d.path: d for d in differences if self._git.is_gits_own(d)}
        gits_own |= {d.path: d for d in self._git.merged_earlier()}
        others = [d for d in differences if d.path not in gits_own]
        self._load_blobs(others)
        earlier = {d.path: self._earlier_content(d) for d in others}
        restorable = [d for d in others if earlier[d.path] is not None]
        self._note_filtered(d for d in restorable if d.old and d.old.status != d.new)
        kept_inodes = {d.old.status.inode for d in restorable if d.old} - {0}
        old_files = (d.old.status for d in others if d.old and d.old.status.is_file)
        self._unkept_inodes |= {status.inode for status in old_files} - kept_inodes
        found = [self._git.gits_own_step(path, _digest_now(d)) for path, d in gits_own.items()]
        for difference in others:
            content = earlier[difference.path]
            if step := self._step(difference, content, kept_inodes):
                found += self._git.steps(difference, step, content)
        return found

    def notes(self, subject: str, display: Callable[[str], str]) -> list[Note]:
        """After `steps`. Each note is a sentence that starts with `subject`."""
        return [
            Note(
                "git" if text in ABOUT_GIT_ALONE else "left",
                f"{subject} {text.format(some_of(_as_shown(path, display) for path in paths))}",
            )
            for text, paths in self._named.items()
            if paths
        ]

    def _compare_ignored(self) -> None:
        """Nothing is known of what is inside an ignored folder, only whether it is still there."""
        before, after = self._before, self._after
        paths = []
        for parent, folder in before.folders_unlike(after):
            for name, was in folder.ignored.items():
                now = _status_of(path := f"{parent}/{name}")
                if now is None or (now != was and not stat.S_ISDIR(was.mode)):
                    paths.append(path)
                    if was.is_file:
                        self._unkept_inodes.add(was.inode)
        for parent, folder in after.folders_unlike(before):
            old = before.folders.get(parent)
            known = {*old.ignored, *old.files, *old.folders} if old else set()
            if not before.ignores(parent):
                paths += (f"{parent}/{name}" for name in folder.ignored.keys() - known)
        self._named[_IGNORED] += (path for path in paths if not _is_cache(path))

    def _differences(self) -> Iterator[Difference]:
        old, new = _files(self._before, self._after), _files(self._after, self._before)
        for path in old.keys() | new.keys():
            was, now = old.get(path), new.get(path)
            if was is now:
                continue
            # A file that is missing from the new snapshot may only have become ignored.
            status = now.status if now else _status_of(path)
            if status and stat.S_ISDIR(status.mode):
                status = None
            if was and was.status == status and not (was.is_recent and was.source):
                continue
            if was is None and status and self._before.ignores(path) and self._is_old(status):
                continue
            if status and not status.is_file:
                self._named[_LINKS].append(path)
                status = None
            elif was and not was.status.is_file:
                self._named[_LINKS].append(path)
            if status or (was and was.status.is_file):
                yield Difference(path, was, status)

    def _is_old(self, status: Status) -> bool:
        return status.changed_ns < self._before.taken_ns - _CLOCK_SLACK_NS

    def _load_blobs(self, differences: Iterable[Difference]) -> None:
        wanted: defaultdict[Repository, set[str]] = defaultdict(set)
        for difference in differences:
            old = difference.old
            if old and isinstance(old.source, str):
                repository = self._before.repository_of(difference.path)
                if repository and old.status.size <= min(self._room, MAX_WHOLE_FILE_BYTES):
                    self._room -= old.status.size
                    wanted[repository].add(old.source)
            for repository, blobs in self._git.blobs_for(difference).items():
                wanted[repository] |= blobs
        for repository, blobs in wanted.items():
            self._blobs |= repository.contents(blobs)

    def _note_filtered(self, restorable: Iterable[Difference]) -> None:
        """A filter that keeps a file's size leaves no other sign that git's copy differs."""
        from_git: defaultdict[Repository, list[str]] = defaultdict(list)
        for path, old, _ in restorable:
            repository = self._before.repository_of(path)
            if repository and old and isinstance(old.source, str):
                from_git[repository].append(path)
        for repository, paths in from_git.items():
            with suppress(*FAILURES):
                self._named[_FILTERED] += repository.filtered(paths)

    def _earlier_content(self, difference: Difference) -> bytes | None:
        if (old := difference.old) is None or old.source is None:
            return None
        if isinstance(old.source, Copy):
            return old.source.read()
        return as_on_disk(self._blobs.get(old.source), old.status.size)

    def _step(
        self, difference: Difference, earlier: bytes | None, kept_inodes: set[int]
    ) -> Step | None:
        path, old, new = difference.path, difference.old, difference.new
        is_new = old is None and not self._before.ignores(path)
        # A file that was ignored, or was moved in from elsewhere, only looks new.
        # Undoing it must not delete what may be the only copy.
        if is_new and new and new.inode not in kept_inodes:
            is_fresh = new.modified_ns >= self._before.taken_ns - _CLOCK_SLACK_NS
            is_new = is_fresh and new.inode not in self._unkept_inodes
        was = digest_of(earlier) or (None if is_new else NOT_KEPT)
        now = _digest_now(difference)
        old_mode = stat.S_IMODE(old.status.mode) if old else None
        new_mode = stat.S_IMODE(new.mode) if new else None
        if was == NOT_KEPT:
            if old and old.status == new:
                return None
            self._named[_NOT_KEPT].append(path)
        elif (was, old_mode) == (now, new_mode):
            return None
        return Step(Path(path), was, now, old_mode, new_mode, self._new_folders(path))

    def _new_folders(self, path: str) -> int:
        count, before = 0, self._before
        while (path := os.path.dirname(path)) not in before.folders and not before.ignores(path):
            count += 1
        return count


def _files(snapshot: Snapshot, other: Snapshot) -> dict[str, File]:
    """Its files that `other` does not share."""
    found = {}
    for path, folder in snapshot.folders_unlike(other):
        shared = other.folders[path].files if path in other.folders else {}
        for name, file in folder.files.items():
            if shared.get(name) is not file:
                found[f"{path}/{name}"] = file
    return found


def _status_of(path: str) -> Status | None:
    """None if nothing is there, or if the path now leads through a link or is spelled otherwise."""
    with suppress(OSError):
        status, parent = Status.of(*look_at(path)), os.path.dirname(path)
        is_listed = spelling.as_on_disk(Path(path)).as_posix() == path
        return status if is_listed and pathnames.realpath(parent) == parent else None
    return None


def _in_order(difference: Difference) -> tuple[str, bool, str]:
    """If only the letter case of a name has changed, the old name goes before the new one comes."""
    folded = unicodedata.normalize("NFD", difference.path).casefold()
    return folded, difference.new is not None, difference.path


def _is_cache(path: str) -> bool:
    """Whether it is, or lies right in, a folder that is marked as a cache."""
    tags = (f"{folder}/CACHEDIR.TAG" for folder in (path, os.path.dirname(path)))
    return path.endswith("/__pycache__") or any(map(os.path.exists, tags))


def _digest_now(difference: Difference) -> str | None:
    status = difference.new
    return (digest_of(read_file(difference.path, status)) or NOT_KEPT) if status else None


def _as_shown(path: str, display: Callable[[str], str]) -> str:
    return "this folder" if (name := display(path)) == "." else name
