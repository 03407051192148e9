"""Hides files that git tracks in such a way that git does not take them for changed or deleted.

Each is replaced by an unreadable, blank file of the same size and time. Git is told to compare
only those two, so it has no reason to open the file.
"""

import hashlib
import os
import stat
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.tools.shell.sandboxed_git.queries import Git
from kodine.workspace.work_trees import work_tree_of

_SETTINGS = {"core.checkStat": "minimal", "core.trustctime": "false"}
_MAX_REFRESHED_FILES = 1000
_MAX_COMPARED_BYTES = 50_000_000


async def with_stand_ins(git: Git, scratch: Path) -> tuple[Git, list[Path]]:
    """The same git with stand-ins made in `scratch`, and those files that have changes."""
    hidden = git.sandbox.confinement.hidden
    by_work_tree = await anyio.to_thread.run_sync(_by_work_tree, hidden)
    tracked = {
        top: await _tracked(replace(git, folder=top), of) for top, of in by_work_tree.items()
    }
    files = [file for blobs in tracked.values() for file in blobs]
    if not files:
        return git, []
    stand_ins = await anyio.to_thread.run_sync(_make, files, set(hidden), scratch)
    git = Git(git.sandbox.but(stand_ins=stand_ins), _with_settings(git.environment), git.folder)
    changed = []
    for top, blobs in tracked.items():
        if blobs:
            changed += await _settle(replace(git, folder=top), by_work_tree[top], blobs)
    return git, changed


def _by_work_tree(hidden: Iterable[Path]) -> dict[Path, list[Path]]:
    groups = defaultdict(list)
    for path in hidden:
        if top := work_tree_of(path.parent):
            groups[top].append(path)
    return groups


async def _tracked(git: Git, hidden: list[Path]) -> dict[Path, str]:
    """The blob that the index has for each file that is hidden, or lies in a hidden folder."""
    listed = await git.entries("ls-files", "-z", "--stage", "--", *_pathspecs(hidden))
    rows = (entry.split("\t", 1) for entry in listed)
    return {git.folder / name: fields.split()[1] for fields, name in rows}


def _make(files: list[Path], hidden: set[Path], scratch: Path) -> dict[Path, Path]:
    stand_ins: dict[Path, Path] = {}
    for file in filter(os.path.lexists, files):
        place = next(path for path in (file, *file.parents) if path in hidden)
        base = stand_ins.setdefault(place, scratch / str(len(stand_ins)))
        stand_in, status = base / file.relative_to(place), file.lstat()
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        if stat.S_ISLNK(status.st_mode):
            stand_in.symlink_to(file.readlink())
        elif stat.S_ISDIR(status.st_mode):
            stand_in.mkdir(exist_ok=True)
        else:
            with stand_in.open("wb") as blank:
                blank.truncate(status.st_size)
            stand_in.chmod(status.st_mode & stat.S_IXUSR)
        os.utime(stand_in, ns=(status.st_atime_ns, status.st_mtime_ns), follow_symlinks=False)
    return stand_ins


async def _settle(git: Git, hidden: list[Path], blobs: Mapping[Path, str]) -> list[Path]:
    """Brings the index's record of unchanged files up to date, and returns the changed ones.

    Git does not go by the time of a file that was touched, or written in the same second as the
    index. It is shown only files that equal their blobs, which it could print in any case.
    """
    listed = await git.entries("diff-files", "-z", "--name-only", "--", *_pathspecs(hidden))
    doubted = [file for name in listed if os.path.isfile(file := git.folder / name)]
    same = await anyio.to_thread.run_sync(
        lambda: [f for f in doubted[:_MAX_REFRESHED_FILES] if _equals_blob(f, blobs.get(f, ""))]
    )
    if same:
        newest = max(int(file.stat().st_mtime) for file in same)
        await anyio.sleep(min(max(newest + 1.02 - time.time(), 0), 1.02))
        limits = git.sandbox.confinement
        showing = git.sandbox.but(
            hidden=[path for path in limits.hidden if path not in same],
            read_only=[*limits.read_only, *same],
        )
        await replace(git, sandbox=showing).ask("status", "-s", "-uno", "--", *_pathspecs(same))
    return [file for file in doubted if file not in same]


def _equals_blob(file: Path, blob: str) -> bool:
    with suppress(OSError):
        if not file.is_symlink() and file.stat().st_size <= _MAX_COMPARED_BYTES:
            content = file.read_bytes()
            digest = hashlib.sha1 if len(blob) == 40 else hashlib.sha256
            forms = (content, content.replace(b"\r\n", b"\n"))
            return any(digest(b"blob %d\0" % len(f) + f).hexdigest() == blob for f in forms)
    return False


def _pathspecs(paths: Iterable[Path]) -> list[str]:
    return [f":(literal){path}" for path in paths]


def _with_settings(environment: Mapping[str, str]) -> dict[str, str]:
    first = int(environment.get("GIT_CONFIG_COUNT") or 0)
    extended = {**environment, "GIT_CONFIG_COUNT": str(first + len(_SETTINGS))}
    for at, (key, value) in enumerate(_SETTINGS.items(), first):
        extended |= {f"GIT_CONFIG_KEY_{at}": key, f"GIT_CONFIG_VALUE_{at}": value}
    return extended
