"""The package line and the imports of Java and Kotlin."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from kodine.index.editing.imports.statements import (
    WILDCARD,
    Entry,
    Form,
    Imported,
    ImportList,
    comments_end,
)
from kodine.index.syntax.binder import parts


class JvmImports(ImportList):
    """An import's `module` is all that stands before its last dot."""

    @property
    def is_java(self) -> bool:
        return self.unit.path.endswith(".java")

    @property
    def package_line(self) -> Node | None:
        kinds = ("package_declaration", "package_header")
        return next((node for node in self.unit.root.children if node.type in kinds), None)

    def _read(self) -> Iterator[Entry]:
        for statement in self.unit.root.children:
            if statement.type not in ("import_declaration", "import") or not parts(statement):
                continue
            path, *others = parts(statement)
            tokens = {child.type for child in statement.children}
            written = "".join(self.source.text(path).split())
            module, _, name = written.rpartition(".")
            if tokens & {"asterisk", WILDCARD}:
                module, name = written, WILDCARD
            alias = self.source.text(others[0]) if "as" in tokens else ""
            form: Form = "static" if "static" in tokens else "import"
            yield Entry(Imported(module, name, alias, form=form), statement, statement, path)

    def word(self, imports: Sequence[Imported]) -> str:
        first = imports[0]
        path = ".".join(filter(None, (first.module, first.name)))
        if self.is_java:
            return f"import static {path};" if first.form == "static" else f"import {path};"
        return f"import {path} as {first.alias}" if first.alias else f"import {path}"

    def rank(self, imported: Imported) -> int:
        return int(imported.form != "static")

    def header_end(self) -> int:
        kinds = ("package_declaration", "package_header", "file_annotation")
        header = [node for node in self.unit.root.children if node.type in kinds]
        if not header:
            return comments_end(self.unit)
        return header[-1].start_byte + len(self.source.text(header[-1]).rstrip().encode())
