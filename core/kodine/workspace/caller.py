"""What belongs to one conversation or client: its grants, and the files that it has seen."""

import copy
import hashlib
import uuid
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio

from kodine.events import Change
from kodine.permissions.grants import Grant
from kodine.workspace.budget import Budget
from kodine.workspace.inbox import Inbox
from kodine.workspace.kept_grants import KeptGrants


@dataclass(frozen=True)
class Run:
    """One agent turn, or the work of one client."""

    title: str
    owner: str | None = field(default_factory=lambda: uuid.uuid4().hex)
    """Who may undo it by a tool call. None leaves that to the user alone."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)
    call: str = field(default="", compare=False)
    """Set while one call records changes in several stages, which are then undone as one."""
    whole: "Run | None" = field(default=None, compare=False)
    """The run that this stands for during one call. The journal keeps it while it is in use."""

    def for_one_call(self) -> "Run":
        return replace(self, call=uuid.uuid4().hex, whole=self)


class Caller:
    def __init__(self, kept: KeptGrants, run: Run) -> None:
        self.run = run
        self.id = uuid.uuid4().hex
        """Its sub-agents have the same one."""
        self.is_conversation = False
        """Whether a user holds a conversation with Kodine's own agent through it."""
        self.inbox = Inbox()
        self.kept = kept
        self.budget = Budget()
        self.granted: set[Grant] = set()
        self.told: set[str] = set()
        """The failures of other MCP servers that its user has heard of."""
        self.halted = ""
        """Why a hook has stopped its agent's turn, until that turn has ended."""
        self.asking_about: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)
        self.seen: dict[str, str] = {}
        """By path, the digest of each file as this caller last saw it.

        If it saw only a part, a colon and the ranges of lines follow, as in `:1-6,40-80`.
        """

    def child(self) -> "Caller":
        """A sub-agent shares the conversation's grants, but has read nothing yet."""
        child = copy.copy(self)
        child.seen = {}
        child.inbox = Inbox(self.inbox)
        child.budget = Budget(above=self.budget)
        return child

    def grants(self) -> Collection[Grant]:
        return [*self.granted, *self.kept.all()]

    def saw(self, path: Path, content: bytes, lines: range | None = None) -> None:
        """Notes that the caller was shown the file, or only the `lines` with these numbers."""
        ranges = [] if self.is_behind(path, content) else self._ranges_seen(path)
        if lines is None or ranges is None:
            self._note(path, content, None)
        else:
            self._note(path, content, _merged([*ranges, lines]))

    def wrote(self, change: Change) -> None:
        """An edit of one part does not bring a caller up to date on the rest."""
        if change.after is None:
            self.seen.pop(change.path.as_posix(), None)
        elif change.new_spelling:
            self.seen.pop(change.path.as_posix(), None)
            self.saw(change.new_spelling, change.after)
        elif change.before is None:
            self.saw(change.path, change.after)
        elif not self.is_behind(change.path, change.before):
            self._note(change.path, change.after, self._ranges_seen(change.path))

    def is_behind(self, path: Path, content: bytes | None) -> bool:
        """Whether the file held something else when this caller last saw it."""
        seen = self.seen.get(path.as_posix())
        return content is not None and seen is not None and not seen.startswith(_digest(content))

    def lines_seen(self, path: Path) -> int | None:
        """How many of the file's lines this caller was shown. None if it knows them all."""
        ranges = self._ranges_seen(path)
        return None if ranges is None else sum(map(len, ranges))

    def _ranges_seen(self, path: Path) -> list[range] | None:
        _, is_partial, listed = self.seen.get(path.as_posix(), ":").partition(":")
        bounds = (part.split("-") for part in listed.split(",") if part)
        return [range(int(first), int(last) + 1) for first, last in bounds] if is_partial else None

    def _note(self, path: Path, content: bytes, ranges: list[range] | None) -> None:
        listed = ",".join(f"{lines.start}-{lines.stop - 1}" for lines in ranges or ())
        self.seen[path.as_posix()] = _digest(content) + ("" if ranges is None else f":{listed}")


def _merged(ranges: list[range]) -> list[range]:
    merged: list[range] = []
    for lines in sorted(ranges, key=lambda lines: lines.start):
        if merged and lines.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, lines.stop))
        else:
            merged.append(lines)
    return merged


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()
