"""Runs navigation in a thread for one query, and keeps for the next what still holds."""

import threading
from collections.abc import Callable, Collection, Sequence
from typing import TypeVar

import anyio

from kodine.errors import ToolError
from kodine.index.facts import Content, Symbol, indexed_word
from kodine.index.languages import LANGUAGES
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.stored import StoredReferences
from kodine.index.resolver.files import Files, Finder
from kodine.index.resolver.layout import Layout
from kodine.index.state.file_state import Changes, FileState
from kodine.index.state.symbol_view import SymbolView
from kodine.index.store import Store
from kodine.index.threads import call_loop, run_in_thread
from kodine.workspace.recipient import mention

AnswerT = TypeVar("AnswerT")

_MAX_THREADS = 16
_WAIT_SECONDS = 0.5
"""How long a query waits for the session that another is using, before it makes its own."""


class _Finder(Finder):
    """The view, for code that runs in a thread."""

    def __init__(self, view: SymbolView, file_state: FileState) -> None:
        self._view, self._file_state, self.deadline = view, file_state, view.deadline
        self._files: dict[tuple[str, str], Sequence[str]] = {}

    @property
    def is_complete(self) -> bool:
        return not (self._view.is_stale or self._view.unread)

    def definitions(self, name: str) -> Sequence[Symbol]:
        self.deadline.check_in_thread()
        if self._view.has_backlog:
            return call_loop(lambda: self._view.definitions(name))
        return self._view.stored_definitions(name)

    def mentioning(self, name: str, mark: str = "") -> Sequence[str]:
        if (name, mark) not in self._files:
            self._files[name, mark] = self._search(name, mark)
        return self._files[name, mark]

    def mentioning_any(self, names: Collection[str], mark: str = "") -> set[str]:
        words = set(map(indexed_word, names))
        if self._view.has_backlog or "" in words:
            return super().mentioning_any(names, mark)
        return self._view.stored_mentions([mark + word for word in words])

    def marked_words(self, mark: str) -> frozenset[str] | None:
        return None if self._view.has_backlog else self._file_state.marked_words(mark)

    def content(self, path: str) -> Content | None:
        return self._view.content(path)

    def use(self, action: Callable[[Store], AnswerT]) -> AnswerT:
        return self._file_state.use(action)

    def note_changed(self, path: str) -> None:
        self._view.is_stale = True

    def _search(self, name: str, mark: str) -> Sequence[str]:
        if not (word := indexed_word(name)):
            return sorted(self._file_state.paths())
        self.deadline.check_in_thread()
        if self._view.has_backlog:
            return call_loop(lambda: self._view.files_mentioning(word, mark))
        return sorted(self._view.stored_mentions([mark + word]))


class _Session:
    """What one query leaves for the next: the layout, summaries, and what has been checked."""

    def __init__(self, root: str, file_state: FileState, finder: _Finder) -> None:
        self._root, self._file_state = root, file_state
        self.changes = file_state.changes
        self.files = Files(finder, Layout(root, file_state.paths()), LANGUAGES)
        self.references = StoredReferences(self.files)
        self.answers: dict[object, object] = {}
        self.has_seen_all_names = False
        """Whether the last query's answers about names came from a finished index."""

    def catch_up(self, now: Changes, touched: set[str], finder: _Finder, has_backlog: bool) -> None:
        files, earlier = self.files, self.changes
        self.changes, files.finder = now, finder
        known_sources = files.layout.paths
        has_swept = now.sweeps != earlier.sweeps
        is_relaid = now.listing != earlier.listing
        if is_relaid := is_relaid or files.layout.is_outdated(None if has_swept else touched):
            files.layout = Layout(self._root, self._file_state.paths())
        # A script that has lost its first line is known only to the earlier layout.
        sources = {p for p in touched if self._file_state.is_source(p) or p in known_sources}
        has_new_names = now.outlines != earlier.outlines or now.listing != earlier.listing
        if sources or is_relaid or has_new_names:
            self.answers.clear()
        has_new_names |= has_backlog or not self.has_seen_all_names
        if is_relaid:
            sources |= files.installed_paths()
        files.forget(sources)
        self.references.forget(sources, names=has_new_names, layout=is_relaid)


class Sessions:
    """Lends each query the session that the last one left."""

    def __init__(self, root: str, file_state: FileState) -> None:
        self._root, self._file_state = root, file_state
        self._session: _Session | None = None
        self._lock = threading.Lock()
        self._limiter = anyio.CapacityLimiter(_MAX_THREADS)

    async def run(self, view: SymbolView, work: Callable[[Navigator], AnswerT]) -> AnswerT:
        return await run_in_thread(lambda: self._run(view, work), self._limiter)

    def _run(self, view: SymbolView, work: Callable[[Navigator], AnswerT]) -> AnswerT:
        finder = _Finder(view, self._file_state)
        if not self._lock.acquire(timeout=_WAIT_SECONDS):
            return _navigate(_Session(self._root, self._file_state, finder), view, work)
        try:
            session, self._session = self._session, None
            session = self._session = self._caught_up(session, finder, view.has_backlog)
            try:
                return _navigate(session, view, work)
            finally:
                if not finder.is_complete:
                    self._session = None
        finally:
            self._lock.release()

    def _caught_up(self, session: _Session | None, finder: _Finder, has_backlog: bool) -> _Session:
        if session is not None:
            now, touched = self._file_state.changes_since(session.changes)
            if touched is not None and now.store == session.changes.store:
                session.catch_up(now, touched, finder, has_backlog)
                return session
        return _Session(self._root, self._file_state, finder)


def _navigate(session: _Session, view: SymbolView, work: Callable[[Navigator], AnswerT]) -> AnswerT:
    session.has_seen_all_names = not view.has_backlog
    navigator = Navigator(session.references, session.answers, view.generated)
    try:
        return work(navigator)
    except RecursionError as error:
        raise ToolError(f"The code is nested too deeply. Use {mention('search_files')}.") from error
    finally:
        view.broken_settings |= session.files.layout.broken_settings
        view.unsearched |= navigator.unsearched
        del navigator
        session.files.release()
