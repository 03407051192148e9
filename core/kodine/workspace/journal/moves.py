"""Works out what a command did to one repository: where HEAD went, and what was staged."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from kodine.workspace.journal.git import FAILURES, Repository, Version
from kodine.workspace.system import pathnames

_MAX_MOVES = 50


class Arrival(NamedTuple):
    """A file that a move of HEAD changed. A commit changes none, since it only records them."""

    old: Version | None
    """In the commit where HEAD was before the command."""
    new: Version | None
    blobs: set[str | None]
    """Its content in each commit on the way. None stands for no file."""
    is_certain: bool
    """False after a reset, which may have moved HEAD and left the file."""


@dataclass
class Moves:
    arrivals: dict[str, Arrival] = field(default_factory=dict)
    """By absolute path."""
    staged: list[str] = field(default_factory=list)
    """The files whose entry in the index changed, other than by following HEAD."""
    in_commits: set[str] = field(default_factory=set)
    """The files that differ between the commit that HEAD left and the one that it reached."""
    merged: dict[str, Version | None] = field(default_factory=dict)
    """What a merge that began before the command has brought in, now that it is committed."""
    has_committed: bool = False


def moves_between(before: Repository | None, after: Repository) -> Moves:
    """`before` is None for a repository that the command made."""
    moves = Moves()
    first: dict[str, Version | None] = {}
    last: dict[str, Version | None] = {}
    before_moving: dict[str, Version | None] = {}
    blobs: defaultdict[str, set[str | None]] = defaultdict(set)
    for old, new, message in _way_of_head(before, after):
        is_commit = message.startswith("commit") and not message.startswith("commit (merge)")
        moves.has_committed |= is_commit
        try:
            differences = list(after.difference(old, new))
        except FAILURES:
            # The old commit belongs to a repository that this one has replaced.
            differences = list(after.difference(None, new))
        for path, was, now in differences:
            first.setdefault(path, was)
            last[path] = now
            blobs[path] |= {was and was.blob, now and now.blob}
            if not is_commit:
                before_moving.setdefault(path, was)
                is_certain = bool(message) and not message.startswith("reset")
                moves.arrivals[path] = Arrival(first[path], now, blobs[path], is_certain)
    moves.in_commits = {path for path in last if first[path] != last[path]}
    # A file that went away and came back was not brought in. What the command committed before
    # a checkout stays on its branch, whereas a reset leaves that commit on none.
    moves.arrivals = {
        path: way
        for path, way in moves.arrivals.items()
        if way.new != (before_moving[path] if way.is_certain else way.old)
    }
    if before and before.incoming and last:
        with suppress(*FAILURES):
            incoming = after.difference(before.head, before.incoming)
            moves.merged = {path: last[path] for path, _, _ in incoming if path in last}
    if before and before.staged is not after.staged:
        for path, blob in _index_changes(before, after):
            version = last.get(path)
            if path not in last or blob != (version and version.blob):
                moves.staged.append(path)
    return moves


def _way_of_head(before: Repository | None, after: Repository) -> list[tuple[str | None, str, str]]:
    start, size = (before.head, before.reflog_size) if before else (None, 0)
    if after.head is None:
        return []
    way = [move for move in after.reflog_since(size) if move[0] != move[1]]
    is_whole = bool(way) and (way[0][0], way[-1][1]) == (start, after.head)
    if is_whole and len(way) <= _MAX_MOVES and all(a[1] == b[0] for a, b in pairwise(way)):
        return way
    # Without a reflog, nothing tells a commit from a checkout.
    return [] if start == after.head else [(start, after.head, "")]


def _index_changes(before: Repository, after: Repository) -> list[tuple[str, str | None]]:
    """Each path whose blob in the index is another one now, with that blob."""
    changes = []
    for folder in before.staged.keys() | after.staged.keys():
        was, now = before.staged.get(folder, {}), after.staged.get(folder, {})
        for name in was.keys() | now.keys() if was != now else ():
            old, new = was.get(name), now.get(name)
            if (old and old.blob) != (new and new.blob):
                changes.append((pathnames.join(folder, name), new.blob if new else None))
    return changes
