"""One state of the project with all that has been worked out about it."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

from tree_sitter import Node

from kodine.index.facts import Symbol
from kodine.index.languages import language_of
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.reading import Reading, read_name
from kodine.index.resolver.memory import Memory
from kodine.index.resolver.project import KEPT_SOURCE_BYTES, Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import Unit

_KEPT_ANSWERS = 64
_KEPT_RESULTS = 200_000

AnswerT = TypeVar("AnswerT")


class Navigator:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.unsearched = 0
        """How many files the present query had no time for."""
        self._memory = Memory()
        self._resolvers: dict[type, Resolver] = {}
        self._answers: dict[object, object] = {}

    def make_room(self) -> None:
        """Any declaration that the caller holds may be gone afterwards."""
        if self.project.parsed_bytes > 2 * KEPT_SOURCE_BYTES or len(self._memory) > _KEPT_RESULTS:
            self.project.drop_units()
            self._memory, self._resolvers = Memory(), {}

    @property
    def is_out_of_time(self) -> bool:
        """Whether to skip the work that is left. If so, the answer will say that it is partial."""
        deadline = self.project.finder.deadline
        should_skip = deadline.should_skip()
        deadline.check_in_thread()
        return should_skip

    def resolver(self, unit: Unit) -> Resolver:
        kind = type(unit.rules)
        if kind not in self._resolvers:
            self._resolvers[kind] = Resolver(self.project, self._memory, unit.rules)
        return self._resolvers[kind]

    def remembered(self, key: object, work: Callable[[], AnswerT]) -> AnswerT:
        """Keeps an answer, which must hold no declaration, for later queries.

        A partial answer reaches none of them, since its session drops this navigator.
        """
        answer = self._answers.pop(key) if key in self._answers else work()
        self._answers[key] = answer
        if len(self._answers) > _KEPT_ANSWERS:
            del self._answers[next(iter(self._answers))]
        return cast(AnswerT, answer)

    def scan(self, paths: Iterable[str], like: Unit) -> Iterator[Unit]:
        """Those that can use the symbols of `like`. Each is good only until the next is taken,
        unless `project.unit` is called for it."""
        for path in paths:
            language = language_of(path)
            if language is None or not language.can_use(like.rules.language):
                continue
            if self.is_out_of_time:
                self.unsearched += 1
                continue
            with self.project.borrow(path, self._memory.forgetter()) as unit:
                if unit is not None:
                    yield unit

    def declaration(self, anchor: Anchor) -> Declaration | None:
        unit = self.project.unit(anchor.path)
        return unit.declaration_at(anchor.offset) if unit else None

    def read(self, unit: Unit, node: Node) -> Reading | None:
        """None for a name that refers to nothing, such as a label."""
        self.project.finder.deadline.check_in_thread()
        return read_name(self.resolver(unit), unit, node)


def anchor_of(declaration: Declaration) -> Anchor:
    return Anchor(declaration.unit.path, declaration.token.start_byte)


def symbol_of(declaration: Declaration) -> Symbol:
    return Symbol(declaration.unit.path, declaration.unit.describe(declaration))
