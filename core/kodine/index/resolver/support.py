"""The points on which languages differ. The resolver asks here, and names no language itself."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from typing import TYPE_CHECKING

from kodine.index.resolver.classes import Classes
from kodine.index.resolver.conventions import Conventions
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.overloads import Overloads
from kodine.index.resolver.scoping import Scoping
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
    conventions_class: type[Conventions] = Conventions
    """What an edit must respect."""

    open_classes = False
    """An object may have members that its class does not declare."""
    private_to_file = False
    """A private member has no uses outside its file."""
    named_arguments = False
    """A call may name a parameter."""
    calls_construct = False
    """Calling a class makes an instance, with no keyword."""
    has_unwritten_members = False
    """A class may have a member whose name its own file does not hold."""

    root_class = ""
    """The library class that all others extend."""
    constructor_name = ""
    """As it is stored in the class's scope."""
    constructor_words: tuple[str, ...] = ()
    """Keywords that call a constructor."""

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        """The symbol that it declares, which may be defined in another file. Several if unsure."""
        return (declaration.symbol,)

    def may_stand_for_other(self, declaration: Declaration, resolver: Resolver) -> bool:
        """Whether a framework may fill this parameter with a symbol of its name, unseen."""
        return False

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        """Symbols that a framework ties to this one by their names alone."""
        return ()

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        """Words besides its name that may refer to it, each with the files to search."""
        return ()

    @cache  # noqa: B019 - There is one instance for each language.
    def conventions(self) -> Conventions:
        """The instance of its `conventions_class`."""
        return self.conventions_class(self)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        """Whether the language may use it where no word says so, as it does an operator."""
        return False

    def may_hold_dead(self, source: str) -> bool:
        """False spares a file from being parsed in a search for dead code."""
        return True

    def may_be_dead(self, declaration: Declaration) -> bool:
        """False for whatever a runtime, a framework or an outside caller may use."""
        return not declaration.traits & (PUBLIC | DECORATED) and declaration.kind != "constructor"


def support_of(owner: SourceUnit | Language) -> LanguageSupport:
    """All that is known of a language. The syntax layer holds it, but sees only its base class."""
    return owner.syntax  # type: ignore[return-value]
