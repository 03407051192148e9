"""Moves a definition between two TypeScript or JavaScript modules."""

import posixpath
import re
from collections.abc import Hashable, Iterator, Sequence

from tree_sitter import Node

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice
from kodine.index.editing.extents import extent_of
from kodine.index.editing.imports.specifiers import (
    Example,
    examples_of,
    find_target,
    leads_to,
    relative_path,
    specifier_for,
    specifier_like,
)
from kodine.index.editing.imports.statements import Form, Imported, comments_end
from kodine.index.editing.imports.web import WebImports
from kodine.index.editing.moving.cycles import ImportGraph
from kodine.index.editing.moving.definitions import licence_of
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.module_symbols import ModuleMove
from kodine.index.editing.moving.names import Use, ancestors
from kodine.index.editing.moving.web_exports import (
    exported_name,
    is_type_only,
    without_listed_export,
)
from kodine.index.editing.moving.web_files import COMPONENTS, specifiers_in, target_of
from kodine.index.editing.moving.web_importers import Export, Redirection
from kodine.index.languages.typescript.installed import is_relative
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.recipient import mention

_TYPED = (".ts", ".tsx", ".mts", ".cts")
_DIRECTIVE = re.compile(r"""^(['"])use (client|server|strict)\1;?""", re.MULTILINE)
_OWN_EXPORTS = re.compile(r"(?<![\w$.])(?:module\.exports\b|exports(?:\.\w|\[))")
_LATER = ("function", "method_definition", "arrow_function", "field_definition", "type_annotation")
_ASSIGNMENTS = (
    "assignment_expression",
    "augmented_assignment_expression",
    "update_expression",
    "for_in_statement",
)


