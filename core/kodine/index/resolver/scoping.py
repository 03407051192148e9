"""The scoping strategy: where a language looks for a name, and in which order."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from kodine.index.resolver.values import External, Resolution, Value, among
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import Member, Name

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class Scoping:
    """Yields the levels in which one use of a name may be declared, nearest first.

    A level is the `Resolution` that the name has in one place, such as a block, the members of a
    class or the library. It is empty if the name is not there. `Names` takes the first that
    suits, so later levels are never computed. This class gives plain lexical scoping.
    """

    members_in_scope = False
    """Inside a class, a bare name finds its members, inherited ones too."""
    ordered_locals = False
    """A local is in scope only from its `visible_from`."""

    def __init__(self, use: Name | Member, resolver: Resolver) -> None:
        self.use, self.name, self.space, self.resolver = use, use.name, use.space, resolver
        # A member with no site depends on its receiver alone, and has none of these attributes.
        if (place := use if isinstance(use, Name) else use.site) is not None:
            self.unit, self.offset = place.unit, place.offset
            self.scope = place.unit.scope_at(place.offset)

    @classmethod
    def of(cls, use: Name | Member, resolver: Resolver) -> Scoping:
        """The strategy for this use."""
        return cls(use, resolver)

    def name_levels(self) -> Iterator[Resolution]:
        """The levels for a bare name: the scopes around it, and then the library."""
        resolver, name, space = self.resolver, self.name, self.space
        for scope in self.scopes():
            if self.members_in_scope and (inherited := self._inherited(scope)) is not None:
                yield inherited
            if name in scope.names and (declared := self.visible(scope)):
                imported = resolver.names.follow(declared, {})
                # An import of a method's name does not hide a type of that name, nor the reverse.
                if imported.found and not imported.within(space).found:
                    imported = resolver.modules.through_wildcards(scope, name, space)
                yield imported
                # A declaration hides the outer ones, even if it is an import that leads nowhere.
                return
            if scope.kind == "module":
                for unit in resolver.modules.global_files(name, self.unit):
                    yield among(d for d in self.declared(unit.exports) if d.kind != "import")
            if scope.wildcards:
                yield resolver.modules.through_wildcards(scope, name, space)
        yield self.library_level()
        yield Resolution(values=(External(name),), is_incomplete=resolver.support.open_classes)

    def library_level(self) -> Resolution:
        """The last level for a bare name."""
        declared = self.resolver.modules.library(self.name)
        return self.resolver.names.follow([d for d in declared if d.space & self.space], {})

    def member_levels(self, receiver: Value) -> Iterable[Resolution]:
        """The levels for a name that follows a receiver."""
        return (self.resolver.names.member(receiver, self.name, self.space),)

    def suits(self, level: Resolution) -> bool:
        """Whether the use can mean this level. If not, the search goes on."""
        return True

    def conclude_name(self, chosen: Resolution) -> Resolution:
        """The answer for a bare name, given the level that was chosen. That may be empty."""
        return chosen.within(self.space)

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        """The answer for a member, given the level that was chosen. That may be empty."""
        return chosen.within(self.space)

    def scopes(self) -> Iterator[Scope]:
        """The scopes around the use, innermost first."""
        return self.scope.outwards()

    def declared(self, scope: Scope) -> list[Declaration]:
        """A scope's own declarations of the name, in the name space of the use."""
        return [found for found in scope.names.get(self.name, ()) if found.space & self.space]

    def visible(self, scope: Scope) -> list[Declaration]:
        """Those of a scope's own declarations that the use can see."""
        declared = self.declared(scope)
        if scope.kind == "class" or self.offset < scope.body_start:
            return [found for found in declared if found.kind == "type_parameter"]
        if self.ordered_locals and scope.kind != "module":
            return [found for found in declared if found.visible_from <= self.offset][-1:]
        return declared

    def _inherited(self, scope: Scope) -> Resolution | None:
        if scope.kind != "class" or scope.owner is None or self.offset < scope.body_start:
            return None
        instance = self.resolver.classes.own_instance(scope.owner)
        members = self.resolver.names.member(instance, self.name, self.space)
        return members if members.found else None
