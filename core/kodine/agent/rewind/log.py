"""The stored record of each rewind: what it set aside, and how far it got.

A rewind is `writing` while it changes files. One transaction then moves the conversation's entries
and makes it `moved`, and it is `finished` once the journal has followed. So after a kill, a
`writing` one is rolled back and becomes `abandoned`, and a `moved` one is finished.
"""

import json
import os
import sqlite3
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Literal

from kodine.agent.records import Entry, State, adapter
from kodine.agent.rewind.turns import with_progress_of
from kodine.agent.store import Store, append_entry, now, read_conversation, write_state
from kodine.workspace.journal.records import Step

Status = Literal["writing", "moved", "finished", "abandoned"]


@dataclass(frozen=True)
class Rewind:
    """Sets aside the entries from `position` on, and may then take back an earlier rewind."""

    position: int
    state: State
    """The conversation's state before it."""
    has_files: bool
    """False if only the conversation goes back."""
    undone: tuple[Step, ...]
    """How each file changed as the turns that are set aside were undone."""
    writes: tuple[Step, ...]
    """All that it writes: `undone`, together with what taking back the earlier rewind needs."""
    steps: dict[str, list[Step]]
    """What it takes out of the journal, by the key of the run."""
    takes_back: int | None = None
    """The number of that earlier rewind."""


@dataclass(frozen=True)
class StoredRewind:
    number: int
    status: Status
    rewind: Rewind


class RewindLog:
    """The rewinds of one conversation."""

    def __init__(self, store: Store, conversation: str) -> None:
        self._transact, self._conversation = store.transact, conversation

    async def begin(self, rewind: Rewind, contents: Mapping[str, bytes]) -> StoredRewind:
        """Stores a rewind before it writes, with the contents that its steps name as `before`."""

        def insert(db: sqlite3.Connection) -> StoredRewind:
            row = self._conversation, json.dumps(asdict(rewind), default=os.fspath)
            added = db.execute("INSERT INTO rewinds VALUES (NULL, ?, 'writing', 0, ?)", row)
            number = added.lastrowid or 0
            rows = ((number, digest, zlib.compress(data, 1)) for digest, data in contents.items())
            db.executemany("INSERT INTO rewound_contents VALUES (?, ?, ?)", rows)
            return StoredRewind(number, "writing", rewind)

        return await self._transact(insert)

    async def move(
        self, stored: StoredRewind, progress: State, notes: Sequence[Entry], can_take_back: bool
    ) -> None:
        """Changes the conversation in one transaction. `notes` are added at its new end."""
        values = {
            "id": self._conversation,
            "number": stored.number,
            "position": stored.rewind.position,
            "earlier": stored.rewind.takes_back,
            "can": can_take_back,
            "now": now(),
        }
        later = "FROM entries WHERE conversation = :id AND position >= :position"
        statements = (
            f"INSERT INTO rewound_entries SELECT :number, position, entry {later}",
            f"DELETE {later}",
            "INSERT INTO entries SELECT :id, position, entry FROM rewound_entries "
            "WHERE rewind = :earlier",
            "UPDATE rewinds SET can_take_back = 0 WHERE number = :earlier",
            "UPDATE rewinds SET status = 'moved', can_take_back = :can WHERE number = :number",
            "UPDATE conversations SET updated = :now, "
            "length = (SELECT COUNT(*) FROM entries WHERE conversation = :id) WHERE id = :id",
        )

        def move(db: sqlite3.Connection) -> None:
            for statement in statements:
                db.execute(statement, values)
            for note in notes:
                append_entry(db, self._conversation, note)
            current = read_conversation(db, self._conversation).state
            write_state(db, self._conversation, with_progress_of(progress, current))

        await self._transact(move)

    async def mark(self, number: int, status: Status) -> None:
        statement = "UPDATE rewinds SET status = ? WHERE number = ?"
        await self._transact(lambda db: db.execute(statement, (status, number)))

    async def interrupted(self) -> StoredRewind | None:
        return await self._latest("status IN ('writing', 'moved')")

    async def latest_to_take_back(self) -> StoredRewind | None:
        return await self._latest("can_take_back")

    async def get(self, number: int | None) -> StoredRewind | None:
        return await self._latest("number = ?", number)

    async def contents(self, number: int) -> dict[str, bytes]:
        """What `begin` was given, by digest."""

        def read(db: sqlite3.Connection) -> dict[str, bytes]:
            query = "SELECT digest, compressed FROM rewound_contents WHERE rewind = ?"
            return {digest: zlib.decompress(data) for digest, data in db.execute(query, [number])}

        return await self._transact(read)

    async def _latest(self, condition: str, *values: object) -> StoredRewind | None:
        query = (
            f"SELECT number, status, record FROM rewinds WHERE conversation = ? AND {condition} "
            "ORDER BY number DESC LIMIT 1"
        )
        parameters = self._conversation, *values
        row = await self._transact(lambda db: db.execute(query, parameters).fetchone())
        if row is None:
            return None
        number, status, record = row
        return StoredRewind(number, status, adapter(Rewind).validate_python(json.loads(record)))
