"""Reads the code cells of a Jupyter notebook as one Python module, in their places in the JSON."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing
from functools import lru_cache
from textwrap import dedent
from typing import TYPE_CHECKING

from tree_sitter import Tree

from kodine.index.facts import Definition
from kodine.index.languages.python import PYTHON
from kodine.index.languages.python.binder import PythonBinder
from kodine.index.languages.python.cells import ESCAPE, Cell, read_notebook, unescaped
from kodine.index.languages.python.conventions import PythonConventions
from kodine.index.languages.python.support import PythonSupport
from kodine.index.resolver.conventions import Fault
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.excerpts import Excerpt
from kodine.index.syntax.language import Language
from kodine.index.syntax.parsing import parse
from kodine.index.syntax.source import Source
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.project import Project

_ESCAPE_OR_IMAGE = re.compile(rb"\\[\\ntrf]|(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{300,}")
_notebook = lru_cache(maxsize=2)(read_notebook)


class NotebookBinder(PythonBinder):
    """Its file's text has spaces for the JSON inside cells, since Python's rules read that text."""

    def __init__(self, unit: SourceUnit) -> None:
        self.json = unit.source.data
        self.notebook = _notebook(self.json)
        plain = bytearray(_without_escapes(self.json))
        for cell in () if self.notebook.fault else self.notebook.cells:
            plain[cell.start - 1] = plain[cell.end] = ord(" ")
            for escape in ESCAPE.finditer(self.json, cell.start, cell.end):
                start, end = max(escape.start(), escape.end(1)), escape.end()
                plain[start:end] = re.sub(rb'[",]', b" ", self.json[start:end])
                if escape[1] == b'\\"':
                    # With two quotes, a string's content has one on either side.
                    plain[escape.start()] = ord('"')
        unit.source = Source(bytes(plain))
        super().__init__(unit)

    def read(self) -> None:
        super().read()
        # A cell that could not be parsed is left out of the tree, with a mark in its place.
        is_left_out = any(node.type == "break_statement" for node in self.unit.root.children)
        self.unit.has_error |= is_left_out or self.notebook.fault is not None

    def signature(self, declaration: Declaration) -> str:
        return super().signature(declaration).replace('""', '"').rstrip()

    def documentation(self, declaration: Declaration) -> str:
        return super().documentation(declaration).replace('""', '"')


class NotebookConventions(PythonConventions):
    """A rename changes only letters, which is safe inside JSON. No other edit is."""

    def edit_obstacle(self, symbol: Declaration) -> str:
        return "is in a notebook's JSON"

    def faults(self, unit: SourceUnit, changed: tuple[int, int]) -> list[Fault]:
        binder = unit.binder
        assert isinstance(binder, NotebookBinder)
        if binder.notebook.fault is not None:
            return [Fault(*binder.notebook.fault)]
        found = []
        for cell in binder.notebook.cells:
            is_changed = cell.start <= changed[1] and changed[0] <= cell.end
            for line, message in _faults_of(cell, binder.json) if is_changed else ():
                first, last = unit.source.lines_at([cell.start, cell.end])
                found.append(Fault(min(first + line - 1, last), message))
        return found


class NotebookSupport(PythonSupport):
    """Notebooks of format 4 with a Python kernel."""

    binder = NotebookBinder
    conventions_class = NotebookConventions

    def __init__(self, language: Language) -> None:
        super().__init__(language)
        self.rules = support_of(PYTHON)

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        """A cell that cannot be parsed is left out, so that it harms no other."""
        cells = _notebook(source).cells
        excerpt = _excerpt(source, cells, ())
        tree = parser(excerpt.program)
        if tree.root_node.has_error:
            broken = [cell for cell in cells if parser(_code_of(cell, source)).root_node.has_error]
            excerpt = _excerpt(source, cells, broken)
            tree = parser(excerpt.program)
        return excerpt.placed(tree)

    def unescaped(self, source: bytes) -> bytes:
        return _without_escapes(source)

    def skim(self, source: str) -> tuple[Sequence[Definition], Sequence[str]] | None:
        return None

    def repeats(self, unit: SourceUnit) -> None:
        return None

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        """For a symbol of a Python file, that language has given the same already."""
        return super().other_names(symbol, project) if symbol.unit.syntax is self else ()


def _without_escapes(source: bytes) -> bytes:
    """It blanks the data of images too, which would fill the index with words."""
    return _ESCAPE_OR_IMAGE.sub(lambda m: m[0] if m[0] == b"\\\\" else b" " * len(m[0]), source)


def _excerpt(source: bytes, cells: Iterable[Cell], broken: Collection[Cell]) -> Excerpt:
    """All that is not in a code cell becomes a comment."""
    excerpt = Excerpt(source)
    for cell in cells:
        excerpt.replace(cell.start, b"#")
        if cell in broken:
            excerpt.add(b"\nbreak")
            excerpt.replace(cell.end, b" ")
        else:
            # The statement keeps an indented cell out of the last cell's block.
            excerpt.add(b"\npass\n")
            _add_cell(excerpt, cell, source)
        excerpt.add(b"\n")
    excerpt.replace(len(source), b"#")
    return excerpt


def _add_cell(excerpt: Excerpt, cell: Cell, source: bytes) -> None:
    for reading, start, end, stands_for in cell.parts:
        if reading == "code":
            for escape in ESCAPE.finditer(source, start, end):
                excerpt.copy(escape.start())
                excerpt.replace(escape.end(), unescaped(escape))
            excerpt.copy(end)
        else:
            excerpt.add(stands_for)
            # A word that lies in no token is a possible use of anything.
            excerpt.replace(end, b"#" if reading == "text" else b" ")


def _code_of(cell: Cell, source: bytes) -> bytes:
    """The Python of one cell. IPython lets a whole cell be indented."""
    code = b"".join(
        ESCAPE.sub(unescaped, source[start:end]) if reading == "code" else stands_for
        for reading, start, end, stands_for in cell.parts
    )
    return dedent(code.decode()).encode()


def _faults_of(cell: Cell, source: bytes) -> list[Fault]:
    with closing(parse(PYTHON, "cell.py", _code_of(cell, source).lstrip(b" \t"))) as unit:
        return support_of(PYTHON).conventions().faults(unit, (0, len(unit.source.data)))
