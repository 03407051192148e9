"""Cuts a top-level definition out of one file, and pastes it into another."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice, spliced
from kodine.index.editing.extents import extent_of
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import Span
from kodine.index.editing.symbol_edits import edit_symbol
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.paths import display_path
from kodine.workspace.text import has_raw_bytes


class Cut(NamedTuple):
    """The text that leaves a file: its definitions with their comments, and the gaps by them."""

    unit: SourceUnit
    spans: Sequence[Span]

    def holds(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self.spans)

    @property
    def rest(self) -> list[Span]:
        """The spans of all that stays."""
        edges = [0, *(edge for span in self.spans for edge in span), len(self.unit.source.data)]
        return list(zip(edges[::2], edges[1::2], strict=True))

    def deletions(self) -> list[Splice]:
        return [Splice(start, end, "") for start, end in self.spans]

    def text(self, splices: Iterable[Splice] = ()) -> str:
        """The definitions after some edits, with line feeds only."""
        pieces, splices = [], list(splices)
        for start, end in self.spans:
            inner = [
                Splice(s.start - start, s.end - start, s.text)
                for s in splices
                if start <= s.start < end
            ]
            data = self.unit.source.data[start:end]
            pieces.append(spliced(data.decode(), data, inner).replace("\r\n", "\n").strip())
        return gap_in(self.unit).join(pieces)


def cut(draft: Draft, declarations: Sequence[Declaration], *, in_namespace: bool = False) -> Cut:
    """Raises ToolError unless each of them is a statement of its own at the top level."""
    unit, spans = declarations[0].unit, list[Span]()
    for declaration in sorted(declarations, key=lambda found: found.offset):
        if extent_of(declaration).node.parent != unit.root and not in_namespace:
            raise ToolError(
                f"`{declaration.name}` is declared inside a condition or a group, at "
                f"{display_path(unit.path)}:{declaration.line}, and cannot be moved by itself. "
                "Give it a statement of its own first."
            )
        symbol = draft.navigator.summarized(declaration.symbol)
        start, end, _ = edit_symbol(draft.navigator, symbol, declaration.line, "delete", "").splice
        if spans and start <= spans[-1][1]:
            start = spans.pop()[0]
        spans.append((start, end))
    leaving = Cut(unit, spans)
    if "\ufffd" in leaving.text() and has_raw_bytes(draft.texts[unit.path]):
        raise ToolError(
            f"{display_path(unit.path)} is not UTF-8, and the definition holds bytes that another "
            "file might read differently. Convert the file first."
        )
    return leaving


def pasted(unit: SourceUnit, text: str, at: int | None = None) -> Splice:
    """Puts definitions at the start of a line, or else at the end of the file."""
    if at is not None:
        return Splice(at, at, text + gap_in(unit))
    data = unit.source.data
    end = len(data.rstrip())
    return Splice(end, len(data), gap_in(unit) * bool(end) + text + "\n")


def gap_in(unit: SourceUnit) -> str:
    """What stands between two definitions."""
    return "\n\n\n" if unit.path.endswith((".py", ".pyi", ".pyw")) else "\n\n"


def licence_of(unit: SourceUnit, end: int) -> str:
    """The notice among the comments before `end`, for a new file that gets some of this one."""
    notices = [
        block.strip()
        for block in re.split(r"\n\n(?=\S)", unit.source.between(0, end).replace("\r\n", "\n"))
        if re.search(r"(?i)copyright|licen[cs]e", block) and not block.startswith("#!")
    ]
    return f"{notices[0]}\n\n" if notices else ""
