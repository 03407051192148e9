"""Finds what a command changed in a git project, without writing anything to the repository.

Git already holds the content of unmodified files, so only the others are read beforehand.
"""

import logging
import os
import stat
import subprocess
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import anyio

from kodine.errors import StoreError
from kodine.workspace.caller import Run
from kodine.workspace.files import MAX_WHOLE_FILE_BYTES
from kodine.workspace.journal.store import NOT_KEPT, Journal, Step, digest_of
from kodine.workspace.ripgrep import ALWAYS_SKIPPED

MAX_FILES = 50_000
MAX_KEPT_BYTES = 100 << 20
_GIT_SECONDS = 10
_CLOCK_SLACK_NS = 50_000_000
# A repository's own fsmonitor setting would run a program of its choosing.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false")
_LIST = (
    *("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
    *(f"--exclude={name}" for name in ALWAYS_SKIPPED),
)
_FAILURES = (OSError, subprocess.SubprocessError, StoreError)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Before:
    started_ns: int
    statuses: dict[bytes, os.stat_result]
    links: set[bytes]
    blobs: dict[bytes, bytes]
    """The git object of each unmodified file."""
    contents: dict[bytes, bytes]


@asynccontextmanager
async def watching_command(journal: Journal, run: Run, keep: int) -> AsyncIterator[None]:
    root, before, command = journal.root, None, None
    try:
        if any((folder / ".git").exists() for folder in (root, *root.parents)):
            command = await journal.begin_command(run)
            before = await anyio.to_thread.run_sync(_look, root)
    except _FAILURES as error:
        log.warning("A command's changes will not be listed: %s", error)
    try:
        yield
    finally:
        with anyio.CancelScope(shield=True):
            try:
                found = await anyio.to_thread.run_sync(_compare, root, before) if before else []
                if command is not None:
                    await journal.end_command(command, run, found, keep)
            except _FAILURES as error:
                log.warning("A command's changes are not listed: %s", error)


def _look(root: Path) -> _Before | None:
    started, blobs, names = time.time_ns(), {}, set()
    for row in _git(root, *_LIST, "--modified", "--stage", "-v").split(b"\0")[:-1]:
        facts, _, name = (b"?", b"", row[2:]) if row[:1] == b"?" else row.partition(b"\t")
        if facts[:1] == b"H" and name not in names:
            blobs[name] = facts.split()[2]
        else:
            blobs.pop(name, None)
        names.add(name)
    if len(names) > MAX_FILES:
        return None
    statuses, contents, room = _statuses(root, names), {}, MAX_KEPT_BYTES
    for name in sorted(statuses.keys() - blobs.keys(), key=lambda name: statuses[name].st_size):
        room -= statuses[name].st_size
        if room >= 0 and (content := _read(root, name, statuses[name])) is not None:
            contents[name] = content
    links = {name for name in names - statuses.keys() if os.path.lexists(root / os.fsdecode(name))}
    return _Before(started, statuses, links, blobs, contents)


def _compare(root: Path, before: _Before) -> list[tuple[Step, bytes | None]]:
    names = {*_git(root, *_LIST).split(b"\0")[:-1], *before.statuses}
    if len(names) > MAX_FILES:
        return []
    now = _statuses(root, names)
    changed = [n for n in sorted(names) if _stamp(before.statuses.get(n)) != _stamp(now.get(n))]
    contents = before.contents | dict(_from_git(root, before, changed))
    folders = {up for n in before.statuses for up in _parents(n)} if changed else set()
    ignores_changed = any(n.endswith(b".gitignore") and n in before.statuses for n in changed)
    kept_inodes = {before.statuses[name].st_ino for name in changed if name in contents}
    start, found = before.started_ns - _CLOCK_SLACK_NS, []
    for name in changed:
        old, new = before.statuses.get(name), now.get(name)
        is_new = old is None and name not in before.links
        # A file that was ignored, or was moved in from elsewhere, only looks new.
        # Undoing it must not delete what may be the only copy.
        if is_new and new and new.st_ino not in kept_inodes:
            if new.st_ctime_ns < start:
                continue
            is_new = new.st_mtime_ns >= start and not ignores_changed
        was = digest_of(contents.get(name)) or (None if is_new else NOT_KEPT)
        after = (digest_of(_read(root, name, new)) or NOT_KEPT) if new else None
        old_mode, new_mode = (stat.S_IMODE(s.st_mode) if s else None for s in (old, new))
        if (was, old_mode) != (after, new_mode) or was == NOT_KEPT:
            made = sum(up not in folders for up in _parents(name))
            step = Step(root / os.fsdecode(name), was, after, old_mode, new_mode, made)
            found.append((step, contents.get(name)))
    return found


def _from_git(root: Path, before: _Before, names: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
    wanted, room = [], MAX_KEPT_BYTES
    for name in (name for name in names if name in before.blobs and name in before.statuses):
        if (size := before.statuses[name].st_size) <= min(room, MAX_WHOLE_FILE_BYTES):
            wanted.append(name)
            room -= size
    asked = b"".join(before.blobs[name] + b"\n" for name in wanted)
    output, at = _git(root, "cat-file", "--batch", stdin=asked) if wanted else b"", 0
    for name in wanted:
        start = output.index(b"\n", at) + 1
        if (size_text := output[at:start].split()[-1]) == b"missing":
            at = start
            continue
        content, at = output[start : start + int(size_text)], start + int(size_text) + 1
        # Git may have normalised the line endings. The size on disk tells which form it had.
        for form in (content, content.replace(b"\n", b"\r\n")):
            if len(form) == before.statuses[name].st_size:
                yield name, form
                break


def _statuses(root: Path, names: set[bytes]) -> dict[bytes, os.stat_result]:
    prefix, statuses = os.fsencode(root) + b"/", {}
    for name in names:
        try:
            status = os.lstat(prefix + name)
        except OSError:
            continue
        if stat.S_ISREG(status.st_mode):
            statuses[name] = status
    return statuses


def _stamp(status: os.stat_result | None) -> object:
    return status and (status.st_ctime_ns, status.st_size, status.st_ino, status.st_mode)


def _read(root: Path, name: bytes, status: os.stat_result) -> bytes | None:
    if status.st_size <= MAX_WHOLE_FILE_BYTES:
        with suppress(OSError):
            return (root / os.fsdecode(name)).read_bytes()
    return None


def _parents(name: bytes) -> Iterator[bytes]:
    while name := name.rpartition(b"/")[0]:
        yield name


def _git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    return subprocess.run(
        [*_GIT, *arguments],
        cwd=root,
        input=stdin,
        capture_output=True,
        check=True,
        timeout=_GIT_SECONDS,
    ).stdout
