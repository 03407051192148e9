"""Python's classes: the C3 method order, descriptors, and type parameters that bases imply."""

from collections.abc import Sequence

from kodine.index.resolver.classes import Classes
from kodine.index.resolver.resolver import Resolver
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
    variables_in,
)
from kodine.index.syntax.declarations import ASSIGNED, DECORATED, Declaration
from kodine.index.syntax.expressions import ANY, Expr, Member

_CLASS_OF = "_ClassOf"
"""The stub's class for `type[T]`, which keeps the type variable until something binds it."""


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

    def member_of(self, value: Value, name: str, space: int) -> Resolution:
        if self.library_name(value) == _CLASS_OF and name != self.call_member:
            assert isinstance(value, Instance)
            classes = map(self._resolver.class_of, options(value.arguments[0]))
            return self._resolver.names.member(union(classes), name, space)
        return super().member_of(value, name, space)

    def member_value(self, member: Member) -> Value:
        """Read through an instance, a descriptor gives what it manages."""
        resolver = self._resolver
        resolution = resolver.names.resolution(member)
        value = resolver.value_of(resolution)
        if not any(d.kind == "field" and not d.traits & ASSIGNED for d in resolution.declarations):
            return value
        on_class = any(isinstance(v, Static) for v in options(resolver.evaluate(member.of)))
        managed = union(self._managed_value(held, on_class) for held in options(value))
        may_differ = managed == value and not on_class and self._may_be_replaced(resolution, value)
        return union([value, None]) if may_differ else managed

    def _may_be_replaced(self, field: Resolution, held: Value) -> bool:
        """A library's base or decorator may put data in place of an object such as a `Column`."""
        if not any(isinstance(v, Instance) and v.of.unit.is_installed for v in options(held)):
            return False
        owners = [found.owner for found in field.declarations if found.owner and not found.type]
        return any(o.traits & DECORATED or self.has_foreign_ancestor(o) for o in owners)

    def _managed_value(self, held: Value, on_class: bool) -> Value:
        if not isinstance(held, Instance):
            return held
        resolver = self._resolver
        getters = resolver.names.member(held, "__get__", ANY).found
        getter = resolver.value_of(Resolution(getters[:1])) if getters else None
        if not isinstance(getter, Function):
            return held
        # By custom, the overload for a class comes first and the one for an instance last.
        if on_class and len(getter.overloads) == 1:
            return held
        overload = getter.overloads[0 if on_class else -1]
        return substitute(resolver.result_of(overload), dict(getter.bindings))

    def _implied_parameters(self, owner: Declaration) -> Sequence[Declaration]:
        bases = self.bases(owner)
        # `Generic[...]` and `Protocol[...]` give the order, wherever they stand.
        listing = [
            b for b in bases if isinstance(b, Instance) and b.of.unit.is_stub and not b.of.bases
        ]
        return variables_in(*listing, *bases)


def class_of(instance: Expr, resolver: Resolver) -> Value:
    """The value of the annotation `type[X]`, given `X`."""
    holder, classes = resolver.names.library_class(_CLASS_OF), list[Value]()
    for value in options(resolver.evaluate(instance)):
        is_open = isinstance(value, Variable) and value.of.scope is None
        classes.append(
            Instance(holder, (value,)) if holder and is_open else resolver.class_of(value)
        )
    return union(classes)


def awaited(expression: Expr, resolver: Resolver) -> Value:
    """What `await` gives. A call of a coroutine function is taken to have given that already."""

    def outcome(value: Value) -> Value:
        if not isinstance(value, Instance):
            return value
        steps = resolver.value_of(resolver.names.member(value, "__await__", ANY))
        method = next((step for step in options(steps) if isinstance(step, Function)), None)
        if method is None:
            return value
        generator = resolver.calls.signature_part(method, "result")
        return (
            generator.arguments[2]
            if isinstance(generator, Instance) and generator.arguments[2:]
            else None
        )

    return union(map(outcome, options(resolver.evaluate(expression))))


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
