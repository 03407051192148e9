"""One writer at a time for each real file, across tasks and across processes."""

import os
import zlib
from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import anyio

from kodine.errors import ToolError
from kodine.storage import data_home, make_private_folder
from kodine.workspace.recovery import clear_up_after_kills

# Files share a fixed set of locks, so that lock files do not pile up.
_LOCK_COUNT = 1024
_POLL_SECONDS = 0.005
_PATIENCE_SECONDS = 30


class PathLocks:
    def __init__(self) -> None:
        self._locks: defaultdict[int, anyio.Lock] = defaultdict(anyio.Lock)
        clear_up_after_kills()

    @asynccontextmanager
    async def holding(self, paths: Iterable[Path]) -> AsyncIterator[None]:
        async with AsyncExitStack() as held:
            for number in sorted({_lock_number(path) for path in paths}):
                await held.enter_async_context(self._locks[number])
                await held.enter_async_context(_process_lock(number))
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
async def _process_lock(number: int) -> AsyncIterator[None]:
    import fcntl

    try:
        path = make_private_folder(data_home() / "locks") / str(number)
        descriptor = os.open(path, os.O_CREAT | os.O_RDONLY, 0o600)
    except OSError as error:
        raise ToolError(
            f"Kodine cannot lock the file, because {data_home()} is not writable "
            f"({error.strerror}). The user can set XDG_DATA_HOME to a folder that is."
        ) from error
    try:
        deadline = anyio.current_time() + _PATIENCE_SECONDS
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            if anyio.current_time() > deadline:
                raise ToolError("Another Kodine process is still writing this file. Try again.")
            await anyio.sleep(_POLL_SECONDS)
        yield
    finally:
        os.close(descriptor)
