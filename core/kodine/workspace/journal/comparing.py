"""Turns the snapshots from before and after a command into steps, and notes on the rest."""

import os
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.journal.copies import Copy
from kodine.workspace.journal.git import Repository, Version, is_blob
from kodine.workspace.journal.moves import Arrival, moves_between
from kodine.workspace.journal.records import (
    ABSENT,
    GITS_OWN,
    NOT_KEPT,
    Found,
    Note,
    Step,
    digest_of,
    some_of,
)
from kodine.workspace.journal.snapshot import File, Snapshot, Status, read_file

_CLOCK_SLACK_NS = 50_000_000

_IGNORED = "changed {}. Ignored files are not recorded."
_LINKS = "changed {}. Links are not recorded."
_NOT_KEPT = (
    "changed {}, which undo cannot restore: the earlier content was too large to keep, "
    "or git no longer has it, or the file was ignored or was moved here."
)
_REPOSITORY_GONE = "removed the git repository in {}. Undo cannot bring back its `.git`."
_REPOSITORY_MADE = "made a git repository in {}. Undo leaves its `.git`."
_BROUGHT = "moved git's HEAD, which changed {}. Undo leaves HEAD and what it brought in."
_OVERWRITTEN = (
    "moved git's HEAD over uncommitted work in {}. Undo restores that work as it was, "
    "without what the move brought in."
)
_COMMITTED = "made a commit in {}. Undo restores files and leaves the commit."
_STAGED = "changed git's index for {}. Undo leaves the index changed; see `git status`."
_ABOUT_GIT = (_REPOSITORY_MADE, _COMMITTED, _STAGED)


@dataclass(frozen=True)
class _Difference:
    path: str
    old: File | None
    new: Status | None


