"""The record of runs and of each change in them, with the contents that were replaced."""

import json
import os
import sqlite3
import time
import uuid
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from kodine.errors import StoreError, ToolError, UsageError
from kodine.workspace.caller import Run
from kodine.workspace.database import Database
from kodine.workspace.journal.overlap import SHARED_TITLE, has_company, less_others
from kodine.workspace.journal.pruning import Pruner
from kodine.workspace.journal.records import (
    NOT_KEPT,
    Found,
    JournalLimits,
    Note,
    RunRecord,
    Step,
    some_of,
)
from kodine.workspace.journal.schema import FORMAT_VERSION, MIGRATIONS, TABLES
from kodine.workspace.paths import Workspace
from kodine.workspace.storage import project_data
from kodine.workspace.system.process_tree import is_running

_COMMAND_SECONDS = 2 * 3600
_NOTES_PER_RUN = 1000


@dataclass(frozen=True)
class Recorded:
    """What one call added to the journal."""

    steps: list[int]
    notes: list[Note]


class Journal:
    """The runs that were started in one working folder. Their changes may lie anywhere."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.folder = project_data(workspace.folder)
        self._database = Database(self.folder / "changes.db", FORMAT_VERSION, TABLES, MIGRATIONS)
        self._pruner = Pruner()
        self._unsaved: list[tuple[Run, Note]] = []

    async def record(self, run: Run, found: Sequence[Found], settings: JournalLimits) -> Recorded:
        return await self._database.transact(lambda db: self._insert(db, run, found, [], settings))

    async def begin_command(self, run: Run, subject: str) -> int:
        """`subject` names the command, for the note that is left if this process is killed."""

        def begin(db: sqlite3.Connection) -> int:
            self._note_lost_commands(db)
            # A command that is still running needs to know of those that ran beside it.
            running = "SELECT IFNULL(MIN(started), :now) FROM commands WHERE ended IS NULL"
            db.execute(f"DELETE FROM commands WHERE ended < ({running})", {"now": time.time()})
            (last_step,) = db.execute("SELECT IFNULL(MAX(number), 0) FROM steps").fetchone()
            row = run.owner, os.getpid(), last_step, time.time(), run.key, run.title, subject
            added = db.execute("INSERT INTO commands VALUES (NULL, ?, ?, ?, ?, NULL, ?, ?, ?)", row)
            return added.lastrowid or 0

        return await self._database.transact(begin)

    async def end_command(
        self,
        command: int,
        run: Run,
        found: Sequence[Found],
        notes: Sequence[Note],
        settings: JournalLimits,
    ) -> list[Note]:
        """Records the changes seen after it, less those that other calls recorded meanwhile."""

        def end(db: sqlite3.Connection) -> list[Note]:
            query = "SELECT last_step, started, subject FROM commands WHERE number = ?"
            since, started, subject = db.execute(query, [command]).fetchone() or (0, 0, "A command")
            db.execute("UPDATE commands SET ended = ? WHERE number = ?", (time.time(), command))
            ours, shared = less_others(db, found, since)
            told = list(notes)
            if ours and has_company(db, run, started):
                # Nothing tells whose command made the change, so only the user may undo it.
                common = Run(SHARED_TITLE, owner=None)
                told = self._insert(db, common, ours, notes, settings).notes
                shared[_number_of(db, common)] = [step.path for step, _ in ours]
                ours = []
            for number, paths in shared.items():
                names = some_of(map(self._workspace.display, paths))
                text = (
                    f"{subject} ran beside another client's command, so the changes to {names} "
                    f"are in the shared run {number}. Only the user can take that back, "
                    f"with `kodine undo {number}`."
                )
                told.append(Note("left", text))
            return self._insert(db, run, ours, told, settings).notes if ours or told else []

        return await self._database.transact(end)

    def keep_unsaved(self, run: Run, note: Note) -> None:
        """For a note that the store could not take. It is saved once the store works again."""
        self._unsaved = [*self._unsaved[-_NOTES_PER_RUN:], (run, note)]

    async def amend(self, afters: Mapping[int, str | None]) -> None:
        """Corrects what these steps left in their files."""
        statement = "UPDATE steps SET after = ? WHERE number = ?"
        await self._change(statement, [(after, number) for number, after in afters.items()])

    async def mark_left(self, steps: Sequence[int]) -> None:
        await self._change("UPDATE steps SET was_left = 1 WHERE number = ?", [[n] for n in steps])

    async def forget(self, steps: Sequence[int]) -> None:
        await self._change("DELETE FROM steps WHERE number = ?", [[n] for n in steps])

    async def put_back(
        self, by_run: Mapping[str, Sequence[Step]], contents: Mapping[str, bytes]
    ) -> None:
        """Returns forgotten steps to the runs with these keys, with what the steps replaced."""

        def insert(db: sqlite3.Connection) -> None:
            statement = (
                "INSERT OR IGNORE INTO steps "
                "SELECT ?, number, ?, ?, ?, ?, ?, ?, ?, ?, 0 FROM runs WHERE key = ?"
            )
            for key, steps in by_run.items():
                for step in steps:
                    db.execute(statement, (step.number, step.call, *_columns_of(step), key))
                    if step.before and step.before in contents:
                        packed = step.before, zlib.compress(contents[step.before], 1)
                        db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", packed)

        if any(by_run.values()):
            await self._database.transact(insert)

    async def mark_told(self, notes: Sequence[Note]) -> None:
        """An undo has told of these, so they no longer keep the next one from an earlier run."""
        rows = [[note.number] for note in notes]
        await self._change("DELETE FROM notes WHERE number = ? AND kind = 'git'", rows)
        await self._change("UPDATE notes SET kind = 'left' WHERE number = ? AND kind = 'gap'", rows)

    async def runs(self, *, owner: str | None = None, key: str | None = None) -> list[RunRecord]:
        """Those with something left to undo or to tell, the latest first."""
        has_use = "SELECT run FROM steps UNION SELECT run FROM notes WHERE kind != 'dropped'"
        return await self._runs(has_use, owner, key)

    async def all_runs(self, owner: str, keys: Iterable[str]) -> list[RunRecord]:
        """The owner's runs and those with these keys, oldest first, even if undone or dropped."""
        query = (
            "SELECT number, title, updated, key FROM runs "
            "WHERE owner = ? OR key IN (SELECT value FROM json_each(?)) ORDER BY number"
        )
        rows = await self._select(query, [owner, json.dumps([*keys])], self._note_lost_commands)
        return [RunRecord(*row) for row in rows]

    async def find(
        self, number: str | None, owner: str | None = None, untried: bool = False
    ) -> RunRecord | None:
        """The run that a user has named, or else the latest that changed files or may have.

        `owner` limits it to one caller's. `untried` prefers one that an undo has not yet left.
        """
        runs = await self.runs(owner=owner)
        if not number:
            changed = "SELECT run FROM notes WHERE kind = 'gap' UNION SELECT run FROM steps"
            for among in [f"{changed} WHERE NOT was_left"] * untried + [changed]:
                if preferred := await self._runs(among, owner, None):
                    return preferred[0]
            return next(iter(runs), None)
        if named := next((run for run in runs if str(run.number) == number), None):
            return named
        why = f"There is no run {number!r} with changes."
        query = "SELECT text FROM notes WHERE kind = 'dropped' AND CAST(run AS TEXT) = ?"
        for (text,) in await self._select(query, [number]):
            why = text
        known = ", ".join(str(run.number) for run in runs) or "none"
        raise UsageError(f"{why} The runs are: {known}.")

    async def steps(self, run: RunRecord) -> list[Step]:
        query = (
            "SELECT path, before, after, old_mode, new_mode, new_folders, committed, was_left, "
            "number, call FROM steps WHERE run = ? ORDER BY number"
        )
        rows = await self._select(query, [run.number])
        return [Step(Path(os.fsdecode(path)), *rest) for path, *rest in rows]

    async def notes(self, run: RunRecord) -> list[Note]:
        query = "SELECT kind, text, number, call FROM notes WHERE run = ? ORDER BY number"
        return [Note(*row) for row in await self._select(query, [run.number])]

    async def notes_after(self, run: RunRecord | None, owner: str | None) -> list[Note]:
        """Those of the later runs that `find` passed over, because they have no steps."""
        query = (
            "SELECT kind, text, notes.number, call FROM notes JOIN runs ON run = runs.number "
            "WHERE updated > :after AND (:owner IS NULL OR owner = :owner) "
            "AND run NOT IN (SELECT run FROM steps) ORDER BY notes.number"
        )
        values = {"after": run.updated if run else "", "owner": owner}
        return [Note(*row) for row in await self._select(query, values)]

    async def content(self, digest: str | None) -> bytes | None:
        """Raises ToolError if it is not there."""
        if digest == NOT_KEPT:
            raise ToolError(
                "its earlier state was not kept, or it may be a file that was moved here"
            )
        if digest is None:
            return None
        query = "SELECT compressed FROM contents WHERE digest = ?"
        for (compressed,) in await self._select(query, [digest]):
            return zlib.decompress(compressed)
        raise ToolError(
            "that version was dropped to keep within `changes.max_megabytes`, though undoing all "
            "of the run's changes to the file may still work"
        )

    async def aclose(self) -> None:
        if self._pruner.holds_any:
            with suppress(StoreError):
                await self._database.transact(self._pruner.release_all)
        await self._database.aclose()

    async def _runs(self, among: str, owner: str | None, key: str | None) -> list[RunRecord]:
        query = (
            f"SELECT number, title, updated, key FROM runs WHERE number IN ({among}) "
            "AND (:owner IS NULL OR owner = :owner) AND (:key IS NULL OR key = :key) "
            "ORDER BY updated DESC"
        )
        rows = await self._select(query, {"owner": owner, "key": key}, self._note_lost_commands)
        return [RunRecord(*row) for row in rows]

    async def _select(
        self,
        query: str,
        values: Sequence[object] | Mapping[str, object],
        first: Callable[[sqlite3.Connection], None] = lambda db: None,
    ) -> list[sqlite3.Row]:
        def select(db: sqlite3.Connection) -> list[sqlite3.Row]:
            first(db)
            return db.execute(query, values).fetchall()

        if not (self._unsaved or self._database.path.exists()):
            return []
        return await self._database.transact(select)

    async def _change(self, statement: str, rows: Sequence[Sequence[object]]) -> None:
        if rows:
            await self._database.transact(lambda db: db.executemany(statement, rows))

    def _note_lost_commands(self, db: sqlite3.Connection) -> None:
        """Notes each command whose end was never recorded, for a kill or a failing store."""
        while self._unsaved:
            run, note = self._unsaved[0]
            _insert_notes(db, _touch(db, run), "", [note])
            del self._unsaved[0]
        columns = "number, process, started, run_title, owner, run_key, subject"
        unended = db.execute(f"SELECT {columns} FROM commands WHERE ended IS NULL").fetchall()
        for number, process, started, title, owner, key, subject in unended:
            if is_running(process) and started > time.time() - _COMMAND_SECONDS:
                continue
            db.execute("DELETE FROM commands WHERE number = ?", [number])
            if key and not is_running(process):
                text = f"{subject} was running when Kodine was killed, so it is not recorded."
                run_number = _touch(db, Run(title, owner, key), started)
                _insert_notes(db, run_number, "", [Note("gap", text)])

    def _insert(
        self,
        db: sqlite3.Connection,
        run: Run,
        found: Sequence[Found],
        notes: Sequence[Note],
        settings: JournalLimits,
    ) -> Recorded:
        is_new, call = not _number_of(db, run), run.call or uuid.uuid4().hex
        number, numbers, added = _touch(db, run), [], set()
        self._pruner.hold(db, run)
        for step, before in found:
            if step.before and before is not None:
                packed = step.before, zlib.compress(before, 1)
                if db.execute("INSERT OR IGNORE INTO contents VALUES (?, ?)", packed).rowcount:
                    added.add(step.before)
            row = number, call, *_columns_of(step)
            inserted = db.execute("INSERT INTO steps VALUES (NULL,?,?,?,?,?,?,?,?,?,0)", row)
            numbers.append(inserted.lastrowid or 0)
        told = list(notes)
        if refused := self._pruner.make_room(db, settings, call, added):
            names = some_of(
                self._workspace.display(s.path) for s, _ in found if s.before in refused
            )
            text = (
                f"The journal is full, so undo cannot restore what {names} held before. "
                "The user can raise `changes.max_megabytes`."
            )
            told.append(Note("left", text))
        _insert_notes(db, number, call, told)
        if is_new:
            self._pruner.drop_old_runs(db, settings)
        return Recorded(numbers, told)


