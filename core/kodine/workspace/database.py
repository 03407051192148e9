"""A private, versioned SQLite file that several processes share, used off the event loop."""

import sqlite3
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import anyio

from kodine.errors import StoreError
from kodine.workspace.storage import make_private_folder, unusable

ResultT = TypeVar("ResultT")

_MAX_IDLE_LOG_BYTES = 4 << 20


class Database:
    """`tables` makes format 1, and each of `migrations` leads to the format that is its key."""

    def __init__(
        self, path: Path, version: int, tables: str, migrations: Mapping[int, str] | None = None
    ) -> None:
        self.path, self._version = path, version
        self._scripts = {1: tables, **(migrations or {})}
        self._db: sqlite3.Connection | None = None
        self._lock = threading.Lock()

    async def transact(self, work: Callable[[sqlite3.Connection], ResultT]) -> ResultT:
        """It is not cancelled, so that what has happened is recorded even as a turn stops."""
        with anyio.CancelScope(shield=True):
            result = await anyio.to_thread.run_sync(self._transact, work)
        return result  # noqa: RET504 (mypy assumes that a scope may swallow an exception)

    async def aclose(self) -> None:
        def close() -> None:
            with self._lock:
                if self._db is not None:
                    self._db.close()
                self._db = None

        await anyio.to_thread.run_sync(close)

    def _transact(self, work: Callable[[sqlite3.Connection], ResultT]) -> ResultT:
        with self._lock:
            try:
                db = self._db = self._db or self._open()
                with db:
                    db.execute("BEGIN IMMEDIATE")
                    return work(db)
            except (sqlite3.Error, OSError) as error:
                raise unusable(self.path, getattr(error, "strerror", error)) from error

    def _open(self) -> sqlite3.Connection:
        from filelock import FileLock

        make_private_folder(self.path.parent)
        # Switching to WAL fails at once, without waiting, if another process is doing so too.
        with FileLock(self.path.with_suffix(".lock"), mode=0o600):
            self.path.touch(mode=0o600)
            db = sqlite3.connect(
                self.path, timeout=30, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare(db)
            except BaseException:
                db.close()
                raise
        return db

    def _prepare(self, db: sqlite3.Connection) -> None:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        if version > self._version:
            raise StoreError(f"{self.path.as_posix()} is in a newer format. Upgrade Kodine.")
        db.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;")
        for newer in range(version + 1, self._version + 1):
            script = f"{self._scripts[newer]} PRAGMA user_version = {newer};"
            db.executescript(f"BEGIN IMMEDIATE; {script} COMMIT;")
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;")
        db.execute(f"PRAGMA journal_size_limit = {_MAX_IDLE_LOG_BYTES}")
