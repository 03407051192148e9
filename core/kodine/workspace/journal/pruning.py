"""Keeps the journal within its limits, and never drops a run that a client is still using."""

import os
import sqlite3
import uuid
from collections.abc import Collection
from weakref import WeakValueDictionary

from kodine.workspace.caller import Run
from kodine.workspace.journal.records import JournalLimits
from kodine.workspace.system.process_tree import is_running

_EMPTY_RUNS_KEPT = 1000
"""A dropped run keeps its row, so that whoever asks for it can be told."""
_BETWEEN_SHARE = 10
"""Versions between a run's first and its last may take one part in so many of the limit."""
_CHECKS_PER_LIMIT = 100

_HAS_USE = "(number IN (SELECT run FROM steps UNION SELECT run FROM notes WHERE kind != 'dropped'))"
_IS_LIVE = "(key IN (SELECT key FROM live_runs))"


class Pruner:
    """A run is live while a running process holds its `Run`, as a client or a turn does."""

    def __init__(self) -> None:
        self._id = uuid.uuid4().hex
        self._live: WeakValueDictionary[int, Run] = WeakValueDictionary()
        self._announced: set[str] = set()
        self._checked_size = 0

    @property
    def holds_any(self) -> bool:
        return bool(self._announced)

    def hold(self, db: sqlite3.Connection, run: Run) -> None:
        """Tells other processes which runs are live in this one, with `run` among them."""
        run = run.whole or run
        self._live[id(run)] = run
        self._announce(db, {live.key for live in self._live.values()})
        row = run.key, self._id, os.getpid()
        db.execute("INSERT OR IGNORE INTO live_runs VALUES (?, ?, ?)", row)

    def release_all(self, db: sqlite3.Connection) -> None:
        self._announce(db, set())

    def _announce(self, db: sqlite3.Connection, keys: set[str]) -> None:
        ended = [(self._id, key) for key in self._announced - keys]
        db.executemany("DELETE FROM live_runs WHERE journal = ? AND key = ?", ended)
        self._announced = keys

    def drop_old_runs(self, db: sqlite3.Connection, settings: JournalLimits) -> None:
        kept: set[int] = set()
        # Runs that only have notes must not push out those that can still be undone.
        for which in (_HAS_USE, "number IN (SELECT run FROM steps)"):
            latest = f"SELECT number FROM runs WHERE {which} ORDER BY updated DESC LIMIT ?"
            kept.update(number for (number,) in db.execute(latest, [settings.keep_runs]))
        if old := [number for number in _ended_runs(db) if number not in kept]:
            _drop(db, old, f"only {settings.keep_runs} runs are kept (`changes.keep_runs`)")
        empty = f"SELECT number FROM runs WHERE NOT {_HAS_USE} AND NOT {_IS_LIVE}"
        oldest = f"{empty} ORDER BY updated DESC LIMIT -1 OFFSET {_EMPTY_RUNS_KEPT}"
        db.execute(f"DELETE FROM runs WHERE number IN ({oldest})")

    def make_room(
        self, db: sqlite3.Connection, settings: JournalLimits, call: str, added: Collection[str]
    ) -> set[str]:
        """Returns those of the digests that `call` has just added for which there is no room."""
        limit, size = settings.max_megabytes << 20, _file_size(db)
        # Adding up the contents reads much of the file, so it waits until the file has grown.
        has_grown = abs(size - self._checked_size) > limit // _CHECKS_PER_LIMIT
        if not added or size < limit // _BETWEEN_SHARE or not (has_grown or size > limit):
            return set()
        _drop_unused_contents(db)
        _thin(db, call, limit // _BETWEEN_SHARE)
        ended, refused = _ended_runs(db), set()
        while _contents_size(db) > limit and ended:
            why = f"only {settings.max_megabytes} MB are kept (`changes.max_megabytes`)"
            _drop(db, [ended.pop()], why)
        if _contents_size(db) > limit:
            _thin(db, call, 0)
        if (excess := _contents_size(db) - limit) > 0:
            sizes = "SELECT digest, LENGTH(compressed) FROM contents ORDER BY 2 DESC"
            for digest, length in db.execute(sizes).fetchall():
                if digest in added and excess > 0:
                    db.execute("DELETE FROM contents WHERE digest = ?", [digest])
                    refused.add(digest)
                    excess -= length
        self._checked_size = _file_size(db)
        return refused


def _ended_runs(db: sqlite3.Connection) -> list[int]:
    """Those that may be dropped, the latest first."""
    for (process,) in db.execute("SELECT DISTINCT process FROM live_runs").fetchall():
        if not is_running(process):
            db.execute("DELETE FROM live_runs WHERE process = ?", [process])
    query = f"SELECT number FROM runs WHERE {_HAS_USE} AND NOT {_IS_LIVE} ORDER BY updated DESC"
    return [number for (number,) in db.execute(query)]


def _drop(db: sqlite3.Connection, runs: Collection[int], why: str) -> None:
    for run in runs:
        db.execute("DELETE FROM steps WHERE run = ?", [run])
        db.execute("DELETE FROM notes WHERE run = ?", [run])
        text = f"What run {run} had changed was dropped from the journal, because {why}."
        db.execute("INSERT INTO notes VALUES (NULL, ?, '', 'dropped', ?)", (run, text))
    _drop_unused_contents(db)


def _drop_unused_contents(db: sqlite3.Connection) -> None:
    used = "SELECT before FROM steps WHERE before IS NOT NULL"
    db.execute(f"DELETE FROM contents WHERE digest NOT IN ({used})")


def _thin(db: sqlite3.Connection, call: str, room: int) -> None:
    """Drops the oldest versions that only an undo of one step, and not of a run, would need."""
    # After a move of HEAD, undo goes back to the version that the move brought in.
    first = "SELECT MIN(number) FROM steps GROUP BY run, path"
    after_git = (
        "SELECT LEAD(number) OVER (PARTITION BY run, path ORDER BY number) AS next, committed "
        "FROM steps"
    )
    starts = f"{first} UNION SELECT next FROM ({after_git}) WHERE committed IS NOT NULL"
    between = (
        "SELECT digest, LENGTH(compressed) FROM contents JOIN steps ON before = digest "
        f"GROUP BY digest HAVING NOT MAX(call = ? OR IFNULL(number IN ({starts}), 0)) "
        "ORDER BY MAX(number) DESC"
    )
    for digest, length in db.execute(between, [call]).fetchall():
        if (room := room - length) < 0:
            db.execute("DELETE FROM contents WHERE digest = ?", [digest])


def _contents_size(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT TOTAL(LENGTH(compressed)) FROM contents").fetchone()[0])


def _file_size(db: sqlite3.Connection) -> int:
    """Less its free pages, which later writes use again."""
    pages, free, page_size = (
        db.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("page_count", "freelist_count", "page_size")
    )
    return int((pages - free) * page_size)
