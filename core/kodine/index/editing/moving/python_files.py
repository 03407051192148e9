"""Makes Python's imports and dotted names follow a module or a package that moves."""

import posixpath
import re
import sys
from collections.abc import Mapping

from tree_sitter import Node

from kodine.index.editing.edits import Relocation, Splice
from kodine.index.editing.imports.python import (
    absolute_name,
    base_of,
    find_base,
    is_package,
    relative_name,
    root_of,
    split_module,
)
from kodine.index.editing.imports.statements import Entry, Imported
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import is_taken, outer_uses
from kodine.index.editing.moving.python_modules import (
    PYTHON,
    Chain,
    PythonFile,
    missing_packages,
    python_graph,
)
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path


class PythonMove:
    """The edits to all Python files. `moves` holds the new path of each file that moves."""

    def __init__(self, draft: Draft, relocation: Relocation, moves: Mapping[str, str]) -> None:
        self.draft, self.relocation = draft, relocation
        self.old, self.new = relocation.old, relocation.new
        if not relocation.is_folder:
            self.old, self.new = base_of(self.old), base_of(self.new)
        self._packages = missing_packages(draft, relocation.old, relocation.new)
        self.after = draft.layout_after({**{path: path for path in self._packages}, **moves})
        self.word = posixpath.basename(self.old)
        self._importers: list[str] = []

    def rewrite(self) -> None:
        for unit in self.draft.units(PYTHON):
            if _FileRewrite(self, unit).run():
                self._importers.append(self.relocation.moved(unit.path))
        for path in self._packages:
            self.draft.create(path)
        name = posixpath.basename(self.new)
        if name != self.word and name in sys.stdlib_module_names:
            folder = posixpath.dirname(self.new)
            if absolute_name(self.new, folder, self.after, [""]) == name:
                self.draft.gaps.append(f"the standard library has a module `{name}` too")

    def mark_cycles(self) -> None:
        """An importer now runs the `__init__.py` of the new package, which may import it in turn.

        Call it after the files have moved.
        """
        graph, layout = python_graph(self.draft), self.draft.layout
        entered = set(upwards(posixpath.dirname(self.new))) - set(upwards(self.old))
        for package in sorted(folder for folder in entered if is_package(folder, layout)):
            start = posixpath.join(package, "__init__.py")
            for path in self._importers:
                if not path.startswith(f"{package}/") and graph.chain([start], [path]):
                    self._mark_first_to_load(start, path)

    def _mark_first_to_load(self, package_file: str, path: str) -> None:
        """Marks a file's import of what has moved, unless it loaded that package before too."""
        file = PythonFile(self.draft, self.draft.unit(path))
        loading = [
            (e, base) for e, base in file.on_loading() if package_file in file.loaded_with(base)
        ]
        if loading and all(f"{base}/".startswith(f"{self.new}/") for _, base in loading):
            self.draft.mark("cycle", path, loading[0][0].statement.start_byte)

    def moved(self, base: str) -> str:
        if self.relocation.is_folder:
            return self.relocation.moved(base)
        return self.new if base == self.old else base

    def dotted_names(self, before: Layout) -> dict[str, str]:
        """The old name of what moves, with its new one."""
        old = absolute_name(self.old, posixpath.dirname(self.old), before, [""])
        new = absolute_name(self.new, posixpath.dirname(self.new), self.after, [""])
        shorter = absolute_name(self.old, posixpath.dirname(self.old), before)
        return {name: new or "" for name in (old, shorter) if name and name != new}

    def is_imported(self, path: str) -> bool:
        """Whether any import holds the name of this file. If none does, it is run as a script."""
        stem = re.escape(posixpath.basename(base_of(path)))
        pattern = re.compile(rf"(?m)^\s*(?:from|import) (?:.*\([^)]*|.*)\b{stem}\b")
        return any(pattern.search(text) for text in self.draft.texts.values())

    def is_reached_through(self, path: str, name: str) -> bool:
        """Whether another file may take a name from this one, as `mock.patch("a.name")` does."""
        stem = re.escape(posixpath.basename(base_of(path)))
        pattern = re.compile(rf"\b{stem}(?:\.| import (?:\([^)]*|[^\n]*)\b){name}\b")
        return any(stem in text and pattern.search(text) for text in self.draft.texts.values())


