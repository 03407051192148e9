"""One writer at a time for each real file, across tasks and across processes."""

import errno
import os
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace.identity import hard_link_key, path_key
from kodine.workspace.recovery import clear_up_after_kills
from kodine.workspace.storage import data_home, make_private_folder
from kodine.workspace.system import file_locks

# Files share a fixed set of locks, so that lock files do not pile up.
_LOCK_COUNT = 1024
_MOST_LOCKS_HELD = 16
_POLL_SECONDS = 0.005
_PATIENCE_SECONDS = 30


class PathLocks:
    """Locks files against this process's other tasks, and against every other Kodine."""

    def __init__(self) -> None:
        self._locks: defaultdict[int, anyio.Lock] = defaultdict(anyio.Lock)
        clear_up_after_kills()

    @asynccontextmanager
    async def holding(self, paths: Iterable[Path]) -> AsyncIterator[None]:
        numbers = sorted({number for path in paths for number in _lock_numbers(path)})
        async with AsyncExitStack() as held:
            for number in numbers:
                await held.enter_async_context(self._locks[number])
            await held.enter_async_context(_process_locks(numbers))
            # The last holder may have been killed since this process started.
            clear_up_after_kills()
            yield


def _lock_numbers(path: Path) -> set[int]:
    """The locks of one file. All its spellings and hard links have one of them in common."""
    # An older Kodine goes by the path as it is spelled, so that lock is taken too.
    keys = [key] if (key := hard_link_key(path)) else [path_key(path), path.as_posix()]
    return {zlib.crc32(os.fsencode(key)) % _LOCK_COUNT for key in keys}


@asynccontextmanager
async def _process_locks(numbers: list[int]) -> AsyncIterator[None]:
    """Each lock costs a descriptor, so a change of many files locks out every writer instead."""
    is_large = len(numbers) > _MOST_LOCKS_HELD
    async with AsyncExitStack() as held:
        # A large change waits with this lock in hand, so that new small ones cannot starve it.
        async with _process_lock("queue"):
            await held.enter_async_context(_process_lock("all", shared=not is_large))
        for number in () if is_large else numbers:
            await held.enter_async_context(_process_lock(str(number)))
        yield


@asynccontextmanager
async def _process_lock(name: str, *, shared: bool = False) -> AsyncIterator[None]:
    take = file_locks.lock_shared if shared else file_locks.lock
    descriptor = _open_lock(name)
    try:
        deadline = anyio.current_time() + _PATIENCE_SECONDS
        while not take(descriptor):
            if anyio.current_time() > deadline:
                raise ToolError("Another Kodine process is still writing this file. Try again.")
            await anyio.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)


def _open_lock(name: str) -> int:
    try:
        path = make_private_folder(data_home() / "locks") / name
        return os.open(path, os.O_CREAT | os.O_RDONLY, 0o600)
    except OSError as error:
        if error.errno in (errno.EMFILE, errno.ENFILE):
            raise ToolError(
                "Kodine cannot lock the file, because too many files are open. "
                "Try again, or the user can raise `ulimit -n`."
            ) from error
        raise ToolError(
            f"Kodine cannot lock the file, because {data_home().as_posix()} is not writable "
            f"({error.strerror}). The user can set XDG_DATA_HOME to a folder that is."
        ) from error
