"""Runs the resolver in a thread for one query, and keeps its work until a file changes."""

import re
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from anyio import from_thread

from kodine.errors import ToolError
from kodine.index.facts import EXTENDS, RENAMES, Symbol
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.project import Project

if TYPE_CHECKING:
    from kodine.index.view import View

AnswerT = TypeVar("AnswerT")


class _Finder:
    """The view, for code that runs in a thread."""

    def __init__(self, view: "View") -> None:
        self._view = view
        self._definitions: dict[str, list[Symbol]] = {}

    def paths(self) -> Sequence[str]:
        return self._view.paths()

    def definitions(self, name: str) -> Sequence[Symbol]:
        if name not in self._definitions:
            self._definitions[name] = from_thread.run(self._view.definitions, name)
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
        if self._view.has_backlog:
            return from_thread.run(self._view.files_mentioning, word, mark)
        return sorted(self._view.stored_mentions(mark + word))


class Sessions:
    def __init__(self, root: str) -> None:
        self._root = root
        self._idle: tuple[Navigator, int] | None = None
        self._lock = threading.Lock()

    def run(self, view: "View", work: Callable[[Navigator], AnswerT]) -> tuple[AnswerT, int]:
        """In a worker thread: the answer, and how many files there was no time to search."""
        # A query that finds the navigator in use makes its own, and so waits for no other.
        with self._lock:
            idle, self._idle = self._idle, None
        navigator = self._current(idle, view)
        navigator.begin_query()
        try:
            return work(navigator), navigator.unsearched
        except RecursionError as error:
            raise ToolError("The code is nested too deeply. Use search_files.") from error
        finally:
            view.broken |= navigator.project.broken
            view.broken_settings |= navigator.project.broken_settings
            navigator.make_room()
            # What was learnt from an incomplete view must not be kept.
            self._idle = navigator, view.generation if view.is_complete else -1

    def _current(self, idle: tuple[Navigator, int] | None, view: "View") -> Navigator:
        if idle is None:
            return Navigator(Project(self._root, _Finder(view)))
        navigator, generation = idle
        project = navigator.project
        project.finder = _Finder(view)
        if (changed := project.changed()) or generation != view.generation:
            return Navigator(project.successor(changed))
        return navigator
