"""Rust's paths: what a name means in a block, in a module, and through `use`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from kodine.index.languages.rust.builds import in_default_build
from kodine.index.languages.rust.crates import crate_root, module_around, parent_module
from kodine.index.languages.rust.impls import CALL, MACRO, Impls
from kodine.index.resolver.names import Names
from kodine.index.resolver.values import (
    NULL,
    UNKNOWN,
    Foreign,
    Found,
    Function,
    Instance,
    Meaning,
    Module,
    Static,
    Tuple,
    Value,
    Variable,
    options,
)
from kodine.index.syntax.declarations import PRIVATE, Declaration, Scope
from kodine.index.syntax.expressions import TYPE, VALUE, Expr, Member, Name, Type
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import LIBRARY, Unit

_STANDARD = Module("std", (LIBRARY,))
_MAX_DEPTH = 40
_QUALIFIES = re.compile(rb"\b(\w+)::\$\w")

Place = tuple[Scope, Unit]


@dataclass(slots=True, eq=False)
class Token(Member):
    """A name among a macro's arguments. If it is not in scope, the macro may make it a member."""

    plain: Expr = None
    macro: Expr = None


class Paths(Names):
    def _meaning(self, expression: Expr) -> Meaning:
        if isinstance(expression, Token):
            meaning = self.meaning(expression.plain)
            return meaning if meaning.found or _has_module(meaning) else self._qualified(expression)
        meaning = super()._meaning(expression)
        is_placed = meaning.found or _has_module(meaning)
        if isinstance(expression, Name | Member) and expression.space & MACRO and not is_placed:
            return self._macro(expression) or meaning
        return meaning

    def _qualified(self, token: Token) -> Meaning:
        """A macro whose body has `Kind::$x` makes its argument a member of `Kind`."""
        meanings = []
        for macro in (d for f in self.meaning(token.macro).found for d in f.declarations):
            for qualifier in macro_qualifiers(macro):
                owner = Type(Name(qualifier, macro.unit, macro.offset, TYPE))
                meanings.append(self.meaning(Member(owner, token.name, VALUE)))
        found = {f.declarations: f for meaning in meanings for f in meaning.found}
        return Meaning(tuple(found.values()), is_guess=len(found) > 1) if found else UNKNOWN

    def _macro(self, use: Name | Member) -> Meaning | None:
        """`#[macro_use]` and `#[macro_export]` carry a macro far from its module."""
        if isinstance(use, Member):
            source = self._resolver.evaluate(use.of)
            if not isinstance(source, Module) or source == _STANDARD:
                return None
        units = self._project.defining(use.name, self._rules.language, None)
        named = [d for unit in units for d in unit.definitions() if d.name == use.name]
        macros = [d for d in named if d.space == MACRO and not d.parent.nearest("function")]
        built = in_default_build(macros, self._project)
        found = tuple(Found((macro,)) for macro in built)
        is_open = len(built) < len(macros)
        return Meaning(found, is_open=is_open, is_guess=len(found) > 1) if found else None

    def _name(self, use: Name) -> Meaning:
        name, unit = use.name, use.unit
        innermost = unit.scope_at(use.offset)
        module = module_around(innermost), unit
        if name in ("self", "super", "crate"):
            line = list(self._ancestry(module))
            return _as_meaning(line[{"self": 0, "super": min(1, len(line) - 1), "crate": -1}[name]])
        for scope in innermost.outwards():
            if scope.kind == "class":
                named = scope.names.get(name, ())
                if parameters := tuple(d for d in named if d.kind == "type_parameter"):
                    return Meaning((Found(parameters),))
            elif meaning := self._in_scope((scope, unit), name, use.space, set(), use.offset):
                return meaning
            if scope.kind == "module":
                break
        return self._outside(use)

    def _outside(self, use: Name) -> Meaning:
        """A crate, or a name of the prelude."""
        name = use.name
        if use.space & TYPE and name in ("std", "core", "alloc"):
            return Meaning(values=(_STANDARD,))
        may_be_crate = use.space & TYPE and name.islower() and not use.unit.is_library
        if may_be_crate and (root := self._project.ask(crate_root, name, use.unit.path)):
            return Meaning(values=(Module(root, (root,), is_file=True),))
        library = self._project.library(self._rules)
        meaning = self._in_scope((library.scope, library), name, use.space, set())
        return meaning or Meaning(values=(Foreign(name),))

    def _in_scope(
        self, place: Place, name: str, space: int, seen: set[Scope], offset: int = -1
    ) -> Meaning | None:
        """Own declarations hide imports, and those hide globs."""
        scope = place[0].fill()
        named = [d for d in scope.names.get(name, ()) if d.space & space]
        if local := [
            d for d in named if d.kind in ("local", "parameter") and d.visible_from <= offset
        ]:
            return Meaning((Found((local[-1].symbol,)),))
        if own := [d for d in named if d.kind not in ("local", "parameter", "import")]:
            built = in_default_build(own, self._project)
            # One of each name space. For an item of another build, this is a possible use.
            chosen = {d.space: d for d in reversed(built)}
            return Meaning((Found(tuple(chosen.values())),), is_open=len(chosen) < len(own))
        imports = [d for d in named if d.kind == "import" and not d.spans(offset)]
        built = in_default_build(imports, self._project)
        has_rivals, imports = len(built) < len(imports), [*built, *imports]
        foreign = None
        for meaning in (self.meaning(d.value) for d in sorted(imports, key=lambda d: d.space)):
            found = [f for f in meaning.found if any(d.space & space for d in f.declarations)]
            if found or (space & TYPE and _has_module(meaning)):
                return meaning._replace(is_open=meaning.is_open or has_rivals)
            if not meaning.found and any(isinstance(v, Foreign) for v in meaning.values):
                foreign = meaning
        return foreign or self._through_globs(place, name, space, seen)

    def _through_globs(
        self, place: Place, name: str, space: int, seen: set[Scope]
    ) -> Meaning | None:
        scope, unit = place
        seen.add(scope)
        for glob in scope.wildcards:
            source = options(self._resolver.evaluate(glob))[0]
            if (inner := self._place(source)) is None:
                is_enum = isinstance(source, Static | Instance) and source.of.kind == "enum"
                if is_enum and isinstance(source, Static | Instance) and source.of.scope:
                    variants = source.of.scope.fill().names.get(name, ())
                    if found := tuple(d for d in variants if d.kind == "field" and d.space & space):
                        return Meaning((Found(found[:1]),))
            elif inner[0] not in seen:
                named = inner[0].fill().names.get(name, ())
                is_private = named and all(d.traits & PRIVATE for d in named)
                if is_private and inner not in self._ancestry((module_around(scope), unit)):
                    continue
                if meaning := self._in_scope(inner, name, space, seen):
                    return meaning
        return None

    def _member(self, value: Value, name: str, space: int) -> Meaning:
        impls = self._resolver.classes
        assert isinstance(impls, Impls)
        if (place := self._place(value)) is not None:
            if name in ("super", "self"):
                return _as_meaning(
                    (name == "super" and parent_module(*place, self._project)) or place
                )
            if meaning := self._in_scope(place, name, space, set()):
                return meaning
            if value == _STANDARD:
                standard = _STANDARD if name.islower() else Foreign(name, is_standard=True)
                return Meaning(values=(standard,))
            # A macro may have declared it.
            return UNKNOWN
        if isinstance(value, Function) and name == CALL:
            return Meaning(values=(value,))
        if isinstance(value, Tuple) or (isinstance(value, Foreign) and value != NULL):
            return impls.extension(value, name, space)
        meaning = super()._member(value, name, space)
        if not isinstance(value, Variable):
            return meaning
        # One bound that has the name settles it, whatever the others are.
        if own := tuple(f for f in meaning.found if f.declarations[0].container != "_Any"):
            return Meaning(own)
        further = impls.given_to_all(value, name, space) or impls.extension(value, name, space)
        return further if further.found else meaning

    def _place(self, value: Value) -> Place | None:
        if isinstance(value, Module):
            is_standard = value == _STANDARD
            unit = (
                self._project.library(self._rules)
                if is_standard
                else self._project.unit(value.name)
            )
            return (unit.scope, unit) if unit else None
        if isinstance(value, Static | Instance) and value.of.kind == "namespace" and value.of.scope:
            return value.of.scope, value.of.unit
        return None

    def _ancestry(self, module: Place) -> Iterator[Place]:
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


def _has_module(meaning: Meaning) -> bool:
    return any(isinstance(value, Module) for value in meaning.values)


def _as_meaning(place: Place) -> Meaning:
    scope, unit = place
    if scope.owner is not None:
        return Meaning((Found((scope.owner,)),))
    return Meaning(values=(Module(unit.path, (unit.path,), is_file=True),))
