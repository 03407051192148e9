"""Tells what git did during a command from what the command did itself."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from kodine.workspace.journal.copies import Copy
from kodine.workspace.journal.git import Repository, Version, as_on_disk, is_blob
from kodine.workspace.journal.moves import Arrival, moves_between
from kodine.workspace.journal.records import ABSENT, GITS_OWN, NOT_KEPT, Found, Step, digest_of
from kodine.workspace.journal.snapshot import Difference, File, Snapshot, read_file

_REPOSITORY_GONE = "removed the git repository in {}. Undo cannot bring back its `.git`."
_REPOSITORY_MADE = "made a git repository in {}. Undo leaves its `.git`."
_BROUGHT = "moved git's HEAD, which changed {}. Undo leaves HEAD and what it brought in."
_OVERWRITTEN = (
    "moved git's HEAD over uncommitted work in {}. Undo restores that work as it was, "
    "without what the move brought in."
)
_COMMITTED = "made a commit in {}. Undo restores files and leaves the commit."
_STAGED = "changed git's index for {}. Undo leaves the index changed; see `git status`."
_UNFINISHED = (
    "left a merge, cherry-pick or rebase unfinished in {}. If it still is after an undo, abort it "
    "in git: a commit would drop the changes that it was bringing in."
)
ABOUT_GIT_ALONE = (_REPOSITORY_MADE, _COMMITTED, _STAGED, _UNFINISHED)


class BesideGit:
    """`named` collects the paths for each kind of note, and `blobs` gives contents by name."""

    def __init__(
        self,
        before: Snapshot,
        after: Snapshot,
        named: defaultdict[str, list[str]],
        blobs: Mapping[str, bytes],
    ) -> None:
        self._before, self._after, self._named, self._blobs = before, after, named, blobs
        self._arrivals: dict[str, tuple[Repository, Arrival]] = {}
        self._merged: dict[str, tuple[Repository, Version | None]] = {}
        self._in_commits: set[str] = set()
        self._unlike_head: dict[Repository, set[str]] = {}

    def compare_repositories(self) -> None:
        before, after = self._before.repositories, self._after.repositories
        self._named[_REPOSITORY_GONE] += before.keys() - after.keys()
        self._named[_REPOSITORY_MADE] += after.keys() - before.keys()
        for folder, now in after.items():
            was = before.get(folder)
            if was and was.head_stamp == now.head_stamp and was.staged is now.staged:
                continue
            moves = moves_between(was, now)
            self._arrivals |= {path: (now, arrival) for path, arrival in moves.arrivals.items()}
            self._merged |= {path: (now, version) for path, version in moves.merged.items()}
            self._in_commits |= moves.in_commits
            self._named[_STAGED] += moves.staged
            self._named[_COMMITTED] += [folder] * moves.has_committed
            if now.incoming and not (was and was.incoming):
                self._named[_UNFINISHED].append(folder)

    def merged_earlier(self) -> Iterator[Difference]:
        """The files that this command left as they were, and committed as the result of a merge.

        The command that began the merge wrote them while HEAD stood still, so they were recorded
        as its own work.
        """
        for path, (repository, version) in self._merged.items():
            old, new = self._before.file_at(path), self._after.file_at(path)
            same = Difference(path, old, new.status if new else None)
            is_untouched = (old.status if old else None) == same.new
            if is_untouched and _holds(same, repository, version.blob if version else None):
                yield same

    def is_gits_own(self, difference: Difference) -> bool:
        """Whether git only swapped a committed version of the file for another."""
        if difference.path not in self._arrivals or (
            difference.old and difference.old.status == difference.new
        ):
            return False
        repository, arrival = self._arrivals[difference.path]
        blob = arrival.new.blob if arrival.new else None
        return _was_committed(difference.old, arrival) and _holds(difference, repository, blob)

    def blobs_for(self, difference: Difference) -> dict[Repository, set[str]]:
        """Those that `steps` needs in `blobs`."""
        if difference.path not in self._arrivals:
            return {}
        repository, arrival = self._arrivals[difference.path]
        return {repository: {version.blob for version in (arrival.old, arrival.new) if version}}

    def gits_own_step(self, path: str, after: str | None) -> Found:
        self._named[_BROUGHT].append(path)
        return Step(Path(path), NOT_KEPT, after, None, None, 0, GITS_OWN), None

    def steps(self, difference: Difference, step: Step, earlier: bytes | None) -> list[Found]:
        """The step for any other difference, marked or split where git had a part in it."""
        if difference.path in self._arrivals:
            return self._steps_after_move(difference, step, earlier)
        if self._is_discarded(difference):
            step = replace(step, committed=step.after or ABSENT)
        return [(step, earlier)]

    def _steps_after_move(
        self, difference: Difference, step: Step, earlier: bytes | None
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
        brought, staged = self._content_of(arrival.new), repository.staged_at(difference.path)
        if staged and staged.size and arrival.new and staged.blob == arrival.new.blob:
            brought = as_on_disk(brought, staged.size)
        between = (digest_of(brought) or NOT_KEPT) if arrival.new else None
        own = replace(step, before=between, old_mode=step.new_mode or step.old_mode)
        return [self.gits_own_step(difference.path, between), (own, brought)]

    def _is_discarded(self, difference: Difference) -> bool:
        """Whether uncommitted work gave way to HEAD's version, as after `git restore`."""
        path, old = difference.path, difference.old
        if old is None or path in self._in_commits:
            return False
        holder = self._before.repository_of(path)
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


def _was_committed(old: File | None, arrival: Arrival) -> bool:
    """Whether one of the commits that HEAD passed has the file as it was before the command."""
    if old is None:
        return None in arrival.blobs
    if isinstance(old.source, Copy):
        content = old.source.read()
        return any(blob and _matches(content, blob) for blob in arrival.blobs)
    return old.source is not None and old.source in arrival.blobs


def _holds(difference: Difference, repository: Repository, blob: str | None) -> bool:
    """Whether the file now has this blob's content. None stands for no file."""
    path, status = difference.path, difference.new
    if status is None or blob is None:
        return status is None and blob is None
    if repository.unmodified_blob(path, status.changed_ns, status.as_git_sees_it) == blob:
        return True
    content = read_file(path, status)
    return content is not None and _matches(content, blob)


def _matches(content: bytes, blob: str) -> bool:
    return is_blob(content, blob) or is_blob(content.replace(b"\r\n", b"\n"), blob)
