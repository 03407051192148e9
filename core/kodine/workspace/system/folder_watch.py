"""Reports changes in a fixed set of folders, in the best way that the system has."""

import os
import sys
import time
from typing import NamedTuple, Protocol

from kodine.workspace.system import pathnames

_BURST = 32
"""Windows drops events without a word when its buffer fills, which takes about a hundred."""
_TIMEOUT_MS = 100


class FolderChanges(NamedTuple):
    paths: tuple[str, ...] = ()
    moved_folders: tuple[str, ...] = ()
    """Those of the paths where a folder has come or gone."""
    may_lack_some: bool = False


class FolderWatch(Protocol):
    """Making one raises OSError if the system refuses, or if a folder is gone."""

    is_exact: bool
    """Whether `read` gives every change that was made before it. Any thread may then call it."""

    def wait(self, seconds: float) -> None:
        """Returns soon after a change, or else after so long."""

    def read(self) -> FolderChanges | None:
        """The changes since the last call. None if this watch is of no more use."""


def watch_folders(folders: set[str]) -> FolderWatch:
    """One of the folders holds all the others."""
    if sys.platform == "linux":
        from kodine.workspace.system.inotify import InotifyWatch

        return InotifyWatch(folders)
    return PortableWatch(folders)


class PortableWatch:
    """A watch through watchfiles, whose events come late and may be lost.

    It watches the top folder with all below it. A watch on each folder would hold each one open,
    and Windows then lets nobody rename the folders above it. macOS has no other kind of watch.
    """

    is_exact = False

    def __init__(self, folders: set[str]) -> None:
        import watchfiles

        self._folders, self._top = folders, min(folders, key=len)
        self._inode = os.stat(self._top).st_ino
        self._events: set[tuple[watchfiles.Change, str]] | None = set()
        self._batches = watchfiles.watch(
            os.path.normpath(self._top),
            watch_filter=None,
            debounce=30,
            step=5,
            rust_timeout=_TIMEOUT_MS,
            yield_on_timeout=True,
            debug=False,
            ignore_permission_denied=False,
        )
        # watchfiles does not say when it is ready, except by yielding, so it times out often.
        self._take_batch()

    def wait(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self._events == set() and time.monotonic() < deadline:
            self._take_batch()

    def read(self) -> FolderChanges | None:
        # A watch stays with its folder, even if that is moved and another takes the name.
        if self._events is None or os.stat(self._top).st_ino != self._inode:
            return None
        events, self._events = self._events, set()
        paths, moved_folders, has_unknown_spelling = set(), set(), False
        for change, spelled in events:
            # Windows may report a short name, such as `PACKAG~1`.
            path = pathnames.realpath(spelled) if "~" in spelled else pathnames.normpath(spelled)
            came_or_went = change.name != "modified"
            if os.path.dirname(path) in self._folders:
                paths.add(path)
                if came_or_went and (path in self._folders or os.path.isdir(path)):
                    # The files that went along with a folder have no events of their own.
                    moved_folders.add(path)
            has_unknown_spelling |= not f"{path}/".startswith(pathnames.join(self._top, ""))
        may_lack_some = has_unknown_spelling or len(events) > _BURST
        return FolderChanges(tuple(paths), tuple(moved_folders), may_lack_some)

    def _take_batch(self) -> None:
        try:
            self._events = next(self._batches)
        except RuntimeError:
            # watchfiles gives up at an event for a name that is not UTF-8.
            self._events = None
