"""Moves a definition between two Python modules."""

import builtins
import posixpath
import re
from collections.abc import Hashable, Sequence

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.python import (
    FUTURE,
    PythonImports,
    absolute_name,
    base_of,
    find_base,
    relative_name,
    root_of,
    split_module,
)
from kodine.index.editing.imports.statements import (
    WILDCARD,
    Entry,
    Imported,
    comments_end,
)
from kodine.index.editing.moving import leftovers
from kodine.index.editing.moving.definitions import licence_of
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.module_symbols import ModuleMove
from kodine.index.editing.moving.names import Use, is_taken
from kodine.index.editing.moving.python_late_imports import import_late
from kodine.index.editing.moving.python_modules import (
    PYTHON,
    Chain,
    PythonFile,
    late_block,
    missing_packages,
    python_graph,
)
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path


class PythonSymbolMove(ModuleMove):
    """Where an import at the top would close a cycle, the functions that need it import it."""

    def __init__(self, draft: Draft, symbol: Declaration, target: str) -> None:
        _check_not_rebound(symbol.unit, symbol.name)
        super().__init__(draft, symbol, target)
        if len(self.leaving.spans) > 1:
            raise ToolError(
                f"Nothing was moved: `{self.name}` is bound in several places of "
                f"{display_path(self.source)}, with other code between. Make them one first."
            )
        self._old, self._new = base_of(self.source), base_of(target)
        self._had_cycle = not self.is_new_file and bool(python_graph(draft).cycle_through(target))

    def imports_of(self, unit: SourceUnit) -> PythonImports:
        return PythonImports(unit)

    def create_target(self) -> None:
        unit = self.leaving.unit
        for path in missing_packages(self.draft, self.source, self.target):
            self.draft.create(path)
        self.draft.create(self.target, licence_of(unit, comments_end(unit)), like=self.source)

    def identity(self, imported: Imported, path: str) -> Hashable:
        base = find_base(imported.module, posixpath.dirname(path), self.draft.layout)
        return imported.module if base is None else base, imported.name

    def carried(self, imported: Imported) -> Imported | None:
        base = find_base(imported.module, posixpath.dirname(self.source), self.draft.layout)
        if base == self._new and imported.name in self.draft.unit(self.target).scope.names:
            if imported.alias:
                raise self.clash(imported.name)
            return None
        module = self._respelled(imported.module)
        if module == imported.module or imported.name:
            return imported._replace(module=module)
        # The moved code goes on using the name that the import bound.
        if "." in imported.module and not imported.alias:
            raise ToolError(
                f"Nothing was moved: `import {imported.module}` would not work in "
                f"{display_path(self.target)}. Choose a file in the same folder."
            )
        package, last = split_module(module)
        follower = Imported(package, last) if package else Imported(last)
        alias = "" if imported.local == last else imported.local
        return follower._replace(alias=alias, is_type=imported.is_type)

    def from_source(self, declared: Sequence[Declaration], uses: Sequence[Use]) -> Imported:
        _check_not_rebound(self.leaving.unit, declared[0].name)
        return Imported(self._module_name(self._old, self.target), declared[0].name)

    def unbound(self, use: Use) -> Imported | None:
        """A name that is no builtin comes from a wildcard."""
        entries = PythonImports(self.leaving.unit).entries
        wildcards = [entry.imported for entry in entries if entry.imported.name == WILDCARD]
        if not wildcards or hasattr(builtins, use.name) or use.name.startswith("__"):
            return None
        if any(symbol.unit.path == self.target for symbol in use.symbols):
            return None
        module = wildcards[0].module if len(wildcards) == 1 else None
        module = module and self._respelled(module)
        return Imported(module or self._module_name(self._old, self.target), use.name)

    def is_passed_on(self, entry: Entry) -> bool:
        if self.source.endswith("__init__.py"):
            return True
        name, stem = entry.imported.local, re.escape(posixpath.basename(self._old))
        # After a wildcard, any later use of the name may rely on it.
        imported = rf" import (?:\*[\s\S]*|\([^)]*|.*)\b{name}\b"
        pattern = re.compile(rf"\b{stem}(?:\.{name}\b|{imported})")
        wildcard = f"{stem} import *"
        return any(
            pattern.search(text) or (path.endswith("__init__.py") and wildcard in text)
            for path, text in self.draft.texts.items()
            if path not in (self.source, self.target)
        )

    def moved_text(self) -> str:
        entries = PythonImports(self.leaving.unit).entries
        splices = {
            Splice(*entry.module_node.byte_range, self._respelled(entry.imported.module))
            for entry in entries
            if self.leaving.holds(entry.node.start_byte) and entry.imported.module.startswith(".")
        }
        return self.leaving.text(splices)

    def runs_on_loading(self, use: Use) -> bool:
        return late_block(use.token) is None

    def redirect_importers(self) -> None:
        for unit in self.draft.units(PYTHON):
            if unit.path == self.source:
                continue
            file = PythonFile(self.draft, unit)
            for entry in file.imports.entries:
                is_named = entry.imported.name in (self.name, WILDCARD)
                if is_named and file.source_of(entry) == self._old:
                    self._redirect(file, entry)
            self._mark_uses_through_wildcard(file)
            splices = self._redirect_chains(file)
            if splices := [*splices, *file.imports.splices()]:
                self.draft.edit(unit.path, splices)
                self.importers.append(unit.path)

    def _mark_uses_through_wildcard(self, file: PythonFile) -> None:
        """Marks `old.run` where no import names `old`, so that a wildcard must have brought it."""
        stem, imports = posixpath.basename(self._old), [e.imported for e in file.imports.entries]
        has_wildcard = any(imported.name == WILDCARD for imported in imports)
        if has_wildcard and all(imported.local != stem for imported in imports):
            pattern = rf"(?<![\w.]){re.escape(stem)}\.{self.name}\b"
            for match in re.finditer(pattern.encode(), file.unit.source.data):
                self.draft.mark("import", file.unit.path, match.start())

    def _redirect(self, file: PythonFile, entry: Entry) -> None:
        path, imported = file.unit.path, entry.imported
        if path == self.target:
            if imported.alias:
                raise self.clash(imported.alias)
            return
        new = imported._replace(module=self._like(imported.module, path), name=self.name)
        if imported.name == self.name:
            file.imports.replace(entry, new)
        elif self.name not in file.unit.scope.names and not self._is_hidden_from_wildcard():
            stem = posixpath.basename(base_of(path))
            passes_on = path.endswith("__init__.py") or any(
                re.search(rf"\b{re.escape(stem)} import (?:\*|\(|.*\b{self.name}\b)", text)
                for text in self.draft.texts.values()
            )
            if passes_on or is_taken(file.unit, self.name, file.imports):
                file.imports.add(new, entry)

    def _is_hidden_from_wildcard(self) -> bool:
        """With `__all__`, the source either leaves the name out or imports it back."""
        return self.name.startswith("_") or "__all__" in self.leaving.unit.scope.names

    def _redirect_chains(self, file: PythonFile) -> list[Splice]:
        """Respells names such as `old.run`, and drops the imports that only they used."""
        text = file.unit.source.text
        chains = list(file.chains(self.name))
        moved = [c for c in chains if c.steps[-1][1] == self._old and text(c.member) == self.name]
        splices = []
        for chain in moved:
            assert chain.member is not None
            start = chain.steps[0][0].start_byte
            if (prefix := self._prefix(file, chain)) is None:
                self.draft.mark("import", file.unit.path, start)
                return []
            splices.append(Splice(start, chain.member.start_byte, prefix))
        for entry in {chain.entry for chain in moved}:
            is_used = any(c.entry == entry and c not in moved for c in chains)
            if not is_used and not file.unit.path.endswith("__init__.py"):
                file.imports.drop(entry)
        return splices

    def _prefix(self, file: PythonFile, chain: Chain) -> str | None:
        """What stands before the name from now on. The file gets the import for that."""
        imports, old = file.imports, chain.entry.imported
        if file.unit.path == self.target:
            return ""
        module = self._like(old.module, file.unit.path)
        package, last = split_module(module)
        choices = [(Imported(module, self.name), "")]
        if last and (old.name or old.alias):
            choices.insert(0, (Imported(package, last) if package else Imported(last), f"{last}."))
        elif last and not module.startswith("."):
            choices.insert(0, (Imported(module), f"{module}."))
        for new, prefix in choices:
            bound = [e.imported for e in imports.entries if e.imported.local == new.local]
            is_shared = bool(bound) and not any(i.name or i.alias for i in (new, *bound))
            if new in bound or is_shared or not is_taken(file.unit, new.local, imports):
                imports.add(new._replace(is_type=old.is_type), chain.entry)
                return prefix
        return None

    def connect(self) -> None:
        draft, graph = self.draft, python_graph(self.draft)
        source = PythonFile(draft, draft.unit(self.source))
        target = PythonFile(draft, draft.unit(self.target))
        is_used = bool(self.uses_in(source.imports, {self.name}))
        loaded: list[str] = []
        for entry in source.imports.entries:
            if entry.imported.module == FUTURE:
                target.imports.add(entry.imported)
        for imported, is_from_source in self.needed:
            base = find_base(imported.module, target.folder, draft.layout)
            loads = [] if base is None or imported.is_type else [*target.loaded_with(base)]
            chain = graph.chain(loads, [self.target, self.source] if is_used else [self.target])
            # The source took part in any such cycle before, and it worked.
            if self.is_new_file and not is_from_source:
                target.imports.add(imported)
            elif not (chain and self._import_late(target, imported)):
                if chain and chain[-1] == self.target:
                    raise self.cycle([self.target, *chain])
                target.imports.add(imported)
                loaded += loads
        if is_used:
            back = Imported(self._module_name(self._new, self.source), self.name)
            chain = graph.chain([*source.loaded_with(self._new), *loaded], [self.source])
            if not chain:
                source.imports.add(back)
            elif not self._import_late(source, back):
                raise self.cycle(
                    [self.source, self.target, *(step for step in chain if step != self.target)]
                )
        for file in (source, target):
            draft.edit(file.unit.path, file.imports.splices())
        draft.commit()
        self._check_result(is_used)

    def _check_result(self, is_imported_back: bool) -> None:
        draft = self.draft
        may_be_new = not (self.is_new_file or self._had_cycle)
        if may_be_new and (cycle := python_graph(draft).cycle_through(self.target)):
            raise self.cycle(cycle)
        if not (is_imported_back or self.importers):
            self.mark_if_never_loaded()
        names = [self.name, *(need.imported.local for need in self.needed)]
        for roots in ([], [""]):
            module = absolute_name(self._old, posixpath.dirname(self.source), draft.layout, roots)
            leftovers.mark_names(draft, {f"{module}.{name}": "" for name in names})

    def _import_late(self, file: PythonFile, imported: Imported) -> bool:
        uses = self.uses_in(file.imports, {imported.local})
        return import_late(self.draft, file.imports, imported, uses)

    def _respelled(self, module: str) -> str:
        """A module that the source names, as the target must name it."""
        layout, folder = self.draft.layout, posixpath.dirname(self.target)
        base = find_base(module, posixpath.dirname(self.source), layout)
        if base is None or find_base(module, folder, layout) == base:
            return module
        relative = relative_name(base, folder, layout) if module.startswith(".") else None
        return relative or self._module_name(base, self.target)

    def _like(self, written: str, path: str) -> str:
        """The target's name for a file that called the source `written`."""
        layout, folder = self.draft.layout, posixpath.dirname(path)
        if written.startswith("."):
            name = relative_name(self._new, folder, layout)
        else:
            root = root_of(written, folder, layout)
            name = absolute_name(self._new, folder, layout, [] if root is None else [root])
        return name or self._module_name(self._new, path)

    def _module_name(self, base: str, path: str) -> str:
        """A new file writes its imports as the source does."""
        imports = PythonImports(self.draft.unit(path))
        model = imports if imports.entries else PythonImports(self.leaving.unit)
        if name := model.module_name(base, self.draft.layout, posixpath.dirname(path)):
            return name
        raise ToolError(
            f"Nothing was moved: no import leads from {self.draft.shown(path)} to "
            f"{display_path(base)}. Choose a file with a valid name, inside a package."
        )


def _check_not_rebound(unit: SourceUnit, name: str) -> None:
    if re.search(rf"(?m)^\s*global\b.*\b{name}\b", unit.source.data.decode()):
        raise ToolError(
            f"Nothing was moved: a function assigns `{name}` through `global`, which an import "
            "would not see. Keep it in one file with all its users."
        )
