"""Resolves every file that has no valid references, in worker processes on all cores."""

from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import anyio
from anyio import to_thread

from kodine.index.state.backlog import in_batches
from kodine.index.state.file_state import FileState
from kodine.index.store import Store
from kodine.index.view import View
from kodine.index.workers.parent import WorkerError, start_worker
from kodine.workspace.system.cpu import usable_cores

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator

_CHECKED_AT_ONCE = 100
"""A query has to wait while so many files are checked."""
_BYTES_WITHOUT_WORKER = 32 << 10
"""Resolving this much takes about as long as starting a worker."""
_BYTES_A_WORKER = 512 << 10
_LARGE_FILE_BYTES = 512 << 10
"""One worker takes all the larger files, since each needs a hundred times its size in memory."""
_MAX_WORKERS = 8
_LOCK_POLL_SECONDS = 0.5
_POLLS_WITHOUT_PROGRESS = 60
"""After so many, the process that holds the lock is taken to be stopped."""

Ask = Callable[[Callable[[View], Awaitable[list[str]]]], Awaitable[list[str]]]
_Pick = Callable[[list[str], "Navigator"], list[str]]
Progress = Callable[[int, int], None]
"""Called with the number of files that are done, and the number in all."""


class ReferencePass:
    """One pass. Each file's result is stored as it is made, so a later pass goes on from there."""

    def __init__(
        self,
        root: Path,
        file_state: FileState,
        ask: Ask,
        progress: Progress,
        niceness: int,
        pause: Callable[[], Awaitable[None]],
    ) -> None:
        """`pause` is awaited before each step that runs in this process."""
        self._pause = pause
        self._root, self._file_state, self._ask = root, file_state, ask
        self._progress, self._niceness = progress, niceness
        self._all = sorted(file_state.paths())
        self._paths: list[str] = []
        self._left = self._total = len(self._all)
        self._failed: list[str] = []

    async def run(self) -> list[str]:
        """Returns the files on which the resolver failed."""
        # The others can be checked only against the summaries of those that have changed.
        await self._resolve_those(_never_resolved)
        await self._resolve_those(_unresolved)
        self._progress(self._total, self._total)
        return sorted(self._failed)

    async def _resolve_those(self, pick: _Pick) -> None:
        self._paths = sorted(set(self._all).difference(self._failed))
        await self._narrow(pick)
        # Workers cannot reach an index that is kept in memory.
        if sum(self._file_state.sizes(self._paths).values()) <= _BYTES_WITHOUT_WORKER or (
            self._file_state.unsaved_because
        ):
            await self._ask(self._resolve_here)
            return
        async with self._only_process(pick):
            await self._resolve_in_workers()
        await to_thread.run_sync(self._file_state.use, Store.shrink_log)

    async def _narrow(self, pick: _Pick) -> None:
        async def picked(view: View) -> list[str]:
            found: list[str] = []
            for start in range(0, len(self._paths), _CHECKED_AT_ONCE):
                paths = self._paths[start : start + _CHECKED_AT_ONCE]
                await self._pause()
                found += await view.navigate(partial(pick, paths))
            return found

        self._paths = await self._ask(picked)
        self._left = len(self._paths)
        self._progress(self._total - self._left, self._total)

    async def _resolve_here(self, view: View) -> list[str]:
        for path in self._paths:
            await self._pause()
            await view.navigate(partial(_resolve, path))
        return []

    @asynccontextmanager
    async def _only_process(self, pick: _Pick) -> AsyncIterator[None]:
        """Waits while another process fills the same store, since it may do this one's work."""
        from filelock import FileLock, Timeout

        lock = FileLock(
            self._file_state.store_path.with_suffix(".lock"), mode=0o600, thread_local=False
        )
        polls = 0
        while self._paths and polls < _POLLS_WITHOUT_PROGRESS and not lock.is_locked:
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if not lock.is_locked:
                await anyio.sleep(_LOCK_POLL_SECONDS)
                left = self._left
                await self._narrow(pick)
                polls = polls + 1 if self._left == left else 0
        try:
            yield
        finally:
            lock.release()

    async def _resolve_in_workers(self) -> None:
        sizes = self._file_state.sizes(self._paths)
        small = {path: size for path, size in sizes.items() if size <= _LARGE_FILE_BYTES}
        batches = in_batches(small, sizes)
        count = min(usable_cores(), _MAX_WORKERS, 1 + sum(small.values()) // _BYTES_A_WORKER)
        # Neighbours use the same summaries, so each worker starts at a stretch of its own.
        shares = [batches[n * len(batches) // count :] for n in range(count)]
        shares[0] = [*([path] for path in sizes if path not in small), *batches]
        taken: set[str] = set()

        def untaken(share: list[list[str]]) -> Iterator[list[str]]:
            for batch in (*share, *reversed(batches)):
                if batch[0] not in taken:
                    taken.add(batch[0])
                    yield batch

        try:
            async with anyio.create_task_group() as tasks:
                for share in shares:
                    tasks.start_soon(self._feed_worker, untaken(share))
        except* WorkerError as errors:
            raise errors.exceptions[0] from None

    async def _feed_worker(self, batches: Iterator[list[str]]) -> None:
        contents = self._file_state.source_contents()
        async with start_worker("building.resolver_worker") as worker:
            await worker.send((self._niceness, self._root, self._file_state.store_path, contents))
            for batch in batches:
                await worker.send(batch)
                self._failed += await worker.receive()
                self._left -= len(batch)
                self._progress(self._total - self._left, self._total)


def _never_resolved(paths: list[str], navigator: "Navigator") -> list[str]:
    return [path for path in paths if not navigator.references.was_resolved(path)]


def _unresolved(paths: list[str], navigator: "Navigator") -> list[str]:
    return [path for path in paths if not navigator.references.is_resolved(path)]


def _resolve(path: str, navigator: "Navigator") -> None:
    navigator.references.resolve_whole(path)
