"""The record of runs and of each change in them, with the contents that were replaced."""

import hashlib
import os
import shutil
import sqlite3
import time
import uuid
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import anyio

from kodine.database import Database
from kodine.errors import ToolError, UsageError
from kodine.events import Change
from kodine.storage import make_private_folder, project_data, unusable
from kodine.workspace.atomic import write_atomically
from kodine.workspace.caller import Run
from kodine.workspace.files import PartlyWrittenError, mode_of
from kodine.workspace.paths import Workspace
from kodine.workspace.process_tree import is_running

FORMAT_VERSION = 1
NOT_KEPT = "not kept"
"""In place of a digest, for content that was too large or could not be read."""

_COMMAND_SECONDS = 2 * 3600
_TABLES = """
CREATE TABLE IF NOT EXISTS runs (
    number INTEGER PRIMARY KEY AUTOINCREMENT, key TEXT UNIQUE NOT NULL, owner TEXT,
    title TEXT NOT NULL, updated TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS steps (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    call TEXT NOT NULL, path BLOB NOT NULL, before TEXT, after TEXT, old_mode INTEGER,
    new_mode INTEGER, new_folders INTEGER NOT NULL
);
CREATE INDEX IF NOT EXISTS by_run ON steps (run);
CREATE TABLE IF NOT EXISTS commands (
    number INTEGER PRIMARY KEY AUTOINCREMENT, owner TEXT, process INTEGER NOT NULL,
    last_step INTEGER NOT NULL, started REAL NOT NULL, ended REAL
);
CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL);
"""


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
    number: int = 0
    call: str = ""


@dataclass(frozen=True)
class RunRecord:
    number: int
    title: str
    updated: str


