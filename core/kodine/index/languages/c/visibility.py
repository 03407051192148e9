"""Finds a name outside classes and functions: in namespaces, as far as the includes reach."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from kodine.index.facts import Symbol
from kodine.index.languages.c import SUFFIXES, is_header
from kodine.index.languages.c.facts import (
    is_called,
    is_dereferenced,
    is_macro,
    is_specialization,
    is_type_name,
)
from kodine.index.languages.c.includes import are_seen_together, is_included, seen_from
from kodine.index.languages.c.lowering import TAG
from kodine.index.languages.c.macros.uses import declared_in_sight, declared_out_of_sight, macros_at
from kodine.index.languages.c.pointers import pointee
from kodine.index.resolver.namespaces import (
    definitions_of,
    enclosing_namespaces,
    joined,
    nearest,
    outside_classes,
)
from kodine.index.resolver.site_scoping import SiteScoping
from kodine.index.resolver.values import Instance, Resolution, among
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, PRIVATE, Declaration
from kodine.index.syntax.expressions import ANY, TYPE


class FileScoping(SiteScoping):
    """The levels that lie beyond the blocks and classes around a name."""

    def _is_cpp(self) -> bool:
        return not self.unit.path.endswith(".c")

    def _macros(self, *, is_any_use: bool = False) -> list[Declaration]:
        """Those of this name that are in force. One with parameters needs arguments."""
        seen = seen_from(self.unit.path, self.project) if self._named() else ()
        is_any_use |= self.site.qualifier == "?"
        return [
            macro
            for macro in macros_at(self.project, self.unit, self.name, self.offset)
            if macro.unit.path in seen
            and not (macro.unit is self.unit and macro.spans(self.offset))
            if macro.kind == "variable" or is_any_use or is_called(self.site)
        ]

    def _made_by_macros(self, spaces: Collection[str]) -> Resolution:
        """What the uses of other files' macros declare."""
        made = (
            () if self.unit.is_stub else declared_in_sight(self.project, self.unit.path, self.name)
        )
        found = [d for d in made if d.space & self.space and d.container in spaces]
        return self._preferred(found)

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
        given += [target for value in given for target in pointee(value)]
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
        if (self.site.call is not None and not self._is_cpp()) or is_dereferenced(self.site):
            # In C, `time()` is no use of `struct time`.
            declared = [d for d in declared if d.kind not in CLASS_KINDS]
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
            headers = {d.unit.path for d in found if is_header(d.unit.path)}
            seen = {home for home in headers if are_seen_together(path, home, self.project)}
            if len(seen) == 1:
                return self._preferred([d for d in found if d.unit.path in seen])
            linked = [d for d in found if _is_linked(d) and not d.traits & PRIVATE]
            if linked and (
                self.site.call or self.space in (TYPE, TAG) or len(linked) == len(found)
            ):
                return self._preferred(nearest(linked, path))
            if found and not is_header(path) and not is_included(path, self.project):
                found = [d for d in found if is_header(d.unit.path)]
            if found:
                homes = {d.unit.path for d in found}
                is_sure = len(homes) == 1 and are_seen_together(path, min(homes), self.project)
                return self._preferred(found)._replace(is_guess=not is_sure)
        made = () if self.unit.is_stub else declared_out_of_sight(self.project, self.name)
        linked = [d for d in made if _is_linked(d) and not d.traits & PRIVATE]
        return self._preferred(
            [d for d in linked if d.space & self.space and d.container in spaces]
        )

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
        # A bare word that the stub shares with common variables is more likely one of those.
        is_meant = (
            self.site.qualifier == "std"
            or self.site.call
            or self.space != ANY
            or is_type_name(self.site)
        )
        return among(named if self._is_cpp() and is_meant else ())


def _is_linked(found: Declaration) -> bool:
    """Whether one name means it in every file. A struct's may be declared without its body."""
    is_constant = found.node_type == "enumerator"
    return not (is_macro(found) or is_constant or found.kind in ("type", "enum"))
