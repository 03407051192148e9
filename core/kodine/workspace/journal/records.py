"""What the journal holds: runs, the steps in them, and notes on what the steps leave out."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Protocol

from kodine.workspace.text import one_line

NOT_KEPT = "not kept"
"""In place of a digest, for content that was too large or could not be read."""
ABSENT = "absent"
"""As `Step.committed`, for a file that the commit did not have."""
GITS_OWN = "git's own"
"""As `Step.committed`, where git only swapped one commit's version for another's."""

_NAMES_SHOWN = 10


class JournalLimits(Protocol):
    """How much the journal keeps, as the `changes` section of the configuration sets it."""

    keep_runs: int
    max_megabytes: int


@dataclass(frozen=True)
class Step:
    """One file changed by one call. `before` and `after` are digests, or None for no file."""

    path: Path
    before: str | None
    after: str | None
    old_mode: int | None
    new_mode: int | None
    new_folders: int
    """How many of the folders above it were made for it."""
    committed: str | None = None
    """Set if git's version replaced the file: the digest of it in HEAD, before the command."""
    was_left: bool = False
    """An undo has left it, so the next one goes on to an earlier call."""
    number: int = 0
    call: str = ""


Found = tuple[Step, bytes | None]
"""A step, with the content that it replaced if that is known."""


@dataclass(frozen=True)
class Note:
    """A sentence or two on something that a run did, and that undo cannot take back.

    - `gap`: any file may have changed unrecorded, so an undo stops at this run to say so.
    - `left`: anything else that is not recorded.
    - `git`: it is about git's own state, so the command's result need not repeat it.
    - `dropped`: the run's steps were deleted to make room.
    """

    kind: Literal["gap", "left", "git", "dropped"]
    text: str
    number: int = 0
    call: str = ""


@dataclass(frozen=True)
class RunRecord:
    number: int
    title: str
    updated: str
    key: str


def digest_of(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


def some_of(names: Iterable[str]) -> str:
    """The first few names, and how many more there are."""
    listed = sorted(names)
    more = len(listed) - _NAMES_SHOWN
    return one_line(", ".join(listed[:_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)
