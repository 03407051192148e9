"""What an edit must respect in a component: its markup, and the spellings of its template."""

from __future__ import annotations

from posixpath import basename
from typing import TYPE_CHECKING

from kodine.index.languages.components.binder import ComponentBinder
from kodine.index.languages.components.spelling import camel_case, kebab_case, lower_first
from kodine.index.languages.components.svelte_binder import SvelteBinder
from kodine.index.languages.components.vue_binder import VueBinder
from kodine.index.languages.typescript.conventions import TypeScriptConventions
from kodine.index.resolver.conventions import Fault
from kodine.index.syntax.declarations import PUBLIC, Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.text import shorten

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project

_MAX_QUOTED = 40
_ROUTE_PROPS = ("data", "form", "params")


class ComponentConventions(TypeScriptConventions):
    """What Vue and Svelte have in common."""

    def checks_arguments(self, unit: SourceUnit) -> bool:
        return _binder(unit).markup.is_typed

    def edit_obstacle(self, symbol: Declaration) -> str:
        return "" if _binder(symbol.unit).is_in_script(symbol.offset) else "is in the template"

    def faults(self, unit: SourceUnit, changed: tuple[int, int]) -> list[Fault]:
        binder, source = _binder(unit), unit.source
        found = list(binder.markup.faults)
        for piece in binder.broken_pieces():
            code = " ".join(source.between(piece.start, piece.end).split())
            found.append((piece.start, f"`{shorten(code, _MAX_QUOTED)}` cannot be parsed"))
        in_markup = [Fault(source.position(offset)[0], message) for offset, message in found]
        in_scripts = [
            # The error may be a token that only the parser was shown, after a script's last word.
            Fault(line, message.replace("unexpected ``", "a statement is not ended"))
            for line, message in super().faults(unit, changed)
        ]
        return sorted(in_markup + in_scripts)


class VueConventions(ComponentConventions):
    """A template may write a name in kebab case, and leave out a value that is named like it."""

    def is_handed_over(self, owner: Declaration) -> bool:
        binder = _binder(owner.unit)
        assert isinstance(binder, VueBinder)
        is_own = any(literal.offset == owner.offset for literal in binder.options.literals)
        return not is_own and super().is_handed_over(owner)

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        if word == kebab_case(symbol.name):
            return kebab_case(new)
        if word == camel_case(symbol.name):
            return new
        # Any other word is made from an alias, which stays.
        return lower_first(new) if word == lower_first(symbol.name) else word

    def long_form(
        self, unit: SourceUnit, span: tuple[int, int], key: str, value: str
    ) -> tuple[int, int, str]:
        piece = _binder(unit).pieces.get(span[0])
        if piece is None or piece.whole is None:
            return super().long_form(unit, span, key, value)
        if camel_case(key) == value:
            return *span, key
        modifiers = unit.source.between(piece.end, piece.whole[1])
        return *piece.whole, f'{key}{modifiers}="{value}"'


class SvelteConventions(ComponentConventions):
    """`$name` reads a store, and `{name}` or `bind:name` passes a variable under its own name."""

    def is_called_by_name(self, symbol: Declaration) -> bool:
        """Svelte passes `children`, and SvelteKit passes its own props to the files of a route."""
        is_route = basename(symbol.unit.path).startswith("+")
        is_passed = symbol.name == "children" or (is_route and symbol.name in _ROUTE_PROPS)
        is_prop = symbol.kind == "field" or bool(symbol.traits & PUBLIC)
        is_top = symbol.parent.nearest("function") is None and symbol.node_type != "pair"
        return (is_passed and is_prop and is_top) or super().is_called_by_name(symbol)

    def respelled(self, symbol: Declaration, word: str, new: str, project: Project) -> str | None:
        return f"${new}" if word == f"${symbol.name}" else word

    def long_form(
        self, unit: SourceUnit, span: tuple[int, int], key: str, value: str
    ) -> tuple[int, int, str]:
        binder = _binder(unit)
        assert isinstance(binder, SvelteBinder)
        if (word := unit.source.between(*span)) in binder.stores and value != word:
            value = f"${value}"
        piece = binder.pieces.get(span[0])
        if piece is None or piece.whole is None or key == value:
            return super().long_form(unit, span, key, value)
        has_braces = piece.whole[0] < piece.start
        modifiers = "" if has_braces else unit.source.between(piece.end, piece.whole[1])
        return *piece.whole, f"{key}{modifiers}={{{value}}}"


def _binder(unit: SourceUnit) -> ComponentBinder:
    assert isinstance(unit.binder, ComponentBinder)
    return unit.binder