def _columns_of(step: Step) -> tuple[object, ...]:
    """A step's values for the columns from `path` to `committed`."""
    facts = step.before, step.after, step.old_mode, step.new_mode, step.new_folders
    return os.fsencode(step.path.as_posix()), *facts, step.committed


def _number_of(db: sqlite3.Connection, run: Run) -> int:
    """0 if the journal does not have it."""
    row = db.execute("SELECT number FROM runs WHERE key = ?", [run.key]).fetchone()
    return int(row[0]) if row else 0


def _touch(db: sqlite3.Connection, run: Run, moment: float | None = None) -> int:
    """Adds the run if need be, notes when it was last active, and returns its number."""
    when = datetime.fromtimestamp(moment or time.time(), UTC).isoformat(timespec="microseconds")
    update = "UPDATE runs SET updated = MAX(updated, ?) WHERE key = ?"
    if not db.execute(update, (when, run.key)).rowcount:
        row = run.key, run.owner, run.title, when
        db.execute("INSERT INTO runs VALUES (NULL, ?, ?, ?, ?)", row)
    return _number_of(db, run)


def _insert_notes(db: sqlite3.Connection, run: int, call: str, notes: Sequence[Note]) -> None:
    rows = [(run, call, note.kind, note.text) for note in notes]
    db.executemany("INSERT OR REPLACE INTO notes VALUES (NULL, ?, ?, ?, ?)", rows)
    if rows:
        old = "SELECT number FROM notes WHERE run = ? ORDER BY number DESC LIMIT -1 OFFSET ?"
        db.execute(f"DELETE FROM notes WHERE number IN ({old})", (run, _NOTES_PER_RUN))
