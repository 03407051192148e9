"""The points on which languages differ. The resolver asks here, and names no language itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from kodine.index.resolver.calls import Calls
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.conventions import Conventions
from kodine.index.resolver.frameworks import Framework
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.overloads import Overloads
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.types import Types
from kodine.index.syntax.declarations import DECORATED, PUBLIC, Declaration
from kodine.index.syntax.support import SyntaxSupport

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.resolver import Resolver
    from kodine.index.syntax.language import Language
    from kodine.index.syntax.unit import SourceUnit


class LanguageSupport(SyntaxSupport):
    """All that is known of one language: its strategies, and the facts that tools ask for."""

    scoping: type[Scoping] = Scoping
    """Where a name is looked for."""
    modules: type[Modules] = Modules
    """What an import names, and what a module exports."""
    classes: type[Classes] = Classes
    """Which members a type has, in which order, and what overrides what."""
    overloads: type[Overloads] = Overloads
    """Which of several functions a call means."""
    calls: type[Calls] = Calls
    """What a call returns, and which types it expects."""
    types: type[Types] = Types
    """What the language's own operators on types give."""
    conventions_class: type[Conventions] = Conventions
    """What an edit must respect."""
    frameworks: Sequence[Framework] = ()
    """What widely used libraries add to these rules."""

    open_classes = False
    """An object may have members that its class does not declare."""
    private_to_file = False
    """A private member has no uses outside its file."""
    named_arguments = False
    """A call may name a parameter."""
    calls_construct = False
    """Calling a class makes an instance, with no keyword."""
    has_wide_unions = False
    """Its programs have unions of many classes, which are worth keeping whole."""
    has_unwritten_members = False
    """A class may have a member whose name its own file does not hold."""

    root_class = ""
    """The library class that all others extend."""
    constructor_name = ""
    """As it is stored in the class's scope."""
    constructor_words: tuple[str, ...] = ()
    """Keywords that call a constructor."""

    def __init__(self, language: Language) -> None:
        super().__init__(language)
        added = (fact for framework in self.frameworks for fact in framework.declaration_facts)
        self.declaration_facts = (*self.declaration_facts, *added)
        self._stand_ins = self.frameworks_with("stands_for")
        self.rules: LanguageSupport = self
        """Whose strategies and stubs resolve its names. A file that wraps code has the code's."""

    @cache  # noqa: B019 - There is one instance for each language.
    def frameworks_with(self, method: str) -> Sequence[Framework]:
        """Those that override a method. The resolver asks too often to call the others."""
        return [framework for framework in self.frameworks if method in vars(type(framework))]

    def unescaped(self, source: bytes) -> bytes:
        """The text with spaces for the escapes that would join a word, as `\\n` does in JSON."""
        return source

    def provided_words(self, source: str) -> Iterable[str]:
        return [word for framework in self.frameworks for word in framework.provided_words(source)]

    def joined_words(self, words: Iterable[str]) -> Iterable[str]:
        return [word for framework in self.frameworks for word in framework.joined_words(words)]

    def route_words(self, source: str) -> Iterable[str]:
        routed = (f for f in self.frameworks if f.route_sign and f.route_sign.search(source))
        return [word for framework in routed for word in framework.route_words if word in source]

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        """The symbol that it declares, which may be defined in another file. Several if unsure."""
        for framework in self._stand_ins:
            if asked_for := framework.stands_for(declaration, resolver):
                return asked_for
        return (declaration.symbol,)

    def may_stand_for_other(self, declaration: Declaration, resolver: Resolver) -> bool:
        """Whether a framework may fill this parameter with a symbol of its name, unseen."""
        return any(f.may_stand_for_other(declaration, resolver) for f in self._stand_ins)

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        """Symbols that a framework ties to this one by their names alone."""
        return [other for f in self.frameworks for other in f.namesakes(symbol, resolver)]

    def other_branches(self, symbol: Declaration) -> Iterable[Declaration]:
        """Definitions in its file that a build may take in its place."""
        return ()

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        """Words besides its name that may refer to it, each with the files to search."""
        return [entry for f in self.frameworks for entry in f.other_names(symbol, project)]

    @cache  # noqa: B019 - There is one instance for each language.
    def conventions(self) -> Conventions:
        """The instance of its `conventions_class`."""
        return self.conventions_class(self)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        """Whether the language may use it where no word says so, as it does an operator."""
        return any(framework.has_unnamed_uses(symbol) for framework in self.frameworks)

    def may_hold_dead(self, source: str) -> bool:
        """False spares a file from being parsed in a search for dead code."""
        return True

    def may_be_dead(self, declaration: Declaration) -> bool:
        """False for whatever a runtime, a framework or an outside caller may use."""
        return not declaration.traits & (PUBLIC | DECORATED) and declaration.kind != "constructor"


def support_of(owner: SourceUnit | Language) -> LanguageSupport:
    """All that is known of a language. The syntax layer holds it, but sees only its base class."""
    return owner.syntax  # type: ignore[return-value]
