"""Runs the resolver in a thread for one query, and keeps its work until a file changes."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

import anyio

from kodine.errors import ToolError
from kodine.index.facts import EXTENDS, RENAMES, Symbol
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.project import Project
from kodine.index.threads import call_loop, run_in_thread

if TYPE_CHECKING:
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")

_MAX_THREADS = 16


class _Finder:
    """The view, for code that runs in a thread."""

    def __init__(self, view: "View") -> None:
        self._view, self.deadline = view, view.deadline
        self._definitions: dict[str, list[Symbol]] = {}

    def paths(self) -> Sequence[str]:
        return self._view.paths()

    def definitions(self, name: str) -> Sequence[Symbol]:
        if name not in self._definitions:
            self.deadline.check_in_thread()
            self._definitions[name] = call_loop(lambda: self._view.definitions(name))
        return self._definitions[name]

    def mentioning(self, name: str) -> Sequence[str]:
        return self._files(name, "")

    def extending(self, name: str) -> Sequence[str]:
        return self._files(name, EXTENDS)

    def renaming(self, name: str) -> Sequence[str]:
        return self._files(name, RENAMES)

    def _files(self, name: str, mark: str) -> Sequence[str]:
        # The index splits a name at `$` and `#`, and keeps no word that starts with a digit.
        words = [word for word in re.findall(r"\w+", name) if not word[0].isdigit()]
        if not words:
            return self.paths()
        word = max(words, key=len)
        self.deadline.check_in_thread()
        if self._view.has_backlog:
            return call_loop(lambda: self._view.files_mentioning(word, mark))
        return sorted(self._view.stored_mentions(mark + word))


class Sessions:
    """Lends each query a navigator: the one that the last query left, if it is still right."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._idle: tuple[Navigator, int | None] | None = None
        """With the generation of the files that its results hold for, if they hold for any."""
        self._lock = threading.Lock()
        self._limiter = anyio.CapacityLimiter(_MAX_THREADS)

    async def run(self, view: "View", work: Callable[[Navigator], AnswerT]) -> AnswerT:
        return await run_in_thread(lambda: self._run(view, work), self._limiter)

    def _run(self, view: "View", work: Callable[[Navigator], AnswerT]) -> AnswerT:
        # A query that finds the navigator in use makes its own, and so waits for no other.
        with self._lock:
            idle, self._idle = self._idle, None
        navigator = self._current(idle, view)
        was_interrupted = False
        try:
            return work(navigator)
        except RecursionError as error:
            raise ToolError("The code is nested too deeply. Use search_files.") from error
        except BaseException as error:
            was_interrupted = not isinstance(error, ToolError)
            raise
        finally:
            view.broken |= navigator.project.broken
            view.broken_settings |= navigator.project.broken_settings
            view.unsearched += navigator.unsearched
            navigator.make_room()
            # Of work that was cut short, or done on an incomplete view, only the trees are kept.
            is_sound = view.is_complete and not was_interrupted
            self._idle = navigator, view.generation if is_sound else None

    def _current(self, idle: tuple[Navigator, int | None] | None, view: "View") -> Navigator:
        if idle is None:
            return Navigator(Project(self._root, _Finder(view)))
        navigator, generation = idle
        project = navigator.project
        project.finder = _Finder(view)
        if (changed := project.changed()) or generation != view.generation:
            return Navigator(project.successor(changed))
        return navigator
