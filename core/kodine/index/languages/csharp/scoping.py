"""Finds what a C# name means: through scopes, namespaces, usings and extension methods."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from kodine.index.facts import PROVIDES
from kodine.index.languages.csharp import CSHARP, facts
from kodine.index.languages.csharp.binder import CONSTRUCTOR
from kodine.index.languages.csharp.overloads import CSharpOverloads
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.namespaces import (
    definitions_of,
    enclosing_namespaces,
    in_namespace,
    joined,
    nearest,
)
from kodine.index.resolver.project import Project
from kodine.index.resolver.site_scoping import SiteScoping, is_outside
from kodine.index.resolver.values import (
    NOTHING,
    External,
    Function,
    Instance,
    Resolution,
    Static,
    Value,
    among,
    merge,
    options,
)
from kodine.index.syntax.declarations import CLASS_KINDS, STATIC, Declaration, Scope
from kodine.index.syntax.expressions import ANY, TYPE
from kodine.index.syntax.unit import SourceUnit

_EXTENSION_BLOCK = re.compile(r"\bextension\s*[(<]")
_TYPE_KINDS = (*CLASS_KINDS, "type")


def provided_words(source: str) -> Iterator[str]:
    if facts.GLOBAL_USING.search(source):
        yield "global"
    if _EXTENSION_BLOCK.search(source):
        yield "extension"


def partial_parts(owner: Declaration, project: Project) -> Sequence[Declaration]:
    """In the order of their paths, whichever is asked about."""
    if owner.kind not in CLASS_KINDS or not facts.is_partial(owner):
        return [owner]

    def identity(part: Declaration) -> tuple[object, ...]:
        return _assembly(part.unit.path, project), part.container, part.kind, facts.arity(part)

    def find() -> list[Declaration]:
        return [
            part
            for unit in project.defining(owner.name, owner.unit.syntax.language, None)
            for part in unit.definitions()
            if part.name == owner.name and identity(part) == wanted
            if facts.is_partial(part)
        ]

    wanted = identity(owner)
    found = project.memoize(("parts", owner.name, wanted), find)
    return found if owner in found else [owner]


def _assembly(path: str, project: Project) -> str:
    return project.ask(_project_folder, path.rpartition("/")[0])


def _project_folder(folder: str, layout: Layout) -> str:
    """The nearest folder, from this one up, that has a project file of the same name."""
    while folder and layout.text(f"{folder}/{folder.rpartition('/')[2]}.csproj") is None:
        folder = folder.rpartition("/")[0]
    return folder


class CSharpScoping(SiteScoping):
    """Looks through blocks, classes and namespaces, and after a receiver among extensions."""

    def name_levels(self) -> Iterator[Resolution]:
        yield self._attribute_class()
        for scope in self.scopes():
            own = self.declared(scope)
            if scope.kind == "class" and scope.owner is not None:
                yield from self._class_levels(scope, scope.owner, own)
            elif scope.kind == "module":
                yield among(d for d in own if d.kind in ("local", "function"))
                yield from self._namespace_levels(scope)
            else:
                # Each section of a switch may declare the same name.
                before = [d for d in own if d.offset <= self.offset]
                yield among(before[-1:] or own[:1])
                is_property = scope.owner is not None and scope.owner.kind == "field"
                if scope.owner is not None and is_property and self.name == "value":
                    yield Resolution(values=(self.resolver.evaluate(scope.owner.type),))
        yield self._library()

    def conclude_name(self, chosen: Resolution) -> Resolution:
        if chosen.found or chosen.values:
            return self._type_if_static_follows(chosen)
        return self._unimported() or self._outside()

    def member_levels(self, receiver: Value) -> Iterator[Resolution]:
        yield self._attribute_class()
        is_namespace = isinstance(receiver, Static) and receiver.of.kind == "namespace"
        if self.site.qualifier == "global::" or is_namespace or is_outside(receiver):
            yield from (self._types_in([namespace]) for namespace in self._qualified())
            yield self._after_library()
        elif isinstance(receiver, Function) and self.name == "Invoke":
            yield Resolution(values=(receiver,))
        else:
            yield from self.members(receiver)
            if not isinstance(receiver, Static):
                yield from self._extension_levels(receiver)

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if chosen.found or chosen.values:
            return self._with_rivals(chosen, receiver)
        # Generated code or an unread base may declare it.
        is_own = any(isinstance(v, Instance) and not v.of.unit.is_stub for v in options(receiver))
        return Resolution(is_incomplete=chosen.is_incomplete or is_own)

    def _with_rivals(self, chosen: Resolution, receiver: Value) -> Resolution:
        """A method comes before an extension only if it fits, and that is not always known."""
        call, overloads, found = self.site.call, self.overloads, chosen.declarations
        assert isinstance(overloads, CSharpOverloads)
        are_methods = found and all(d.kind == "method" for d in found)
        if call is None or not are_methods or isinstance(receiver, Static):
            return chosen
        if found[0].this_type is not None:
            # A library's class may have a method of this name, which cannot be seen.
            is_seen = isinstance(receiver, Instance) and not receiver.of.unit.is_stub
            may_lose = not is_seen and overloads.mixes_library_types(chosen, call)
            return chosen._replace(is_guess=True) if may_lose else chosen
        levels = (level for level in self._extension_levels(receiver) if self.suits(level))
        if (rival := next(levels, None)) is None or overloads.surely_takes(chosen, call):
            return chosen
        return merge([chosen, rival])._replace(is_guess=True)

    def _attribute_class(self) -> Resolution:
        """`[Route]` means the class `RouteAttribute`, if there is one."""
        if self.name.endswith("Attribute") or not facts.is_attribute(self.site):
            return NOTHING
        resolution = self.resolver.names.resolution(replace(self.use, name=f"{self.name}Attribute"))
        return resolution if resolution.found else NOTHING

    def _outside(self) -> Resolution:
        """An inherited member from a library may hold anything, unlike a library's class."""
        owner = self.scope.nearest("class")
        is_inherited = owner is not None and self.resolver.classes.has_unseen_ancestor(owner)
        is_value = self.site.call is not None or is_inherited or not self.name[:1].isupper()
        return (
            NOTHING
            if is_value and self.space != TYPE
            else Resolution(values=(External(self.name),))
        )

    def _after_library(self) -> Resolution:
        if self.site.call is not None and self.space != TYPE:
            return self.extensions(None, self._extensions_of_any_namespace())
        known = (
            self._library() if self.site.qualifier.startswith(("System", "global::")) else NOTHING
        )
        return known if known.found else Resolution(values=(External(self.name),))

    def _class_levels(
        self, scope: Scope, owner: Declaration, own: list[Declaration]
    ) -> Iterator[Resolution]:
        instance = self.resolver.classes.own_instance(owner)
        if any(found.kind == "type_parameter" for found in own):
            yield among(p for p in instance.of.opened().type_parameters if p.name == self.name)
        if self.offset >= scope.body_start or self.space != TYPE:
            yield from (
                resolution._replace(is_incomplete=False) for resolution in self.members(instance)
            )
        for primary in scope.names.get(CONSTRUCTOR, ()):
            if not primary.is_listed and primary.scope is not None and self.space != TYPE:
                yield among(primary.scope.names.get(self.name, ()))

    def can_be_named(self, member: Declaration) -> bool:
        if member.kind in _TYPE_KINDS:
            return facts.arity(member) == self.site.type_arguments
        return not facts.explicit_interface(member)

    def _namespace_levels(self, scope: Scope) -> Iterator[Resolution]:
        spaces = enclosing_namespaces(scope.qualified_name)
        outer = enclosing_namespaces(scope.parent.qualified_name) if scope.parent else []
        yield self._types_in(spaces[:1])
        for source in self._using_scopes(scope):
            aliases = [d for d in source.names.get(self.name, ()) if d.kind == "import"]
            if aliases and not (source is scope and aliases[0].spans(self.offset)):
                yield self.resolver.names.follow(aliases, {})
        if not facts.is_in_using(self.site):
            yield self._types_in(self._opened(scope), with_namespaces=False)
            for source in self._using_scopes(scope):
                for wildcard in source.wildcards:
                    if isinstance(holder := self.resolver.evaluate(wildcard), Static):
                        yield from self.members(holder)
        yield from (self._types_in([space]) for space in spaces[1:] if space not in outer)

    def _using_scopes(self, scope: Scope) -> list[Scope]:
        return [scope, *(unit.scope for unit in self._global_files(scope))]

    def _global_files(self, scope: Scope) -> list[SourceUnit]:
        """For a file's scope, the other files of its assembly that have global usings."""
        if scope.parent is not None or self.unit.is_stub:
            return []
        home = _assembly(self.unit.path, self.project)
        return [
            unit
            for path in self.project.marked("global", PROVIDES)
            if path.endswith(CSHARP.suffixes)
            if path != self.unit.path and _assembly(path, self.project) == home
            if (unit := self.project.unit(path)) is not None and facts.has_global_using(unit.module)
        ]

    def _opened(self, scope: Scope) -> list[str]:
        usings = list(scope.usings)
        usings += [
            u for unit in self._global_files(scope) for u in facts.global_usings(unit.module)
        ]
        outers = enclosing_namespaces(scope.qualified_name)
        return [joined(outer, using) for using in usings for outer in outers]

    def _types_in(self, namespaces: Sequence[str], with_namespaces: bool = True) -> Resolution:
        if self.unit.is_stub or not self.space & TYPE:
            return NOTHING
        named = definitions_of(self.project, self.name, CSHARP.suffixes)
        found = [
            declared
            for namespace in sorted({s.definition.container for s in named} & set(namespaces))
            for declared in in_namespace(self.project, namespace, self.name, CSHARP.suffixes)
            if declared.space & TYPE and facts.arity(declared) == self.site.type_arguments
            if with_namespaces or declared.kind != "namespace"
        ]
        symbols = (self.resolver.symbols(d)[0] for d in nearest(found, self.unit.path))
        return among(dict.fromkeys(symbols))

    def _library(self) -> Resolution:
        named = self.resolver.modules.library(self.name)
        return among(
            d for d in named if facts.arity(d) == self.site.type_arguments and self.space & TYPE
        )

    def _unimported(self) -> Resolution | None:
        """A project file may add usings of its own."""
        named = definitions_of(self.project, self.name, CSHARP.suffixes)
        homes = [s.definition.container for s in named if s.definition.kind in _TYPE_KINDS]
        resolution = self._types_in(homes, with_namespaces=False)
        return resolution._replace(is_guess=True, is_incomplete=True) if resolution.found else None

    def _qualified(self) -> list[str]:
        """The namespaces that the qualifier may mean, nearest first."""
        qualifier, scope = self.site.qualifier, self.scope
        if qualifier.startswith("global::"):
            return [qualifier.removeprefix("global::")]
        head, _, rest = qualifier.partition(".")
        for alias in (d for s in scope.outwards() for d in s.names.get(head, ())):
            if alias.kind == "import":
                qualifier = joined(facts.aliased_name(alias), rest)
        namespace = next(s for s in scope.outwards() if s.kind == "module").qualified_name
        return [joined(outer, qualifier) for outer in enclosing_namespaces(namespace)]

    def _type_if_static_follows(self, resolution: Resolution) -> Resolution:
        """In `Color.Red`, a property `Color Color` gives way to its type."""
        first = resolution.found[0].declarations[0] if resolution.found else None
        if first is None or first.kind not in ("field", "local", "parameter"):
            return resolution
        if not (selected := facts.selected_member(self.site)):
            return resolution
        held = self.resolver.value_of(resolution)
        if not isinstance(held, Instance) or held.of.name != self.name:
            return resolution
        members = self.resolver.names.member(held, selected, ANY).declarations
        is_static = all(m.traits & STATIC or m.kind in CLASS_KINDS for m in members)
        return among([held.of]) if members and is_static else resolution

    def _extension_levels(self, receiver: Value) -> Iterator[Resolution]:
        if not (candidates := self._extensions_of_any_namespace()):
            return
        for scope in self.scopes():
            if scope.kind == "module":
                visible = {*enclosing_namespaces(scope.qualified_name), *self._opened(scope)}
                near = [c for c in candidates if c.container.rpartition(".")[0] in visible]
                yield self.extensions(receiver, near)
        yield self.extensions(receiver, candidates)._replace(is_guess=True)

    def _extensions_of_any_namespace(self) -> list[Declaration]:
        named = definitions_of(self.project, self.name, CSHARP.suffixes)
        blocks = self.project.marked("extension", PROVIDES)
        paths = {s.path for s in named if "this " in s.definition.signature or s.path in blocks}
        return [
            self.project.memoize(("extension", member), partial(_as_extension, member))
            for path in sorted(paths)
            if (unit := self.project.unit(path)) is not None
            for member in unit.definitions()
            if member.name == self.name and member.space & self.space and facts.extension_of(member)
        ]


def _as_extension(member: Declaration) -> Declaration:
    """The member as it is used after a receiver."""
    extended, taken = facts.extension_of(member) or (None, 0)
    parameters = member.opened().parameters[taken:]
    return replace(member, parameters=parameters, this_type=extended, first=member)