class Comparison:
    def __init__(self, before: Snapshot, after: Snapshot, max_bytes: int) -> None:
        self._before, self._after, self._room = before, after, max_bytes
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        """The paths that each kind of note is about."""
        self._arrivals: dict[str, tuple[Repository, Arrival]] = {}
        self._in_commits: set[str] = set()
        self._unlike_head: dict[Repository, set[str]] = {}
        self._blobs: dict[str, bytes] = {}
        self._ignored_inodes: set[int] = set()

    def steps(self) -> list[Found]:
        self._compare_repositories()
        self._compare_ignored()
        differences = sorted(self._differences(), key=lambda difference: difference.path)
        gits_own = {d.path for d in differences if self._is_gits_own(d)}
        others = [d for d in differences if d.path not in gits_own]
        self._load_blobs(others)
        earlier = {d.path: self._earlier_content(d) for d in others}
        kept_inodes = {d.old.status.inode for d in others if d.old and earlier[d.path] is not None}
        self._named[_BROUGHT] += gits_own
        found: list[Found] = [
            (_gits_own_step(d.path, _digest_now(d)), None)
            for d in differences
            if d.path in gits_own
        ]
        for difference in others:
            content = earlier[difference.path]
            if (step := self._step(difference, content, kept_inodes)) is None:
                continue
            if difference.path in self._arrivals:
                found += self._beside_git(difference, step, content)
            elif self._is_discarded(difference):
                found.append((replace(step, committed=step.after or ABSENT), content))
            else:
                found.append((step, content))
        return found

    def notes(self, subject: str, display: Callable[[str], str]) -> list[Note]:
        """After `steps`. Each note is a sentence that starts with `subject`."""
        return [
            Note(
                "git" if text in _ABOUT_GIT else "left",
                f"{subject} {text.format(some_of(_as_shown(path, display) for path in paths))}",
            )
            for text, paths in self._named.items()
            if paths
        ]

    def _compare_repositories(self) -> None:
        before, after = self._before.repositories, self._after.repositories
        self._named[_REPOSITORY_GONE] += before.keys() - after.keys()
        self._named[_REPOSITORY_MADE] += after.keys() - before.keys()
        for folder, now in after.items():
            was = before.get(folder)
            if was and was.head_stamp == now.head_stamp and was.staged is now.staged:
                continue
            moves = moves_between(was, now)
            self._arrivals |= {path: (now, arrival) for path, arrival in moves.arrivals.items()}
            self._in_commits |= moves.in_commits
            self._named[_STAGED] += moves.staged
            self._named[_COMMITTED] += [folder] * moves.has_committed

    def _compare_ignored(self) -> None:
        """Nothing is known of what is inside an ignored folder, only whether it is still there."""
        before, after = self._before, self._after
        paths = []
        for parent, folder in before.folders_unlike(after):
            for name, was in folder.ignored.items():
                now = _status_of(path := f"{parent}/{name}")
                if now is None or (now != was and not stat.S_ISDIR(was.mode)):
                    self._ignored_inodes.add(was.inode)
                    paths.append(path)
        for parent, folder in after.folders_unlike(before):
            old = before.folders.get(parent)
            known = {*old.ignored, *old.files, *old.folders} if old else set()
            if not before.ignores(parent):
                paths += (f"{parent}/{name}" for name in folder.ignored.keys() - known)
        self._named[_IGNORED] += (path for path in paths if not _is_cache(path))

    def _differences(self) -> Iterator[_Difference]:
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
                yield _Difference(path, was, status)

    def _is_old(self, status: Status) -> bool:
        return status.changed_ns < self._before.taken_ns - _CLOCK_SLACK_NS

    def _is_gits_own(self, difference: _Difference) -> bool:
        """Whether git only swapped a committed version of the file for another."""
        if difference.path not in self._arrivals or (
            difference.old and difference.old.status == difference.new
        ):
            return False
        repository, arrival = self._arrivals[difference.path]
        blob = arrival.new.blob if arrival.new else None
        return _was_committed(difference.old, arrival) and _holds(difference, repository, blob)

    def _load_blobs(self, differences: Iterable[_Difference]) -> None:
        wanted: defaultdict[Repository, set[str]] = defaultdict(set)
        for difference in differences:
            old, parent = difference.old, os.path.dirname(difference.path)
            if old and isinstance(old.source, str):
                repository = self._before.folders[parent].repository
                if repository and old.status.size <= min(self._room, MAX_WHOLE_FILE_BYTES):
                    self._room -= old.status.size
                    wanted[repository].add(old.source)
            if difference.path in self._arrivals:
                repository, arrival = self._arrivals[difference.path]
                wanted[repository] |= {way.blob for way in (arrival.old, arrival.new) if way}
        for repository, blobs in wanted.items():
            self._blobs |= repository.contents(blobs)

    def _earlier_content(self, difference: _Difference) -> bytes | None:
        if (old := difference.old) is None or old.source is None:
            return None
        if isinstance(old.source, Copy):
            return old.source.read()
        return _as_on_disk(self._blobs.get(old.source), old.status.size)

    def _step(
        self, difference: _Difference, earlier: bytes | None, kept_inodes: set[int]
    ) -> Step | None:
        path, old, new = difference.path, difference.old, difference.new
        is_new = old is None and not self._before.ignores(path)
        # A file that was ignored, or was moved in from elsewhere, only looks new.
        # Undoing it must not delete what may be the only copy.
        if is_new and new and new.inode not in kept_inodes:
            is_fresh = new.modified_ns >= self._before.taken_ns - _CLOCK_SLACK_NS
            is_new = is_fresh and new.inode not in self._ignored_inodes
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

    def _beside_git(
        self, difference: _Difference, step: Step, earlier: bytes | None
    ) -> list[Found]:
        """The steps for a file that both a move of HEAD and something else have changed."""
        repository, arrival = self._arrivals[difference.path]
        if not _was_committed(difference.old, arrival):
            self._named[_OVERWRITTEN].append(difference.path)
            committed = self._content_of(arrival.old)
            if committed is not None and earlier and b"\r\n" in earlier and b"\r" not in committed:
                committed = committed.replace(b"\n", b"\r\n")
            digest = (digest_of(committed) or NOT_KEPT) if arrival.old else ABSENT
            return [(replace(step, committed=digest), earlier)]
        if not arrival.is_certain:
            return [(step, earlier)]
        # The command went on to change what git had brought in, and only that is undone.
        self._named[_BROUGHT].append(difference.path)
        brought, staged = self._content_of(arrival.new), repository.staged_at(difference.path)
        if staged and staged.size and arrival.new and staged.blob == arrival.new.blob:
            brought = _as_on_disk(brought, staged.size)
        between = (digest_of(brought) or NOT_KEPT) if arrival.new else None
        own = replace(step, before=between, old_mode=step.new_mode or step.old_mode)
        return [(_gits_own_step(difference.path, between), None), (own, brought)]

    def _is_discarded(self, difference: _Difference) -> bool:
        """Whether uncommitted work gave way to HEAD's version, as after `git restore`."""
        path, old = difference.path, difference.old
        if old is None or path in self._in_commits:
            return False
        holder = self._before.folders[os.path.dirname(path)].repository
        repository = holder and self._after.repositories.get(holder.folder)
        if repository is None or repository.head is None:
            return False
        staged = repository.staged_at(path)
        if not _holds(difference, repository, staged.blob if staged else None):
            return False
        if repository not in self._unlike_head:
            self._unlike_head[repository] = repository.staged_unlike_head()
        return path not in self._unlike_head[repository]

    def _content_of(self, version: Version | None) -> bytes | None:
        return self._blobs.get(version.blob) if version else None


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
    """None if nothing is there, or if the path now leads through a link."""
    with suppress(OSError):
        status, parent = os.lstat(path), os.path.dirname(path)
        return Status.of(status) if os.path.realpath(parent) == parent else None
    return None


