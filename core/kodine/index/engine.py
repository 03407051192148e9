"""The working index: answers questions, builds, and keeps itself fresh."""

import logging
import math
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import anyio
from anyio import to_thread
from anyio.lowlevel import checkpoint

from kodine.errors import KodineError, StoreError, ToolError
from kodine.index.building.reference_pass import Progress, ReferencePass
from kodine.index.database import database_path
from kodine.index.deadline import BUILD_ADVICE, Deadline, OutOfTimeError
from kodine.index.problems import problem_words
from kodine.index.state.backlog import in_batches, is_small, parse_here
from kodine.index.state.file_state import FileState, StoreReplacedError
from kodine.index.state.tracker import Tracker
from kodine.index.store import Store
from kodine.index.syntax.scripts import in_project
from kodine.index.view import View
from kodine.index.watching.supervisor import WatcherSupervisor
from kodine.index.workers.parent import start_worker
from kodine.workspace.recipient import mention
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.text import some

if TYPE_CHECKING:
    from kodine.index.navigation.session import Sessions

_RETRIES = 3
_QUIET_SECONDS = 0.2
_MAX_DELAY_SECONDS = 3
_READING_SHARE = 15
"""The percentage of a whole build that goes into reading the files, before any is resolved."""
_BACKGROUND_NICENESS = 10
"""A query that is being waited for matters more than the build."""
_FIRST_RETRY_SECONDS = 1
_LAST_RETRY_SECONDS = 300

AnswerT = TypeVar("AnswerT")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BuildReport:
    files: int
    problems: dict[str, str]
    """What is wrong with each file that was skipped or partly indexed."""
    incomplete_reason: str
    """Why some files may not have been found."""


