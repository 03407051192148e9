"""Which folders to watch, and which places a watcher on them would not see."""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from anyio import to_thread

from kodine.index.languages import language_of
from kodine.index.stamps import stamp_as_of
from kodine.index.state.tracker import IGNORE_FILES
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.system import pathnames
from kodine.workspace.text import has_raw_bytes
from kodine.workspace.work_trees import git_folder_of, repository_of

_MAX_FOLDERS_BELOW_BARE = 16
_MAX_BARE_FOLDERS = 500


@dataclass(frozen=True)
class WatchedFolders:
    folders: frozenset[str]
    """Those with a project file somewhere below them. So none of them is ignored."""
    blind_spots: dict[str, str]
    """Paths to stat before each query, with their stamps."""
    is_complete: bool
    """False if there are too many folders without a project file to check them all."""


async def survey(root: Path, ripgrep: Ripgrep) -> WatchedFolders:
    started = time.time_ns()
    files, _ = await ripgrep.files(root)
    return await to_thread.run_sync(_lay_out, root, files, started)


def _lay_out(root: Path, files: list[str], started_ns: int) -> WatchedFolders:
    folders = {root.as_posix()}
    for file in files:
        folder = os.path.dirname(file)
        while folder not in folders:
            folders.add(folder)
            folder = os.path.dirname(folder)
    # watchfiles takes no path that is not UTF-8.
    unwatchable = {folder for folder in folders if has_raw_bytes(folder)}
    bare, is_complete = _bare_folders(folders)
    spots = [
        *unwatchable,
        *(file for file in files if has_raw_bytes(file) and language_of(file)),
        *bare,
        *_outside_rules(root),
    ]
    stamps = {path: stamp_as_of(path, started_ns) for path in spots}
    return WatchedFolders(frozenset(folders - unwatchable), stamps, is_complete)


def _bare_folders(folders: set[str]) -> tuple[list[str], bool]:
    """Folders with no project file. Ripgrep does not say which are ignored and which just empty.

    So none is watched, and the top of each is checked for new entries instead.
    Also returns whether those are all of them.
    """
    tops = [sub for folder in folders for sub in _subfolders(folder) if sub not in folders]
    found, is_complete = list(tops), True
    for top in tops:
        if len(found) > _MAX_BARE_FOLDERS:
            break
        below = list(islice(_folders_below(top), _MAX_FOLDERS_BELOW_BARE))
        is_complete = is_complete and len(below) < _MAX_FOLDERS_BELOW_BARE
        found += below
    return found[:_MAX_BARE_FOLDERS], is_complete and len(found) <= _MAX_BARE_FOLDERS


def _folders_below(top: str) -> Iterator[str]:
    waiting = deque(_subfolders(top))
    while waiting:
        yield (folder := waiting.popleft())
        waiting.extend(_subfolders(folder))


def _subfolders(folder: str) -> list[str]:
    try:
        with os.scandir(folder) as entries:
            return [
                pathnames.with_slashes(entry.path)
                for entry in entries
                if entry.is_dir(follow_symlinks=False) and entry.name not in ALWAYS_SKIPPED
            ]
    except OSError:
        return []


def _outside_rules(root: Path) -> Iterable[str]:
    """Unwatched files that have a say in what belongs to the project."""
    places = [folder / name for folder in root.parents for name in IGNORE_FILES]
    for folder in (root, *root.parents):
        if (own := git_folder_of(folder)) and (shared := repository_of(folder)):
            places += [own / "index", shared / "info/exclude"]
    return [place.as_posix() for place in places if os.path.isfile(place)]
