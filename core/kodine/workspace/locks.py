"""One writer at a time for each real file, across tasks and across processes."""

import errno
import os
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.workspace.recovery import clear_up_after_kills
from kodine.workspace.storage import data_home, make_private_folder
from kodine.workspace.system import file_locks

# Files share a fixed set of locks, so that lock files do not pile up.
_LOCK_COUNT = 1024
_MOST_LOCKS_HELD = 16
_POLL_SECONDS = 0.005
_PATIENCE_SECONDS = 30


class PathLocks:
    def __init__(self) -> None:
        self._locks: defaultdict[int, anyio.Lock] = defaultdict(anyio.Lock)
        clear_up_after_kills()

    @asynccontextmanager
    async def holding(self, paths: Iterable[Path]) -> AsyncIterator[None]:
        numbers = sorted({_lock_number(path) for path in paths})
        async with AsyncExitStack() as held:
            for number in numbers:
                await held.enter_async_context(self._locks[number])
            await held.enter_async_context(_process_locks(numbers))
            # The last holder may have been killed since this process started.
            clear_up_after_kills()
            yield


def _lock_number(path: Path) -> int:
    identity = os.fsencode(path)
    with suppress(OSError):
        if (status := path.stat()).st_nlink > 1:
            identity = b"%d:%d" % (status.st_dev, status.st_ino)
    return zlib.crc32(identity) % _LOCK_COUNT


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
            f"Kodine cannot lock the file, because {data_home()} is not writable "
            f"({error.strerror}). The user can set XDG_DATA_HOME to a folder that is."
        ) from error