def digest_of(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


class Journal:
    """The runs that were started in one working folder. Their changes may lie anywhere."""

    def __init__(self, workspace: Workspace) -> None:
        self.root, self._workspace = workspace.root, workspace
        data = project_data(workspace.folder)
        self.undone = data / "undone"
        self._database = Database(data / "changes.db", FORMAT_VERSION, _TABLES)

    @asynccontextmanager
    async def recording(
        self, run: Run, changes: Sequence[Change], keep: int
    ) -> AsyncIterator[None]:
        """Changes are recorded before they are written, so that a kill cannot lose one."""

        def record(db: sqlite3.Connection) -> list[int]:
            return _insert(db, run, [(_step_of(change), change.before) for change in changes], keep)

        numbers = await self._database.transact(record) if changes else []
        try:
            yield
        except ToolError as error:
            stuck = error.paths if isinstance(error, PartlyWrittenError) else ()
            steps = zip(numbers, changes, strict=True)
            await self.forget([number for number, change in steps if change.path not in stuck])
            raise

    async def begin_command(self, run: Run) -> int:
        def begin(db: sqlite3.Connection) -> int:
            db.execute("DELETE FROM commands WHERE started < ?", [time.time() - _COMMAND_SECONDS])
            (last_step,) = db.execute("SELECT IFNULL(MAX(number), 0) FROM steps").fetchone()
            row = run.owner, os.getpid(), last_step, time.time()
            added = db.execute("INSERT INTO commands VALUES (NULL, ?, ?, ?, ?, NULL)", row)
            return added.lastrowid or 0

        return await self._database.transact(begin)

    async def end_command(
        self, command: int, run: Run, found: Sequence[tuple[Step, bytes | None]], keep: int
    ) -> None:
        """Records the changes seen after it, less those that other calls recorded meanwhile."""

        def end(db: sqlite3.Connection) -> None:
            query = "SELECT last_step, started FROM commands WHERE number = ?"
            since, started = db.execute(query, [command]).fetchone() or (0, 0)
            db.execute("UPDATE commands SET ended = ? WHERE number = ?", (time.time(), command))
            others = set(db.execute("SELECT path, after FROM steps WHERE number > ?", [since]))
            ours = [p for p in found if (os.fsencode(p[0].path), p[0].after) not in others]
            query = "SELECT process, ended FROM commands WHERE owner IS NOT ?"
            is_shared = any(
                ended > started if ended else is_running(process)
                for process, ended in db.execute(query, [run.owner])
            )
            if ours:
                # Nothing tells whose command made the change, so only the user may undo it.
                shared = Run("Commands of several clients at once", owner=None)
                _insert(db, shared if is_shared else run, ours, keep)

        await self._database.transact(end)

    async def set_aside(self, changes: Sequence[Change], keep: int) -> None:
        """Keeps what an undo is about to replace, in case it was wanted after all."""

        def copy() -> None:
            batch = self.undone / datetime.now(UTC).strftime("%Y%m%dT%H%M%S.%f")
            for change in (change for change in changes if change.before):
                place = batch / self._workspace.relative(change.path).lstrip("/")
                make_private_folder(place.parent)
                write_atomically(place, change.before or b"", 0o600)
            for old in sorted(self.undone.glob("*"))[:-keep]:
                shutil.rmtree(old, ignore_errors=True)

        try:
            await anyio.to_thread.run_sync(copy)
        except OSError as error:
            raise unusable(self.undone, error.strerror) from error

    async def runs(self, *, owner: str | None = None, key: str | None = None) -> list[RunRecord]:
        """Those with something left to undo, the latest first."""
        query = (
            "SELECT number, title, updated FROM runs WHERE number IN (SELECT run FROM steps) "
            "AND (:owner IS NULL OR owner = :owner) AND (:key IS NULL OR key = :key) "
            "ORDER BY updated DESC"
        )
        values = {"owner": owner, "key": key}
        if not self._database.path.exists():
            return []
        return await self._database.transact(
            lambda db: [RunRecord(*row) for row in db.execute(query, values)]
        )

    async def find(self, number: str | None, owner: str | None = None) -> RunRecord | None:
        """The latest run, unless a user has named one."""
        runs = await self.runs(owner=owner)
        if not number:
            return next(iter(runs), None)
        if named := next((run for run in runs if str(run.number) == number), None):
            return named
        known = ", ".join(str(run.number) for run in runs) or "none"
        raise UsageError(f"There is no run {number!r} with changes. The runs are: {known}.")

    async def steps(self, run: RunRecord) -> list[Step]:
        query = (
            "SELECT path, before, after, old_mode, new_mode, new_folders, number, call "
            "FROM steps WHERE run = ? ORDER BY number"
        )
        rows = await self._database.transact(lambda db: db.execute(query, [run.number]).fetchall())
        return [Step(Path(os.fsdecode(path)), *rest) for path, *rest in rows]

    async def content(self, digest: str | None) -> bytes | None:
        def read(db: sqlite3.Connection) -> bytes | None:
            row = db.execute(
                "SELECT compressed FROM contents WHERE digest = ?", [digest]
            ).fetchone()
            if row is None:
                raise ToolError(
                    "its earlier state was not kept, or it may be a file that was moved here"
                )
            return zlib.decompress(row[0])

        return None if digest is None else await self._database.transact(read)

    async def forget(self, steps: Sequence[int]) -> None:
        statement, rows = "DELETE FROM steps WHERE number = ?", [[number] for number in steps]
        await self._database.transact(lambda db: db.executemany(statement, rows))

    async def aclose(self) -> None:
        await self._database.aclose()


def _step_of(change: Change) -> Step:
    mode, missing = mode_of(change.path), sum(not up.exists() for up in change.path.parents)
    new_mode = mode if change.mode is None else change.mode
    return Step(
        change.path, digest_of(change.before), digest_of(change.after), mode, new_mode, missing
    )


def _insert(
    db: sqlite3.Connection, run: Run, steps: Sequence[tuple[Step, bytes | None]], keep: int
) -> list[int]:
    now, call = datetime.now(UTC).isoformat(timespec="microseconds"), uuid.uuid4().hex
    if not db.execute("UPDATE runs SET updated = ? WHERE key = ?", (now, run.key)).rowcount:
        db.execute(
            "INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", (run.key, run.owner, run.title, now)
        )
        # Runs whose writes failed must not push out those that can still be undone.
        has_use = "key = ? OR number IN (SELECT run FROM steps)"
        kept = f"SELECT number FROM runs WHERE {has_use} ORDER BY updated DESC LIMIT ?"
        if db.execute(f"DELETE FROM runs WHERE number NOT IN ({kept})", [run.key, keep]).rowcount:
            used = "SELECT before FROM steps WHERE before IS NOT NULL"
            db.execute(f"DELETE FROM contents WHERE digest NOT IN ({used})")
    (number,) = db.execute("SELECT number FROM runs WHERE key = ?", [run.key]).fetchone()
    numbers = []
    for step, before in steps:
        if before is not None:
            packed = step.before, zlib.compress(before, 1)
            db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", packed)
        facts = step.before, step.after, step.old_mode, step.new_mode, step.new_folders
        row = number, call, os.fsencode(step.path), *facts
        inserted = db.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row)
        numbers.append(inserted.lastrowid or 0)
    return numbers
