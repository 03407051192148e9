"""The index as one query sees it: complete even while the build is not, or saying why not.

Files that are not stored yet form the backlog. Ripgrep picks those that could matter to the
query, and only they are parsed.
"""

import os
import re
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from anyio import to_thread

from kodine.index.deadline import Deadline
from kodine.index.facts import MAX_FILE_BYTES, SYNTAX_ERRORS, Definition, Symbol
from kodine.index.languages import LANGUAGES, SUFFIXES
from kodine.index.ledger import Ledger
from kodine.index.likeness import Likeness
from kodine.index.store import Store
from kodine.index.tracker import only_suffixes
from kodine.workspace.paths import display_path
from kodine.workspace.ripgrep import Ripgrep

if TYPE_CHECKING:
    from kodine.index.navigation.navigator import Navigator
    from kodine.index.navigation.session import Sessions

AnswerT = TypeVar("AnswerT")

SMALL_BACKLOG_BYTES = 128 << 10
"""Parsing this much costs about as much as starting a program to avoid it."""
QUERY_BUDGET_BYTES = 32 << 20
_SEARCHES_PER_BUILD = 30
"""Parsing a project costs about as much as searching it so many times."""
_BATCH_BYTES = 256 << 10
_BYTES_PER_FILE = 500
_NAMED_PROBLEMS = 3
_MAX_NAMED_FILES = 200
"""So many paths fit on a command line."""


def parsing_cost(size: int) -> int:
    return _BYTES_PER_FILE + (size if size <= MAX_FILE_BYTES else 0)


def in_batches(paths: Iterable[str], sizes: dict[str, int]) -> list[list[str]]:
    batches: list[list[str]] = []
    room = 0
    for path in paths:
        if room <= 0:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(path)
        room -= parsing_cost(sizes[path])
    return batches


def is_small(backlog: dict[str, int]) -> bool:
    return sum(map(parsing_cost, backlog.values())) <= SMALL_BACKLOG_BYTES


def parse_here(root: Path, ledger: Ledger, paths: Iterable[str]) -> None:
    from kodine.index.parsing import read_facts

    if files := [read_facts(str(root), path) for path in ledger.still_pending(paths)]:
        ledger.save(files)