def _is_cache(path: str) -> bool:
    """Whether it is, or lies right in, a folder that is marked as a cache."""
    tags = (f"{folder}/CACHEDIR.TAG" for folder in (path, os.path.dirname(path)))
    return path.endswith("/__pycache__") or any(map(os.path.exists, tags))


def _was_committed(old: File | None, arrival: Arrival) -> bool:
    """Whether one of the commits that HEAD passed has the file as it was before the command."""
    if old is None:
        return None in arrival.blobs
    if isinstance(old.source, Copy):
        content = old.source.read()
        return any(blob and _matches(content, blob) for blob in arrival.blobs)
    return old.source is not None and old.source in arrival.blobs


def _holds(difference: _Difference, repository: Repository, blob: str | None) -> bool:
    """Whether the file now has this blob's content. None stands for no file."""
    path, status = difference.path, difference.new
    if status is None or blob is None:
        return status is None and blob is None
    if repository.unmodified_blob(path, status.changed_ns, status.as_git_sees_it) == blob:
        return True
    content = read_file(path, status)
    return content is not None and _matches(content, blob)


def _digest_now(difference: _Difference) -> str | None:
    status = difference.new
    return (digest_of(read_file(difference.path, status)) or NOT_KEPT) if status else None


def _gits_own_step(path: str, after: str | None) -> Step:
    return Step(Path(path), NOT_KEPT, after, None, None, 0, GITS_OWN)


def _matches(content: bytes, blob: str) -> bool:
    return is_blob(content, blob) or is_blob(content.replace(b"\r\n", b"\n"), blob)


def _as_on_disk(blob: bytes | None, size: int) -> bytes | None:
    """Git may have normalised the line endings. The size on disk tells which form it had."""
    forms = () if blob is None else (blob, blob.replace(b"\n", b"\r\n"))
    return next((form for form in forms if len(form) == size), None)


def _as_shown(path: str, display: Callable[[str], str]) -> str:
    return "this folder" if (name := display(path)) == "." else name
