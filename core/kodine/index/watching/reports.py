"""What the watcher tells its host."""

from dataclasses import dataclass

from kodine.workspace.system.folder_watch import FolderChanges

HEARTBEAT_SECONDS = 1


@dataclass(frozen=True)
class FileEvents:
    """Empty ones show that the watcher is ready, and then that it is still alive."""

    changes: FolderChanges
    can_sync: bool = False
    """Whether this watcher answers a numbered request, after reporting every earlier change."""
    answers: int = 0
    """The number of the request that this report answers, if any."""


@dataclass(frozen=True)
class EventsLost:
    """Events may have been missed, and a new watcher is needed."""


@dataclass(frozen=True)
class Refused:
    """The system will not watch these folders, as when its limit on watches is reached."""

    reason: str


Report = FileEvents | EventsLost | Refused
