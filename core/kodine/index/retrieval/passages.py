"""Splits a file into passages, the units that are ranked: definitions, sections and other text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from kodine.index.facts import Definition
from kodine.index.syntax.declarations import CALLABLE_KINDS
from kodine.index.terms import DOCUMENT_SUFFIXES

_WINDOW_LINES = 40
"""Text outside definitions is cut into passages of about this length."""
_HEADING = re.compile(rb"(?:#{1,6}|={1,6}) +(\S.*)")
_UNDERLINE = re.compile(rb"""([=~^"'*+#-])\1{2,}\s*""")
_FENCE = (b"```", b"~~~")


@dataclass(eq=False, slots=True)
class Passage:
    """One part of a file, with the evidence that it answers a query."""

    path: str
    file_lines: Sequence[bytes]
    definition: Definition | None
    spans: list[tuple[int, int]]
    """The first and the last line of each stretch of its own text, without that of its members."""
    title: str = ""
    """The heading above it, in a document."""
    evidence: dict[str, float] = field(default_factory=dict)
    score: float = 0

    @property
    def first_line(self) -> int:
        return self.definition.start_line if self.definition else self.spans[0][0]

    @property
    def last_line(self) -> int:
        return self.definition.end_line if self.definition else self.spans[-1][1]

    @property
    def name(self) -> str:
        return self.definition.name if self.definition else self.title

    def text(self) -> bytes:
        lines = self.file_lines
        return b"\n".join([b"\n".join(lines[first - 1 : last]) for first, last in self.spans])

    def holds(self, line: int) -> bool:
        return any(first <= line <= last for first, last in self.spans)


def split_file(path: str, text: bytes, definitions: Sequence[Definition]) -> list[Passage]:
    lines = text.removesuffix(b"\n").split(b"\n")
    if path.lower().endswith(DOCUMENT_SUFFIXES):
        return list(_sections(path, lines))
    whole = Passage(path, lines, None, [(1, len(lines))])
    passages, around = [], [whole]
    # A field is shown with its class, and a namespace holds too much to be an answer.
    own = (found for found in definitions if found.kind not in ("field", "namespace"))
    for found in sorted(own, key=lambda found: (found.start_line, -found.end_line)):
        while len(around) > 1 and around[-1].last_line < found.end_line:
            around.pop()
        if _is_short_function(around[-1].definition):
            continue
        _cut_out(around[-1], found)
        around.append(Passage(path, lines, found, [(found.start_line, found.end_line)]))
        passages.append(around[-1])
    for first, last in whole.spans:
        passages += _windows(path, lines, first, last, "")
    return passages


def _is_short_function(found: Definition | None) -> bool:
    """Whether what it declares is better shown with it than apart."""
    if found is None or found.kind not in CALLABLE_KINDS:
        return False
    return found.end_line - found.start_line < _WINDOW_LINES


def _cut_out(outer: Passage, inner: Definition) -> None:
    """Takes a definition's lines from the passage around it. Definitions come in their order."""
    if not outer.spans:
        return
    first, last = outer.spans.pop()
    stretches = (first, min(last, inner.start_line - 1)), (max(first, inner.end_line + 1), last)
    outer.spans += [(start, end) for start, end in stretches if start <= end]


def _sections(path: str, lines: Sequence[bytes]) -> Iterator[Passage]:
    headings = {1: "", **dict(_headings(lines))}
    for first, following in pairwise([*headings, len(lines) + 1]):
        yield from _windows(path, lines, first, following - 1, headings[first])


def _headings(lines: Sequence[bytes]) -> Iterator[tuple[int, str]]:
    """The line and the text of each heading in Markdown, reStructuredText or AsciiDoc."""
    is_in_code, above = False, b""
    for number, line in enumerate(lines, 1):
        if line[:1] not in b"#=~^\"'*+-`":
            pass
        elif above.strip() and not is_in_code and _UNDERLINE.fullmatch(line):
            yield number - 1, above.strip().decode()
        elif line.startswith(_FENCE):
            is_in_code = not is_in_code
        elif not is_in_code and (heading := _HEADING.match(line)):
            yield number, heading[1].strip().decode()
        above = line


def _windows(
    path: str, lines: Sequence[bytes], first: int, last: int, title: str
) -> Iterator[Passage]:
    """Cuts a stretch of lines into passages, at a blank line where there is one."""
    while first <= last:
        if not lines[first - 1].strip():
            first += 1
            continue
        end = min(last, first + _WINDOW_LINES - 1)
        if end < last:
            later_half = range(end, first + _WINDOW_LINES // 2, -1)
            end = next((line for line in later_half if not lines[line].strip()), end)
        following = end + 1
        while not lines[end - 1].strip():
            end -= 1
        yield Passage(path, lines, None, [(first, end)], title)
        first = following
