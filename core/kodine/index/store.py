"""The facts of one project in SQLite. It knows nothing of the files as they are now."""

import os
import sqlite3
import time
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from kodine.index.facts import SYNTAX_ERRORS, Definition, FileFacts
from kodine.index.likeness import Vocabulary
from kodine.storage import make_private_folder

_BUSY_SECONDS = 2
_UNUSED_SECONDS = 30 * 24 * 3600

# Paths are blobs, because a file's name need not be UTF-8.
_SCHEMA = """
CREATE TABLE files (id INTEGER PRIMARY KEY, path BLOB UNIQUE, stamp TEXT, problem TEXT);
CREATE INDEX files_with_problems ON files (problem) WHERE problem != '';
CREATE TABLE definitions (
    file INTEGER, name TEXT, container TEXT, kind TEXT, line INTEGER, "column" INTEGER,
    start_line INTEGER, end_line INTEGER, signature TEXT, bases TEXT,
    PRIMARY KEY (file, line, "column")
) WITHOUT ROWID;
CREATE INDEX definitions_by_name ON definitions (name);
CREATE VIRTUAL TABLE mentions USING fts5 (
    words, detail=none, columnsize=0, tokenize="ascii tokenchars '_'"
);
"""


class Store:
    """Several processes may share one. Any method may raise `sqlite3.Error`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._vocabulary: tuple[tuple[int, int], Vocabulary] | None = None

    @classmethod
    def in_memory(cls) -> "Store":
        connection = _connect(":memory:")
        connection.executescript(_SCHEMA)
        return cls(connection)

    @classmethod
    def open(cls, path: Path, *, afresh: bool = False) -> "Store":
        """Replaces a file that is damaged, or that other code wrote."""
        version = _format_version()
        if not afresh and (connection := _reopen(path, version)):
            return cls(connection)

        from filelock import FileLock

        make_private_folder(path.parent)
        with FileLock(path.with_name("creation.lock"), timeout=_BUSY_SECONDS, mode=0o600):
            if not afresh and (connection := _reopen(path, version)):
                return cls(connection)
            _delete(path)
            _delete_unused(path.parent)
            draft = path.with_suffix(".draft")
            _delete(draft)
            connection = _connect(draft)
            connection.executescript(
                f"PRAGMA synchronous = OFF; BEGIN; {_SCHEMA} PRAGMA user_version = {version};"
                "COMMIT; PRAGMA journal_mode = WAL;"
            )
            connection.close()
            draft.replace(path)
            return cls(_connect(path))

    def close(self) -> None:
        self._connection.close()

    def outside_revision(self) -> int:
        """Changes whenever another process has written."""
        return int(self._connection.execute("PRAGMA data_version").fetchone()[0])

    def stamps(self) -> dict[str, str]:
        rows = self._connection.execute("SELECT path, stamp FROM files").fetchall()
        return {os.fsdecode(path): stamp for path, stamp in rows}

    def update(self, files: Sequence[FileFacts], removed: Iterable[str]) -> None:
        with self._transaction() as database:
            for path in (*removed, *(facts.path for facts in files)):
                found = database.execute("SELECT id FROM files WHERE path = ?", [os.fsencode(path)])
                for row in found.fetchall():
                    database.execute("DELETE FROM files WHERE id = ?", row)
                    database.execute("DELETE FROM definitions WHERE file = ?", row)
                    database.execute("DELETE FROM mentions WHERE rowid = ?", row)
            for facts in files:
                file = database.execute(
                    "INSERT INTO files VALUES (NULL, ?, ?, ?)",
                    (os.fsencode(facts.path), facts.stamp, facts.outline.problem),
                ).lastrowid
                database.executemany(
                    "INSERT OR IGNORE INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [(file, *definition) for definition in facts.outline.definitions],
                )
                database.execute(
                    "INSERT INTO mentions (rowid, words) VALUES (?, ?)", (file, facts.words)
                )

    def shrink_log(self) -> None:
        self._connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def definitions(self, names: Iterable[str]) -> list[tuple[str, Definition]]:
        query = "SELECT path, d.* FROM definitions d JOIN files ON id = file WHERE name = ?"
        return [
            (os.fsdecode(row[0]), Definition._make(row[2:]))
            for name in names
            for row in self._connection.execute(query, [name]).fetchall()
        ]

    def vocabulary(self) -> Vocabulary:
        """Every defined name. It is kept until somebody writes."""
        revision = self.outside_revision(), self._connection.total_changes
        if self._vocabulary is None or self._vocabulary[0] != revision:
            query = "SELECT group_concat(name, ' ') FROM (SELECT DISTINCT name FROM definitions)"
            names = self._connection.execute(query).fetchone()[0] or ""
            self._vocabulary = revision, Vocabulary(names.split())
        return self._vocabulary[1]

    def files_mentioning(self, name: str) -> list[str]:
        # MATCH ignores letter case, and instr does not.
        rows = self._connection.execute(
            "SELECT path FROM mentions JOIN files ON id = mentions.rowid "
            "WHERE mentions MATCH ? AND instr(words, ?)",
            ('"' + name.replace('"', '""') + '"', f" {name} "),
        )
        return [os.fsdecode(path) for (path,) in rows.fetchall()]

    def problems(self, name: str) -> dict[str, str]:
        """Skipped files, and the partly indexed ones that mention `name`, if one is given."""
        rows = self._connection.execute(
            "SELECT path, problem FROM files WHERE problem != '' AND (problem != ? "
            "OR (SELECT instr(words, ?) FROM mentions WHERE rowid = files.id))",
            (SYNTAX_ERRORS, f" {name} " if name else " "),
        )
        return {os.fsdecode(path): problem for path, problem in rows.fetchall()}

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield self._connection


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
    )
    connection.execute("PRAGMA synchronous = NORMAL")
    return connection


def _reopen(path: Path, version: int) -> sqlite3.Connection | None:
    if not path.exists():
        return None
    try:
        connection = _connect(path)
        if connection.execute("PRAGMA user_version").fetchone() == (version,):
            os.utime(path)
            return connection
        connection.close()
    except sqlite3.DatabaseError as error:
        if is_busy(error):
            raise
    return None


def _format_version() -> int:
    """Follows the code that decides what is stored, so that nobody has to remember to raise it."""
    here = Path(__file__).parent
    sources = [here / name for name in ("facts.py", "parsing.py", "store.py")]
    sources += sorted([*here.glob("languages/**/*.py"), *here.glob("syntax/*.py")])
    return zlib.crc32(b"".join(source.read_bytes() for source in sources)) >> 1


def _delete(path: Path) -> None:
    """A process that still has it open goes on with its own copy."""
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*.sqlite"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > _UNUSED_SECONDS:
                _delete(path)
