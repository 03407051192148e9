"""Opens the SQLite file that holds an index, and replaces one that cannot be used."""

import os
import sqlite3
import time
import zlib
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from kodine.workspace.storage import cache_home, make_private_folder, project_key
from kodine.workspace.work_trees import repository_of, work_tree_of

BUSY_SECONDS = 2
UNUSED_SECONDS = 30 * 24 * 3600
_PAGE_BYTES = 16384
_DECIDE_WHAT_IS_STORED = ("languages", "syntax", "resolver", "references")


class StoreInUseError(OSError):
    """A file must be replaced, and Windows forbids that while another process has it open."""


def database_path(root: Path) -> Path:
    """All the worktrees of one repository share a file, and so share their work."""
    top = work_tree_of(root)
    repository = top and repository_of(top)
    if repository and repository.name == ".git":
        repository = repository.parent
    return cache_home() / "index" / f"{project_key(repository or root)}.sqlite"


def open_database(path: Path, schema: str, *, afresh: bool = False) -> sqlite3.Connection:
    """Replaces a file that is damaged, or that other code wrote."""
    version = format_version()
    if not afresh and (connection := _reopen(path, version)):
        return connection

    from filelock import FileLock

    make_private_folder(path.parent)
    with FileLock(path.with_name("creation.lock"), timeout=BUSY_SECONDS, mode=0o600):
        if not afresh and (connection := _reopen(path, version)):
            return connection
        try:
            _delete(path)
        except PermissionError as error:
            if os.access(path.parent, os.W_OK):
                raise StoreInUseError(f"another process has {path.name} open") from error
            raise
        _delete_unused(path.parent)
        draft = path.with_suffix(".draft")
        _delete(draft)
        connection = connect(draft)
        connection.executescript(
            f"PRAGMA page_size = {_PAGE_BYTES}; PRAGMA synchronous = OFF; BEGIN; {schema}"
            f"PRAGMA user_version = {version}; COMMIT; PRAGMA journal_mode = WAL;"
        )
        connection.close()
        draft.replace(path)
        return connect(path)


def connect(path: Path | str, busy_seconds: float = BUSY_SECONDS) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=busy_seconds, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA synchronous = NORMAL")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _reopen(path: Path, version: int) -> sqlite3.Connection | None:
    if not path.exists():
        return None
    try:
        with ExitStack() as unless_kept:
            connection = connect(path)
            unless_kept.callback(connection.close)
            if connection.execute("PRAGMA user_version").fetchone() == (version,):
                os.utime(path)
                unless_kept.pop_all()
                return connection
    except sqlite3.DatabaseError as error:
        if is_busy(error):
            raise
    return None


@cache
def format_version() -> int:
    """Follows the code that decides what is stored, so that nobody has to remember to raise it."""
    here = Path(__file__).parent
    modules = ("facts", "extraction", "terms", "store", "compression")
    sources = [here / f"{name}.py" for name in modules]
    for package in _DECIDE_WHAT_IS_STORED:
        sources += sorted(path for path in (here / package).rglob("*.*") if path.suffix != ".pyc")
    return zlib.crc32(b"".join(source.read_bytes() for source in sources)) >> 1


def _delete(path: Path) -> None:
    """A process that still has it open goes on with its own copy, or on Windows prevents this."""
    for ending in ("", "-wal", "-shm"):
        Path(f"{path}{ending}").unlink(missing_ok=True)


def _delete_unused(folder: Path) -> None:
    for path in folder.glob("*.sqlite"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > UNUSED_SECONDS:
                _delete(path)
                path.with_suffix(".lock").unlink(missing_ok=True)
