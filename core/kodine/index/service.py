"""One project's symbol index. Making one is free: the engine loads at first use."""

from __future__ import annotations

import logging
import os
from collections.abc import Awaitable, Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from anyio import to_thread

from kodine.errors import ToolError
from kodine.workspace.paths import Workspace
from kodine.workspace.ripgrep import Ripgrep

if TYPE_CHECKING:
    from kodine.index.engine import Engine, Progress, Summary
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")
logger = logging.getLogger(__name__)


class Index:
    def __init__(self, workspace: Workspace, ripgrep: Ripgrep) -> None:
        self._root, self._ripgrep = workspace.root, ripgrep
        self._workspace = workspace
        self._engine: Engine | None = None

    async def ask(self, question: Callable[[View], Awaitable[AnswerT]]) -> AnswerT:
        """Answer from the files as they are now. If they change meanwhile, it is asked again."""
        with self._workspace.displaying():
            return await (await self._started()).ask(question)

    async def build(self, progress: Progress) -> Summary:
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

    def note_written(self, paths: Iterable[Path]) -> None:
        if self._engine is not None:
            self._engine.tracker.note_written(paths)

    def note_command_ran(self) -> None:
        if self._engine is not None:
            self._engine.tracker.note_anything()

    async def aclose(self) -> None:
        if self._engine is not None:
            await self._engine.aclose()

    async def _started(self) -> Engine:
        if self._engine is None:
            if str(self._root) in (self._root.anchor, os.path.realpath(os.path.expanduser("~"))):
                raise ToolError(
                    f"Symbols are not indexed, because Kodine was started in {self._root}, which "
                    "is not a project. Restart it in a project's folder, or with --root."
                )
            module = await to_thread.run_sync(import_module, "kodine.index.engine")
            self._engine = self._engine or module.Engine(self._root, self._ripgrep)
        return self._engine
