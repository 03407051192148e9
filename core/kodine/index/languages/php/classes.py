"""PHP's classes: traits, mixins, and methods whose names have no case."""

from __future__ import annotations

from typing import TYPE_CHECKING

from kodine.index.facts import EXTENDS
from kodine.index.languages.php.inference import ARRAY, CLASS_STRING, is_stub_instance
from kodine.index.languages.php.members import preferred_methods
from kodine.index.languages.php.namespaces import CONSTANT, FUNCTION, VARIABLE
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.values import (
    NOTHING,
    UNKNOWN,
    Candidates,
    External,
    Instance,
    Resolution,
    Static,
    Value,
    merge,
    options,
    substitute,
)
from kodine.index.syntax.declarations import ABSTRACT, CALLABLE_KINDS, Declaration, Scope
from kodine.index.syntax.expressions import ANY

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class PhpClasses(Classes):
    """A trait is a base that comes before the parent class."""

    call_member = "__invoke"

    def __init__(self, resolver: Resolver) -> None:
        super().__init__(resolver)
        self._known_spellings: dict[Scope, dict[str, list[str]]] = {}

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        if name.startswith("$"):
            return [m for m in super().declared_in(owner, name[1:]) if m.kind == "field"]
        if owner.scope is None:
            return []
        if (spellings := self._spellings(owner.scope).get(name.lower())) is None:
            return []
        found = super().declared_in(owner, name, space)
        if found or not space & FUNCTION:
            return found
        members = (member for spelled in spellings for member in owner.scope.names[spelled])
        return [member for member in members if member.kind in CALLABLE_KINDS]

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        (value, name, space), resolver = key, self._resolver
        instance = value if isinstance(value, Instance) else Instance(value.of)
        if is_stub_instance(instance, ARRAY):
            return NOTHING
        if is_stub_instance(instance, CLASS_STRING):
            named = instance.arguments[0] if instance.arguments else None
            return resolver.names.member(named, name, space)
        for find in (self._inherited, self._mixed_in, self._of_users):
            if (found := find(instance, name, space)) is not None:
                return found
        for framework in self._support.frameworks_with("missing_member"):
            spelled = f"${name}" if space == VARIABLE else name
            if space != CONSTANT and (added := framework.missing_member(value, spelled, resolver)):
                return added
        # Nothing keeps the code from using a subclass's member through a standard class.
        return UNKNOWN if instance.of.unit.is_stub else Resolution(values=(External(name),))

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        is_same_sort = bool(member.space & other.space)
        return is_same_sort and super().can_override(member, other)

    def _spellings(self, scope: Scope) -> dict[str, list[str]]:
        """The names of a class's members, by their lower case."""
        if (spellings := self._known_spellings.get(scope)) is None:
            spellings = self._known_spellings[scope] = {}
            for name in scope.fill().names:
                spellings.setdefault(name.lower(), []).append(name)
        return spellings

    def _inherited(self, instance: Instance, name: str, space: int) -> Resolution | None:
        found: list[Declaration] = []
        for owner in self._holders(instance):
            members = self.declared_in(owner, name, space)
            if not members and space & FUNCTION and owner.bases[1:]:
                winner = dict(preferred_methods(owner)).get(name.lower())
                members = list(
                    self._resolver.names.resolution(winner).declarations if winner else ()
                )
            # An abstract method of a trait only asks for one, which a parent may supply.
            is_request = members and members[0].traits & ABSTRACT and _is_trait(owner)
            found = found if is_request and found else members or found
            if members and not is_request:
                break
        return self._resolver.names.follow(found, self.bindings(instance)) if found else None

    def _holders(self, instance: Instance) -> list[Declaration]:
        """The classes whose members it has. `parent::` passes over its own class's traits."""
        if not instance.is_super:
            return self.lineage(instance.of)
        bases = [base.of for base in self.bases(instance.of) if isinstance(base, Instance)]
        parents = [base for base in bases if base.kind == "class" and not _is_trait(base)]
        return self.lineage(parents[0]) if parents else []

    def _mixed_in(self, instance: Instance, name: str, space: int) -> Resolution | None:
        """A member of a `@mixin`. Where that returns itself, the call gives the outer object."""
        resolver, outer = self._resolver, Instance(instance.of, instance.arguments)
        for owner in self.lineage(instance.of):
            for written in owner.scope.fill().wildcards if owner.scope else ():
                mixin: Value = substitute(resolver.evaluate(written), self.bindings(instance))
                for choice in options(mixin):
                    if (member := resolver.names.member(choice, name, space)).found:
                        return member._replace(found=tuple(_on(outer, c) for c in member.found))
        return None

    def _of_users(self, instance: Instance, name: str, space: int) -> Resolution | None:
        """A trait may count on a member of the classes that use it."""
        trait, project = instance.of, self._resolver.project
        if not _is_trait(trait) or trait.unit.is_library:
            return None
        units = filter(None, map(project.unit, project.marked(trait.name, EXTENDS)))
        named = (user for unit in units for user in unit.classes_extending({trait.name}))
        users = [user for user in named if trait in self.lineage(user)]
        receivers = (Instance(user, (), instance.is_super) for user in users)
        members = [self.member_of(receiver, name, space) for receiver in receivers]
        found = merge([member for member in members if member.found])
        return found._replace(is_incomplete=True) if found.found else None


def _is_trait(owner: Declaration) -> bool:
    return owner.node_type == "trait_declaration"


def _on(receiver: Instance, found: Candidates) -> Candidates:
    """The same members, with `static` standing for another receiver."""
    own = {name: receiver for name in found.bindings if name.scope is not None}
    return Candidates(found.declarations, {**found.bindings, **own})
