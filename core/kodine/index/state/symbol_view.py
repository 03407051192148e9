"""The index as one query sees it: complete even while the build is not, or saying why not.

Files that are not stored yet form the backlog. Ripgrep picks those that could matter to the
query, and only they are parsed.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from pathlib import Path

from anyio import to_thread

from kodine.index.deadline import Deadline
from kodine.index.facts import (
    JOINS,
    MAX_FILE_BYTES,
    PROVIDES,
    SYNTAX_ERRORS,
    UNREAD_TEXT,
    Content,
    Definition,
    Symbol,
    indexed_word,
    text_token,
)
from kodine.index.fuzzy_match import FuzzyMatcher
from kodine.index.languages import LANGUAGES, SUFFIXES
from kodine.index.problems import problem_words
from kodine.index.state.backlog import (
    SMALL_BACKLOG_BYTES,
    in_batches,
    is_small,
    parse_here,
    parsing_cost,
)
from kodine.index.state.corpus import Corpus
from kodine.index.state.file_state import FileState
from kodine.index.state.generated_files import GeneratedFiles
from kodine.index.state.tracker import only_sources
from kodine.index.syntax.language import Language
from kodine.index.syntax.scripts import has_no_suffix
from kodine.workspace.paths import display_path
from kodine.workspace.ripgrep import Output, Ripgrep, argument_batches
from kodine.workspace.system import pathnames

QUERY_BUDGET_BYTES = 32 << 20
_SEARCHES_PER_BUILD = 30
"""Parsing a project costs about as much as searching it so many times."""
_READING_SHARE = 0.8
"""The part of its time that a search by words may spend on files that are not stored yet."""
_NAMED_PROBLEMS = 3
_MAX_NAMED_FILES = 1000
"""So many paths fit on a command line."""
_FILES_FOR_ONE_THREAD = 100
"""Searching so many takes about as long as starting and ending more threads."""
_ASCII_WORD = re.compile(r"\b[A-Za-z_]\w*", re.ASCII)


class SymbolView:
    """The definitions and words of all files, for one attempt at one query.

    It takes names as the code spells them.
    """

    def __init__(
        self,
        root: Path,
        ripgrep: Ripgrep,
        file_state: FileState,
        generation: int,
        backlog: dict[str, int],
        incomplete_reason: str,
        is_certain: bool,
        deadline: Deadline,
    ) -> None:
        self._root, self._ripgrep, self._file_state = root, ripgrep, file_state
        self._backlog = {path: backlog[path] for path in backlog if file_state.is_source(path)}
        self._text_backlog = {path: backlog[path] for path in backlog if path not in self._backlog}
        self._incomplete_reason = incomplete_reason
        self.is_certain = is_certain
        """Whether every change up to the start of the query is known, and not just hinted at."""
        self._parsed: set[str] = set()
        self._unchanged: set[str] = set()
        self._over_budget: set[str] = set()
        self._budget = QUERY_BUDGET_BYTES
        self._searches: dict[str, set[str]] = {}
        self.deadline = deadline
        self.generated = GeneratedFiles(root.as_posix(), file_state)
        self.unsearched: set[str] = set()
        """The files that there was no time to search."""
        self.is_negative = False
        """Set it if the answer says, or assumes, that something is nowhere in the project.

        The watcher may not have reported a new file yet, so the files are then checked, and the
        question is asked again if they have changed.
        """
        self.broken_settings: dict[str, str] = {}
        """The error of each build file that the resolver needed and could not parse."""
        self.generation = generation
        self.is_stale = False
        """A file changed without the index hearing of it."""

    @property
    def is_complete(self) -> bool:
        return not (
            self.is_stale or self._over_budget or self._incomplete_reason or self.ran_out_of_time
        )

    @property
    def ran_out_of_time(self) -> bool:
        return self.deadline.has_cut_work or bool(self.unsearched)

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
        return self._file_state.paths()

    async def finish_small_backlog(self) -> None:
        """Stores the files that are left, if that is quicker than searching them."""
        if is_small(self._backlog):
            await self._parse(self._backlog)

    async def corpus(self, is_urgent: Callable[[str], bool]) -> Corpus:
        """All the files, to rank them. Those that are not stored yet are read while time lasts.

        The urgent ones go first. What is left over counts as `unsearched`.
        """
        backlog = self._backlog | self._text_backlog
        batches = in_batches(sorted(backlog, key=lambda path: (not is_urgent(path), path)), backlog)
        reading, done = self.deadline.share(_READING_SHARE), 0
        for batch in batches:
            if reading.should_skip():
                self.unsearched.update(batch)
                continue
            await to_thread.run_sync(parse_here, self._root, self._file_state, batch)
            self._parsed.update(batch)
            for path in batch:
                (self._backlog if path in self._backlog else self._text_backlog).pop(path)
            done += len(batch)
            self.deadline.progress = done, len(backlog)
        return Corpus(self._root, self._file_state, self.unsearched, self._current)

    async def definitions(self, name: str, *, qualifier: str = "") -> list[Symbol]:
        """Only those with `qualifier` somewhere in their path or their container."""
        candidates = await self._defining(re.escape(name), is_exact=True)
        if qualifier and not is_small({path: self._backlog[path] for path in candidates}):
            mentioning = await self._search(re.escape(qualifier))
            candidates = {path for path in candidates if path in mentioning or qualifier in path}
        await self._parse(candidates)
        return await self._file_state.read(lambda: self.stored_definitions(name, qualifier))

    def stored_definitions(self, name: str, qualifier: str = "") -> list[Symbol]:
        """Like `definitions`, but it blocks, and leaves the backlog out."""
        return self._symbols(
            self._file_state.use(lambda store: store.definitions([name])), qualifier
        )

    async def definitions_like(self, matcher: FuzzyMatcher) -> list[Symbol]:
        def run() -> list[Symbol]:
            names = self._file_state.vocabulary().near(matcher)
            return self._symbols(self._file_state.use(lambda store: store.definitions(names)))

        await self._parse(await self._defining(matcher.pattern, is_exact=False))
        return await to_thread.run_sync(run)

    async def files_mentioning(self, name: str, mark: str = "") -> list[str]:
        """The source files with `name` as a whole word, be it in code, a string or a comment.

        With a mark, at least those in which it plays that part.
        """
        if self._is_worth_finishing():
            await self._parse(self._backlog)
        pattern = {JOINS: name, PROVIDES: _whole(f"(?i:{name})")}.get(mark, _whole(name))
        unparsed = await self._search(pattern) if self._backlog else set()
        # An outline tells the marks, at a fraction of what the caller would spend on each file.
        if mark and sum(parsing_cost(self._backlog[path]) for path in unparsed) < self._budget:
            await self._parse(unparsed)
            unparsed = set()
        return sorted(unparsed | await to_thread.run_sync(self.stored_mentions, [mark + name]))

    def stored_mentions(self, words: Collection[str]) -> set[str]:
        """The files with any of the words. It blocks, and leaves the backlog out."""
        return self._current(self._holding(words))

    async def search_words(
        self, words: Collection[str], arguments: Sequence[str], leave_out: Collection[str]
    ) -> Output:
        """Runs ripgrep on at least the files of any kind that hold one of the words."""

        def candidates() -> set[str]:
            tokens = (text_token(_ascii_word(word).encode()) for word in words)
            held = self._holding({UNREAD_TEXT, *map(indexed_word, words), *tokens})
            return {*held, *self._backlog, *self._text_backlog}.difference(leave_out)

        # The words of other files are stored only in ASCII.
        if not (self.is_certain and all(map(_ascii_word, words))):
            return await self._ripgrep.run(arguments, self._root)
        if is_small(self._text_backlog):
            await self._read_texts()
        if not (paths := await self._file_state.read(candidates)):
            return Output(b"", self._incomplete_reason)
        return await self._ripgrep.run([*arguments, *self._only(paths)], self._root)

    def content(self, path: str) -> Content | None:
        """The version of a file that is on disk, which is stored first if need be. It blocks."""
        if self._file_state.is_pending(path) and path not in self._parsed:
            parse_here(self._root, self._file_state, [path])
            self._parsed.add(path)
        return self._file_state.content(path)

    async def generated_among(self, paths: Iterable[str]) -> set[str]:
        """Those of the files that are generated."""
        return await self._file_state.read(lambda: {p for p in set(paths) if p in self.generated})

    async def problems(self, name: str = "") -> dict[str, str]:
        """Skipped files, and the partly indexed ones that mention `name`, if one is given."""
        await self.finish_small_backlog()
        return await self._file_state.read(lambda: self._stored_problems(name))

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
            notes.append(
                f"Incomplete: time ran out with {len(self.unsearched)} files unsearched. "
                "Ask again to go on from there."
            )
        elif self.ran_out_of_time:
            notes.append("Incomplete: time ran out.")
        if self._incomplete_reason:
            notes.append(f"Incomplete: {self._incomplete_reason}.")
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
        by_language: dict[Language, dict[str, int]] = {}
        for path in mentions:
            if language := LANGUAGES.of(path):
                by_language.setdefault(language, {})[path] = self._backlog[path]
        for language, among in by_language.items():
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
        prefix = pathnames.join(self._root, "")
        arguments += self._only(among)
        arguments += only_sources(suffixes, list(filter(has_no_suffix, among or self._backlog)))
        output = await self._ripgrep.run(arguments, self._root)
        self._incomplete_reason = self._incomplete_reason or output.gap
        return {path.removeprefix(prefix) for path in output.paths()}

    async def _parse(self, paths: Iterable[str]) -> None:
        for batch in in_batches(sorted(paths), self._backlog):
            if self._budget <= 0:
                self._over_budget.update(batch)
                continue
            self.deadline.check()
            await to_thread.run_sync(parse_here, self._root, self._file_state, batch)
            self._budget -= sum(parsing_cost(self._backlog.pop(path)) for path in batch)
            self._parsed.update(batch)

    async def _read_texts(self) -> None:
        if paths := list(self._text_backlog):
            await to_thread.run_sync(parse_here, self._root, self._file_state, paths)
            self._text_backlog.clear()

    def _only(self, paths: Collection[str]) -> list[str]:
        """The arguments that keep ripgrep to these files, unless they are too many."""
        if not 0 < len(paths) <= _MAX_NAMED_FILES:
            return []
        prefix = pathnames.join(self._root, "")
        threads = ["--threads=1"] if len(paths) <= _FILES_FOR_ONE_THREAD else []
        named, *more = argument_batches([prefix + path for path in paths])
        return [] if more else ["--max-depth=0", *threads, *named]

    def _holding(self, words: Collection[str]) -> Iterable[str]:
        contents = self._file_state.use(lambda store: store.mentioning(words))
        return (
            path
            for path in self._file_state.paths_of(contents).values()
            if path in self._file_state
        )

    def _symbols(self, rows: Sequence[tuple[int, Definition]], qualifier: str = "") -> list[Symbol]:
        paths = self._file_state.paths_of({content for content, _ in rows})
        found = [Symbol(paths[content], row) for content, row in rows if content in paths]
        found = [s for s in found if qualifier in s.path or qualifier in s.definition.container]
        current = self._current({symbol.path for symbol in found})
        return [symbol for symbol in found if symbol.path in current]

    def _stored_problems(self, name: str) -> dict[str, str]:
        stored = self._file_state.use(lambda store: store.problems())
        problems = {
            path: stored[content] for content, path in self._file_state.paths_of(stored).items()
        }
        if (word := indexed_word(name)) and SYNTAX_ERRORS in problems.values():
            naming = set(self._holding([word]))
            problems = {
                p: why for p, why in problems.items() if why != SYNTAX_ERRORS or p in naming
            }
        return {path: problems[path] for path in sorted(self._current(problems))}

    def _current(self, paths: Iterable[str]) -> set[str]:
        """Those whose stored rows can be believed. The watcher is only a hint, so look."""
        known = {path for path in paths if path in self._file_state and path not in self._backlog}
        changed = self._file_state.unnoticed_changes(known - self._parsed - self._unchanged)
        self._unchanged |= known - changed
        self.is_stale |= bool(changed)
        return known - changed


def _ascii_word(name: str) -> str:
    return max(_ASCII_WORD.findall(name), key=len, default="")


def _whole(pattern: str) -> str:
    # Unicode word boundaries would make ripgrep twenty times slower.
    # In a notebook, a word may follow the escape of a line break or a tab.
    return rf"(?:(?-u:\b{{start-half}})|\\[nt]){pattern}(?-u:\b{{end-half}})"


def _list_files(heading: str, problems: Sequence[tuple[str, str]]) -> str:
    first = problems[:_NAMED_PROBLEMS]
    named = ", ".join(
        f"{display_path(path)} ({problem_words(path, problem)})" for path, problem in first
    )
    more = len(problems) - _NAMED_PROBLEMS
    return named and f"{heading}: {named}" + (f" and {more} more." if more > 0 else ".")
