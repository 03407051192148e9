"""Facts that a language reads from the syntax tree, and that a summary keeps in its place."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Generic, Protocol, TypeVar

FactT = TypeVar("FactT")


class Subject(Protocol):
    """A declaration, or the site of a name."""

    facts: Mapping[str, Any] | None


SubjectT = TypeVar("SubjectT", bound=Subject)


class SyntaxFact(Generic[SubjectT, FactT]):
    """A function of a declaration's syntax that can be called after the tree is gone.

    List it in the language's `declaration_facts` or `site_facts`. Its value must be plain data or
    an expression. It must hold no offset, or every edit would change the file's summary.
    """

    def __init__(
        self, read: Callable[[SubjectT], FactT], default: FactT, kinds: Collection[str] | None
    ) -> None:
        self.read, self.default, self.kinds = read, default, kinds
        self.name = read.__name__

    def __call__(self, subject: SubjectT) -> FactT:
        if subject.facts is not None:
            stored: FactT = subject.facts.get(self.name, self.default)
            return stored
        if self.kinds is not None and getattr(subject, "kind", None) not in self.kinds:
            return self.default
        return self.read(subject)


def syntax_fact(
    default: Any, kinds: Collection[str] | None = None
) -> Callable[[Callable[[SubjectT], FactT]], SyntaxFact[SubjectT, FactT]]:
    """Makes a SyntaxFact of a function. Declarations of other `kinds` have the default."""
    return lambda read: SyntaxFact(read, default, kinds)
