"""Reads a repository's index, objects and reflog, and never writes to it.

Git is never asked to compare files, since that would run the filters that the repository names.
"""

import hashlib
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from kodine.workspace.storage import file_stamp
from kodine.workspace.system import pathnames
from kodine.workspace.system.launch import run_blocking
from kodine.workspace.work_trees import git_folder_of, repository_of

FAILURES = (OSError, subprocess.SubprocessError)

_SECONDS = 20
# A repository's own fsmonitor setting would run a program of its choosing.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
# A partial clone would fetch a missing object, through a program that it names.
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_REDIRECTIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR")
_INDEX_ROW = re.compile(
    r"\d+ ([0-9a-f]+) \d\t([^\0]*/)?([^\0/]+)\0"
    r"(?:  ctime: (\d+:\d+)\n  mtime: (\d+:\d+)\n.*\n.*\n  size: (\d+).*\n)?"
)


class Staged(NamedTuple):
    """A file in the index."""

    blob: str
    seen_as: str
    """The file's times and size when git last saw it hold that blob."""

    @property
    def size(self) -> int:
        return int(self.seen_as.rpartition(" ")[2] or 0)


def seen_as(changed_ns: int, modified_ns: int, size: int) -> str:
    changed, modified = divmod(changed_ns, 10**9), divmod(modified_ns, 10**9)
    return f"{changed[0]}:{changed[1]} {modified[0]}:{modified[1]} {size}"


class Version(NamedTuple):
    """A file in a commit."""

    mode: str
    blob: str


@dataclass(frozen=True, eq=False)
class Repository:
    """The state of one repository at one moment, as far as it concerns `folder`."""

    folder: str
    """The top of its work tree, or the project's root if that lies further down."""
    git_folder: Path
    shared_folder: Path
    """Holds its objects. That of a submodule or a worktree outlives `folder`."""
    index_stamp: object
    index_written_ns: int
    staged: dict[str, dict[str, Staged]]
    """By absolute folder and name. Each folder above a tracked file has an entry."""
    head_stamp: object
    head: str | None
    reflog_size: int
    rules_stamp: object
    """Changes with the repository's own ignore rules."""
    incoming: str | None
    """The commit that an unfinished merge, cherry-pick or rebase is bringing in."""

    @classmethod
    def read(cls, top: Path, folder: str, known: "Repository | None") -> "Repository | None":
        """None if git cannot read it. What has not changed is taken from `known`."""
        if (own := git_folder_of(top)) is None or (shared := repository_of(top)) is None:
            return None
        index_stamp, head_stamp = file_stamp(own / "index"), _head_stamp(own, shared)
        try:
            if known and known.index_stamp == index_stamp:
                staged = known.staged
            else:
                staged = _read_index(folder)
            head = known.head if known and known.head_stamp == head_stamp else _read_head(folder)
        except FAILURES:
            return None
        written = index_stamp[0] if index_stamp else 0
        reflog = file_stamp(own / "logs/HEAD")
        rules = file_stamp(shared / "info/exclude"), file_stamp(shared / "config")
        size = reflog[1] if reflog else 0
        index = index_stamp, written, staged
        return cls(folder, own, shared, *index, head_stamp, head, size, rules, _read_incoming(own))

    def staged_at(self, path: str) -> Staged | None:
        folder, _, name = path.rpartition("/")
        return self.staged.get(folder, {}).get(name)

    def unmodified_blob(self, path: str, changed_ns: int, seen_as: str) -> str | None:
        """The blob that holds a file's content, if the index alone shows that one does."""
        staged = self.staged_at(path)
        # A file that is as new as the index may have been written again within the same tick.
        is_settled = changed_ns < self.index_written_ns
        return staged.blob if staged and is_settled and staged.seen_as == seen_as else None

    def staged_unlike_head(self) -> set[str]:
        options = "--cached", "--name-only", "-z", "--no-renames", "--relative"
        names = os.fsdecode(_git(self.folder, "diff-index", *options, "HEAD", "--"))
        return {pathnames.join(self.folder, name) for name in names.split("\0")[:-1]}

    def ignored(self, paths: Collection[str]) -> set[str]:
        """Those of the absolute paths that an ignore rule matches."""
        names = self._ask_about(paths, "check-ignore", "--no-index")
        return {self.folder + name[1:] for name in names}.intersection(paths)

    def filtered(self, paths: Collection[str]) -> set[str]:
        """Those of the absolute paths whose content git converts before it stores it."""
        fields = self._ask_about(paths, "check-attr", "filter", "working-tree-encoding")
        rows = zip(fields[::3], fields[2::3], strict=True)
        return {self.folder + name[1:] for name, say in rows if say not in ("unspecified", "unset")}

    def _ask_about(self, paths: Collection[str], command: str, *arguments: str) -> list[str]:
        """The fields of git's answer, in which a dot stands for the repository's folder."""
        # The leading dot keeps git from reading a name such as `:x` as a pattern.
        asked = os.fsencode("".join(f".{path.removeprefix(self.folder)}\0" for path in paths))
        output = _git(self.folder, command, "--stdin", "-z", *arguments, stdin=asked)
        return os.fsdecode(output).split("\0")[:-1]

    def contents(self, blobs: Collection[str]) -> dict[str, bytes]:
        """Leaves out those that are gone, as all are once the repository has been deleted."""
        output, at, found = b"", 0, {}
        if blobs:
            with suppress(*FAILURES):
                asked = "".join(f"{blob}\n" for blob in blobs).encode()
                place = "--git-dir=.", "--work-tree=."
                folder = self.shared_folder.as_posix()
                output = _git(folder, *place, "cat-file", "--batch", stdin=asked)
        while start := output.find(b"\n", at) + 1:
            blob, *_, size = output[at:start].decode().split()
            at = start
            if size.isdigit():
                found[blob], at = output[start : start + int(size)], start + int(size) + 1
        return found

    def difference(
        self, old: str | None, new: str
    ) -> Iterator[tuple[str, Version | None, Version | None]]:
        """Each file that differs between two commits, with its version in each."""
        empty_tree = _object_name(b"tree", b"", new)
        options = "-r", "-z", "--no-renames", "--no-abbrev", "--relative"
        output = _git(self.folder, "diff-tree", *options, old or empty_tree, new)
        fields = os.fsdecode(output).split("\0")
        for facts, name in zip(fields[:-1:2], fields[1::2], strict=True):
            old_mode, new_mode, old_blob, new_blob, _ = facts.lstrip(":").split()
            was = Version(old_mode, old_blob) if int(old_mode) else None
            now = Version(new_mode, new_blob) if int(new_mode) else None
            yield pathnames.join(self.folder, name), was, now

    def reflog_since(self, size: int) -> list[tuple[str | None, str, str]]:
        """Each later move of HEAD: the old commit, the new one and git's message."""
        moves = []
        with suppress(OSError, ValueError), (self.git_folder / "logs/HEAD").open("rb") as log:
            log.seek(size)
            for line in log.read(max(self.reflog_size - size, 0)).splitlines():
                facts, _, message = line.decode(errors="replace").partition("\t")
                old, new, *_ = facts.split()
                moves.append((old if old.strip("0") else None, new, message))
        return moves


