"""The extension point for frameworks: what a library does that its source does not show."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from tree_sitter import Node

from kodine.index.resolver.values import Instance, Resolution, Static, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import SyntaxFact
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.resolver import Resolver

UNKNOWN_PATH = "\0"
"""Stands in a route's path for a part that could not be worked out."""


class Route(NamedTuple):
    """One step from a router to what serves a part of its paths."""

    step: Literal["handler", "mount", "prefix", "root"]
    """`target` handles the path, is mounted at it, puts it before its own, or is an application."""
    router: Declaration | None
    """The variable, class or module that a handler or a mount is added to, if that is known."""
    path: str
    target: Declaration
    methods: tuple[str, ...] = ()
    """In capitals. Empty if it takes any."""
    replaces_prefix: bool = False
    """The path of this mount takes the place of its target's own prefix."""


class Framework:
    """One framework's rules. A language lists its frameworks in `LanguageSupport.frameworks`.

    Every method has no opinion as it stands, and only those that a framework overrides are called.
    A framework is asked in every project, so it must first make sure that the code is its own.
    """

    declaration_facts: Sequence[SyntaxFact[Declaration, Any]] = ()
    """All that it reads from the syntax of another file's declarations."""
    route_words: Sequence[str] = ()
    """Each file that adds a route or mounts a router holds one of these words."""
    route_sign: re.Pattern[str] | None = None
    """Each such file also has a match of this, which spares the others from being parsed."""

    # What is read from one file's text.

    def provided_words(self, source: str) -> Iterable[str]:
        """See `SyntaxSupport.provided_words`."""
        return ()

    def joined_words(self, words: Iterable[str]) -> Iterable[str]:
        """See `SyntaxSupport.joined_words`."""
        return ()

    def named_by_string(self, unit: SourceUnit, content: Node) -> e.Expr:
        """What a string that holds one name refers to, if anything."""
        return None

    # Names and values.

    def bases(self, owner: Declaration, resolver: Resolver) -> list[Value] | None:
        """The bases of a class, in place of those that are written."""
        return None

    def generated_members(
        self, owner: Declaration, project: Project
    ) -> Mapping[str, Sequence[Declaration]]:
        """By name, the members that it adds to a class when the code is built."""
        return {}

    def missing_member(
        self, receiver: Instance | Static, name: str, resolver: Resolver
    ) -> Resolution | None:
        """What a name refers to, given that the receiver's class has no such member."""
        return None

    def member_value(self, member: e.Member, value: Value, resolver: Resolver) -> Value:
        """What reading a member gives, where the language alone says `value`."""
        return value

    def parameter_value(self, parameter: Declaration, resolver: Resolver) -> Value:
        """What it passes for a parameter that has no type."""
        return None

    def result(self, call: e.Call, resolver: Resolver) -> Value:
        """What a call returns, in place of `Calls.declared_result`."""
        return None

    def keyword(self, argument: e.Keyword, resolver: Resolver) -> Resolution | None:
        """What a named argument refers to, in place of a parameter."""
        return None

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        """The symbols that a declaration asks for by its name, as a parameter may."""
        return ()

    def may_stand_for_other(self, declaration: Declaration, resolver: Resolver) -> bool:
        """Whether it may fill this parameter with a symbol of its name, unseen."""
        return False

    # References and renames.

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        """The symbols that it ties to this one by their names alone."""
        return ()

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        """Words besides its name that may refer to a symbol, each with the files to search."""
        return ()

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        """What one of those words becomes if the symbol is renamed. None leaves it listed."""
        return None

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        """Whether it uses the symbol where no word says so."""
        return False

    def routes(self, unit: SourceUnit, resolver: Resolver) -> Iterable[Route]:
        """The HTTP routes that a parsed file adds."""
        return ()