class Engine:
    def __init__(self, root: Path, ripgrep: Ripgrep) -> None:
        self._root, self._ripgrep = root, ripgrep
        self._file_state = FileState(root, database_path(root))
        self.tracker = Tracker(root, ripgrep, self._file_state)
        self.watching = WatcherSupervisor(root, ripgrep, self.tracker)
        self._sessions: Sessions | None = None
        self._queries = 0

    async def ask(
        self, question: Callable[[View], Awaitable[AnswerT]], deadline: Deadline
    ) -> AnswerT:
        self._queries += 1
        try:
            return await self._ask(question, deadline)
        except MemoryError as error:
            raise ToolError(
                "There is not enough memory to parse a file that this needs. "
                f"Raise the process's memory limit, or use {mention('search_files')}."
            ) from error
        finally:
            self._queries -= 1

    async def _ask(
        self, question: Callable[[View], Awaitable[AnswerT]], deadline: Deadline
    ) -> AnswerT:
        for retries_left in reversed(range(_RETRIES + 1)):
            with suppress(StoreReplacedError), in_project(self._root):
                is_certain = await self.tracker.refresh()
                # Read before the backlog, so that a change between the two is not taken as seen.
                generation = self._file_state.generation
                backlog, store_epoch = await self._backlog()
                view = View(
                    self._root,
                    self._ripgrep,
                    self._file_state,
                    generation,
                    backlog,
                    self.tracker.incomplete_reason,
                    is_certain,
                    deadline,
                    sessions=self._load_sessions,
                )
                try:
                    answer = await question(view)
                except ToolError as error:
                    # What a search that was cut short found wrong may be wrong itself.
                    if view.ran_out_of_time:
                        raise _out_of_time(view) from error
                    # "Not defined" is an answer too, and may be just as outdated.
                    view.is_negative = True
                    if await self._is_still_valid(view, store_epoch, retries_left):
                        raise
                else:
                    if await self._is_still_valid(view, store_epoch, retries_left):
                        return answer
            self.tracker.note_anything()
        raise StoreError(f"The symbol index keeps failing. Use {mention('search_files')} instead.")

    async def _is_still_valid(self, view: View, store_epoch: int, retries_left: int) -> bool:
        """Whether to give the answer from this view, and not to ask again."""
        if self._file_state.store_epoch != store_epoch:
            return False
        if not retries_left or view.ran_out_of_time:
            return True
        if view.is_stale:
            return False
        if view.is_negative and not view.is_certain:
            self.tracker.note_anything()
            await self.tracker.refresh()
            return self._file_state.generation == view.generation
        return True

    async def build(self, progress: Progress) -> BuildReport:
        async def summarise(view: View) -> BuildReport:
            unresolved = f"the references in {some(failed)} could not be resolved" if failed else ""
            incomplete_reason = self.tracker.incomplete_reason or unresolved
            problems = {p: problem_words(p, why) for p, why in (await view.problems()).items()}
            return BuildReport(len(self._file_state.paths()), problems, incomplete_reason)

        await self._catch_up(lambda done, total: progress(done * _READING_SHARE // 100, total), 0)
        failed = await self.resolve_all(
            lambda done, total: progress(done + (total - done) * _READING_SHARE // 100, total)
        )
        summary = await self.ask(summarise, _no_deadline())
        if self._file_state.unsaved_because:
            raise StoreError(self._file_state.unsaved_because)
        return summary

    async def resolve_all(self, progress: Progress, niceness: int = 0) -> list[str]:
        """Resolves every source file whose references are missing or stale.

        Returns those on which the resolver failed.
        """
        await self._catch_up(lambda done, total: None, niceness)
        ask = partial(self._ask, deadline=_no_deadline())
        pause = self._wait_for_queries if niceness else checkpoint
        return await ReferencePass(
            self._root, self._file_state, ask, progress, niceness, pause
        ).run()

    async def keep_fresh(self) -> None:
        # Starting two workers and listing the project twice would slow the very first answer.
        await anyio.sleep(_QUIET_SECONDS)
        await self._wait_for_queries()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(_persist, self._keep_building)
            tasks.start_soon(_persist, self._keep_summarizing)
            tasks.start_soon(_persist, self.watching.run)

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await to_thread.run_sync(self._file_state.close)

    async def _load_sessions(self) -> "Sessions":
        if self._sessions is None:
            module = await to_thread.run_sync(import_module, "kodine.index.navigation.session")
            self._sessions = self._sessions or module.Sessions(
                self._root.as_posix(), self._file_state
            )
        return self._sessions

    async def _backlog(self) -> tuple[dict[str, int], int]:
        return await self._file_state.read(self._file_state.backlog)

    async def _keep_building(self) -> None:
        while True:
            await self._catch_up(lambda done, total: None, _BACKGROUND_NICENESS)
            # Edits come in runs, and a query resolves what it needs by itself.
            await anyio.sleep(_QUIET_SECONDS)
            if not (self.tracker.changed.is_set() or self._file_state.unsaved_because):
                await self.resolve_all(lambda done, total: None, _BACKGROUND_NICENESS)
            await self.tracker.changed.wait()
            await anyio.sleep(_QUIET_SECONDS)

    async def _keep_summarizing(self) -> None:
        """Summarizes each edited file at once, which spares the next query that work."""
        while True:
            await self.tracker.edited.wait()
            if self._sessions is not None:
                await self._ask(lambda view: view.navigate(lambda navigator: None), _no_deadline())
            await anyio.sleep(_QUIET_SECONDS)

    async def _wait_for_queries(self) -> None:
        """Background work in this process would take the interpreter from them."""
        with anyio.move_on_after(_MAX_DELAY_SECONDS):
            while self._queries:
                await anyio.sleep(_QUIET_SECONDS)

    async def _catch_up(self, progress: Progress, niceness: int) -> None:
        try:
            await self.tracker.refresh()
            backlog, _ = await self._backlog()
            if not is_small(backlog):
                await self._parse_in_worker(backlog, progress, niceness)
            elif backlog:
                await to_thread.run_sync(parse_here, self._root, self._file_state, backlog)
            await to_thread.run_sync(self._file_state.drop_removed)
            await to_thread.run_sync(self._file_state.use, Store.drop_unused)
        except StoreReplacedError:
            if self._file_state.changes.store > _RETRIES:
                raise
            await self._catch_up(progress, niceness)

    async def _parse_in_worker(
        self, backlog: dict[str, int], progress: Progress, niceness: int
    ) -> None:
        batches = in_batches(sorted(backlog), backlog)
        # Two processes that build at once then share the work, instead of both doing all of it.
        random.shuffle(batches)
        total = len(self._file_state.paths())
        done = total - sum(map(self._file_state.is_source, backlog))
        async with start_worker("building.parser_worker") as parser:

            async def request(batch: list[str]) -> None:
                paths = await to_thread.run_sync(self._file_state.still_pending, batch)
                await parser.send((self._root.as_posix(), paths))

            await parser.send(
                (
                    niceness,
                    None if self._file_state.unsaved_because else self._file_state.store_path,
                )
            )
            await request(batches[0])
            for batch, following in zip(batches, [*batches[1:], []], strict=True):
                # Asking one batch ahead keeps the worker busy while this one is saved.
                await request(following)
                await to_thread.run_sync(self._file_state.save, await parser.receive())
                done += sum(map(self._file_state.is_source, batch))
                progress(done, total)
        # After a first build, merging saves room and makes each search for a word quicker.
        is_first_build = len(backlog) >= total / 2
        while is_first_build and await to_thread.run_sync(self._file_state.use, Store.merge_words):
            pass
        await to_thread.run_sync(self._file_state.use, Store.shrink_log)


def _no_deadline() -> Deadline:
    return Deadline(time.monotonic, math.inf)


def _out_of_time(view: View) -> OutOfTimeError:
    advice = (
        BUILD_ADVICE
        if view.is_unbuilt
        else f"Ask again to go on, or use {mention('search_files')}."
    )
    return OutOfTimeError(f"The search has no answer: time ran out. {advice}")


async def _persist(job: Callable[[], Awaitable[None]]) -> None:
    """Queries are right without the background work, so its failure must not end the host."""
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            await job()
        except Exception as raised:
            error = raised
            # A task group wraps even a single error.
            while isinstance(error, ExceptionGroup) and len(error.exceptions) == 1:
                error = error.exceptions[0]
            unexpected = not isinstance(error, KodineError)
            logger.warning("Indexing resumes in %d s: %s", pause, error, exc_info=unexpected)
        await anyio.sleep(pause)
        pause = min(2 * pause, _LAST_RETRY_SECONDS)
