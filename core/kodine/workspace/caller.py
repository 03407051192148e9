"""What belongs to one conversation or client: its grants, and the files that it has seen."""

import copy
import hashlib
import logging
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import anyio

from kodine.errors import StoreError
from kodine.events import Change
from kodine.permissions.grants import Grant
from kodine.storage import Record, file_stamp, project_data

GRANTS_FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class KeptGrants:
    """The approvals given "always in this project", shared with other processes."""

    def __init__(self, root: Path) -> None:
        self._record = Record(project_data(root) / "grants.json", GRANTS_FORMAT_VERSION)
        self._stamp: object = None
        self._grants: list[Grant] = []

    def all(self) -> list[Grant]:
        if (stamp := file_stamp(self._record.path)) != self._stamp:
            self._stamp, self._grants = stamp, []
            try:
                self._grants = self._parse(self._record.read())
            except StoreError as error:
                log.warning("%s Kept approvals are ignored until then.", error)
        return self._grants

    def add(self, grants: Iterable[Grant]) -> None:
        def extend(content: dict[str, Any]) -> dict[str, Any]:
            merged = dict.fromkeys([*self._parse(content), *grants])
            return {"grants": [asdict(grant) for grant in merged]}

        self._record.update(extend)

    def clear(self) -> None:
        self._record.path.unlink(missing_ok=True)

    def _parse(self, content: dict[str, Any]) -> list[Grant]:
        try:
            return [Grant(**fields) for fields in content.get("grants", ())]
        except TypeError as error:
            raise StoreError(f"{self._record.path} is damaged. Delete it.") from error


@dataclass(frozen=True)
class Run:
    """One agent turn, or the work of one client."""

    title: str
    owner: str | None = field(default_factory=lambda: uuid.uuid4().hex)
    """Who may undo it by a tool call. None leaves that to the user alone."""
    key: str = field(default_factory=lambda: uuid.uuid4().hex)


class Caller:
    def __init__(self, kept: KeptGrants, run: Run) -> None:
        self.run = run
        self.id = uuid.uuid4().hex
        """Its sub-agents have the same one."""
        self.kept = kept
        self.granted: set[Grant] = set()
        self.told: set[str] = set()
        """The failures of other MCP servers that its user has heard of."""
        self.asking_about: defaultdict[Path, anyio.Lock] = defaultdict(anyio.Lock)
        self.seen: dict[str, str] = {}
        """The digest of each file as this caller last saw it, by path."""

    def child(self) -> "Caller":
        """A sub-agent shares the conversation's grants, but has read nothing yet."""
        child = copy.copy(self)
        child.seen = {}
        return child

    def grants(self) -> Collection[Grant]:
        return [*self.granted, *self.kept.all()]

    def saw(self, path: Path, content: bytes) -> None:
        self.seen[str(path)] = _digest(content)

    def wrote(self, change: Change) -> None:
        """An edit of one part does not bring a caller up to date on the rest."""
        if change.after is None:
            self.seen.pop(str(change.path), None)
        elif not self.is_behind(change.path, change.before):
            self.saw(change.path, change.after)

    def is_behind(self, path: Path, content: bytes | None) -> bool:
        """Whether the file held something else when this caller last saw it."""
        return content is not None and self.seen.get(str(path)) not in (None, _digest(content))


def _digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=16).hexdigest()
