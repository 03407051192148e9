"""The symbol at a place that a server has named."""

import re
from collections.abc import Sequence
from pathlib import Path

from kodine.index.extraction import outline
from kodine.index.facts import Definition, Symbol
from kodine.index.languages import language_of
from kodine.index.lsp.translation import Document, Site

WORD = re.compile(r"[\w$]+")


class SymbolDescriber:
    """Reads each file once. Its methods block."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._documents: dict[str, Document] = {}
        self.outlines: dict[str, Sequence[Definition]] = {}
        """A server's, for files that have no grammar here."""

    def document(self, path: str) -> Document:
        if path not in self._documents:
            self._documents[path] = Document.read(self._root, path)
        return self._documents[path]

    def symbol(self, site: Site) -> Symbol:
        """Some servers point at a definition's name, and others at its start."""
        path, line, column = site
        document = self.document(path)
        word = WORD.search(document.line(line), column - 1)
        name = word[0] if word else ""
        on_line = [found for found in self._outline(path) if found.line == line]
        named = [found for found in on_line if found.column == column or found.name == name]
        is_at_start = not document.line(line)[: column - 1].strip()
        if found := named or (on_line if is_at_start else []):
            return Symbol(path, found[0])
        if (line, column) == (1, 1):
            return Symbol(path, Definition(Path(path).stem, "", "module", 1, 1, 1, 1, ""))
        signature = document.signature(line)
        return Symbol(path, Definition(name, "", "variable", line, column, line, line, signature))

    def around(self, site: Site) -> str:
        """The qualified name of the innermost definition that spans the line."""
        spanning = (d for d in self._outline(site.path) if d.start_line <= site.line <= d.end_line)
        names = [found.qualified_name for found in spanning if found.kind != "variable"]
        return names[-1] if names else ""

    def _outline(self, path: str) -> Sequence[Definition]:
        if path not in self.outlines:
            language, data = language_of(path), self.document(path).text.encode()
            self.outlines[path] = outline(language, path, data).definitions if language else ()
        return self.outlines[path]
