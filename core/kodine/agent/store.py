"""Conversations in SQLite. Every write is one transaction, and any process may make one."""

import json
import os
import sqlite3
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from kodine.agent.records import Conversation, Entry, State, adapter
from kodine.errors import StoreError, UsageError
from kodine.workspace.database import Database
from kodine.workspace.storage import data_home, make_private_folder, unusable

FORMAT_VERSION = 2

_TABLES = """
CREATE TABLE IF NOT EXISTS conversations (
    id TEXT PRIMARY KEY, root BLOB NOT NULL, parent TEXT, state TEXT NOT NULL,
    updated TEXT NOT NULL, cost REAL, length INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX IF NOT EXISTS by_parent ON conversations (parent, updated);
CREATE TABLE IF NOT EXISTS entries (
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    position INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (conversation, position)
);
"""
# Format 2 also has entries that are never sent to the model, which an older Kodine would send.
_MIGRATIONS = {
    2: """
CREATE TABLE rewinds (
    number INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL REFERENCES conversations ON DELETE CASCADE,
    status TEXT NOT NULL, can_take_back INTEGER NOT NULL, record TEXT NOT NULL
);
CREATE INDEX by_conversation ON rewinds (conversation);
CREATE TABLE rewound_entries (
    rewind INTEGER NOT NULL REFERENCES rewinds ON DELETE CASCADE,
    position INTEGER NOT NULL, entry TEXT NOT NULL, PRIMARY KEY (rewind, position)
);
CREATE TABLE rewound_contents (
    rewind INTEGER NOT NULL REFERENCES rewinds ON DELETE CASCADE,
    digest TEXT NOT NULL, compressed BLOB NOT NULL, PRIMARY KEY (rewind, digest)
);
"""
}
_FAMILY = """
WITH RECURSIVE family(id) AS (
    SELECT :id UNION SELECT conversations.{0} FROM conversations, family
    WHERE conversations.{1} = family.id
)"""
_ANCESTORS, _DESCENDANTS = _FAMILY.format("parent", "id"), _FAMILY.format("id", "parent")


