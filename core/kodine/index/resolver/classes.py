"""The class strategy: ancestors, inherited members, and what overrides what."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.values import (
    NULL,
    UNKNOWN,
    Bindings,
    External,
    Instance,
    Resolution,
    Static,
    Tuple,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax.declarations import (
    ASSIGNED,
    CALLABLE_KINDS,
    CLASS_KINDS,
    PRIVATE,
    STATIC,
    Declaration,
)
from kodine.index.syntax.expressions import ANY, Lazy, Member, Type

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class Classes:
    """Finds the members of types. As it stands, it suits a language with plain inheritance."""

    is_nominal = True
    """A member overrides only what its class says that it extends or implements."""
    separate_statics = False
    """A class and its instances have different members."""
    has_explicit_self = False
    """A method can be called through its class, with the receiver as the first argument."""
    tuple_class = ""
    """The library class that gives a tuple its members."""
    call_member = ""
    """The member that runs when an instance is called."""
    construct_member = ""
    """The member that runs when an instance is used as a constructor."""

    def __init__(self, resolver: Resolver) -> None:
        self._resolver, self._support = resolver, resolver.support
        self._memoize = resolver.memo.memoize

    def parts(self, owner: Declaration) -> Sequence[Declaration]:
        """The declarations that give a class its members and bases, with itself first."""
        named = owner.parent.names.get(owner.name, ())
        if len(named) < 2 or not owner.name:
            return (owner,)
        return [owner, *[part for part in named if part.first is owner and part.scope]]

    def linearize(self, lines: list[list[Value]]) -> list[Value]:
        """Puts ancestors in the order in which their members are found.

        Each line is a base followed by its own ancestors. A shared base comes after all the
        classes that extend it.
        """
        backwards = [ancestor for line in reversed(lines) for ancestor in reversed(line)]
        last = {a.of if isinstance(a, Instance) else a: a for a in backwards}
        return list(reversed(last.values()))

    def has_detached_members(self, owner: Declaration) -> bool:
        """Whether some may be declared outside it, with a `Declaration.receiver`."""
        return False

    def positional_fields(self, owner: Declaration) -> Sequence[Declaration]:
        """The fields that an instance unpacks to, as a tuple would."""
        return ()

    def library_name(self, value: Value) -> str:
        """The name of its class, if that is the standard library's."""
        if isinstance(value, Instance):
            return value.of.name if value.of.unit.is_stub else ""
        return NULL.name if value == NULL else ""

    def erased_name(self, library_class: str) -> str:
        """The name under which the other languages of its family know the class."""
        return library_class

    def member_value(self, member: Member) -> Value:
        """What reading a member gives."""
        return self._resolver.value_of(self._resolver.names.resolution(member))

    def bases(self, owner: Declaration) -> list[Value]:
        for framework in self._support.frameworks_with("bases") if owner.bases else ():
            if (made := framework.bases(owner, self._resolver)) is not None:
                return made
        evaluate = self._resolver.evaluate
        written = [base for part in self.parts(owner) for base in part.bases]
        return [option for base in written for option in options(evaluate(base))]

    def opaque_base(self, base: Value) -> Value:
        """What stands among the ancestors for a base that is no class."""
        return base if isinstance(base, External) else None

    def written_bases(self, owner: Declaration) -> list[Declaration]:
        """What its list of bases names, with type aliases left as they are."""
        written = [base.make() if isinstance(base, Lazy) else base for base in owner.bases]
        resolutions = [
            self._resolver.names.resolution(b.of) for b in written if isinstance(b, Type)
        ]
        return [found.symbol for resolution in resolutions for found in resolution.declarations]

    def ancestors(self, owner: Declaration) -> Sequence[Value]:
        """Nearest first, in terms of the class's own type parameters. None is an unknown one."""
        return self._memoize(self._ancestors, owner, ())

    def has_unseen_ancestor(self, owner: Declaration) -> bool:
        return not all(isinstance(ancestor, Instance) for ancestor in self.ancestors(owner))

    def has_foreign_ancestor(self, owner: Declaration) -> bool:
        """Whether an ancestor is unseen or installed, so that other code may call its members."""
        is_installed = any(base.unit.is_installed for base in self.lineage(owner))
        return is_installed or self.has_unseen_ancestor(owner)

    def type_parameters(self, owner: Declaration) -> Sequence[Declaration]:
        return owner.opened().type_parameters

    def own_instance(self, owner: Declaration) -> Instance:
        owner = self._resolver.symbols(owner)[0] if owner.symbol.scope else owner
        return Instance(owner, tuple(map(Variable, self.type_parameters(owner))))

    def widen(self, value: Value) -> Value:
        """A tuple as an instance of its library class."""
        if not isinstance(value, Tuple):
            return value
        owner = self._resolver.names.library_class(self.tuple_class)
        return Instance(owner, (union(value.items),)) if owner else None

    def seen_as(self, instance: Instance, base: Declaration) -> Instance | None:
        if instance.of is base:
            return instance
        for ancestor in self.ancestors(instance.of):
            if isinstance(ancestor, Instance) and ancestor.of is base:
                seen = substitute(ancestor, self._own_bindings(instance))
                return seen if isinstance(seen, Instance) else None
        return None

    def bindings(self, instance: Instance) -> Bindings:
        """What the type parameters of its class and of every ancestor stand for."""
        return self._memoize(self._bindings, instance, {})

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        """The members of one name that a class has without inheriting them."""
        members = [
            member
            for part in self.parts(owner)
            if part.scope is not None and part.kind not in CALLABLE_KINDS
            for member in part.scope.fill().names.get(name, ())
            if member.space & space and member.kind != "type_parameter"
        ]
        if members or not owner.name or not self.has_detached_members(owner):
            return members
        return [m for m in self._memoize(self._detached, (owner, name), members) if m.space & space]

    def generated_from(self, field: Declaration) -> list[Declaration]:
        """The methods that a code generator makes of a field. Each has the field as its symbol."""
        return []

    def owner_of(self, member: Declaration) -> Declaration | None:
        if member.receiver is None:
            return member.owner and self._resolver.symbols(member.owner)[0]
        value = self._resolver.evaluate(member.receiver)
        return value.of if isinstance(value, Instance | Static) else None

    def member_of(self, value: Value, name: str, space: int) -> Resolution:
        """A member of any value but a module or a union."""
        if isinstance(value, (Instance, Static)):
            return self._memoize(self.member, (value, name, space), UNKNOWN)
        if isinstance(value, External) and value != NULL:
            # A field of an object may hold anything, the project's own objects included.
            is_standard = value.is_standard and not value.is_instance
            return Resolution(values=(External(name, is_standard=is_standard),))
        member = self._resolver.names.member
        match value:
            case Variable(of) if of.kind in CLASS_KINDS:
                return member(self.own_instance(of), name, space)
            case Variable(of):
                bound = self._resolver.evaluate(of.type)
                return UNKNOWN if value in options(bound) else member(bound, name, space)
            case Tuple():
                return member(self.widen(value), name, space)
        return UNKNOWN

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        """A member of a class or its instance, for a key of receiver, name and name space."""
        value, name, space = key
        support = self._support
        instance = value if isinstance(value, Instance) else Instance(value.of)
        found: list[Declaration] = []
        for owner in self._lineage(instance):
            members = self.declared_in(owner, name, space)
            if self.separate_statics and owner.kind in ("class", "interface"):
                on_class = isinstance(value, Static)
                members = [m for m in members if _is_static(m) == on_class]
            if not members:
                continue
            if support.has_overloads and members[0].kind == "method":
                found += [m for m in members if not any(self._replaces(f, m) for f in found)]
            elif not all(m.traits & ASSIGNED and m.type is None for m in members):
                # An assignment in a subclass sets the field that a base declares with a type.
                is_typed = any(m.type is not None or m.kind == "method" for m in members)
                found = members if is_typed or not found else found
                break
            elif not found:
                found = members
        if found:
            # A nested class needs no bindings. Asking for them would be a cycle if it is named
            # among the bases, as in `class A extends Base<A.Builder>`.
            is_class = found[0].kind in CLASS_KINDS and len(found) == 1
            return self._resolver.names.follow(found, {} if is_class else self.bindings(instance))
        for framework in support.frameworks_with("missing_member"):
            if (added := framework.missing_member(value, name, self._resolver)) is not None:
                return added
        is_root = instance.of.name == support.root_class
        is_incomplete = support.open_classes and (is_root or not instance.of.unit.is_stub)
        is_incomplete |= None in self.ancestors(instance.of)
        return Resolution(values=(External(name),), is_incomplete=is_incomplete)

    def constructors(self, owner: Declaration) -> list[Declaration]:
        inherits = not self._support.has_overloads
        for ancestor in self._lineage(Instance(owner)) if inherits else [owner]:
            if found := self.declared_in(ancestor, self._support.constructor_name):
                return found
        return []

    def overridden(self, member: Declaration) -> list[Declaration]:
        """The symbols that it overrides, nearest first."""
        owner = self.owner_of(member)
        if owner is None or member.kind in CLASS_KINDS or member.kind == "constructor":
            return []
        return self.matching(member, self.lineage(owner)[1:], owner)

    def implementers(self, symbol: Declaration) -> Sequence[Declaration] | None:
        """Of a type or a member. None leaves it to a search through the lists of bases."""
        return None

    def matching(
        self, member: Declaration, owners: Sequence[Declaration], subclass: Declaration
    ) -> list[Declaration]:
        """The members of `owners` that `member` takes the place of in the class `subclass`."""
        can_override = self._resolver.for_unit(member.unit).classes.can_override
        found = [
            symbol
            for owner in owners
            for other in self.declared_in(owner, member.name, member.space)
            if can_override(member, other) and self._replaces(member, other, subclass)
            for symbol in self._resolver.symbols(other)
        ]
        return list(dict.fromkeys(found))

    def lineage(self, owner: Declaration) -> list[Declaration]:
        """A class and those of its ancestors that can be seen, in the order of their members."""
        return [owner, *[a.of for a in self.ancestors(owner) if isinstance(a, Instance)]]

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        """Whether the language lets a member override `other`, parameters aside."""
        if other.traits & PRIVATE:
            return False
        if self._support.has_overloads:
            return member.kind == "method" and not (member.traits | other.traits) & STATIC
        return not (self.separate_statics and (member.traits ^ other.traits) & STATIC)

    def _replaces(
        self, member: Declaration, other: Declaration, subclass: Declaration | None = None
    ) -> bool:
        if not self._support.has_overloads or other.kind not in CALLABLE_KINDS:
            return True
        own, others = member.opened().parameters, other.opened().parameters
        if len(own) != len(others) or (subclass := subclass or self.owner_of(member)) is None:
            return False
        evaluate, bindings = self._resolver.evaluate, self.bindings(self.own_instance(subclass))
        for mine, theirs in zip(own, others, strict=True):
            left, right = (
                self._erase(substitute(evaluate(parameter.type), bindings), parameter.is_variadic)
                for parameter in (mine, theirs)
            )
            if left != right and left != self._erase(evaluate(theirs.type), theirs.is_variadic):
                return False
        return True

    def _erase(self, value: Value, is_array: bool = False, depth: int = 0) -> object:
        if is_array:
            return ("array", self._erase(value))
        match value:
            case Instance(of, arguments) if of.name == self.tuple_class and arguments:
                return self._erase(arguments[0], is_array=True)
            case Instance(of):
                classes = self._resolver.for_unit(of.unit).classes
                return classes.erased_name(of.name) if classes.library_name(value) else of
            case Variable(of) if of.type is not None and depth < 8:
                return self._erase(options(self._resolver.evaluate(of.type))[0], depth=depth + 1)
            case External(name):
                return name
        return self.erased_name(self._support.root_class)

    def _lineage(self, instance: Instance) -> Iterator[Declaration]:
        """Like `lineage`, but the bases are resolved only if the class itself is not enough."""
        if not instance.is_super:
            yield instance.of
        yield from self.lineage(instance.of)[1:]

    def _ancestors(self, owner: Declaration) -> Sequence[Value]:
        root = self._resolver.names.library_class(self._support.root_class)
        lines: list[list[Value]] = []
        for base in self.bases(owner):
            if not isinstance(base, Instance):
                lines.append([self.opaque_base(base)])
            elif base.of is not owner:
                bindings = self._own_bindings(base)
                lines.append([base, *[substitute(a, bindings) for a in self.ancestors(base.of)]])
        ordered = lines[0] if len(lines) == 1 else self.linearize(lines)
        found = [a for a in ordered if not (isinstance(a, Instance) and a.of in (owner, root))]
        return found if root is None or root is owner else [*found, Instance(root)]

    def _own_bindings(self, instance: Instance) -> dict[Declaration, Value]:
        """What the type parameters of the class itself stand for."""
        if not (parameters := self.type_parameters(instance.of)):
            return {}
        return dict.fromkeys(parameters) | dict(zip(parameters, instance.arguments, strict=False))

    def _bindings(self, instance: Instance) -> Bindings:
        own = self._own_bindings(instance)
        receiver = Instance(instance.of, instance.arguments)
        bindings: dict[Declaration, Value] = {instance.of: receiver}
        for ancestor in reversed(self.ancestors(instance.of)):
            if isinstance(ancestor, Instance):
                bindings[ancestor.of] = receiver
                for parameter, value in self._own_bindings(ancestor).items():
                    bindings[parameter] = substitute(value, own)
        return bindings | own

    def _detached(self, key: tuple[Declaration, str]) -> list[Declaration]:
        owner, name = key
        found = []
        for unit in self._resolver.project.defining(name, self._support.language, owner.name):
            unit.definitions()
            found += [m for m in unit.detached.get(name, ()) if self.owner_of(m) is owner]
        return found


def _is_static(member: Declaration) -> bool:
    """A namespace that shares a class's name adds to the class, not to its instances."""
    return bool(member.traits & STATIC) or (member.owner is None and member.receiver is None)
