"""One query's way to the files, the resolver and the stored references."""

from collections.abc import Callable, Collection, Container, Iterable, Iterator
from typing import Any, TypeVar, cast

from kodine.index.deadline import OutOfTimeError
from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.navigation.answers import Anchor
from kodine.index.references.keys import declaration_of_key, key_of, summarized
from kodine.index.references.occurrences import Occurrence, occurrence_at
from kodine.index.references.recording import Recorder
from kodine.index.references.records import Group, Key
from kodine.index.references.stored import StoredReferences
from kodine.index.resolver.memo import Memo
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.summary import Summary
from kodine.index.syntax.unit import SourceUnit

_KEPT_ANSWERS = 8

AnswerT = TypeVar("AnswerT")


class Navigator:
    """The declarations that it gives are those of summaries, but for locals, which none holds."""

    def __init__(
        self,
        references: StoredReferences,
        answers: dict[object, object] | None = None,
        generated: Container[str] = (),
    ) -> None:
        self.generated = generated
        """The generated files. It knows the header of each file that has been consulted."""
        self.references, self.files = references, references.files
        self.finder, self.project = self.files.finder, Project(self.files)
        self.unsearched: set[str] = set()
        """The files that there was no time for."""
        self._answers = {} if answers is None else answers
        self._resolver: Resolver | None = None
        self._in_hand: tuple[SourceUnit, Resolver] | None = None

    @property
    def is_out_of_time(self) -> bool:
        """Whether to skip the work that is left. If so, the answer will say that it is partial."""
        deadline = self.finder.deadline
        should_skip = deadline.should_skip()
        deadline.check_in_thread()
        return should_skip

    def attempt(self, work: Callable[[], object], seconds: float) -> bool:
        """Runs a step that the answer can do without, and returns whether it finished in time."""
        whole, unsearched = self.finder.deadline, set(self.unsearched)
        step = self.finder.deadline = whole.at_most(seconds)
        try:
            work()
        except OutOfTimeError:
            return False
        finally:
            self.finder.deadline, self.unsearched = whole, unsearched
        return not step.has_cut_work

    def resolver(self, unit: SourceUnit) -> Resolver:
        """The resolver for a file's declarations and expressions."""
        if isinstance(unit, Summary) or unit.is_stub:
            self._resolver = self._resolver or Resolver(self.project, Memo(), support_of(unit))
            return self._resolver.for_unit(unit)
        if self._in_hand is None or self._in_hand[0] is not unit:
            self._in_hand = unit, Resolver(Project(self.files, unit), Memo(), support_of(unit))
        return self._in_hand[1]

    def memoize(self, key: object, work: Callable[[], AnswerT]) -> AnswerT:
        """Keeps a whole answer, which must hold no declaration, until any file changes."""
        answer = self._answers.pop(key) if key in self._answers else work()
        if not self.finder.deadline.has_cut_work:
            self._answers[key] = answer
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return cast(AnswerT, answer)

    def paged(self, key: object, work: Callable[[], AnswerT], *, is_first_page: bool) -> AnswerT:
        """Makes all the pages of a list that time cut short come from that very list.

        Asking for the first page again goes on with the search, and makes a new list.
        """
        kept = self._answers.pop(("pages", key), None)
        if kept is None or is_first_page:
            kept = work(), set(self.unsearched)
        answer, unsearched = cast(tuple[AnswerT, set[str]], kept)
        if unsearched:
            self.unsearched |= unsearched
            self._answers["pages", key] = kept
        return answer

    def unit(self, path: str) -> Summary | None:
        return self.files.summary(path)

    def units(self, paths: Iterable[str], like: SourceUnit) -> Iterator[Summary]:
        """The summaries of those files that can use the symbols of `like`, while time lasts."""
        return filter(None, map(self.unit, self._in_time(able_to_use(paths, like))))

    def parsed_units(self, paths: Iterable[str], like: SourceUnit) -> Iterator[SourceUnit]:
        """Like `units`, with each file parsed."""
        return filter(None, map(self.files.parse, self._in_time(able_to_use(paths, like))))

    def records(
        self, paths: Iterable[str], word: str, first: Collection[str] = ()
    ) -> Iterator[tuple[str, list[Any]]]:
        """Each file with its records for a word: the stored ones, then those still to resolve.

        Time may run out on the latter, so the files in `first` are resolved before the others.
        """
        missing = []
        for path, records in self.references.stored(self._in_time(paths), word):
            if records is None:
                missing.append(path)
            else:
                yield path, records
        missing.sort(key=lambda path: path not in first)
        for done, path in enumerate(self._in_time(missing)):
            self.finder.deadline.progress = done, len(missing)
            if (records := self.references.resolve(path, word)) is not None:
                yield path, records

    def with_locals(self, path: str, word: str) -> list[Group]:
        """A word's groups, with the targets of locals too, for which the file must be parsed."""
        unit = self.files.parse(path)
        return Recorder(self.files, unit, with_locals=True).word(word) if unit else []

    def occurrence(self, parsed: SourceUnit, start: int, end: int) -> Occurrence:
        """Resolves the word between two offsets of a parsed file."""
        self.finder.deadline.check_in_thread()
        if parsed.syntax.language.is_read_by_name:
            return self._occurrence_by_name(parsed, start, end)
        found = occurrence_at(self.resolver(parsed), parsed, start, end)
        if (resolved := found.resolved) is None:
            return found
        symbols = tuple(map(self.summarized, resolved.symbols))
        constructors = tuple(map(self.summarized, resolved.constructors))
        return found._replace(
            resolved=resolved._replace(symbols=symbols, constructors=constructors)
        )

    def namesakes(self, name: str, user: SourceUnit) -> list[Declaration]:
        """The definitions of a name that a file's language can use, with that file's own first."""
        paths = sorted({path for path, _ in self.finder.definitions(name)})
        paths.sort(key=lambda path: (path != user.path, path in self.generated, is_test_path(path)))
        named = (
            found for unit in self.units(paths, user) for found in unit.definitions_named(name)
        )
        return list(named)

    def summarized(self, declaration: Declaration) -> Declaration:
        return summarized(self.files, declaration)

    def key(self, declaration: Declaration) -> Key:
        return key_of(self.files, declaration)

    def declaration_of(self, key: Key) -> Declaration | None:
        return declaration_of_key(self.files, key)

    def declaration(self, anchor: Anchor) -> Declaration | None:
        unit = self.unit(anchor.path)
        found = unit.declaration_at(anchor.offset) if unit else None
        if unit is None or (found is not None and found.kind != "local"):
            return found
        return self.parsed_declaration(anchor)

    def parsed_declaration(self, anchor: Anchor) -> Declaration | None:
        """With its syntax tree, and with all the locals of the scopes around it."""
        unit = self.files.parse(anchor.path)
        return unit.declaration_at(anchor.offset) if unit else None

    def anchor(self, key: Key) -> Anchor:
        path, number = key
        found = self.declaration_of(key) if number >= 0 else None
        return anchor_of(found) if found else Anchor(path, -1 - number)

    def _occurrence_by_name(self, parsed: SourceUnit, start: int, end: int) -> Occurrence:
        """A use may be any definition of its name, which may be longer than a word: `empty?`."""
        token = parsed.root.descendant_for_byte_range(start, end)
        if token is not None and token.type in parsed.binder.identifiers:
            start, end = token.byte_range
        elif (
            parsed.source.between(end, end + 1) in ("?", "!")
            and token
            and token.end_byte == end + 1
        ):
            end += 1
        found = occurrence_at(self.resolver(parsed), parsed, start, end)
        if (resolved := found.resolved) is None:
            return found
        if resolved.symbols:
            resolved = resolved._replace(symbols=tuple(map(self.summarized, resolved.symbols)))
        else:
            guesses = self.namesakes(parsed.source.between(start, end), parsed)
            resolved = resolved._replace(symbols=tuple(guesses), is_ambiguous=True)
        return found._replace(resolved=resolved)

    def _in_time(self, paths: Iterable[str]) -> Iterator[str]:
        for path in paths:
            if self.is_out_of_time:
                self.unsearched.add(path)
            else:
                yield path


def able_to_use(paths: Iterable[str], like: SourceUnit) -> list[str]:
    """Those of the files whose language can use the symbols of `like`."""
    own = like.syntax.language
    return [path for path in paths if (language := language_of(path)) and language.can_use(own)]


def anchor_of(declaration: Declaration) -> Anchor:
    return Anchor(declaration.unit.path, declaration.offset)


def symbol_of(declaration: Declaration) -> Symbol:
    return Symbol(declaration.unit.path, declaration.unit.describe(declaration))