class View:
    """Names given to it are identifiers."""

    def __init__(
        self,
        root: Path,
        ripgrep: Ripgrep,
        ledger: Ledger,
        generation: int,
        backlog: dict[str, int],
        gap: str,
        sessions: Callable[[], Awaitable["Sessions"]],
        deadline: Deadline,
    ) -> None:
        self._root, self._ripgrep, self._ledger = root, ripgrep, ledger
        self._backlog, self._gap = backlog, gap
        self._parsed: set[str] = set()
        self._over_budget: set[str] = set()
        self._budget = QUERY_BUDGET_BYTES
        self._sessions = sessions
        self._searches: dict[str, set[str]] = {}
        self._problems: dict[str, dict[str, str]] = {}
        self.deadline = deadline
        self.unsearched = 0
        """How many files there was no time to search."""
        self.is_negative = False
        """Set it if the answer says, or assumes, that something is nowhere in the project.

        The watcher may not have reported a new file yet, so the files are then checked, and the
        question is asked again if they have changed.
        """
        self.broken: dict[str, str] = {}
        """The words of each file in which the resolver met syntax errors, as a build may not."""
        self.broken_settings: dict[str, str] = {}
        """The error of each build file that the resolver needed and could not parse."""
        self.generation = generation
        self.is_stale = False
        """A file changed without the index hearing of it."""

    @property
    def is_complete(self) -> bool:
        return not (self.is_stale or self._over_budget or self._gap or self.ran_out_of_time)

    @property
    def ran_out_of_time(self) -> bool:
        return self.deadline.has_cut_work or self.unsearched > 0

    @property
    def unread(self) -> set[str]:
        """The files that may matter, but were too many to parse for one query."""
        return self._over_budget - self._parsed

    @property
    def has_backlog(self) -> bool:
        return bool(self._backlog)

    @property
    def is_unbuilt(self) -> bool:
        """Whether so much is left to parse that building the index would speed the query up."""
        return not is_small(self._backlog)

    def paths(self) -> list[str]:
        return self._ledger.paths()

    async def navigate(self, work: Callable[["Navigator"], AnswerT]) -> AnswerT:
        """Runs `work` in a thread. Its answer must hold no declaration and no tree."""
        return await (await self._sessions()).run(self, work)

    async def definitions(self, name: str, *, qualifier: str = "") -> list[Symbol]:
        """Only those with `qualifier` somewhere in their path or their container."""

        def select(store: Store) -> list[tuple[str, Definition]]:
            rows = store.definitions([name])
            return [row for row in rows if qualifier in row[0] or qualifier in row[1].container]

        candidates = await self._defining(re.escape(name), is_exact=True)
        if qualifier and not is_small({path: self._backlog[path] for path in candidates}):
            mentioning = await self._search(re.escape(qualifier))
            candidates = {path for path in candidates if path in mentioning or qualifier in path}

        def run() -> list[Symbol]:
            if not self._backlog and not self._problems:
                # The notes will want them, and another turn in a thread costs more than this.
                self._stored_problems(name)
            return self._symbols(select)

        await self._parse(candidates)
        return await to_thread.run_sync(run)

    async def definitions_like(self, likeness: Likeness) -> list[Symbol]:
        await self._parse(await self._defining(likeness.pattern, is_exact=False))
        return await to_thread.run_sync(
            self._symbols, lambda store: store.definitions(store.vocabulary().near(likeness))
        )

    async def files_mentioning(self, name: str, mark: str = "") -> list[str]:
        """Files with `name` as a whole word, be it in code, a string or a comment.

        With a mark, at least those in which it plays that part.
        """

        if self._is_worth_finishing():
            await self._parse(self._backlog)
        unparsed = await self._search(_whole(name)) if self._backlog else set()
        return sorted(unparsed | await to_thread.run_sync(self.stored_mentions, mark + name))

    def stored_mentions(self, word: str) -> set[str]:
        """It blocks, and knows nothing of the backlog."""
        return self._current(self._ledger.use(lambda store: store.files_mentioning(word)))

    async def problems(self, name: str = "") -> dict[str, str]:
        """Skipped files, and the partly indexed ones that mention `name`, if one is given."""
        if is_small(self._backlog):
            await self._parse(self._backlog)
        if (stored := self._problems.get(name)) is None:
            stored = await to_thread.run_sync(self._stored_problems, name)
        broken = [path for path, words in self.broken.items() if not name or f" {name} " in words]
        return dict(sorted((dict.fromkeys(broken, SYNTAX_ERRORS) | stored).items()))

    async def notes(self, admits: Callable[[str], bool], name: str = "") -> list[str]:
        """Why the answers so far may be incomplete. Only files that `admits` passes are named."""
        problems = [entry for entry in (await self.problems(name)).items() if admits(entry[0])]
        settings = sorted(entry for entry in self.broken_settings.items() if admits(entry[0]))
        notes = [
            _list_files("Imports may be missed, since these cannot be parsed", settings),
            _list_files("Partly indexed", [e for e in problems if e[1] == SYNTAX_ERRORS]),
            _list_files("Not indexed", [e for e in problems if e[1] != SYNTAX_ERRORS]),
        ]
        if unread := self.unread:
            notes.append(
                f"Incomplete: the index is unfinished, and {len(unread)} more files may match. "
                "Ask again, or run `kodine index`."
            )
        if self.unsearched:
            notes.append(f"Incomplete: time ran out with {self.unsearched} files unsearched.")
        elif self.ran_out_of_time:
            notes.append("Incomplete: time ran out.")
        if self._gap:
            notes.append(f"Incomplete: {self._gap}.")
        if self.is_stale:
            notes.append("Incomplete: files changed during the search. Ask again.")
        return [note for note in notes if note]

    async def _defining(self, name_pattern: str, *, is_exact: bool) -> set[str]:
        """The part of the backlog to parse before looking for such definitions."""
        if self._is_worth_finishing():
            return set(self._backlog)
        # Finding that a file is too large costs nothing, and the answer has to say so.
        candidates = {path for path, size in self._backlog.items() if size > MAX_FILE_BYTES}
        word = _whole(name_pattern)
        # A search for references comes next as a rule, and needs the same mentions.
        mentions = await self._search(word) if is_exact else set(self._backlog)
        for language in LANGUAGES:
            among = {p: self._backlog[p] for p in mentions if p.endswith(language.suffixes)}
            pattern = language.definition_pattern(word)
            if is_small(among) or (is_exact and pattern == word):
                candidates.update(among)
            else:
                candidates |= await self._search(pattern, language.suffixes, among)
        return candidates

    async def _search(
        self, pattern: str, suffixes: Sequence[str] = SUFFIXES, among: Collection[str] = ()
    ) -> set[str]:
        """The backlog files that match. `among`, if given, holds all that can."""
        key = f"{suffixes} {pattern}"
        if key not in self._searches:
            self.deadline.check()
            self._searches[key] = await self._run_ripgrep(pattern, suffixes, among)
        return self._searches[key] & self._backlog.keys()

    def _is_worth_finishing(self) -> bool:
        """Whether parsing the backlog costs no more than the searches that have avoided it."""
        cost = sum(map(parsing_cost, self._backlog.values()))
        searches = len(self._searches)
        is_cheap = cost <= SMALL_BACKLOG_BYTES * (1 + searches) or searches >= _SEARCHES_PER_BUILD
        return is_cheap and cost <= self._budget

    async def _run_ripgrep(
        self, pattern: str, suffixes: Sequence[str], among: Collection[str]
    ) -> set[str]:
        arguments = ["--files-with-matches", "--null", "--multiline", "--text"]
        # NUL marks what ripgrep cannot decode: UTF-32, or a binary file.
        arguments += [f"--max-filesize={MAX_FILE_BYTES}", rf"--regexp={pattern}|\x00"]
        prefix = os.path.join(self._root, "")
        if 0 < len(among) <= _MAX_NAMED_FILES:
            arguments += ["--max-depth=0", *(prefix + path for path in among)]
        output = await self._ripgrep.run([*arguments, *only_suffixes(suffixes)], self._root)
        self._gap = self._gap or output.gap
        return {path.removeprefix(prefix) for path in os.fsdecode(output.data).split("\0")}

    async def _parse(self, paths: Iterable[str]) -> None:
        for batch in in_batches(sorted(paths), self._backlog):
            if self._budget <= 0:
                self._over_budget.update(batch)
                continue
            self.deadline.check()
            await to_thread.run_sync(parse_here, self._root, self._ledger, batch)
            self._budget -= sum(parsing_cost(self._backlog.pop(path)) for path in batch)
            self._parsed.update(batch)

    def _symbols(self, select: Callable[[Store], list[tuple[str, Definition]]]) -> list[Symbol]:
        rows = self._ledger.use(select)
        current = self._current({path for path, _ in rows})
        return [Symbol(path, definition) for path, definition in rows if path in current]

    def _stored_problems(self, name: str) -> dict[str, str]:
        problems = self._ledger.use(lambda store: store.problems(name))
        problems = {path: problems[path] for path in self._current(problems)}
        if not self._backlog:
            self._problems[name] = problems
        return problems

    def _current(self, paths: Iterable[str]) -> set[str]:
        """Those whose stored rows can be believed. The watcher is only a hint, so look."""
        known = {path for path in paths if path in self._ledger and path not in self._backlog}
        changed = self._ledger.unnoticed_changes(known - self._parsed)
        self.is_stale |= bool(changed)
        return known - changed


def _whole(pattern: str) -> str:
    # Unicode word boundaries would make ripgrep twenty times slower.
    return rf"(?-u:\b{{start-half}}){pattern}(?-u:\b{{end-half}})"


def _list_files(heading: str, problems: Sequence[tuple[str, str]]) -> str:
    first = problems[:_NAMED_PROBLEMS]
    named = ", ".join(f"{display_path(path)} ({problem})" for path, problem in first)
    more = len(problems) - _NAMED_PROBLEMS
    return named and f"{heading}: {named}" + (f" and {more} more." if more > 0 else ".")
