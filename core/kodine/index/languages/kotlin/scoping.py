"""Finds what a Kotlin name means: through scopes, implicit receivers, imports and extensions."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from kodine.index.languages.java.packages import installed_units
from kodine.index.languages.kotlin.binder import CONSTRUCTOR, OBJECTS
from kodine.index.languages.kotlin.lowering import IMPORTED, ROOT
from kodine.index.resolver.namespaces import nearest
from kodine.index.resolver.site_scoping import SiteScoping, is_outside
from kodine.index.resolver.values import (
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Value,
    among,
    merge,
    options,
    union,
)
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    CLASS_KINDS,
    PRIVATE,
    PUBLIC,
    STATIC,
    Declaration,
    Scope,
)
from kodine.index.syntax.expressions import METHOD, TYPE, Site
from kodine.index.syntax.syntax_facts import syntax_fact

_TESTED = re.compile(rb"(?<![\w.])([\w.]++)(?:\s++(?:!?is|as)\b|\)\s*+\{\s*+is\b)")


@syntax_fact(False)
def has_tested_receiver(site: Site) -> bool:
    """Whether the file tests or casts the type of what stands before a member."""
    written = site.qualifier.encode()
    return bool(written) and any(p.endswith(written) for p in _tested(site.unit.source.data))


@lru_cache(maxsize=2)
def _tested(source: bytes) -> frozenset[bytes]:
    return frozenset(_TESTED.findall(source))


class KotlinScoping(SiteScoping):
    """Looks through locals, then implicit receivers, then imports and packages."""

    def name_levels(self) -> Iterator[Resolution]:
        if self.name == "this":
            yield Resolution(values=(self._this(),))
        yield from self._local_levels()
        for scope in self.scopes():
            if scope.kind == "class" or self.space != TYPE:
                for receiver in self._receiver_of(scope):
                    yield from self._implicit_levels(receiver, is_class=scope.kind == "class")
            if scope.kind == "class" and scope.owner is not None:
                yield among(d for d in self.declared(scope) if d.kind in CLASS_KINDS)
                is_inside = self.offset >= scope.body_start
                for companion in self._companions(scope.owner, inherited=is_inside):
                    if self.space != TYPE:
                        yield from self.members(companion)
                    elif companion.of.scope is not None:
                        # Its bases are left out, since this may be the name of one.
                        yield among(self.declared(companion.of.scope.fill()))
        for level in self._top_levels():
            yield from self._kinds_apart(level.declarations)
            yield Resolution(values=level.values)

    def conclude_name(self, chosen: Resolution) -> Resolution:
        if self._may_be_hidden(chosen):
            return chosen._replace(is_incomplete=True)
        if chosen.found or chosen.values:
            return chosen
        if self.space == TYPE or _is_named_like_a_class(self.name):
            return Resolution(values=(External(self.name),))
        # A library's lambda, or a smart cast of `this`, may bring a receiver that is not seen.
        return Resolution(is_incomplete=True)

    def member_levels(self, receiver: Value) -> Iterable[Resolution]:
        qualifier = self.site.qualifier
        if qualifier and (receiver is None or is_outside(receiver)):
            declared = self._in_packages(["" if qualifier == ROOT else qualifier])
            if not declared and qualifier.startswith(("java.", "kotlin.")):
                declared = list(self.resolver.modules.library(self.name))
            if declared:
                return [among(declared)] if self.space == IMPORTED else self._kinds_apart(declared)
            if self.space in (TYPE, IMPORTED):
                return [Resolution(values=(External(self.name),))]
        if isinstance(receiver, Function) and self.name == "invoke":
            return [Resolution(values=(receiver,))]
        return self._receiver_levels(receiver)

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if chosen.found or chosen.values:
            return chosen
        return Resolution(is_incomplete=chosen.is_incomplete or self._may_be_smart_cast(receiver))

    def _may_be_hidden(self, resolution: Resolution) -> bool:
        """A lambda for an unknown function may have a receiver, whose members come first."""
        kinds = {declared.kind for declared in resolution.declarations}
        if not kinds & {"method", "field", "function", "variable"}:
            return False
        owners = (scope.owner for scope in self.scopes() if scope.owner is not None)
        return any(o.node_type == "lambda_literal" and self._wanted(o) is None for o in owners)

    def _receiver_of(self, scope: Scope) -> list[Value]:
        """What `this` is there, if the scope gives it a new meaning."""
        resolver, owner = self.resolver, scope.owner
        if owner is None:
            return []
        if scope.kind == "class":
            is_inside = self.offset >= scope.body_start
            return [resolver.classes.own_instance(owner)] if is_inside else []
        if owner.this_type is not None:
            return [resolver.evaluate(owner.this_type)]
        wanted = self._wanted(owner)
        if any(isinstance(w, Function) and w.overloads[0].this_type for w in options(wanted)):
            return [resolver.calls.signature_part(wanted, "receiver")]
        return []

    def _wanted(self, owner: Declaration) -> Value:
        """The function type of a lambda."""
        is_lambda = owner.node_type == "lambda_literal"
        return self.resolver.evaluate(owner.value) if is_lambda else None

    def _this(self) -> Value:
        for scope in self.scopes():
            label, owner = self.site.qualifier, scope.owner
            if owner is None or (label and label != owner.name):
                continue
            if receivers := self._receiver_of(scope):
                return receivers[0]
            if owner.node_type == "lambda_literal" and self._wanted(owner) is None:
                return None
        return None

    def _local_levels(self) -> Iterator[Resolution]:
        """They come before the members of any receiver, however near that is."""
        is_initialiser = self.space != TYPE
        for scope in self.scopes():
            own, owner = self.declared(scope), scope.owner
            if scope.kind == "class":
                yield among(d for d in own if d.kind == "type_parameter")
                if is_initialiser:
                    yield from self._primary_parameters(scope, own)
                is_initialiser &= owner is not None and not owner.name
            elif scope.kind != "module":
                visible = [d for d in own if d.visible_from <= self.offset]
                yield from self._kinds_apart(visible if self.site.call else visible[-1:])
                is_initialiser &= scope.kind == "block" or not (owner and owner.name)
                if owner is not None and self.space != TYPE:
                    yield from self._implicit_names(owner)

    def _primary_parameters(self, scope: Scope, own: list[Declaration]) -> Iterator[Resolution]:
        for primary in scope.names.get(CONSTRUCTOR, ()):
            if not primary.is_listed and primary.scope is not None:
                yield among(primary.scope.names.get(self.name, ()))
                yield among(d for d in own if d.node_type == "class_parameter")

    def _implicit_names(self, owner: Declaration) -> Iterator[Resolution]:
        calls = self.resolver.calls
        if self.name == "field" and owner.kind in ("field", "variable"):
            yield Resolution(values=(self.resolver.evaluate(owner.type),))
        elif self.name == "it" and any(p.name == "it" for p in owner.opened().parameters):
            signatures = [calls.as_function(wanted) for wanted in options(self._wanted(owner))]
            if any(s is None or s.overloads[0].opened().parameters for s in signatures):
                yield Resolution(values=(union(calls.signature_part(s, 0) for s in signatures),))

    def _implicit_levels(self, receiver: Value, *, is_class: bool) -> Iterator[Resolution]:
        # An unknown receiver may have any member, but hardly one that is named like a class.
        is_settled = is_class or _is_named_like_a_class(self.name)
        for resolution in self._receiver_levels(receiver):
            yield resolution._replace(is_incomplete=False) if is_settled else resolution

    def _kinds_apart(self, declared: Sequence[Declaration]) -> Iterator[Resolution]:
        plain = [d for d in declared if d.this_type is None and d.space & self.space]
        functions = among(d for d in plain if d.kind in CALLABLE_KINDS)
        types = among(nearest([d for d in plain if d.space == TYPE], self.unit.path))
        values = among(d for d in plain if d.kind not in CALLABLE_KINDS and d.space != TYPE)
        if (call := self.site.call) is None:
            yield from (values, types, functions)
            return
        made = [c for t in types.declarations for c in self.resolver.classes.constructors(t)]
        if functions.found and any(self.overloads.is_applicable(c, {}, call) for c in made):
            # A function that is named like a class, and a constructor, may both fit.
            if self.suits(functions):
                yield merge([types, functions])._replace(is_guess=True)
            yield types
        yield from (functions, types, values)

    def _top_levels(self) -> Iterator[Resolution]:
        """Imports by name, the package, imports with a star, and the library."""
        scope = self.unit.scope
        imports = [d for d in scope.names.get(self.name, ()) if d.kind == "import"]
        yield self.resolver.names.follow(imports, {})
        if not self.unit.is_stub:
            yield among(self._in_packages([self.unit.package]))
            yield among(self._in_packages(scope.usings))
            for holder in map(self.resolver.evaluate, scope.wildcards):
                if isinstance(holder, Static):
                    yield self.resolver.names.member(holder, self.name, self.space)._replace(
                        values=()
                    )
        yield among(self.resolver.modules.library(self.name))
        if not self.unit.is_stub:
            yield among(self._in_packages(["java.lang"]))

    def _in_packages(self, packages: Sequence[str]) -> list[Declaration]:
        return self._declared_in(packages) or self._installed_in(packages)

    def _installed_in(self, packages: Sequence[str]) -> list[Declaration]:
        """The classes of the JDK and of jars, but for those that Kotlin has its own of."""
        if self.resolver.modules.library(self.name):
            return []
        units = (
            u for package in packages for u in installed_units(package, self.name, self.project)
        )
        return [d for u in units for d in u.scope.names.get(self.name, ()) if d.kind != "import"]

    def _declared_in(self, packages: Sequence[str]) -> list[Declaration]:
        return [
            found
            for unit in (
                self.project.defining(self.name, self.unit.syntax.language) if packages else ()
            )
            if unit.package in packages and (unit is self.unit or not unit.path.endswith(".kts"))
            for found in unit.scope.names.get(self.name, ())
            if found.kind != "import" and (unit is self.unit or not found.traits & PRIVATE)
        ]

    def _may_be_smart_cast(self, receiver: Value) -> bool:
        for value in options(receiver):
            if isinstance(value, Instance) and (
                not value.of.unit.is_stub or value.of.name == "Any"
            ):
                return True
        return has_tested_receiver(self.site)

    def _receiver_levels(self, receiver: Value) -> Iterator[Resolution]:
        if isinstance(receiver, Static) and receiver.of.node_type in OBJECTS:
            receiver = Instance(receiver.of)
        if isinstance(receiver, Static):
            named = list(self.members(receiver))
            yield from (m for m in named if all(map(_is_static, m.declarations)))
            for companion in self._companions(receiver.of, inherited=False):
                yield from self._receiver_levels(companion)
            yield from named
            return
        yield from self.members(receiver)
        if self.space == TYPE:
            return
        if self.site.call is None:
            yield from self._bean_property(receiver)
        for candidates in self._extension_levels():
            fitting = [c for c in candidates if c.this_type is not None and c.space & self.space]
            if self.site.call is None:
                fitting = [c for c in fitting if c.kind not in CALLABLE_KINDS] or fitting
            yield self.extensions(receiver, fitting)

    def can_be_named(self, member: Declaration) -> bool:
        if member.traits & PRIVATE and member.unit is not self.unit:
            return False
        if member.unit.is_installed and not member.traits & PUBLIC:
            return False
        return member.this_type is None or self.space == IMPORTED

    def _bean_property(self, receiver: Value) -> Iterator[Resolution]:
        """A Java getter, read as a property. Only its type is taken from it."""
        resolver = self.resolver
        getter = f"get{self.name[:1].upper()}{self.name[1:]}"
        resolution = resolver.names.member(receiver, getter, METHOD)
        found = resolution.declarations
        if found and not any(d.unit.syntax is self.unit.syntax for d in found):
            function = resolver.value_of(resolution)
            yield Resolution(values=(resolver.calls.signature_part(function, "result"),))

    def _extension_levels(self) -> Iterator[Iterable[Declaration]]:
        for scope in self.scopes():
            if scope.kind in ("function", "block"):
                yield scope.names.get(self.name, ())
            holders = self._receiver_of(scope)
            if scope.kind == "class" and scope.owner is not None:
                holders += self._companions(scope.owner, inherited=bool(holders))
            for holder in holders:
                yield self.resolver.names.member(holder, self.name, self.space).declarations
        yield from (level.declarations for level in self._top_levels())

    def _companions(self, owner: Declaration, *, inherited: bool) -> list[Instance]:
        lineage = self.resolver.classes.lineage(owner) if inherited else [owner]
        return [
            Instance(inner.owner)
            for base in lineage
            for inner in (base.scope.fill().children if base.scope else ())
            if inner.owner is not None and inner.owner.node_type == "companion_object"
        ]


def _is_named_like_a_class(name: str) -> bool:
    return name[:1].isupper() and not name.isupper()


def _is_static(member: Declaration) -> bool:
    return member.kind in CLASS_KINDS or bool(member.traits & STATIC)
