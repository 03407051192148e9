"""The index in SQLite. It knows nothing of the files as they are now.

Nearly everything is stored under a content: one version of one file. Contents never change, so
branches and worktrees share them. Only the table `files` says which content a checkout has.
"""

import json
import os
import sqlite3
import string
from array import array
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

from kodine.index.database import connect, open_database
from kodine.index.facts import (
    SYNTAX_ERRORS,
    Content,
    Definition,
    FileFacts,
    Input,
    StoredSummary,
)

_UNUSED_CONTENTS_KEPT = 1000
"""They spare the work when a branch is checked out again."""
_DROPPED_AT_ONCE = 500
"""Dropping any number of contents takes a scan of all the words."""
_DROPPED_A_TRANSACTION = 50
_WORDS_A_MATCH = 200
_MERGED_PAGES = 500

# Paths are blobs, because a file's name need not be UTF-8. Summaries are kept in the order of their
# arrival and not by content, which fills the file's pages better.
_SCHEMA = """
CREATE TABLE checkouts (id INTEGER PRIMARY KEY AUTOINCREMENT, root BLOB UNIQUE, revision INTEGER);
CREATE TABLE files (
    checkout INTEGER, content INTEGER, stamp TEXT, PRIMARY KEY (checkout, content)
) WITHOUT ROWID;
CREATE INDEX files_by_content ON files (content);
CREATE TABLE contents (
    id INTEGER PRIMARY KEY AUTOINCREMENT, digest BLOB UNIQUE, path BLOB, problem TEXT,
    outline INTEGER
);
CREATE INDEX contents_with_problems ON contents (problem) WHERE problem != '';
CREATE TABLE definitions (
    content INTEGER, name TEXT, container TEXT, kind TEXT, line INTEGER, "column" INTEGER,
    start_line INTEGER, end_line INTEGER, signature TEXT, bases TEXT,
    PRIMARY KEY (content, line, "column")
) WITHOUT ROWID;
CREATE INDEX definitions_by_name ON definitions (name);
CREATE VIRTUAL TABLE mentions USING fts5 (
    words, content='', detail=none, columnsize=0, tokenize="ascii tokenchars '_'"
);
CREATE VIRTUAL TABLE mentioned USING fts5vocab (mentions, row);
CREATE VIRTUAL TABLE each_mention USING fts5vocab (mentions, instance);
CREATE TABLE summaries (
    content INTEGER UNIQUE, digests BLOB, has_error INTEGER, spans BLOB, data BLOB
);
CREATE TABLE inputs (id INTEGER PRIMARY KEY, key BLOB UNIQUE);
CREATE TABLE results (
    id INTEGER PRIMARY KEY AUTOINCREMENT, content INTEGER, word TEXT, checksum INTEGER, inputs BLOB
);
CREATE INDEX results_by_content ON results (content, word);
CREATE TABLE blocks (result INTEGER, first_word TEXT, data BLOB);
CREATE INDEX blocks_by_word ON blocks (result, first_word);
CREATE TRIGGER drop_blocks AFTER DELETE ON results BEGIN
    DELETE FROM blocks WHERE result = old.id;
END;
"""

# The full-text index folds the case of ASCII letters alone, so others stand in for the capitals.
_STAND_INS = "".join(map(chr, range(0xA1, 0xA1 + len(string.ascii_uppercase))))
_KEEP_CASE = str.maketrans(string.ascii_uppercase, _STAND_INS)
_RESTORE_CASE = str.maketrans(_STAND_INS, string.ascii_uppercase)


