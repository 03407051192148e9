"""Rust's paths: what a name means in a block, in a module, and through `use`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from kodine.index.languages.rust.builds import in_default_build
from kodine.index.languages.rust.crates import crate_root, module_around, module_file, parent_module
from kodine.index.languages.rust.impls import MACRO
from kodine.index.resolver.modules import Modules
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import (
    UNKNOWN,
    Candidates,
    External,
    Instance,
    Module,
    Resolution,
    Static,
    Value,
    among,
    options,
)
from kodine.index.syntax.declarations import PRIVATE, Declaration, Scope
from kodine.index.syntax.expressions import TYPE, VALUE, Expr, Member, Name, Type
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import STUB, SourceUnit

_STANDARD = Module("std", (STUB,))
_MAX_DEPTH = 40
_QUALIFIES = re.compile(rb"\b(\w+)::\$\w")

Place = tuple[Scope, SourceUnit]


@dataclass(slots=True, eq=False)
class Token(Member):
    """A name among a macro's arguments. If it is not in scope, the macro may make it a member."""

    plain: Expr = None
    macro: Expr = None


class RustScoping(Scoping):
    """Looks as far as the module around a name, and then among crates and the prelude."""

    def name_levels(self) -> Iterator[Resolution]:
        name, space, unit, project = self.name, self.space, self.unit, self.resolver.project
        paths = self.resolver.modules
        assert isinstance(paths, Paths)
        if name in ("self", "super", "crate"):
            line = list(paths.ancestry((module_around(self.scope), unit)))
            yield _as_resolution(
                line[{"self": 0, "super": min(1, len(line) - 1), "crate": -1}[name]]
            )
        for scope in self.scopes():
            if scope.kind == "class":
                yield among(d for d in scope.names.get(name, ()) if d.kind == "type_parameter")
            elif resolution := paths.in_scope((scope, unit), name, space, set(), self.offset):
                yield resolution
            if scope.kind == "module":
                break
        if space & TYPE and name in ("std", "core", "alloc"):
            yield Resolution(values=(_STANDARD,))
        may_be_crate = space & TYPE and name.islower() and not unit.is_stub
        if may_be_crate and (root := project.ask(crate_root, name, unit.path)):
            yield Resolution(values=(Module(root, (root,), is_file=True),))
        library = project.library(self.resolver.support)
        prelude = paths.in_scope((library.scope, library), name, space, set())
        yield prelude or Resolution(values=(External(name),))

    def member_levels(self, receiver: Value) -> Iterable[Resolution]:
        if not isinstance(self.use, Token):
            return super().member_levels(receiver)
        plain = self.resolver.names.resolution(self.use.plain)
        return [plain if plain.found or _has_module(plain) else self._qualified(self.use)]

    def conclude_name(self, chosen: Resolution) -> Resolution:
        return self._or_macro(super().conclude_name(chosen))

    def conclude_member(self, chosen: Resolution, receiver: Value) -> Resolution:
        if isinstance(self.use, Token):
            return chosen
        resolution = super().conclude_member(chosen, receiver)
        is_in_project = isinstance(receiver, Module) and receiver != _STANDARD
        return self._or_macro(resolution) if is_in_project else resolution

    def _qualified(self, token: Token) -> Resolution:
        """A macro whose body has `Kind::$x` makes its argument a member of `Kind`."""
        names, resolutions = self.resolver.names, []
        for macro in names.resolution(token.macro).declarations:
            for qualifier in macro_qualifiers(macro):
                owner = Type(Name(qualifier, macro.unit, macro.offset, TYPE))
                resolutions.append(names.resolution(Member(owner, token.name, VALUE)))
        found = {f.declarations: f for resolution in resolutions for f in resolution.found}
        return Resolution(tuple(found.values()), is_guess=len(found) > 1) if found else UNKNOWN

    def _or_macro(self, resolution: Resolution) -> Resolution:
        """`#[macro_use]` and `#[macro_export]` carry a macro far from its module."""
        if not self.space & MACRO or resolution.found or _has_module(resolution):
            return resolution
        project = self.resolver.project
        units = project.defining(self.name, self.resolver.support.language, None)
        named = [d for unit in units for d in unit.definitions_named(self.name)]
        macros = [d for d in named if d.space == MACRO and not d.parent.nearest("function")]
        built = in_default_build(macros, project)
        found = tuple(Candidates((macro,)) for macro in built)
        is_incomplete = len(built) < len(macros)
        return (
            Resolution(found, is_incomplete=is_incomplete, is_guess=len(found) > 1)
            if found
            else resolution
        )


