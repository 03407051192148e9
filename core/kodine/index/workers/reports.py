"""What the watcher tells its host."""

from dataclasses import dataclass

HEARTBEAT_SECONDS = 1


@dataclass(frozen=True)
class Changes:
    """Empty ones show that the watcher is ready, and then that it is still alive."""

    paths: tuple[str, ...]
    has_new_folder: bool


@dataclass(frozen=True)
class Lost:
    """Events may have been missed, and a new watcher is needed."""


@dataclass(frozen=True)
class Refused:
    """The system will not watch these folders, as when its limit on watches is reached."""

    reason: str


Report = Changes | Lost | Refused
