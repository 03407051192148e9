"""Go's selectors and interfaces: promotion through embedding, and matching by shape."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator, Sequence

from kodine.index.facts import EXTENDS
from kodine.index.languages.go.packages import declaring
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.values import (
    UNKNOWN,
    Bindings,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Tuple,
    Value,
    Variable,
    substitute,
)
from kodine.index.syntax.declarations import ABSTRACT, PUBLIC, Declaration
from kodine.index.syntax.expressions import ANY, METHOD

CALL = "_call"
_RANGED = ("_first", "_second")


class MethodSets(Classes):
    """Finds fields and methods through embedding, and matches interfaces by their methods."""

    is_nominal = False
    call_member = CALL

    def has_detached_members(self, owner: Declaration) -> bool:
        return owner.kind == "class" and owner.parent.kind == "module"

    def underlying(self, value: Value) -> Value:
        """The type at the end of a chain such as `type A B`."""
        seen = set()
        while isinstance(value, Instance) and value.of.type and value.of not in seen:
            seen.add(value.of)
            value = substitute(self._resolver.evaluate(value.of.type), self._own_bindings(value))
        return value

    def member(self, key: tuple[Instance | Static, str, int]) -> Resolution:
        """The shallowest one wins."""
        value, name, space = key
        level: list[Value] = [value if isinstance(value, Instance) else Instance(value.of)]
        seen, is_incomplete = set(), False
        # What a library does not export cannot hide a member of the project's own.
        is_ours = name[:1].islower() and not value.of.unit.is_installed
        for holder in level:
            if not isinstance(holder, Instance):
                is_incomplete |= holder is None
            elif holder.of not in seen and not (is_ours and holder.of.unit.is_installed):
                seen.add(holder.of)
                if found := self.declared_in(holder.of, name, space):
                    candidates = Candidates(tuple(found), self._own_bindings(holder))
                    # A library's interface may hold any of the project's types that fits it.
                    is_open = holder.of.unit.is_installed and holder.of.kind == "interface"
                    return Resolution((candidates,), is_incomplete=is_open)
                shape = self.underlying(holder)
                if isinstance(shape, Function) and name in (CALL, *_RANGED):
                    return Resolution(values=(self._of_function(shape, name),))
                if isinstance(shape, Instance):
                    # A defined type takes the fields of the type it is made from, not the methods.
                    bindings = self._own_bindings(shape)
                    own = [m for m in self.declared_in(shape.of, name, space) if not m.receiver]
                    if own:
                        return Resolution((Candidates(tuple(own), bindings),))
                    level += [substitute(base, bindings) for base in self.bases(shape.of)]
        return UNKNOWN if is_incomplete else Resolution(values=(External(name),))

    def overridden(self, member: Declaration) -> list[Declaration]:
        """The methods of the project's interfaces that it serves."""
        return self._memoize(self._served, member, []) if member.kind == "method" else []

    def implementers(self, symbol: Declaration) -> Sequence[Declaration]:
        if symbol.kind == "interface":
            return self._memoize(self._satisfying, symbol, [])
        if symbol.kind == "class":
            return self._with_embedders([symbol])[1:]
        owner = self.owner_of(symbol)
        types = self.implementers(owner) if owner and symbol.kind == "method" else ()
        found = [self._method(subclass, symbol.name) for subclass in types]
        methods = dict.fromkeys(method.declarations[0] for method in found if method)
        return [method for method in methods if method is not symbol and not method.unit.is_library]

    def _of_function(self, function: Function, name: str) -> Value:
        """Ranging over a function gives the parameters of its `yield`."""
        part = self._resolver.calls.signature_part
        return function if name == CALL else part(part(function, 0), _RANGED.index(name))

    def _detached(self, key: tuple[Declaration, str]) -> list[Declaration]:
        owner, name = key
        if owner.unit.is_stub:
            return [m for m in owner.unit.detached.get(name, ()) if m.receiver_name == owner.name]
        folder = posixpath.dirname(owner.unit.path)
        if owner.unit.is_installed:
            units = declaring(f"{owner.name}.{name}", folder, self._resolver.project)
            methods = (method for unit in units for method in unit.detached.get(name, ()))
            return [method for method in methods if method.receiver_name == owner.name][:1]
        return [
            method
            for method in self._methods_named(name, folder, owner.name)
            if method.receiver and self.owner_of(method) is owner
        ]

    def _methods_named(
        self, name: str, folder: str | None = None, owner: str = "", *, abstract: bool = False
    ) -> Iterator[Declaration]:
        project = self._resolver.project
        paths = {
            path
            for path, found in project.definitions(name)
            if found.kind == "method" and path.endswith(".go") and owner in ("", found.container)
            if folder in (None, posixpath.dirname(path))
            if not (abstract and found.signature.startswith("func "))
        }
        for unit in filter(None, map(project.unit, sorted(paths))):
            yield from (d for d in unit.definitions_named(name) if d.kind == "method")

    def _method(self, owner: Declaration, name: str) -> Candidates | None:
        found = self._resolver.names.member(self.own_instance(owner), name, ANY).found
        return found[0] if found and found[0].declarations[0].kind == "method" else None

    def _required(self, interface: Declaration) -> list[Candidates]:
        names = dict.fromkeys(
            name
            for part in self.lineage(interface)
            for name, members in (part.scope.fill().names.items() if part.scope else ())
            if members[0].space & METHOD and members[0].kind == "method"
        )
        return [found for name in names if (found := self._method(interface, name))]

    def _served(self, method: Declaration) -> list[Declaration]:
        if (owner := self.owner_of(method)) is None:
            return []
        served = []
        for other in self._methods_named(method.name, abstract=True):
            if other is method or not other.traits & ABSTRACT or (interface := other.owner) is None:
                continue
            if self._is_same_method(Candidates((method,)), Candidates((other,))) and (
                self._satisfies(owner, interface)
                or any(
                    self._satisfies(subclass, interface)
                    for subclass in self._with_embedders([owner])
                    if (found := self._method(subclass, method.name))
                    and method in found.declarations
                )
            ):
                served.append(other)
        return served

    def _satisfying(self, interface: Declaration) -> list[Declaration]:
        """Each has, or embeds a type that has, the rarest of the interface's methods."""
        project = self._resolver.project
        names = [found.declarations[0].name for found in self._required(interface)]
        if not names:
            return []
        rarest = min(names, key=lambda name: len(project.definitions(name)))
        owners = [owner for m in self._methods_named(rarest) if (owner := self.owner_of(m))]
        found = [
            subclass
            for subclass in self._with_embedders([*owners, interface])
            if subclass is not interface and subclass.name and self._satisfies(subclass, interface)
        ]
        return sorted(
            found, key=lambda subclass: (subclass.kind == "interface", subclass.unit.path)
        )

    def _with_embedders(self, types: list[Declaration]) -> list[Declaration]:
        found = list(seen := dict.fromkeys(types))
        for embedded in found:
            subclasses: list[Declaration] = self._memoize(self._embedders, embedded, [])
            for subclass in subclasses:
                if subclass not in seen:
                    seen[subclass] = None
                    found.append(subclass)
        return found

    def _embedders(self, embedded: Declaration) -> list[Declaration]:
        project = self._resolver.project
        paths = project.marked(embedded.name, EXTENDS) if embedded.name else ()
        return [
            subclass
            for path in paths
            if path.endswith(".go") and (unit := project.unit(path))
            for subclass in unit.classes_extending({embedded.name})
            if any(isinstance(b, Instance) and b.of is embedded for b in self.bases(subclass))
        ]

    def _satisfies(self, owner: Declaration, interface: Declaration) -> bool:
        required: list[Candidates] = self._memoize(self._required, interface, [])
        for wanted in required:
            given = self._method(owner, wanted.declarations[0].name)
            if given is None or not self._is_same_method(given, wanted):
                return False
        return True

    def _is_same_method(self, given: Candidates, wanted: Candidates) -> bool:
        own, other = given.declarations[0], wanted.declarations[0]
        folders = {posixpath.dirname(method.unit.path) for method in (own, other)}
        return (len(folders) == 1 or bool(own.traits & PUBLIC)) and self._is_same(
            self._signature(own, given.bindings), self._signature(other, wanted.bindings)
        )

    def _signature(self, function: Declaration, bindings: Bindings) -> Value:
        evaluate, parameters = self._resolver.evaluate, function.opened().parameters
        gathers = Tuple((None,) * sum(parameter.is_variadic for parameter in parameters))
        taken = Tuple(tuple(evaluate(parameter.type) for parameter in parameters))
        return substitute(Tuple((taken, gathers, evaluate(function.type))), bindings)

    def _is_same(self, left: Value, right: Value) -> bool:
        """What is unknown, or a type parameter, may be any type."""
        match left, right:
            case (Tuple(own), Tuple(other)):
                return len(own) == len(other) and all(map(self._is_same, own, other))
            case (Tuple(), _) | (_, Tuple()):
                return False
            case (None | Variable(), _) | (_, None | Variable()):
                return True
            case (Function() as one, Function() as two):
                return self._is_same(
                    *(self._signature(f.overloads[0], dict(f.bindings)) for f in (one, two))
                )
            case (Instance(of, own), Instance(to, other)):
                is_alike = of is to or not (of.name or to.name)
                return is_alike and all(map(self._is_same, own, other))
        return left == right
