"""Python's classes: the C3 method order, descriptors, and type parameters that bases imply."""

from collections.abc import Sequence

from kodine.index.resolver.classes import Classes
from kodine.index.resolver.values import (
    Function,
    Instance,
    Resolution,
    Static,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import ASSIGNED, Declaration
from kodine.index.syntax.expressions import ANY, Member


class PythonClasses(Classes):
    """Finds members in the order of `__mro__`."""

    has_explicit_self = True
    tuple_class = "tuple"
    call_member = "__call__"

    def linearize(self, lines: list[list[Value]]) -> list[Value]:
        """Merges the lines by C3. Where Python would refuse the class, the usual order serves."""
        usual = super().linearize(lines)
        by_class = {a.of: a for a in usual if isinstance(a, Instance)}
        # Only classes that can be seen have members, and two unknown bases need not be the same.
        seen = [[a.of for a in line if isinstance(a, Instance)] for line in lines]
        seen = [line for line in seen if line]
        order = _c3_merge([*seen, [line[0] for line in seen]])
        if order is None:
            return usual
        unseen = [ancestor for ancestor in usual if not isinstance(ancestor, Instance)]
        return [*[by_class[owner] for owner in order], *unseen]

    def type_parameters(self, owner: Declaration) -> Sequence[Declaration]:
        """As written, or else the type variables among the arguments of its bases."""
        if owner.opened().type_parameters or not owner.bases:
            return owner.type_parameters
        return self._memoize(self._implied_parameters, owner, ())

    def positional_fields(self, owner: Declaration) -> Sequence[Declaration]:
        if owner.scope is None or not any(n.endswith("NamedTuple") for n in owner.base_names):
            return ()
        members = (declared[0] for declared in owner.scope.fill().names.values())
        return [member for member in members if member.kind == "field" and member.type]

    def member_value(self, member: Member) -> Value:
        """Read through an instance, a descriptor gives what it manages."""
        resolver = self._resolver
        resolution = resolver.names.resolution(member)
        value = resolver.value_of(resolution)
        if not any(d.kind == "field" and not d.traits & ASSIGNED for d in resolution.declarations):
            return value
        if any(isinstance(option, Static) for option in options(resolver.evaluate(member.of))):
            return value
        return union(map(self._managed_value, options(value)))

    def _managed_value(self, held: Value) -> Value:
        if not isinstance(held, Instance):
            return held
        resolver = self._resolver
        getters = resolver.names.member(held, "__get__", ANY).found
        getter = resolver.value_of(Resolution(getters[:1])) if getters else None
        if not isinstance(getter, Function):
            return held
        # By custom, the overload for a class comes first and the one for an instance last.
        return substitute(resolver.result_of(getter.overloads[-1]), dict(getter.bindings))

    def _implied_parameters(self, owner: Declaration) -> Sequence[Declaration]:
        bases = [base for base in self.bases(owner) if isinstance(base, Instance)]
        bases.sort(key=lambda base: not base.of.unit.is_stub or bool(base.of.bases))
        arguments = [argument for base in bases for argument in base.arguments]
        return list(dict.fromkeys(a.of for a in arguments if isinstance(a, Variable)))


def _c3_merge(lines: list[list[Declaration]]) -> list[Declaration] | None:
    """An order that keeps the order of every line, with earlier lines first. None if impossible."""
    merged: list[Declaration] = []
    while lines := [line for line in lines if line]:
        waiting = {owner for line in lines for owner in line[1:]}
        head = next((line[0] for line in lines if line[0] not in waiting), None)
        if head is None:
            return None
        merged.append(head)
        lines = [line[1:] if line[0] is head else line for line in lines]
    return merged
