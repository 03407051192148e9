"""The project as the resolver sees it from one file."""

from collections.abc import Callable, Sequence
from typing import TypeVar, cast

from kodine.index.facts import Symbol
from kodine.index.resolver.files import Files
from kodine.index.resolver.layout import Layout
from kodine.index.syntax.expressions import Expr, Inferred
from kodine.index.syntax.language import Language
from kodine.index.syntax.summarizing import qualified
from kodine.index.syntax.summary import Summary
from kodine.index.syntax.support import SyntaxSupport
from kodine.index.syntax.unit import SourceUnit

KeptT = TypeVar("KeptT")


class Project:
    """The summaries of all files, except that one parsed file may stand in place of its own.

    Each method records what it consulted, so that a stored result is dropped when that changes.
    """

    def __init__(self, files: Files, in_hand: SourceUnit | None = None) -> None:
        self.files = files
        self._units: dict[str, SourceUnit | None] = {in_hand.path: in_hand} if in_hand else {}
        self._kept: dict[object, object] = {}

    def unit(self, path: str) -> SourceUnit | None:
        if path not in self._units:
            self.files.consult("summary", path, "0")
            self._units[path] = self.files.summary(path)
        return self._units[path]

    def inferred(self, expression: Inferred) -> Expr:
        unit = expression.unit
        assert isinstance(unit, Summary)
        # The fingerprint of an installed file covers all its parts.
        self.files.consult("summary", unit.path, "0" if unit.is_installed else str(expression.part))
        return unit.inferred(expression)

    def library(self, syntax: SyntaxSupport, module: str = "") -> SourceUnit:
        return self.files.library(syntax, module)

    def ask(self, question: Callable[..., KeptT], *arguments: str) -> KeptT:
        """Calls a module's function with these arguments and then the `Layout`.

        The answer must be plain data with no set in it, since its `repr` is its fingerprint.
        """
        return cast(KeptT, self.files.answer("layout", qualified(question), *arguments))

    def definitions(self, name: str) -> Sequence[Symbol]:
        """In the order of their paths. No result may depend on their lines."""
        return cast(Sequence[Symbol], self.files.answer("definitions", name))

    def marked(self, name: str, mark: str) -> Sequence[str]:
        """At least the files in which a word plays the part that `mark` stands for."""
        return cast(Sequence[str], self.files.answer("marked", name, mark))

    def mentioning(self, name: str) -> Sequence[str]:
        """The files that hold a word. Any edit can change that, so the resolver must not ask."""
        return self.files.finder.mentioning(name)

    def text(self, path: str) -> str:
        """A source file's text, or nothing if it cannot be read."""
        self.files.consult("text", path)
        return (self.files.read(path) or b"").decode("utf-8-sig", errors="replace")

    def defining(self, name: str, user: Language, inside: str | None = "") -> list[SourceUnit]:
        """The files that define `name`: at their top level, within something that is called
        `inside`, or with None, anywhere."""

        def find() -> list[SourceUnit]:
            paths = {
                path: None
                for path, found in self.definitions(name)
                if inside is None or inside in found.container.split(".")
                if (language := self.files.languages.of(path)) and user.can_use(language)
            }
            return [unit for path in paths if (unit := self.unit(path))]

        return self.memoize(("defining", name, user.name, inside), find)

    def siblings(self, own: Language) -> list[Language]:
        """The project's other languages that share symbols with `own`, but not its rules."""
        return [
            other
            for other in self.files.languages
            if other.can_use(own) and other.support_class != own.support_class
            if self.ask(_has_suffix, *other.suffixes)
        ]

    def in_sibling_package(
        self, package: str, name: str, syntax: SyntaxSupport
    ) -> list[SourceUnit]:
        """The files of such languages that define `name` at the top level of a package."""
        siblings = self.memoize(("siblings", syntax), lambda: self.siblings(syntax.language))
        units = self.defining(name, syntax.language) if siblings else []
        return [u for u in units if u.package == package and u.syntax.language in siblings]

    def memoize(self, key: object, make: Callable[[], KeptT]) -> KeptT:
        """Memoizes a result that cannot be part of a cycle."""
        if key not in self._kept:
            self._kept[key] = make()
        return cast(KeptT, self._kept[key])


def _has_suffix(*arguments: str | Layout) -> bool:
    *suffixes, layout = arguments
    assert isinstance(layout, Layout)
    endings = tuple(map(str, suffixes))
    return any(path.endswith(endings) for path in layout.paths)
