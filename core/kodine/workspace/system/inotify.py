"""The watcher on Linux, which can tell when it has reported every change.

The kernel queues an event before the call that caused it returns, and says when its queue
overflowed. So once the queue has been read, nothing is outstanding. watchfiles hides both facts.
"""

import os
import re
import select
import time
from pathlib import Path

from inotify_simple import INotify, flags

from kodine.workspace.system.folder_watch import FolderChanges

_ARRIVED = flags.CREATE | flags.MOVED_TO
_LEFT = flags.DELETE | flags.MOVED_FROM
# A write through a memory map shows only when the file is closed.
_WRITTEN = flags.MODIFY | flags.ATTRIB | flags.CLOSE_WRITE
_FOLDER_GONE = flags.DELETE_SELF | flags.MOVE_SELF
_WANTED = _ARRIVED | _LEFT | _WRITTEN | _FOLDER_GONE | flags.ONLYDIR | flags.DONT_FOLLOW
_LOST = _FOLDER_GONE | flags.Q_OVERFLOW | flags.UNMOUNT | flags.IGNORED
_BATCH_SECONDS = 0.02
# On any other kind, such as NFS or a virtual machine's share, another system can write unseen.
_LOCAL_FILE_SYSTEMS = {
    *("bcachefs", "btrfs", "ext2", "ext3", "ext4", "f2fs", "overlay", "tmpfs", "xfs", "zfs")
}


class InotifyWatch:
    """A `FolderWatch` with one watch of the kernel's for each folder."""

    def __init__(self, folders: set[str]) -> None:
        self._queue = INotify()
        self._watched = {self._queue.add_watch(folder, _WANTED): folder for folder in folders}
        # A folder that is mounted twice has one watch, and its events name only one of the places.
        self.is_exact = len(self._watched) == len(folders) and _are_local(folders)

    def wait(self, seconds: float) -> None:
        select.select([self._queue], [], [], seconds)
        time.sleep(_BATCH_SECONDS)

    def read(self) -> FolderChanges | None:
        paths, new_folders = set(), set()
        for event in self._queue.read(timeout=0):
            if event.mask & _LOST:
                return None
            paths.add(path := os.path.join(self._watched[event.wd], event.name))
            if event.mask & flags.ISDIR and event.mask & _ARRIVED:
                new_folders.add(path)
        return FolderChanges(tuple(paths), tuple(new_folders))


def _are_local(folders: set[str]) -> bool:
    """Whether that is certain. Without /proc it is not."""
    try:
        table = os.fsdecode(Path("/proc/self/mounts").read_bytes())
    except OSError:
        return False
    rows = (line.split(" ") for line in table.split("\n") if line)
    kinds = {_unescaped(place): kind for _, place, kind, *_ in rows}
    top = Path(min(folders, key=len))
    holder = next((str(place) for place in (top, *top.parents) if str(place) in kinds), "")
    return all(kinds.get(place) in _LOCAL_FILE_SYSTEMS for place in {holder, *folders & {*kinds}})


def _unescaped(place: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda escape: chr(int(escape[1], 8)), place)