def is_blob(content: bytes, blob: str) -> bool:
    return _object_name(b"blob", content, blob) == blob


def is_checkout_of(content: bytes, blob: str) -> bool:
    """Whether `as_on_disk` gets exactly this content back from the blob."""
    if is_blob(content, blob):
        return True
    stored = content.replace(b"\r\n", b"\n")
    is_all_crlf = stored != content and as_on_disk(stored, len(content)) == content
    return is_all_crlf and is_blob(stored, blob)


def as_on_disk(blob: bytes | None, size: int) -> bytes | None:
    """Git may have normalised the line endings. The size on disk tells which form it had."""
    forms = () if blob is None else (blob, blob.replace(b"\n", b"\r\n"))
    return next((form for form in forms if len(form) == size), None)


def _object_name(kind: bytes, content: bytes, like: str) -> str:
    """`like` is any other name in the repository, whose length tells the kind of hash."""
    stored = b"%b %d\0%b" % (kind, len(content), content)
    algorithm = "sha1" if len(like) == 40 else "sha256"
    return hashlib.new(algorithm, stored, usedforsecurity=False).hexdigest()


def _read_index(top: str) -> dict[str, dict[str, Staged]]:
    listing = os.fsdecode(_git(top, "ls-files", "-z", "--stage", "--debug"))
    by_folder: defaultdict[str, dict[str, Staged]] = defaultdict(dict)
    for row in _INDEX_ROW.finditer(listing):
        blob, folder, name, changed, modified, size = row.groups("")
        by_folder[folder][name] = Staged(blob, f"{changed} {modified} {size}")
    staged = {f"{top}/{folder}".removesuffix("/"): files for folder, files in by_folder.items()}
    for folder in list(staged):
        while folder != top and (folder := os.path.dirname(folder)) not in staged:
            staged[folder] = {}
    return staged


def _read_head(folder: str) -> str | None:
    return _git(folder, "rev-parse", "--quiet", "--verify", "HEAD").decode().strip() or None


def _read_incoming(own: Path) -> str | None:
    names = ["MERGE_HEAD", "CHERRY_PICK_HEAD"]
    # REBASE_HEAD can outlast its rebase.
    if (own / "rebase-merge").is_dir() or (own / "rebase-apply").is_dir():
        names.append("REBASE_HEAD")
    for name in names:
        with suppress(OSError):
            if commit := re.match(rb"[0-9a-f]{40,64}", (own / name).read_bytes()):
                return commit[0].decode()
    return None


def _head_stamp(own: Path, shared: Path) -> object:
    places = [own / "HEAD", own / "logs/HEAD", shared / "packed-refs"]
    places += [own / "reftable/tables.list", shared / "reftable/tables.list"]
    with suppress(OSError, ValueError):
        places.append(shared / os.fsdecode(places[0].read_bytes()).removeprefix("ref:").strip())
        return [file_stamp(place) for place in places]
    return object()


def _git(folder: str, *arguments: str, stdin: bytes = b"") -> bytes:
    environment = {name: value for name, value in os.environ.items() if name not in _REDIRECTIONS}
    done = run_blocking(
        [*_GIT, *arguments],
        cwd=folder,
        env=environment | _OFFLINE,
        input=stdin,
        timeout=_SECONDS,
    )
    # The commands that are used here answer "none" with 1.
    if done.returncode != 1:
        done.check_returncode()
    return done.stdout
