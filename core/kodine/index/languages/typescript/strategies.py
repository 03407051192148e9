"""The strategies that put TypeScript's rules for types in the place of the shared ones."""

from collections.abc import Iterable, Sequence
from typing import cast

from kodine.index.languages.typescript.ambient import Ambient
from kodine.index.languages.typescript.types.evaluation import TypeScriptTypes
from kodine.index.languages.typescript.types.members import is_present, undeclared
from kodine.index.languages.typescript.types.operators import (
    ALL,
    CALL,
    CONSTRUCT,
    INDEX,
    STRING_INDEX,
    Wanted,
)
from kodine.index.languages.typescript.types.values import operands_of
from kodine.index.resolver.calls import Calls
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import (
    UNKNOWN,
    External,
    Instance,
    Resolution,
    Static,
    Value,
    among,
)
from kodine.index.syntax.declarations import CALLABLE_KINDS, Declaration, Scope
from kodine.index.syntax.expressions import ANY, VALUE, Call, Import

_UNSEEN_MEMBERS = (CALL, CONSTRUCT, STRING_INDEX, "$element", "$awaited", "$is", "$receiverIs")


def types_of(resolver: Resolver) -> TypeScriptTypes:
    return cast(TypeScriptTypes, resolver.types)


class TypeScriptScoping(Scoping):
    """After the scopes of a file come the stub, and then the globals that are installed."""

    def visible(self, scope: Scope) -> list[Declaration]:
        is_global = self.unit.is_installed and Ambient.is_global(scope, self.unit)
        # All libraries must mean the same `Array`, though several of them add to it.
        return [] if is_global and self.library_level().found else super().visible(scope)

    def member_levels(self, receiver: Value) -> Iterable[Resolution]:
        return types_of(self.resolver).apart(super().member_levels, receiver)

    def library_level(self) -> Resolution:
        resolver = self.resolver
        if self.name == "React":
            # Its types are global, so a file may write `React.FC` with no import.
            return resolver.names.imported(Import("react", self.unit))
        ambient = Ambient.of(resolver)
        if self.unit.is_installed and (
            added := ambient.in_added_to(self.scope, self.unit, self.name, self.space)
        ):
            return resolver.names.follow(added, {})
        built_in = super().library_level()
        is_only_named = all(found.kind == "variable" for found in built_in.declarations)
        if self.unit.is_stub or not is_only_named:
            return built_in
        declared = ambient.globals_named(self.name, self.space)
        return resolver.names.follow(declared, {}) if declared else built_in


class TypeScriptClasses(Classes):
    separate_statics = True
    tuple_class = "Array"
    call_member = CALL
    construct_member = CONSTRUCT

    def has_detached_members(self, owner: Declaration) -> bool:
        return owner.unit.syntax.language.name == "JavaScript"

    def parts(self, owner: Declaration) -> Sequence[Declaration]:
        own = super().parts(owner)
        if not owner.name or owner.unit.is_stub:
            return own
        in_cycle: list[Declaration] = []
        others = self._memoize(Ambient.of(self._resolver).other_parts, owner, in_cycle)
        return [*own, *(part for part in others if part not in own)] if others else own

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        # A namespace keeps what it passes on apart, since that is not in scope inside it.
        passed_on = (
            super().declared_in(owner, f"export {name}", space) if owner.kind == "namespace" else []
        )
        return passed_on or super().declared_in(owner, name, space)

    def bases(self, owner: Declaration) -> list[Value]:
        bases = [part for base in super().bases(owner) for part in operands_of(base, ALL) or [base]]
        # Of the objects that are spread into a literal, the last one wins.
        return bases[::-1] if owner.node_type == "object" else bases

    def opaque_base(self, base: Value) -> Value:
        return base

    def has_unseen_ancestor(self, owner: Declaration) -> bool:
        return any(each is None or isinstance(each, External) for each in self.ancestors(owner))

    def member_of(self, value: Value, name: str, space: int) -> Resolution:
        types = types_of(self._resolver)
        if isinstance(value, Instance | Static):
            return types.bounded(self.member, (value, name, space), UNKNOWN)
        if isinstance(value, External):
            return super().member_of(value, name, space)
        return types.bounded(types.special_member, (value, name, space), UNKNOWN)

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        value, name, space = key
        types = types_of(self._resolver)
        if isinstance(value, Instance) and value.of.node_type == "object" and value.of.bases:
            spread = types.spread_member(value, name)
            if spread is not None:
                return spread
        own = super().member(key)
        if is_present(own):
            return own
        if value.of.unit.is_stub or self._extends_stub(value):
            installed = self._installed_member(value, name) if name not in _UNSEEN_MEMBERS else None
            if installed is not None:
                return installed
        if isinstance(value, Static):
            return own
        inherited = (types.member(base, name, space) for base in types.opaque_bases(value))
        present = [member for member in inherited if is_present(member)]
        if present:
            return next((member for member in present if member.found), present[0])
        if name not in _UNSEEN_MEMBERS and (items := types.member(value, STRING_INDEX)).found:
            return items if name == INDEX else undeclared(self._resolver.value_of(items))
        return own

    def _extends_stub(self, value: Instance | Static) -> bool:
        above = self.lineage(value.of)[1:-1] if value.of.bases else ()
        return any(owner.unit.is_stub for owner in above)

    def _installed_member(self, value: Instance | Static, name: str) -> Resolution | None:
        """A member that the stub leaves out, as the compiler's own library declares it."""
        resolver, ambient = self._resolver, Ambient.of(self._resolver)
        for owner in (each for each in self.lineage(value.of) if each.unit.is_stub):
            if owner.name == "Object" and owner is not value.of:
                continue
            if isinstance(value, Static):
                holder = resolver.value_of(among(ambient.globals_named(owner.name, VALUE)))
            else:
                seen = self.seen_as(value, owner)
                holder = ambient.interface_for(owner, seen.arguments if seen else ())
            if (member := resolver.names.member(holder, name, VALUE)).found:
                return member
        return None

    def _own_bindings(self, instance: Instance) -> dict[Declaration, Value]:
        bindings = super()._own_bindings(instance)
        values = list(bindings.values())
        for part in self.parts(instance.of)[1:] if values else ():
            if part.kind not in CALLABLE_KINDS:
                bindings.update(zip(part.opened().type_parameters, values, strict=False))
        return bindings


class TypeScriptCalls(Calls):
    def declared_result(self, call: Call) -> Value:
        return types_of(self._resolver).call_result(call)

    def expected(self, call: Call, place: int | str) -> Value:
        return types_of(self._resolver).wanted(Wanted(call, place, None, None))

    def signature_part(self, value: Value, index: int | str) -> Value:
        return types_of(self._resolver).signature_part(value, index)
