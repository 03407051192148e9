"""Java's classes, with the members that a framework adds to them."""

from kodine.index.languages.java.packages import IMPLICIT_PACKAGE
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.values import External, Instance, Resolution, Static, Value
from kodine.index.syntax.declarations import PRIVATE, PUBLIC, Declaration
from kodine.index.syntax.expressions import ANY


class JavaClasses(Classes):
    """Plain inheritance, with generated members beside the written ones."""

    tuple_class = "$Array"

    def library_name(self, value: Value) -> str:
        """The JDK's or the project's own `java.lang.Integer` boxes an `int`, as the stub's does."""
        if isinstance(value, Instance) and not value.of.owner:
            unit = value.of.unit
            is_jdk = unit.is_installed and unit.package.startswith("java.")
            if is_jdk or unit.package == IMPLICIT_PACKAGE:
                return value.of.name
        return super().library_name(value)

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        generated = [m for m in self._generated(owner).get(name, ()) if m.space & space]
        return [*super().declared_in(owner, name, space), *generated]

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        """A member that the class does not inherit must not hide one of a class around it."""
        found, (value, name, _) = super().member(key), key
        if value.of.unit.is_library or not found.found:
            return found
        inherited = found.keeping(lambda m: m.unit.path == value.of.unit.path or _is_inherited(m))
        return inherited if inherited.found else Resolution(values=(External(name),))

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        return _is_inherited(other) and super().can_override(member, other)

    def generated_from(self, field: Declaration) -> list[Declaration]:
        named = self._generated(field.owner).values() if field.owner else ()
        return [member for same in named for member in same if member.first is field]

    def overridden(self, member: Declaration) -> list[Declaration]:
        """A field overrides whatever its accessors do."""
        accessors = self.generated_from(member) if member.kind == "field" else []
        overridden = super().overridden
        return [other for own in (member, *accessors) for other in overridden(own)]

    def _generated(self, owner: Declaration) -> dict[str, list[Declaration]]:
        return self._memoize(self._generate, owner, {})

    def _generate(self, owner: Declaration) -> dict[str, list[Declaration]]:
        members: dict[str, list[Declaration]] = {}
        for framework in self._support.frameworks_with("generated_members"):
            for name, made in framework.generated_members(owner, self._resolver.project).items():
                members.setdefault(name, []).extend(made)
        return members


def _is_inherited(member: Declaration) -> bool:
    """A library's members with no modifier are for its own package alone."""
    return bool(member.traits & PUBLIC) if member.unit.is_installed else not member.traits & PRIVATE
