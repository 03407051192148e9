"""Cuts a top-level definition out of one file, and pastes it into another."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from kodine.errors import ToolError
from kodine.index.editing.edits import Splice, spliced
from kodine.index.editing.extents import Extent, extent_of
from kodine.index.editing.imports.statements import line_end
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.names import Span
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
        extent = extent_of(declaration)
        _check_alone(declaration, extent, in_namespace=in_namespace)
        start, end = extent.doc_start, line_end(unit.source, extent.end)
        if spans and not unit.source.data[spans[-1][1] : start].strip():
            start = spans.pop()[0]
        spans.append((start, end))
    leaving = Cut(unit, [_with_a_gap(unit.source.data, *span) for span in spans])
    if "\ufffd" in leaving.text() and has_raw_bytes(draft.texts[unit.path]):
        raise ToolError(
            f"{display_path(unit.path)} is not UTF-8, and the definition holds bytes that another "
            "file might read differently. Convert the file first."
        )
    return leaving


def _check_alone(declaration: Declaration, extent: Extent, *, in_namespace: bool) -> None:
    unit, name = declaration.unit, declaration.name
    others = (found for named in declaration.parent.names.values() for found in named)
    sharing = (o.name for o in others if o.is_listed and extent.start <= o.offset < extent.end)
    if extent.node.parent != unit.root and not in_namespace:
        obstacle = "inside a condition or a group"
    elif other := next((other for other in sharing if other != name), None):
        obstacle = f"in one statement with `{other}`"
    else:
        return
    raise ToolError(
        f"`{name}` is declared {obstacle}, at {display_path(unit.path)}:{declaration.line}, and "
        "cannot be moved by itself. Give it a statement of its own first."
    )


def _with_a_gap(data: bytes, start: int, end: int) -> Span:
    """Takes in the line break, and the blank lines on one side. The wider gap stays."""
    above = data[len(data[:start].rstrip()) : start]
    below = data[end : len(data) - len(data[end:].lstrip())]
    if end + len(below) == len(data) or (start and below.count(b"\n") > above.count(b"\n")):
        is_all = start == len(above)
        return start - len(above), len(data) if is_all else end
    return start, end + below.rfind(b"\n") + 1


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
    header = unit.source.between(0, end).replace("\r\n", "\n")
    # The new file is no script, and is UTF-8.
    header = re.sub(r"(?m)^#(?:!|.*coding[:=]).*\n?", "", header)
    blocks = re.split(r"\n\n(?=\S)", header)
    notices = [block for block in blocks if re.search(r"(?i)copyright|licen[cs]e", block)]
    return f"{notices[0].strip()}\n\n" if notices else ""