class WebSymbolMove(ModuleMove):
    """Where an importer cannot be changed, the old file passes the definition on."""

    def __init__(self, draft: Draft, symbol: Declaration, target: str) -> None:
        super().__init__(draft, symbol, target)
        unit = self.leaving.unit
        self._model = WebImports(unit)
        self._form: Form = "require" if self._model.is_common_js else "import"
        self._check_files()
        _check_not_assigned(self.uses_in(self._model, {self.name}, self.leaving.rest))
        self._is_type = is_type_only(self.declared)
        head = unit.source.between(extent_of(self.declared[0]).start, self.declared[0].offset)
        self._is_default = bool(re.search(r"\bexport\s+default\b", head))
        has_default = not self.is_new_file and "default" in draft.unit(target).exports.names
        self._new_name = "default" if self._is_default and not has_default else self.name
        self._old_name = "default" if self._is_default else self.name
        self._must_pass_on = False
        self._had_cycle = not self.is_new_file and bool(self._graph().cycle_through(target))

    def _check_files(self) -> None:
        unit, shown = self.leaving.unit, display_path(self.target)
        if self.source.endswith(COMPONENTS) or self.target.endswith(COMPONENTS):
            raise ToolError(
                f"A definition cannot move into or out of a component. Use {mention('edit_file')}."
            )
        if unit.exports is unit.scope and not self._model.is_common_js:
            raise ToolError(
                f"{display_path(self.source)} is a script whose names are global, so no import "
                f"can follow. Use {mention('edit_symbol')}."
            )
        has_markup = re.search("</|/>", self.leaving.text())
        if has_markup and self.source.endswith("x") and self.target.endswith((".ts", ".mts")):
            raise ToolError(f"The definition holds JSX, which {shown} cannot. Give a .tsx file.")
        if self.source.endswith(_TYPED) and not self.target.endswith(_TYPED):
            raise ToolError(f"{shown} cannot hold TypeScript. Give a .ts or .tsx file.")
        if self.source.endswith(".d.ts") != self.target.endswith(".d.ts") and not is_type_only(
            self.declared
        ):
            raise ToolError("Only types can move between a declaration file and another.")
        is_common_js = self._model.is_common_js
        if is_common_js and _OWN_EXPORTS.search(self.leaving.text()):
            raise ToolError(
                f"Nothing was moved: `{self.name}` uses its file's `exports`, which would be "
                f"those of {shown}. Let it use the names themselves first."
            )
        if self.is_new_file and self.target.endswith(".mjs" if is_common_js else ".cjs"):
            raise ToolError(f"Only one of the two files is CommonJS. Choose another than {shown}.")
        if not self.is_new_file:
            other = WebImports(self.draft.unit(self.target))
            if {*_directives(other)} - {"strict"} != {*_directives(self._model)} - {"strict"}:
                self.draft.gaps.append('the two files differ in "use client" or "use server"')
            if other.source.data.strip() and other.is_common_js != is_common_js:
                raise ToolError(
                    f"Only one of the two files is CommonJS. Choose another than {shown}."
                )

    def imports_of(self, unit: SourceUnit) -> WebImports:
        return WebImports(unit, self._model)

    def create_target(self) -> None:
        unit = self.leaving.unit
        directives = "".join(f"{line}\n\n" for line in _directives(self._model).values())
        text = licence_of(unit, comments_end(unit)) + directives
        self.draft.create(self.target, text, like=self.source)

    def identity(self, imported: Imported, path: str) -> Hashable:
        return self._file_named(imported.module, path) or imported.module, imported.name

    def carried(self, imported: Imported) -> Imported | None:
        named = self._file_named(imported.module, self.source)
        if named == self.target and self.draft.unit(named).scope.names.get(imported.local):
            return None
        return imported._replace(module=self._respelled(imported.module, named))

    def from_source(self, declared: Sequence[Declaration], uses: Sequence[Use]) -> Imported:
        name, unit = declared[0].name, self.leaving.unit
        _check_not_assigned(uses)
        exported = exported_name(unit, name)
        if exported is None:
            self.draft.edit(self.source, self._exports(declared))
            self.draft.notes.append(f"{display_path(self.source)} now exports `{name}`.")
        imported = Imported(self._specifier(self.source, self.target), name, form=self._form)
        if exported not in (None, name):
            imported = imported._replace(name=exported or "", alias=name)
        if self._form == "require" and exported == "exports":
            imported = imported._replace(name="")
        return imported._replace(is_type=is_type_only(declared))

    def _exports(self, declared: Sequence[Declaration]) -> list[Splice]:
        source, name = self.leaving.unit.source, declared[0].name
        if self._form == "require":
            line = f"\nmodule.exports.{name} = {name}{self._model.semicolon}"
            end = max(len(source.data.rstrip()), self.leaving.spans[-1][1])
            return [Splice(end, end, line)]
        nodes = [extent_of(found).node for found in declared]
        starts = {n.start_byte for n in nodes if n.type != "export_statement"}
        return [Splice(start, start, "export ") for start in starts]

    def moved_text(self) -> str:
        unit, splices = self.leaving.unit, []
        for specifier in specifiers_in(unit):
            if not self.leaving.holds(specifier.start):
                continue
            if named := target_of(specifier, posixpath.dirname(self.source), self.draft):
                text = self._respelled(specifier.text, named)
                if specifier.is_plain_path:
                    text = relative_path(named, posixpath.dirname(self.target))
                splices.append(Splice(specifier.start, specifier.end, text))
        if self._form == "require":
            line = f"module.exports.{self.name} = {self.name}{self._model.semicolon}"
            return f"{self.leaving.text(splices)}\n\n{line}"
        if self._is_default and self._new_name != "default":
            first = self.declared[0]
            for word in re.compile(rb"\bdefault\s+").finditer(
                unit.source.data, first.start, first.offset
            ):
                splices.append(Splice(*word.span(), ""))
        return self.leaving.text([*splices, *self._exports(self.declared)])

    def runs_on_loading(self, use: Use) -> bool:
        is_later = any(word in node.type for node in ancestors(use.token) for word in _LATER)
        return not is_later and use.token.type not in ("type_identifier", "comment")

    def redirect_importers(self) -> None:
        unit = self.leaving.unit
        if self._old_name not in unit.exports.names:
            return
        own = self.name in unit.exports.names and exported_name(unit, self.name) == self.name
        if not (own or self._is_default):
            return
        redirection = Redirection(
            self.draft,
            Export(self.source, self._old_name),
            Export(self.target, self._new_name),
            self.name,
            self._is_type,
        )
        self.importers = redirection.run()
        # A framework finds a page or a route by its file, and nothing imports it.
        is_entry = self._is_default and not self.importers
        self._must_pass_on = redirection.has_other_users or is_entry
        if self._form == "import" and not self._must_pass_on:
            self.draft.edit(self.source, without_listed_export(unit, self.name))

    def connect(self) -> None:
        draft = self.draft
        source = self.imports_of(draft.unit(self.source))
        target = self.imports_of(draft.unit(self.target))
        for need in self.needed:
            for entry in target.entries:
                if entry.imported.local == need.imported.local and entry.imported.form != "export":
                    target.drop(entry)
            target.add(need.imported)
        module = self._specifier(self.target, self.source)
        back = Imported(module, self._new_name, is_type=self._is_type, form=self._form)
        uses = self.uses_in(source, {self.name})
        if uses:
            source.add(back._replace(alias=self.name * (self._new_name != self.name)))
        if self._must_pass_on:
            draft.notes.append(
                f"{display_path(self.source)} still passes `{self.name}` on, for code that loads "
                "the whole module."
            )
        if self._must_pass_on and self._old_name not in source.unit.exports.names:
            alias = self._old_name * (self._old_name != self._new_name)
            source.add(back._replace(alias=alias, form="export"))
        early = [use for use in uses if self.runs_on_loading(use)]
        values = set(self.values_from_source())
        early += [use for use in self.uses_in(target, values) if self.runs_on_loading(use)]
        for imports in (source, target):
            draft.edit(imports.unit.path, imports.splices())
        draft.commit()
        if self._form == "import" and (rest := draft.unit(self.source)).exports is rest.scope:
            end = len(rest.source.data)
            draft.edit(self.source, [Splice(end, end, f"export {{}}{self._model.semicolon}\n")])
        self._check_cycle(is_needed_on_loading=bool(early), is_imported_back=bool(uses))

    def _check_cycle(self, *, is_needed_on_loading: bool, is_imported_back: bool) -> None:
        """A cycle is harmless as long as only functions use what comes through it."""
        cycle = self._graph().cycle_through(self.target)
        is_direct = cycle == [self.target, self.source, self.target]
        if is_direct and (is_needed_on_loading or self._form == "require"):
            raise self.cycle(cycle)
        if is_direct or (cycle and not (self._had_cycle or self.is_new_file)):
            for entry in WebImports(self.draft.unit(self.target)).entries:
                if self._file_named(entry.imported.module, self.target) == cycle[1]:
                    self.draft.mark("cycle", self.target, entry.statement.start_byte)
        if not (is_imported_back or self.importers or self._must_pass_on):
            self.mark_if_never_loaded()

    def _graph(self) -> ImportGraph:
        def loaded_by(path: str) -> Iterator[str]:
            unit = self.draft.parse(path)
            for entry in WebImports(unit).entries if unit else ():
                named = self._file_named(entry.imported.module, path)
                if named and not entry.imported.is_type:
                    yield named

        return ImportGraph(loaded_by)

    def _file_named(self, module: str, path: str) -> str | None:
        return find_target(module, posixpath.dirname(path), self.draft.layout, self.draft.exists)

    def _respelled(self, module: str, named: str | None) -> str:
        """A module that the source names, as the target must name it."""
        layout, folder = self.draft.layout, posixpath.dirname(self.target)
        if named is None:
            place = posixpath.join(posixpath.dirname(self.source), module)
            return relative_path(place, folder) if is_relative(module) else module
        if leads_to(module, folder, layout, named):
            return module
        return specifier_for(named, folder, layout, [Example(module, named)])

    def _specifier(self, named: str, path: str) -> str:
        """How the file `path` names another. With no import to go by, it follows the source."""
        layout = self.draft.layout
        for unit in (self.draft.unit(path), self.leaving.unit):
            written = (specifier.text for specifier in specifiers_in(unit))
            if examples := examples_of(written, posixpath.dirname(unit.path), layout):
                break
        return specifier_like(
            named, posixpath.dirname(path), layout, examples or self._any_example()
        )

    def _any_example(self) -> list[Example]:
        """How other files import the source, which tells whether paths have suffixes."""
        for path in sorted(self.draft.texts):
            if (unit := self.draft.parse(path)) and unit.syntax.language.family == "web":
                written = (specifier.text for specifier in specifiers_in(unit))
                found = examples_of(written, posixpath.dirname(path), self.draft.layout)
                if relative := [example for example in found if is_relative(example.specifier)]:
                    return relative
        return []


def _directives(imports: WebImports) -> dict[str, str]:
    """The lines such as `"use client";` at the top of a file, by their second word."""
    header = imports.source.between(0, imports.header_end())
    return {found[2]: found[0] for found in _DIRECTIVE.finditer(header)}


def _is_assigned(node: Node) -> bool:
    """Whether a name is the target of an assignment or a loop, be it inside a pattern."""
    while (holder := node.parent) is not None and holder.type.endswith("_pattern"):
        if node == holder.child_by_field_name("right"):
            # A default value is only read.
            return False
        node = holder
    return holder is not None and holder.type in _ASSIGNMENTS and holder.named_children[0] == node


def _check_not_assigned(uses: Sequence[Use]) -> None:
    for use in uses:
        if _is_assigned(use.node):
            raise ToolError(
                f"Nothing was moved: `{use.name}` would be assigned in a file that imports it, "
                "which is not allowed. Keep it in one file with the code that assigns it."
            )
