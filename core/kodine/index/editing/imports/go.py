"""Go's import declarations, and the import path of a folder."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence

from tree_sitter import Node

from kodine.index.editing.edits import Splice
from kodine.index.editing.imports.statements import Entry, Imported, ImportList
from kodine.index.resolver.layout import Layout
from kodine.index.resolver.settings import upwards
from kodine.index.syntax.binder import parts

_MODULE = re.compile(r'^\s*module\s+"?([^\s"]+)', re.MULTILINE)


class GoImports(ImportList):
    """Each line of a group counts as a statement."""

    def _read(self) -> Iterator[Entry]:
        for declaration in self.unit.root.children:
            for child in parts(declaration) if declaration.type == "import_declaration" else ():
                is_group = child.type == "import_spec_list"
                for spec in parts(child) if is_group else [child]:
                    for path in parts(spec.child_by_field_name("path"))[:1]:
                        alias = self.source.text(spec.child_by_field_name("name"))
                        imported = Imported(self.source.text(path), alias=alias)
                        yield Entry(imported, spec, spec if is_group else declaration, path)

    def word(self, imports: Sequence[Imported]) -> str:
        return f"import {_spec(imports[0])}"

    def _lines(self, imports: Iterable[Imported], beside: Node | None = None) -> list[str]:
        if beside is None or beside.type == "import_spec":
            return [_spec(imported) for imported in imports]
        return super()._lines(imports)

    def _block(self, imports: Sequence[Imported]) -> str:
        if len(imports) == 1:
            return self.word(imports)
        lines = super()._block(imports).split("\n")
        return "import (\n" + "".join(f"\t{line}\n" if line else "\n" for line in lines) + ")"

    def _removals(self, statements: Sequence[Node]) -> list[Splice]:
        """A group that loses all its lines goes too."""
        outermost: dict[Node, None] = {}
        for statement in statements:
            group = statement.parent if statement.type == "import_spec" else None
            is_emptied = group is not None and set(parts(group)) <= set(statements)
            outermost[group.parent if group and group.parent and is_emptied else statement] = None
        return super()._removals(list(outermost))

    def rank(self, imported: Imported) -> int:
        return int("." in imported.module.partition("/")[0])

    def header_end(self) -> int:
        return self.package_name.end_byte if self.package_name else 0

    @property
    def package_name(self) -> Node | None:
        clauses = (node for node in self.unit.root.children if node.type == "package_clause")
        return next((name for clause in clauses for name in parts(clause)), None)


def import_path(folder: str, layout: Layout) -> str | None:
    """None if no go.mod covers the folder."""
    for home in upwards(folder):
        if module := _MODULE.search(layout.text(posixpath.join(home, "go.mod")) or ""):
            return posixpath.join(module[1], folder.removeprefix(home).strip("/")).rstrip("/")
    return None


def _spec(imported: Imported) -> str:
    return f'{imported.alias} "{imported.module}"'.lstrip()
