"""Which modules a Python file names, in its imports and in dotted names such as `a.b.run`."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.editing.imports.python import PythonImports, find_base, is_package
from kodine.index.editing.imports.statements import WILDCARD, Entry
from kodine.index.editing.moving.cycles import ImportGraph
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import ancestors, outer_uses
from kodine.index.languages.python.modules import module_at
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.expressions import ANY
from kodine.index.syntax.unit import SourceUnit

PYTHON = (".py", ".pyi", ".pyw")
_IS_MAIN = re.compile(rb"""__name__\s*==\s*["']__main__["']""")


class Chain(NamedTuple):
    """A dotted name that starts with an imported module."""

    entry: Entry
    """The import that binds its first name."""
    steps: list[tuple[Node, str]]
    """Each start of it that is a module, with that module's base. The shortest comes first."""
    member: Node | None
    """The name that follows the last module."""


class PythonFile:
    """One parsed file with its imports. A module is known by its base: its path with no suffix."""

    def __init__(self, draft: Draft, unit: SourceUnit) -> None:
        self.unit, self.imports = unit, PythonImports(unit)
        self.folder = posixpath.dirname(unit.path)
        self._navigator, self._layout = draft.navigator, draft.layout

    def source_of(self, entry: Entry) -> str | None:
        """The module that the statement names, if it is the project's."""
        return find_base(entry.imported.module, self.folder, self._layout)

    def module_of(self, entry: Entry) -> str | None:
        """The module that an entry imports, unless it imports a member."""
        source, name = self.source_of(entry), entry.imported.name
        return self._submodule(source, name) if source is not None and name else source

    def chains(self, word: str) -> Iterator[Chain]:
        """At least those that hold a word."""
        bound: dict[str, list[tuple[Entry, str]]] = {}
        for entry in self.imports.entries:
            if (base := self.module_of(entry)) is None:
                continue
            if not (entry.imported.name or entry.imported.alias):
                base = base.rsplit("/", entry.imported.module.count("."))[0]
            bound.setdefault(entry.imported.local, []).append((entry, base))
        data = self.unit.source.data
        names = {name for name in bound if name == word or f".{word}".encode() in data}
        for use in outer_uses(self._navigator, self.imports, names) if names else ():
            visible = [pair for pair in bound[use.name] if _reaches(pair[0], use.start)]
            if visible and use.node.type == "identifier":
                entry, base = max(visible, key=lambda pair: not pair[0].is_top_level)
                yield self._chain(entry, use.node, base)

    def loads(self) -> Iterator[str]:
        """The project's files that run when this one is imported."""
        return (path for _, base in self.on_loading() for path in self.loaded_with(base))

    def on_loading(self) -> Iterator[tuple[Entry, str]]:
        """The imports that run when this file is imported, each with the module that it loads."""
        for entry in self.imports.entries:
            if entry.imported.is_type or late_block(entry.statement):
                continue
            base = self.module_of(entry)
            if (base := self.source_of(entry) if base is None else base) is not None:
                yield entry, base

    def loaded_with(self, base: str) -> Iterator[str]:
        """A module's file, and those of its packages that are not already running."""
        if (module := module_at(base, self._layout)) and self.unit.path not in module.paths:
            yield from module.paths
        for package in set(upwards(posixpath.dirname(base))) - set(upwards(self.folder)):
            if is_package(package, self._layout):
                yield posixpath.join(package, "__init__.py")

    def _chain(self, entry: Entry, node: Node, base: str) -> Chain:
        steps = [(node, base)]
        while (holder := node.parent) is not None and holder.type == "attribute":
            member = holder.child_by_field_name("attribute")
            if (inner := self._submodule(base, self.unit.source.text(member))) is None:
                return Chain(entry, steps, member)
            node, base = holder, inner
            steps.append((node, base))
        return Chain(entry, steps, None)

    def _submodule(self, base: str, name: str) -> str | None:
        """None also where the package gives that name to something else."""
        inner = posixpath.join(base, name)
        if name == WILDCARD or module_at(inner, self._layout) is None:
            return None
        package, modules = (
            module_at(base, self._layout),
            self._navigator.resolver(self.unit).modules,
        )
        return None if package and modules.export(package, name, ANY).found else inner


def python_graph(draft: Draft) -> ImportGraph:
    """It holds until the draft's next commit."""
    return ImportGraph(
        lambda path: PythonFile(draft, unit).loads() if (unit := draft.parse(path)) else ()
    )


def late_block(node: Node) -> Node | None:
    """The outermost block around a node that does not run when its file is imported."""
    for block in reversed([above for above in ancestors(node) if above.type == "block"]):
        if (holder := block.parent) is None:
            continue
        condition = holder.child_by_field_name("condition")
        is_main = condition is not None and _IS_MAIN.fullmatch(condition.text or b"")
        if is_main or holder.type == "function_definition":
            return block
    return None


def missing_packages(draft: Draft, old: str, new: str) -> list[str]:
    """The `__init__.py` of each new folder that code from a package moves into."""
    layout = draft.layout
    created = [folder for folder in upwards(posixpath.dirname(new)) if not layout.is_folder(folder)]
    if not created or not is_package(posixpath.dirname(old), layout):
        return []
    if not is_package(posixpath.dirname(created[-1]), layout):
        return []
    return [path for folder in created if (path := f"{folder}/__init__.py") != new]


def _reaches(entry: Entry, offset: int) -> bool:
    functions = (node for node in ancestors(entry.statement) if node.type == "function_definition")
    return all(function.start_byte <= offset < function.end_byte for function in functions)