class _FileRewrite:
    def __init__(self, move: PythonMove, unit: SourceUnit) -> None:
        self._move, self._draft, self._unit = move, move.draft, unit
        self._file = PythonFile(move.draft, unit)
        self._imports = self._file.imports
        self._new_folder = posixpath.dirname(move.relocation.moved(unit.path))
        self._splices: list[Splice] = []
        self._respelled: dict[str, str] = {}
        """By its base, the new dotted name of each module that a plain `import` names."""

    def run(self) -> bool:
        """Whether the file changes."""
        plain = [e for e in self._imports.entries if not (e.imported.name or e.imported.alias)]
        for entry in self._imports.entries:
            if (source := self._file.source_of(entry)) is not None:
                self._follow(entry, source)
                self._check_search_path(entry, source)
            else:
                self._follow_unindexed(entry)
        chains = list(self._file.chains(self._move.word))
        if self._respelled:
            heads = {entry.imported.local for entry in plain}
            chains += [chain for head in sorted(heads) for chain in self._file.chains(head)]
        for chain in chains:
            self._follow_chain(chain)
        self._splices += self._imports.splices()
        self._draft.edit(self._unit.path, self._splices)
        return bool(self._splices)

    def _follow(self, entry: Entry, source: str) -> None:
        imported, moved = entry.imported, self._move.moved
        inner = self._file.module_of(entry) if imported.name else None
        if inner is not None and moved(inner) != posixpath.join(moved(source), imported.name):
            self._follow_submodule(entry, moved(inner))
            return
        name = self._name(moved(source), imported.module)
        if name is None or (name.startswith(".") and not imported.name):
            self._draft.mark("import", self._unit.path, entry.statement.start_byte)
        elif name == imported.module:
            return
        elif imported.name:
            self._imports.replace(entry, imported._replace(module=name))
        elif imported.alias or self._may_bind(name.partition(".")[0]):
            self._splices.append(Splice(*entry.module_node.byte_range, name))
            self._respelled |= {} if imported.alias else {source: name}
        else:
            self._draft.mark("import", self._unit.path, entry.statement.start_byte)

    def _check_search_path(self, entry: Entry, source: str) -> None:
        """A script finds modules in its own folder, and so can lose one that it is parted from."""
        move, folder, written = self._move, self._file.folder, entry.imported.module
        if written.startswith(".") or is_package(folder, self._draft.layout):
            return
        if root_of(written, folder, self._draft.layout) != folder:
            return
        name = self._name(move.moved(source), written)
        root = root_of(name, self._new_folder, move.after) if name else None
        if root in (None, self._new_folder):
            return
        if root != move.relocation.moved(folder) or not move.is_imported(self._unit.path):
            shown = display_path(move.relocation.moved(self._unit.path))
            self._draft.gaps.append(
                f"{shown} imported from its own folder, so Python's search path may have to follow"
            )

    def _follow_unindexed(self, entry: Entry) -> None:
        """For an ignored, generated or compiled module in one of the project's packages."""
        imported = entry.imported
        package, rest, base = imported.module, "", None
        while base is None:
            package, last = split_module(package)
            if not (package and last):
                return
            rest = f".{last}{rest}"
            base = find_base(package, self._file.folder, self._draft.layout)
        name = self._name(self._move.relocation.moved(base), package)
        if name == package:
            return
        if name is None or not imported.name:
            self._draft.mark("import", self._unit.path, entry.statement.start_byte)
        else:
            module = name + (rest[1:] if name.endswith(".") else rest)
            self._imports.replace(entry, imported._replace(module=module))

    def _follow_submodule(self, entry: Entry, new: str) -> None:
        """For `from package import module`."""
        imported = entry.imported
        package, last = split_module(self._name(new, imported.module) or "")
        if not last:
            # No relative import gives a package to the files inside it.
            package, last = split_module(self._absolute(new, imported.module) or "")
        if not last:
            self._draft.mark("import", self._unit.path, entry.statement.start_byte)
            return
        alias = "" if imported.local == last else imported.local
        if alias and not imported.alias and self._rename(imported.name, last):
            alias = ""
        follower = Imported(package, last) if package else Imported(last)
        self._imports.replace(entry, follower._replace(alias=alias, is_type=imported.is_type))

    def _rename(self, old: str, new: str) -> bool:
        """Gives a module's new name to its uses, unless the old one has to stay."""
        path = self._unit.path
        if path.endswith("__init__.py") or is_taken(self._unit, new, self._imports):
            return False
        binding = [entry for entry in self._imports.entries if entry.imported.local == old]
        uses = outer_uses(self._draft.navigator, self._imports, {old})
        is_plain = all(use.node.type == "identifier" for use in uses)
        if not is_plain or len({entry.imported for entry in binding}) > 1:
            return False
        if self._move.is_reached_through(path, old):
            return False
        self._splices += [Splice(use.start, use.end, new) for use in uses]
        return True

    def _follow_chain(self, chain: Chain) -> None:
        """Respells the longest start of a dotted name that no longer leads to its module."""
        moved, imported = self._move.moved, chain.entry.imported
        is_plain = not (imported.name or imported.alias)
        for at, (node, base) in reversed(list(enumerate(chain.steps))):
            outer = chain.steps[at - 1][1] if at else None
            if outer is None:
                # The module may have moved, or this file may have moved out of its reach.
                found = find_base(imported.local, self._new_folder, self._move.after)
                is_broken = is_plain and (moved(base) != base or found != base)
            else:
                is_broken = moved(base) != posixpath.join(moved(outer), posixpath.basename(base))
            if is_broken:
                self._respell(chain, node, base)
                return
        head = imported.local
        is_unbound = is_plain and not any(
            self._respelled.get(self._file.source_of(e) or "", head).partition(".")[0] == head
            for e in self._imports.entries
            if e.imported.local == head
        )
        if is_unbound:
            self._imports.add(Imported(self._unit.source.text(chain.steps[-1][0])), chain.entry)

    def _respell(self, chain: Chain, node: Node, base: str) -> None:
        imported = chain.entry.imported
        name = self._absolute(self._move.moved(base), imported.module)
        if name is None or not self._may_bind(name.partition(".")[0]):
            self._draft.mark("import", self._unit.path, node.start_byte)
            return
        if name != self._unit.source.text(node):
            self._splices.append(Splice(*node.byte_range, name))
        elif not self._respelled and not (imported.name or imported.alias):
            # Only the root of the package has changed, so the import still binds this name.
            return
        if not any(f"{other}.".startswith(f"{name}.") for other in self._respelled.values()):
            self._imports.add(Imported(name, is_type=imported.is_type), chain.entry)

    def _may_bind(self, head: str) -> bool:
        """Whether a plain `import` may bind this name."""
        binding = [e.imported for e in self._imports.entries if e.imported.local == head]
        if binding:
            return not any(imported.name or imported.alias for imported in binding)
        return not is_taken(self._unit, head, self._imports)

    def _name(self, base: str, written: str) -> str | None:
        """The name for a module's new place that is most like the one that was written."""
        after, folder = self._move.after, self._new_folder
        if find_base(written, folder, after) == base:
            return written
        if written.startswith("."):
            return relative_name(base, folder, after) or self._absolute(base, written)
        return self._absolute(base, written) or relative_name(base, folder, after)

    def _absolute(self, base: str, written: str) -> str | None:
        names = (written, *(entry.imported.module for entry in self._imports.entries))
        absolute = (name for name in names if not name.startswith("."))
        roots = (root_of(name, self._file.folder, self._draft.layout) for name in absolute)
        known = [self._move.relocation.moved(root) for root in roots if root is not None]
        return absolute_name(base, self._new_folder, self._move.after, known)