class Store:
    """Several processes may share one. Any method may raise `sqlite3.Error`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._execute = connection, connection.execute
        self._input_numbers: dict[Input, int] = {}

    @classmethod
    def in_memory(cls) -> "Store":
        connection = connect(":memory:")
        connection.executescript(_SCHEMA)
        return cls(connection)

    @classmethod
    def open(cls, path: Path, *, afresh: bool = False) -> "Store":
        return cls(open_database(path, _SCHEMA, afresh=afresh))

    def close(self) -> None:
        self._connection.close()

    def merge_words(self) -> bool:
        """Takes one short step in making the full-text index one piece. False once it is that."""
        before = self._connection.total_changes
        self._execute("INSERT INTO mentions (mentions, rank) VALUES ('merge', ?)", [-_MERGED_PAGES])
        # The command itself counts as one change.
        return self._connection.total_changes - before > 1

    def shrink_log(self) -> None:
        self._execute("PRAGMA wal_checkpoint(TRUNCATE)")

    # The files of a checkout.

    def revision(self, root: Path) -> int:
        """Moves on whenever any process changes the checkout's list of files."""
        query = "SELECT revision FROM checkouts WHERE root = ?"
        row = self._execute(query, [os.fsencode(root)]).fetchone()
        return int(row[0]) if row else 0

    def files(self, root: Path) -> list[tuple[str, str, int]]:
        """The path, the stamp and the content of each."""
        rows = self._execute(
            "SELECT path, stamp, content FROM checkouts JOIN files ON checkout = checkouts.id "
            "JOIN contents ON content = contents.id WHERE root = ?",
            [os.fsencode(root)],
        )
        return [(os.fsdecode(path), stamp, content) for path, stamp, content in rows.fetchall()]

    def update(
        self, root: Path, files: Sequence[FileFacts], replaced: Iterable[int]
    ) -> tuple[list[int | None], int]:
        """Returns the content of each file, and the checkout's revision before this change.

        A content is None if it was taken to be stored, but has been dropped since.
        """
        with self._transaction():
            revision = self.revision(root)
            (checkout,) = self._execute(
                "INSERT INTO checkouts VALUES (NULL, ?, 1) "
                "ON CONFLICT DO UPDATE SET revision = revision + 1 RETURNING id",
                [os.fsencode(root)],
            ).fetchall()[0]
            self._connection.executemany(
                "DELETE FROM files WHERE checkout = ? AND content = ?",
                [(checkout, content) for content in replaced],
            )
            contents = [self.content_id(facts.digest) or self._add(facts) for facts in files]
            self._connection.executemany(
                "INSERT OR REPLACE INTO files VALUES (?, ?, ?)",
                [(checkout, c, facts.stamp) for c, facts in zip(contents, files, strict=True) if c],
            )
        return contents, revision

    def drop_unused(self) -> None:
        """Forgets the checkouts that are gone, and all but the latest contents that none has."""
        checkouts = self._execute("SELECT id, root FROM checkouts").fetchall()
        for checkout in (number for number, root in checkouts if not os.path.isdir(root)):
            with self._transaction():
                self._execute("DELETE FROM files WHERE checkout = ?", [checkout])
                self._execute("DELETE FROM checkouts WHERE id = ?", [checkout])
        unused = self._execute(
            "SELECT id FROM contents WHERE id NOT IN (SELECT content FROM files) "
            f"ORDER BY id DESC LIMIT -1 OFFSET {_UNUSED_CONTENTS_KEPT}"
        ).fetchall()
        if len(unused) >= _DROPPED_AT_ONCE:
            self._drop([content for (content,) in unused])

    # What is read from each content by itself.

    def content_id(self, digest: bytes) -> int | None:
        row = self._execute("SELECT id FROM contents WHERE digest = ?", [digest]).fetchone()
        return int(row[0]) if row else None

    def content(self, number: int) -> Content | None:
        query = "SELECT digest, problem IN ('', ?), outline FROM contents WHERE id = ?"
        row = self._execute(query, [SYNTAX_ERRORS, number]).fetchone()
        return row and Content(number, *row)

    def definitions(self, names: Iterable[str]) -> list[tuple[int, Definition]]:
        query = "SELECT * FROM definitions WHERE name = ?"
        return [
            (row[0], Definition._make(row[1:]))
            for name in names
            for row in self._execute(query, [name]).fetchall()
        ]

    def outline(self, content: int) -> list[Definition]:
        """All the definitions of one content."""
        rows = self._execute("SELECT * FROM definitions WHERE content = ?", [content])
        return [Definition._make(row[1:]) for row in rows.fetchall()]

    def definition_at(self, content: int, line: int, column: int) -> Definition | None:
        query = 'SELECT * FROM definitions WHERE content = ? AND line = ? AND "column" = ?'
        row = self._execute(query, [content, line, column]).fetchone()
        return row and Definition._make(row[1:])

    def defined_names(self) -> list[str]:
        query = "SELECT group_concat(name, ' ') FROM (SELECT DISTINCT name FROM definitions)"
        return str(self._execute(query).fetchone()[0] or "").split()

    def mentioning(self, words: Collection[str]) -> list[int]:
        """The contents that hold any of the words."""
        quoted = ['"' + word.translate(_KEEP_CASE).replace('"', '""') + '"' for word in words]
        query = "SELECT rowid FROM mentions WHERE mentions MATCH ?"
        return [
            content
            for at in range(0, len(quoted), _WORDS_A_MATCH)
            for (content,) in self._execute(
                query, [" OR ".join(quoted[at : at + _WORDS_A_MATCH])]
            ).fetchall()
        ]

    def postings(self, prefix: str) -> dict[str, list[int]]:
        """The contents that hold each word with this prefix, which has no capital letter."""
        rows = self._execute(
            "SELECT term, json_group_array(doc) FROM each_mention "
            "WHERE term >= ? AND term < ? GROUP BY term",
            [prefix, prefix + "~"],
        )
        return {word: json.loads(contents) for word, contents in rows.fetchall()}

    def marked_words(self, mark: str) -> frozenset[str]:
        """All the words that any content holds with this mark."""
        query = "SELECT term FROM mentioned WHERE term >= ? AND term < ?"
        rows = self._execute(query, [mark, chr(ord(mark) + 1)]).fetchall()
        return frozenset(term[1:].translate(_RESTORE_CASE) for (term,) in rows)

    def problems(self) -> dict[int, str]:
        return dict(self._execute("SELECT id, problem FROM contents WHERE problem != ''"))

    def summary(self, content: int) -> StoredSummary | None:
        query = "SELECT digests, has_error, spans, data FROM summaries WHERE content = ?"
        row = self._execute(query, [content]).fetchone()
        return row and StoredSummary._make(row)

    def summary_column(self, content: int, column: Literal["digests", "spans"]) -> bytes | None:
        query = f"SELECT {column} FROM summaries WHERE content = ?"
        row = self._execute(query, [content]).fetchone()
        return row and row[0]  # type: ignore[no-any-return]

    def save_summary(self, content: int, summary: StoredSummary) -> None:
        with self._transaction():
            self._execute(
                "INSERT OR IGNORE INTO summaries SELECT id, ?, ?, ?, ? FROM contents WHERE id = ?",
                (*summary, content),
            )
            self._note_errors(content, summary.has_error)

    # The references, which depend on other files too.

    def results(self, content: int, words: Sequence[str]) -> list[tuple[int, str, bytes, int]]:
        """The number, the word, the inputs and the checksum of each, the latest first."""
        return self._execute(
            "SELECT id, word, inputs, checksum FROM results "
            "WHERE content = ? AND word IN (?, ?) ORDER BY id DESC",
            (content, words[0], words[-1]),
        ).fetchall()

    def blocks(self, results: Iterable[int | None], word: str) -> list[bytes | None]:
        """Of each result, the block that would hold the word."""
        query = (
            "SELECT data FROM blocks WHERE result = ? AND first_word <= ? "
            "ORDER BY first_word DESC LIMIT 1"
        )
        rows = (result and self._execute(query, (result, word)).fetchone() for result in results)
        return [row[0] if row else None for row in rows]

    def all_blocks(self, result: int) -> list[bytes]:
        rows = self._execute("SELECT data FROM blocks WHERE result = ?", [result])
        return [data for (data,) in rows.fetchall()]

    def inputs(self, numbers: Iterable[int]) -> dict[int, Input]:
        query = "SELECT key FROM inputs WHERE id = ?"
        keys = {number: self._execute(query, [number]).fetchone()[0] for number in numbers}
        return {number: tuple(os.fsdecode(key).split("\0")) for number, key in keys.items()}

    def save_result(
        self,
        content: int,
        word: str,
        inputs: Sequence[Input],
        checksum: int,
        blocks: Sequence[tuple[str, bytes]],
        has_error: bool,
    ) -> tuple[int, list[int]]:
        """Returns its number, and those of its inputs."""
        with self._transaction():
            numbers = [self._input_numbers.get(key) or self._add_input(key) for key in inputs]
            # Each checkout may need a result of its own, and one more serves another branch.
            self._execute(
                "DELETE FROM results WHERE id IN (SELECT id FROM results WHERE content = ? "
                "AND word = ? ORDER BY id DESC LIMIT -1 OFFSET (SELECT count(*) FROM checkouts))",
                (content, word),
            )
            if not word:
                self._execute("DELETE FROM results WHERE content = ? AND word != ''", [content])
            result = self._execute(
                "INSERT INTO results VALUES (NULL, ?, ?, ?, ?)",
                (content, word, checksum, array("i", numbers).tobytes()),
            ).lastrowid
            self._connection.executemany(
                "INSERT INTO blocks VALUES (?, ?, ?)", [(result, *block) for block in blocks]
            )
            self._note_errors(content, has_error)
        self._input_numbers.update(zip(inputs, numbers, strict=True))
        assert result is not None
        return result, numbers

    def _add_input(self, key: Input) -> int:
        query = "INSERT INTO inputs VALUES (NULL, ?) ON CONFLICT DO UPDATE SET id = id RETURNING id"
        return int(self._execute(query, [os.fsencode("\0".join(key))]).fetchall()[0][0])

    def _note_errors(self, content: int, has_error: bool) -> None:
        """An outline can be skimmed from a file whose syntax errors only a parse brings out."""
        if has_error:
            query = "UPDATE contents SET problem = ? WHERE id = ? AND problem = ''"
            self._execute(query, (SYNTAX_ERRORS, content))

    def _add(self, facts: FileFacts) -> int | None:
        if facts.outline is None:
            return None
        content = self._execute(
            "INSERT INTO contents VALUES (NULL, ?, ?, ?, ?)",
            (facts.digest, os.fsencode(facts.path), facts.outline.problem, facts.outline_digest),
        ).lastrowid
        self._connection.executemany(
            "INSERT OR IGNORE INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            [(content, *definition) for definition in facts.outline.definitions],
        )
        if facts.words:
            words = facts.words.translate(_KEEP_CASE)
            self._execute("INSERT INTO mentions (rowid, words) VALUES (?, ?)", (content, words))
        return content

    def _drop(self, contents: Sequence[int]) -> None:
        # The full-text index keeps no copy of a content's words, and must be told which to delete.
        words = dict(
            self._execute(
                "SELECT doc, group_concat(term, ' ') FROM each_mention "
                "WHERE doc IN (SELECT value FROM json_each(?)) GROUP BY doc",
                [json.dumps(contents)],
            )
        )
        is_unused = "DELETE FROM contents WHERE id = ? AND id NOT IN (SELECT content FROM files)"
        for start in range(0, len(contents), _DROPPED_A_TRANSACTION):
            with self._transaction():
                for content in contents[start : start + _DROPPED_A_TRANSACTION]:
                    if not self._execute(is_unused, [content]).rowcount:
                        continue
                    for table in ("definitions", "summaries", "results"):
                        self._execute(f"DELETE FROM {table} WHERE content = ?", [content])
                    if content in words:
                        query = (
                            "INSERT INTO mentions (mentions, rowid, words) VALUES ('delete', ?, ?)"
                        )
                        self._execute(query, (content, words[content]))

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._execute("BEGIN IMMEDIATE")
        with self._connection:
            yield
