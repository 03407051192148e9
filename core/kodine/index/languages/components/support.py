"""Components are resolved by TypeScript's rules. These classes add what their templates need."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename
from typing import TYPE_CHECKING

from tree_sitter import Tree

from kodine.index.facts import RENAMES
from kodine.index.languages.components.auto_imports import global_names
from kodine.index.languages.components.binder import ComponentBinder
from kodine.index.languages.components.conventions import SvelteConventions, VueConventions
from kodine.index.languages.components.spelling import (
    camel_case,
    kebab_case,
    lower_first,
    pascal_case,
)
from kodine.index.languages.components.svelte_binder import SvelteBinder
from kodine.index.languages.components.vue_binder import VueBinder
from kodine.index.languages.typescript import TYPESCRIPT
from kodine.index.languages.typescript.support import TypeScriptSupport
from kodine.index.resolver.support import support_of
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.language import Language

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project

_Words = Iterable[tuple[str, Iterable[str]]]
_NAME_OPTION = re.compile(r"""\bname:\s*["']([\w-]+)["']""")
_DECLARES_FOR_VUE = re.compile(rb"\b(?:define(?:Props|Emits|Model|Slots)|withDefaults)\b")


class ComponentSupport(TypeScriptSupport):
    """What Vue and Svelte have in common."""

    binder: type[ComponentBinder]
    soft_keywords = ()  # type: ignore[assignment]

    def __init__(self, language: Language) -> None:
        super().__init__(language)
        self.rules = support_of(TYPESCRIPT)

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        """It needs a parser of its own, since the `lang` of a script decides the grammar."""
        return self.binder.program(source).parse()

    def may_be_dead(self, declaration: Declaration) -> bool:
        """A search for dead code looks for one spelling, so `v-focus` or `$cart` is told here."""
        name, data = declaration.name, declaration.unit.source.data
        dashed = kebab_case(name)
        others = f"${name}", f"<{dashed}", f"<{lower_first(name)}", f"v-{dashed.removeprefix('v-')}"
        is_respelled = any(word.encode() in data for word in others)
        return not is_respelled and super().may_be_dead(declaration)

    def holding(self, words: Iterable[str], project: Project, before: str = "") -> _Words:
        """Each word, with the files of this language in which it follows the pattern `before`."""
        for word in sorted(set(words)):
            pattern = re.compile(rf"{before}{re.escape(word)}(?![\w-])")
            own = (
                path for path in project.mentioning(word) if path.endswith(self.language.suffixes)
            )
            if paths := [path for path in own if pattern.search(project.text(path))]:
                yield word, paths

    def imported_names(self, symbol: Declaration, project: Project) -> Iterator[tuple[str, str]]:
        """At least the other names that imports and exports give a symbol, each with its file."""
        is_default = any(
            found is symbol or found.original == symbol.name
            for found in symbol.unit.exports.names.get("default", ())
        )
        waiting = [] if symbol.kind == "module" else [symbol.name]
        for alias in _default_imports(symbol.unit.path, project) if is_default else ():
            waiting.append(alias.name)
            yield alias.name, alias.unit.path
        for name in waiting:
            for unit in filter(None, map(project.unit, project.marked(name, RENAMES))):
                for alias in (a for a in unit.renamings if a.original == name):
                    yield alias.name, unit.path
                    if alias.name not in (*waiting, "default"):
                        waiting.append(alias.name)

    def names_of_component(self, symbol: Declaration, project: Project) -> _Words:
        """The names under which files import a component, with the files that hold each."""
        if symbol.kind == "module" and symbol.unit.syntax is self:
            names = {name for name, _ in self.imported_names(symbol, project)}
            names -= {"default", self.language.module_path(symbol.unit.path).rpartition(".")[2]}
            yield from ((name, project.mentioning(name)) for name in sorted(names))


class VueSupport(ComponentSupport):
    """Vue 2 and 3."""

    binder = VueBinder
    conventions_class = VueConventions

    def other_names(self, symbol: Declaration, project: Project) -> _Words:
        yield from super().other_names(symbol, project)
        yield from self.names_of_component(symbol, project)
        if symbol.kind in ("parameter", "type_parameter", "local", "interface", "type"):
            return
        if symbol.kind == "field" and (joined := camel_case(symbol.name)) != symbol.name:
            yield from self.holding([joined], project)
        names = {symbol.name}
        if symbol.owner is None:
            names.update(name for name, _ in self.imported_names(symbol, project))
        if symbol.kind == "module" and symbol.unit.syntax is self:
            names.update(project.ask(global_names, symbol.unit.path))
            names.update(map(pascal_case, _NAME_OPTION.findall(project.text(symbol.unit.path))))
        names = {name for name in names if name.isidentifier() and name != "default"}
        tags = {spell(name) for name in names for spell in (str, kebab_case, lower_first)}
        yield from self.holding(tags - {symbol.name}, project, r"""(?:<|\bis=["'])""")
        dashed = {word for word in map(kebab_case, names) if "-" in word}
        if symbol.kind == "field" and symbol.unit.syntax is self:
            # A script may pass a prop in this spelling too, in JSX or in a template's string.
            yield from ((word, project.mentioning(word)) for word in sorted(dashed))
        else:
            yield from self.holding(dashed, project, r"[\s:@#]")

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        """`v-model` with no argument fills the prop of this name."""
        is_model = symbol.kind == "field" and symbol.name == "modelValue"
        return is_model or super().has_unnamed_uses(symbol)

    def may_be_dead(self, declaration: Declaration) -> bool:
        """The macros of `setup` do their work whether or not their variable is used."""
        data, is_variable = declaration.unit.source.data, declaration.kind == "variable"
        if is_variable and _DECLARES_FOR_VUE.search(data, declaration.start, declaration.end):
            return False
        return super().may_be_dead(declaration)


class SvelteSupport(ComponentSupport):
    """Svelte 3, 4 and 5."""

    binder = SvelteBinder
    conventions_class = SvelteConventions

    def other_names(self, symbol: Declaration, project: Project) -> _Words:
        yield from super().other_names(symbol, project)
        yield from self.names_of_component(symbol, project)
        if symbol.kind == "variable":
            names = {symbol.name, *(name for name, _ in self.imported_names(symbol, project))}
            yield from self.holding((f"${name}" for name in names), project)


def _default_imports(path: str, project: Project) -> Iterator[Declaration]:
    """At least the imports and exports that take a file's default export."""
    stem = basename(path).partition(".")[0]
    word = path.split("/")[-2] if stem == "index" and "/" in path else stem
    holders = set(project.marked("default", RENAMES)).intersection(project.mentioning(word))
    for unit in filter(None, map(project.unit, sorted(holders))):
        for alias in (found for found in unit.renamings if found.original == "default"):
            module = alias.value.of if isinstance(alias.value, e.Member) else None
            if isinstance(module, e.Import) and word in module.module:
                yield alias