class Paths(Modules):
    """Rust's modules, which are files or `mod` blocks, and their `use` declarations."""

    def find(self, name: str, importer: SourceUnit) -> Module | None:
        path = self._project.ask(module_file, name, importer.path)
        return Module(path, (path,), is_file=True) if path else None

    def in_scope(
        self, place: Place, name: str, space: int, seen: set[Scope], offset: int = -1
    ) -> Resolution | None:
        """What a name means in one scope. Own declarations hide imports, and those hide globs."""
        scope = place[0].fill()
        named = [d for d in scope.names.get(name, ()) if d.space & space]
        if local := [
            d for d in named if d.kind in ("local", "parameter") and d.visible_from <= offset
        ]:
            return Resolution((Candidates((local[-1].symbol,)),))
        if own := [d for d in named if d.kind not in ("local", "parameter", "import")]:
            built = in_default_build(own, self._project)
            # One of each name space. For an item of another build, this is a possible use.
            chosen = {d.space: d for d in reversed(built)}
            return Resolution(
                (Candidates(tuple(chosen.values())),), is_incomplete=len(chosen) < len(own)
            )
        imports = [d for d in named if d.kind == "import" and not d.spans(offset)]
        built = in_default_build(imports, self._project)
        has_rivals, imports = len(built) < len(imports), [*built, *imports]
        external = None
        for resolution in (
            self._resolver.names.resolution(d.value) for d in sorted(imports, key=lambda d: d.space)
        ):
            found = [f for f in resolution.found if any(d.space & space for d in f.declarations)]
            if found or (space & TYPE and _has_module(resolution)):
                return resolution._replace(is_incomplete=resolution.is_incomplete or has_rivals)
            if not resolution.found and any(isinstance(v, External) for v in resolution.values):
                external = resolution
        return external or self._through_globs(place, name, space, seen)

    def _through_globs(
        self, place: Place, name: str, space: int, seen: set[Scope]
    ) -> Resolution | None:
        scope, unit = place
        seen.add(scope)
        for glob in scope.wildcards:
            source = options(self._resolver.evaluate(glob))[0]
            if (inner := self._place(source)) is None:
                is_enum = isinstance(source, Static | Instance) and source.of.kind == "enum"
                if is_enum and isinstance(source, Static | Instance) and source.of.scope:
                    variants = source.of.scope.fill().names.get(name, ())
                    if found := tuple(d for d in variants if d.kind == "field" and d.space & space):
                        return Resolution((Candidates(found[:1]),))
            elif inner[0] not in seen:
                named = inner[0].fill().names.get(name, ())
                is_private = named and all(d.traits & PRIVATE for d in named)
                if is_private and inner not in self.ancestry((module_around(scope), unit)):
                    continue
                if resolution := self.in_scope(inner, name, space, seen):
                    return resolution
        return None

    def member(self, value: Value, name: str, space: int) -> Resolution | None:
        if (place := self._place(value)) is None:
            return None
        if name in ("super", "self"):
            parent = parent_module(*place, self._project) if name == "super" else None
            return _as_resolution(parent or place)
        if resolution := self.in_scope(place, name, space, set()):
            return resolution
        if value == _STANDARD:
            standard = _STANDARD if name.islower() else External(name, is_standard=True)
            return Resolution(values=(standard,))
        # A macro may have declared it.
        return UNKNOWN

    def _place(self, value: Value) -> Place | None:
        if isinstance(value, Module):
            is_standard = value == _STANDARD
            unit = (
                self._project.library(self._support)
                if is_standard
                else self._project.unit(value.name)
            )
            return (unit.scope, unit) if unit else None
        if isinstance(value, Static | Instance) and value.of.kind == "namespace" and value.of.scope:
            return value.of.scope, value.of.unit
        return None

    def ancestry(self, module: Place) -> Iterator[Place]:
        """Itself first, and the root of its crate last."""
        place: Place | None = module
        for _ in range(_MAX_DEPTH):
            if place is None:
                break
            yield place
            place = parent_module(*place, self._project)


@syntax_fact([], kinds=("function",))
def macro_qualifiers(macro: Declaration) -> list[str]:
    """Each `Kind` of a `Kind::$x` in a macro's body."""
    found = _QUALIFIES.findall(macro.unit.source.data, macro.start, macro.end)
    return [name.decode() for name in found]


def _has_module(resolution: Resolution) -> bool:
    return any(isinstance(value, Module) for value in resolution.values)


def _as_resolution(place: Place) -> Resolution:
    scope, unit = place
    if scope.owner is not None:
        return Resolution((Candidates((scope.owner,)),))
    return Resolution(values=(Module(unit.path, (unit.path,), is_file=True),))
