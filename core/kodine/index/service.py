"""One project's symbol index. Making one is free: the engine loads at first use."""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from anyio import to_thread

from kodine.errors import ToolError
from kodine.index.deadline import BUILD_ADVICE, Deadline, OutOfTimeError, TimeLimits
from kodine.workspace.paths import Workspace
from kodine.workspace.recipient import with_mentions
from kodine.workspace.ripgrep import Ripgrep
from kodine.workspace.system import pathnames

if TYPE_CHECKING:
    from kodine.index.building.reference_pass import Progress
    from kodine.index.engine import BuildReport, Engine
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")
logger = logging.getLogger(__name__)


class Index:
    def __init__(self, workspace: Workspace, ripgrep: Ripgrep, limits: TimeLimits) -> None:
        self._root, self._ripgrep, self.limits = workspace.root, ripgrep, limits
        self._engine: Engine | None = None

    async def ask(
        self, question: Callable[[View], Awaitable[AnswerT]], deadline: Deadline | None = None
    ) -> AnswerT:
        """Answer from the files as they are now. If they change meanwhile, it is asked again.

        When time runs out, the view's notes say so, or else OutOfTimeError is raised.
        """
        return await (await self._started()).ask(question, deadline or self.new_deadline())

    def new_deadline(self, *, with_grace: bool = True) -> Deadline:
        """The grace lets a search end with a partial answer, for which an edit has no use."""
        limits = self.limits
        return Deadline(limits.clock, limits.query, limits.grace if with_grace else 0)

    async def ask_for_edit(
        self, question: Callable[[View], Awaitable[AnswerT]], deadline: Deadline
    ) -> AnswerT:
        """Like `ask`, for an answer that files are changed by. It raises ToolError if partial."""
        is_unbuilt = False

        async def whole(view: View) -> AnswerT:
            nonlocal is_unbuilt
            try:
                answer = await question(view)
            finally:
                is_unbuilt = view.is_unbuilt
            if view.ran_out_of_time:
                raise OutOfTimeError
            if view.unread:
                raise ToolError(f"Nothing was changed. {BUILD_ADVICE}")
            if view.is_stale:
                raise ToolError("Nothing was changed: files changed during the search. Try again.")
            return answer

        try:
            return await self.ask(whole, deadline)
        except OutOfTimeError as error:
            advice = (
                BUILD_ADVICE
                if is_unbuilt
                else with_mentions(
                    "Try again to go on from there, or use search_files and edit_file."
                )
            )
            raise OutOfTimeError(f"Nothing was changed: time ran out. {advice}") from error

    async def build(self, progress: Progress) -> BuildReport:
        """Index every file, and save the result."""
        return await (await self._started()).build(progress)

    async def keep_fresh(self) -> None:
        """Build and watch until cancelled. This only makes queries faster, and never raises."""
        try:
            engine = await self._started()
        except Exception as error:
            logger.warning("%s", error, exc_info=not isinstance(error, ToolError))
        else:
            await engine.keep_fresh()

    async def resolve_all(self, progress: Progress) -> None:
        """Resolves every source file, for a query that needs them all. It can be cancelled."""
        await (await self._started()).resolve_all(progress)

    def note_written(self, paths: Iterable[Path]) -> None:
        if self._engine is not None:
            self._engine.tracker.note_written(paths)

    def note_command_ran(self) -> None:
        if self._engine is not None:
            self._engine.tracker.note_command_ran()

    async def unchanged_folders(self) -> frozenset[str]:
        """The change journal's view of the watcher. Each call starts a new period."""
        return await self._engine.watching.unchanged_folders() if self._engine else frozenset()

    async def aclose(self) -> None:
        if self._engine is not None:
            await self._engine.aclose()

    async def _started(self) -> Engine:
        if self._engine is None:
            root = self._root.as_posix()
            home = pathnames.realpath(pathnames.expanduser("~"))
            if self._root == self._root.parent or root == home:
                raise ToolError(
                    f"Symbols are not indexed, because Kodine was started in {root}, which "
                    "is not a project. Restart it in a project's folder, or with --root."
                )
            module = await to_thread.run_sync(import_module, "kodine.index.engine")
            self._engine = self._engine or module.Engine(self._root, self._ripgrep)
        return self._engine
