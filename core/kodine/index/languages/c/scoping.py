"""Finds what a name in C or C++ means: through scopes, classes, namespaces and includes."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace

from kodine.index.facts import Symbol
from kodine.index.languages.c import SUFFIXES, is_header
from kodine.index.languages.c.includes import is_included, seen_from
from kodine.index.languages.c.linkage import is_macro
from kodine.index.languages.c.lowering import ARROW, INDEX, OFFSET, POINTER, STAR, TAG
from kodine.index.resolver.namespaces import (
    definitions_of,
    enclosing_namespaces,
    joined,
    nearest,
    outside_classes,
)
from kodine.index.resolver.site_scoping import SiteScoping
from kodine.index.resolver.values import (
    NOTHING,
    NULL,
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Tuple,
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
    Declaration,
    Scope,
)
from kodine.index.syntax.expressions import ANY, METHOD, TYPE, Member, Site
from kodine.index.syntax.scoped_binder import node_at, parent_type
from kodine.index.syntax.syntax_facts import syntax_fact

_MAX_ARROWS = 4
_USING = re.compile(rb"\busing\s[^;=]*::\s*([^\s:;]+)\s*;")
_CALLED = re.compile(rb"\w+\s{0,40}\(")


@syntax_fact([], kinds=("class",))
def used_members(owner: Declaration) -> list[str]:
    """The members of its bases that a class names with `using`."""
    return [
        name.decode() for name in _USING.findall(owner.unit.source.data, owner.start, owner.end)
    ]


@syntax_fact(False, kinds=(*CLASS_KINDS, "type"))
def is_specialization(declaration: Declaration) -> bool:
    return parent_type(declaration.token) == "template_type"


@syntax_fact(False)
def is_type_name(site: Site) -> bool:
    return node_at(site).type == "type_identifier"


@syntax_fact(False)
def is_called(site: Site) -> bool:
    return _CALLED.match(site.unit.source.data, site.offset) is not None


@syntax_fact(False)
def is_misparsed(site: Site) -> bool:
    node = node_at(site) if site.unit.has_error else None
    while node is not None and node.type != "ERROR":
        node = node.parent
    return node is not None


class CScoping(SiteScoping):
    """Looks through blocks, classes and namespaces, as far as the file's includes reach."""

    def name_levels(self) -> Iterator[Resolution]:
        if self.name == "this":
            yield Resolution(values=(self._this(),))
        yield from self._scope_levels()
        if self.space == TYPE:
            # What was parsed as a type may be a value, as in `a * b;`.
            wider = CScoping(replace(self.use, space=ANY), self.resolver)
            yield from wider._scope_levels()

    def conclude_name(self, chosen: Resolution) -> Resolution:
        found = chosen.declarations
        if not any(d.kind in ("local", "parameter", "type_parameter") for d in found):
            macros = among(filter(self._expands, self._declared_in([""])))
            if macros.found and self.name != "this":
                # Where both are seen, a condition decides between them.
                return merge([macros, chosen])._replace(is_guess=bool(found))
        if found or chosen.values:
            return chosen
        for guess in (self._out_of_sight(self._namespaces()), self._elsewhere(), self._library()):
            if guess.found:
                return guess._replace(is_incomplete=guess.is_guess and self._is_in_doubt())
        return Resolution(is_incomplete=True) if self._is_in_doubt() else self._outside()

    def member_levels(self, receiver: Value) -> Iterator[Resolution]:
        if self.name in (ARROW, STAR, INDEX, OFFSET):
            yield Resolution(values=(union(map(self._operate, options(receiver))),))
        elif not self.site.qualifier:
            yield from self.members(receiver)
        elif not isinstance(receiver, Instance) or receiver.of.kind == "namespace":
            yield from self._qualified_levels(receiver)
        elif self.name == receiver.of.name:
            yield among([receiver.of])
        else:
            yield from self.members(receiver)

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if chosen.found or chosen.values:
            return chosen
        if self.site.qualifier:
            if isinstance(receiver, Instance) and receiver.of.kind != "namespace":
                return Resolution(is_incomplete=not receiver.of.unit.is_stub)
            is_lost = receiver is None and self.site.qualifier != "::"
            return Resolution(is_incomplete=True) if is_lost else self._outside()
        if macros := [d for d in self._declared_in([""]) if is_macro(d)]:
            return among(macros, is_guess=chosen.is_incomplete)._replace(is_incomplete=True)
        # A macro or a specialisation may declare it, and a pointer here means a type was misread.
        is_doubtful = any(
            isinstance(v, Instance) and (not v.of.unit.is_stub or v.of.name.startswith("$"))
            for v in options(receiver)
        )
        return Resolution(is_incomplete=chosen.is_incomplete or is_doubtful)

    def suits(self, level: Resolution) -> bool:
        """The first scope that has a name hides the rest, so only a member is held to the call."""
        first = level.found[0].declarations[0]
        is_member = isinstance(self.use, Member) and (first.owner or first.receiver)
        return not is_member or super().suits(level)

    def _scope_levels(self) -> Iterator[Resolution]:
        is_initialiser = self.site.qualifier == "this"
        for scope in self.scopes():
            if scope.kind == "module":
                break
            own = self.declared(scope)
            visible = [d for d in own if d.visible_from <= self.offset]
            is_hidden = is_initialiser and scope.kind == "function"
            if visible and scope.kind != "class" and not is_hidden:
                yield self.resolver.names.follow(visible[-1:], {})
                return
            for instance in self._classes_of(scope):
                if self.name == instance.of.name and not own:
                    yield among([instance.of])
                yield from (level for level in self.members(instance) if level.found)
        yield self._in_namespaces()

    def _qualified_levels(self, namespace: Value) -> Iterator[Resolution]:
        if isinstance(namespace, Instance) or self.site.qualifier == "::":
            own = namespace.of.qualified_name if isinstance(namespace, Instance) else ""
            yield self._preferred(self._declared_in([own]))
            yield self._out_of_sight([own])
        if self.site.qualifier == "std":
            yield self._library()
        elif isinstance(namespace, Instance):
            # A `using` in the namespace may bring it there.
            yield self._elsewhere()

    def _operate(self, operand: Value, depth: int = 0) -> Value:
        if isinstance(operand, Tuple):
            left, right = operand.items
            is_number = isinstance(right, Instance) and right.of.name.startswith("$")
            if _target(left):
                return None if _target(right) else left
            return left if is_number and left == right else None
        if targets := _target(operand):
            return targets[0]
        if isinstance(operand, Function) or operand == NULL:
            return operand
        resolver = self.resolver
        operators = resolver.names.member(operand, self.name, METHOD).found
        result = union(
            resolver.calls.signature_part(Function((operator,), tuple(bindings.items())), "result")
            for declarations, bindings in operators
            for operator in declarations
            if self.name != STAR or not operator.opened().parameters
        )
        is_again = self.name == ARROW and result is not None
        return self._operate(result, depth + 1) if is_again and depth < _MAX_ARROWS else result

    def members(self, receiver: Value) -> Iterator[Resolution]:
        resolution = self.resolver.names.member(receiver, self.name, self.space)
        found = tuple(
            Candidates(self._unhidden(group), bindings) for group, bindings in resolution.found
        )
        yield Resolution(found, (), resolution.is_incomplete, resolution.is_incomplete)

    def _unhidden(self, members: tuple[Declaration, ...]) -> tuple[Declaration, ...]:
        """A method hides all of its name in the bases, unless `using` brings them back."""
        owner = members[0].owner
        if owner is None or all(member.owner is owner for member in members):
            return members
        is_kept = self.name in used_members(owner)
        return members if is_kept else tuple(m for m in members if m.owner is owner)

    def _is_cpp(self) -> bool:
        return not self.unit.path.endswith(".c")

    def _outside(self) -> Resolution:
        is_type = self.space in (TYPE, TAG) or is_type_name(self.site)
        is_standard = "std" in (self.name, self.site.qualifier)
        return (
            Resolution(values=(External(self.name, is_standard=is_standard),))
            if is_type
            else NOTHING
        )

    def _expands(self, found: Declaration) -> bool:
        if not is_macro(found) or (found.unit is self.unit and found.spans(self.offset)):
            return False
        if found.kind == "variable" or self.site.qualifier == "?":
            return True
        return is_called(self.site)

    def _class_of(self, scope: Scope) -> Value:
        """The class whose members the scope sees, if it brings one."""
        owner, classes = scope.owner, self.resolver.classes
        if owner is None or scope.kind == "module":
            return None
        if scope.kind == "class":
            return classes.own_instance(owner)
        if self.offset <= owner.offset:
            return None
        if owner.this_type is not None:
            return self.resolver.evaluate(owner.this_type)
        outer = classes.owner_of(owner) if owner.receiver else None
        return classes.own_instance(outer) if outer and outer.kind != "namespace" else None

    def _classes_of(self, scope: Scope) -> Iterator[Instance]:
        """With the classes around one that is defined somewhere else."""
        if isinstance(instance := self._class_of(scope), Instance):
            yield instance
            classes, owner = self.resolver.classes, instance.of
            is_apart = scope.kind != "class" or owner.receiver is not None
            for _ in range(_MAX_ARROWS if is_apart else 0):
                if (outer := classes.owner_of(owner)) is not None and outer.kind != "namespace":
                    yield classes.own_instance(owner := outer)

    def _this(self) -> Value:
        owner = next(filter(None, map(self._class_of, self.scopes())), None)
        pointer = self.resolver.names.library_class(POINTER)
        return Instance(pointer, (owner,)) if pointer else None

    def _is_in_doubt(self) -> bool:
        """Whether it may be a member of a class that cannot be seen from here."""
        if self.site.qualifier == "?":
            return True
        for scope in self.scopes():
            owner = scope.owner
            if owner is not None and self.offset > owner.offset:
                seen = self._class_of(scope)
                if isinstance(seen, Instance):
                    if None in self.resolver.classes.ancestors(seen.of):
                        return True
                elif owner.receiver or owner.this_type:
                    return True
        return is_misparsed(self.site)

    def _in_namespaces(self) -> Resolution:
        spaces = self._namespaces()
        usings = [
            (scope.qualified_name if scope.kind == "module" else spaces[0], using)
            for scope in dict.fromkeys([*self.unit.namespaces, *self.scopes()])
            for using in scope.usings
        ]
        for space in spaces:
            imports = [
                found
                for found in outside_classes(self.unit, self.name)
                if found.kind == "import" and found.container == space
            ]
            opened = [
                joined(outer, using)
                for home, using in usings
                if home in spaces
                for outer in enclosing_namespaces(home)
                if outer == space
            ]
            declared = [d for d in self._declared_in([space, *opened]) if not is_macro(d)]
            imported = self.resolver.names.follow(imports, {})
            declared += imported.declarations
            if declared:
                return self._preferred([*declared, *self._by_arguments(declared)])
            if imported.values:
                return imported
        return self._preferred(self._by_arguments([]))

    def _namespaces(self) -> list[str]:
        """Those around the name, nearest first. A method is in its class's."""
        for scope in self.scopes():
            owner = scope.owner
            if scope.kind == "module":
                return enclosing_namespaces(scope.qualified_name)
            if owner and owner.receiver and self.offset > owner.offset:
                outer = self.resolver.classes.owner_of(owner)
                return enclosing_namespaces(outer.qualified_name if outer else owner.container)
        return [""]

    def _by_arguments(self, known: Sequence[Declaration]) -> list[Declaration]:
        """A call also finds the functions in the namespaces of its arguments' classes."""
        if self.site.call is None or not all(d.kind in CALLABLE_KINDS for d in known):
            return []
        homes = {s.definition.container for s in self._named() if s.definition.kind == "function"}
        if not (homes := homes - {d.container for d in known} - {""}):
            return []
        given = [self.resolver.evaluate(argument) for argument in self.site.call.arguments]
        given += [target for value in given for target in _target(value)]
        spaces = {v.of.container for v in given if isinstance(v, Instance)}
        return [d for d in self._declared_in(homes & spaces) if d.kind == "function"]

    def _named(self) -> Sequence[Symbol]:
        return () if self.unit.is_stub else definitions_of(self.project, self.name, SUFFIXES)

    def _declared_in(self, spaces: Collection[str]) -> list[Declaration]:
        """Only what the file itself and its includes declare."""
        if not (named := [s for s in self._named() if s.definition.container in spaces]):
            return []
        seen = seen_from(self.unit.path, self.project)
        # Any block of a namespace stands for them all, and the first is the symbol.
        blocks = [s for s in named if s.definition.kind == "namespace"][:1]
        others = [s for s in named if s.definition.kind != "namespace" and s.path in seen]
        return self._declarations(others, spaces) + self._declarations(blocks, spaces, True)[:1]

    def _declarations(
        self, named: Sequence[Symbol], spaces: Collection[str], namespaces: bool = False
    ) -> list[Declaration]:
        return [
            found
            for path in dict.fromkeys(symbol.path for symbol in named)
            if (unit := self.project.unit(path)) is not None and unit.definitions()
            for found in outside_classes(unit, self.name)
            if found.container in spaces and found.space & self.space and found.is_listed
            if (found.kind == "namespace") == namespaces
        ]

    def _preferred(self, declared: Sequence[Declaration]) -> Resolution:
        """A function or a variable hides a struct of its name, and a template its special cases."""
        types = [d for d in declared if d.space & TYPE and not is_macro(d)]
        others = [d for d in declared if d not in types]
        if others and not (types and is_type_name(self.site)):
            return among(others)
        general = [d for d in types if not is_specialization(d)]
        return among(general or types)

    def _out_of_sight(self, spaces: Sequence[str]) -> Resolution:
        """What no include declares may be linked, or be included first by another file."""
        path = self.unit.path
        for space in spaces:
            named = [s for s in self._named() if s.definition.container == space]
            found = self._declarations(named, [space])
            linked = [d for d in found if _is_linked(d) and not d.traits & PRIVATE]
            if linked and (
                self.site.call or self.space in (TYPE, TAG) or len(linked) == len(found)
            ):
                return self._preferred(nearest(linked, path))
            if found and not is_header(path) and not is_included(path, self.project):
                found = [d for d in found if is_header(d.unit.path)]
            if found:
                return self._preferred(found)._replace(is_guess=True)
        return NOTHING

    def _elsewhere(self) -> Resolution:
        """A header's `using` may bring it here, and in C a struct is no scope."""
        named = self._named()
        seen = seen_from(self.unit.path, self.project) if named else frozenset()
        found = [
            declared
            for path in sorted({symbol.path for symbol in named} & seen)
            if (unit := self.project.unit(path)) is not None
            for declared in unit.definitions()
            if declared.name == self.name and declared.space & self.space and not is_macro(declared)
            if declared.kind in CLASS_KINDS
            or declared.node_type == "enumerator"
            or (declared.parent.kind == "module" and declared.receiver is None)
        ]
        return self._preferred(found)._replace(is_guess=self._is_cpp())

    def _library(self) -> Resolution:
        named = self.resolver.modules.library(self.name)
        return among(named if self._is_cpp() else ())


def _target(value: Value) -> tuple[Value, ...]:
    """What it points to, if it is a pointer or an array."""
    is_pointer = isinstance(value, Instance) and value.of.name == POINTER
    return (value.arguments or (None,)) if isinstance(value, Instance) and is_pointer else ()


def _is_linked(found: Declaration) -> bool:
    """Whether one name means it in every file. A struct's may be declared without its body."""
    is_constant = found.node_type == "enumerator"
    return not (is_macro(found) or is_constant or found.kind in ("type", "enum"))