class Store:
    """The user's conversations. `entries` holds the live ones, and none that a rewind set aside."""

    def __init__(self) -> None:
        path = data_home() / "conversations.db"
        self._database = Database(path, FORMAT_VERSION, _TABLES, _MIGRATIONS)
        self.transact = self._database.transact

    async def create(self, root: Path, state: State, parent: str | None = None) -> Conversation:
        made = Conversation(_new_id(), root.as_posix(), parent, state, now())
        row = made.id, os.fsencode(made.root), parent, _to_json(state), made.updated
        await self._rows("INSERT INTO conversations VALUES (?, ?, ?, ?, ?, NULL, 0)", row)
        return made

    async def fork(
        self, conversation: str, length: int | None = None, state: State | None = None
    ) -> Conversation:
        """Makes a new conversation of the first `length` entries of another, or of all of them."""

        def copy(db: sqlite3.Connection) -> Conversation:
            original, made = read_conversation(db, conversation), _new_id()
            title = f"{original.state.title.removesuffix(' (fork)')} (fork)".strip()
            forked = replace(state or original.state, title=title, waiting=())
            kept = original.length if length is None else length
            row = made, os.fsencode(original.root), original.parent, _to_json(forked), now(), kept
            db.execute("INSERT INTO conversations VALUES (?, ?, ?, ?, ?, NULL, ?)", row)
            db.execute(
                "INSERT INTO entries SELECT ?, position, entry FROM entries "
                "WHERE conversation = ? AND position < ?",
                (made, conversation, kept),
            )
            return read_conversation(db, made)

        return await self.transact(copy)

    async def get(self, conversation: str) -> Conversation:
        return await self.transact(lambda db: read_conversation(db, conversation))

    async def recent(
        self, root: Path | None, limit: int, offset: int = 0, also: Sequence[str] = ()
    ) -> list[Conversation]:
        """Those that a user started, the newest first. Unused ones only if they are in `also`."""
        rows = await self._rows(
            "SELECT * FROM conversations WHERE parent IS NULL AND (:root IS NULL OR root = :root) "
            "AND (length OR id IN (SELECT conversation FROM rewinds) "
            "OR id IN (SELECT value FROM json_each(:also))) "
            "ORDER BY updated DESC LIMIT :limit OFFSET :offset",
            {
                "root": root and os.fsencode(root.as_posix()),
                "also": json.dumps(also),
                "limit": limit,
                "offset": offset,
            },
        )
        return [_conversation(row) for row in rows]

    async def change(self, conversation: str, **fields: Any) -> State:
        def update(db: sqlite3.Connection) -> State:
            state = replace(read_conversation(db, conversation).state, **fields)
            write_state(db, conversation, state)
            return state

        return await self.transact(update)

    async def delete(self, conversation: str) -> None:
        statement = f"{_DESCENDANTS} DELETE FROM conversations WHERE id IN family"
        await self._rows(statement, {"id": conversation})

    async def entries(self, conversation: str) -> list[Entry]:
        def read(db: sqlite3.Connection) -> list[Entry]:
            query = "SELECT entry FROM entries WHERE conversation = ? ORDER BY position"
            rows = db.execute(query, [conversation])
            return [adapter(Entry).validate_python(json.loads(text)) for (text,) in rows]

        return await self.transact(read)

    async def append(self, conversation: str, entry: Entry) -> None:
        await self.transact(lambda db: append_entry(db, conversation, entry))

    async def add_cost(self, conversation: str, cost: float | None) -> float | None:
        """Charges its ancestors too. Returns its own total."""

        def charge(db: sqlite3.Connection) -> float | None:
            statement = "UPDATE conversations SET cost = IFNULL(cost, 0) + :cost WHERE id IN family"
            if cost is not None:
                db.execute(f"{_ANCESTORS} {statement}", {"id": conversation, "cost": cost})
            return read_conversation(db, conversation).cost

        return await self.transact(charge)

    @contextmanager
    def taking_turn(self, conversation: str) -> Iterator[None]:
        """One turn at a time in a conversation, across processes. A kill frees it."""
        from filelock import FileLock, Timeout

        folder = data_home() / "turns"
        try:
            lock = FileLock(make_private_folder(folder) / conversation, mode=0o600)
            lock.acquire(blocking=False)
        except Timeout as error:
            raise StoreError(
                f"Conversation {conversation} is in the middle of a turn. Wait, or cancel it."
            ) from error
        except OSError as error:
            raise unusable(folder, error.strerror) from error
        try:
            yield
        finally:
            lock.release()

    async def aclose(self) -> None:
        await self._database.aclose()

    async def _rows(self, statement: str, values: Any) -> list[Any]:
        return await self.transact(lambda db: db.execute(statement, values).fetchall())


def read_conversation(db: sqlite3.Connection, conversation: str) -> Conversation:
    query = "SELECT * FROM conversations WHERE id = ?"
    if row := conversation.isalnum() and db.execute(query, [conversation]).fetchone():
        return _conversation(row)
    raise UsageError(f"There is no conversation {conversation!r}. `kodine sessions` lists them.")


def write_state(db: sqlite3.Connection, conversation: str, state: State) -> None:
    db.execute("UPDATE conversations SET state = ? WHERE id = ?", (_to_json(state), conversation))


def append_entry(db: sqlite3.Connection, conversation: str, entry: Entry) -> None:
    row = conversation, read_conversation(db, conversation).length, _to_json(entry)
    db.execute("INSERT INTO entries VALUES (?, ?, ?)", row)
    db.execute(
        "UPDATE conversations SET length = length + 1, updated = ? WHERE id = ?",
        (now(), conversation),
    )


def _new_id() -> str:
    return uuid.uuid4().hex[:20]


def _conversation(row: Any) -> Conversation:
    identifier, root, parent, state, *rest = row
    state = adapter(State).validate_python(json.loads(state))
    return Conversation(identifier, os.fsdecode(root), parent, state, *rest)


def _to_json(value: State | Entry) -> str:
    return json.dumps(asdict(value))


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")
