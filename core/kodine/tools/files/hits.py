"""The lines that a search found, from ripgrep's output or from exact matches, and their report."""

import io
import os
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from kodine.tools.files.matching import Match
from kodine.workspace.files import is_too_large
from kodine.workspace.text import SNIFF_BYTES, Encoding, is_utf8, scrub

MAX_COLUMNS = 250
RIPGREP_FORMAT = (
    *("--null", "--with-filename", "--no-heading", "--line-number", "--column"),
    *("--no-context-separator", f"--max-columns={MAX_COLUMNS}", "--max-columns-preview"),
)
_COLUMNS_BEFORE = 80
_MOST_LINES_OF_MATCH = 20
_CUT_MARK = re.compile(r" \[\.\.\. (\d+ more match(es)?|omitted end of long line)\]$")


@dataclass
class FileHits:
    """One file's lines that start a match, continue one or lie near one, by their numbers."""

    lines: dict[int, bytes] = field(default_factory=dict)
    columns: dict[int, int] = field(default_factory=dict)
    """Where the first match on a line starts, in bytes from 1. Each entry is one hit."""
    last_lines: dict[int, int] = field(default_factory=dict)
    """Where a hit ends, if the search can span lines."""

    @classmethod
    def of(cls, text: str, matches: Iterable[Match], context: int) -> "FileHits":
        hits, lines = cls(), text.removesuffix("\n").split("\n")
        starts = [0, *accumulate(len(line) + 1 for line in lines[:-1])]
        for match in matches:
            first = bisect_right(starts, match.start)
            last = max(bisect_right(starts, match.end - 1), hits.last_lines.get(first, first))
            hits.last_lines[first] = last
            for number in range(max(first - context, 1), min(last + context, len(lines)) + 1):
                if number not in hits.lines:
                    hits.lines[number] = _excerpt(lines[number - 1], 0)
            if first not in hits.columns:
                hits.lines[first] = _excerpt(lines[first - 1], match.start - starts[first - 1])
                hits.columns[first] = 1
        return hits

    def text_at(self, number: int) -> str:
        return _CUT_MARK.sub("…", self.lines[number].decode(errors="replace").removesuffix("\r"))


def parse_hits(output: bytes, searched: Path) -> dict[str, FileHits]:
    """Reads what ripgrep prints in RIPGREP_FORMAT. The keys are absolute paths."""
    start = re.escape(os.fsencode(searched.as_posix()))
    # Remarks about binary files come between the rows, and a file name may hold a line feed.
    name = rb"%b[^\0\n]*(?:\n(?!%b)[^\0\n]*)*" % (start, start)
    by_file: defaultdict[bytes, FileHits] = defaultdict(FileHits)
    for path, number, column, text in re.findall(
        rb"(?m)^(%b)\0(\d+)(:(?:\d+:)?|-)(.*)\n" % name, output
    ):
        hits = by_file[path]
        hits.lines[int(number)] = text
        if column != b"-":
            hits.columns[int(number)] = int(column[1:-1] or 1)
    return {os.fsdecode(path): hits for path, hits in by_file.items()}


class HitPrinter:
    """Renders hits in order as `path:line:text`, each line once, and keeps them as data."""

    def __init__(self, context: int) -> None:
        self._context = context
        self._printed: tuple[str, int] = ("", 0)
        self.data: list[dict[str, Any]] = []

    def render(self, path: str, name: str, hits: FileHits, first: int) -> str:
        if path != self._printed[0]:
            _decode_as_declared(path, hits)
        _bring_match_into_view(path, hits, first)
        last = hits.last_lines.get(first, first)
        shown_last = min(last, first + _MOST_LINES_OF_MATCH - 1)
        end = last + self._context if shown_last == last else shown_last
        near = [n for n in range(first - self._context, end + 1) if n in hits.lines]
        text = "\n".join(hits.text_at(number) for number in range(first, shown_last + 1))
        self.data.append({"path": name, "line": first, "text": text})
        if hits.last_lines:
            self.data[-1]["end_line"] = last
        if self._context:
            self.data[-1]["context"] = "\n".join(map(hits.text_at, near))
        rows = []
        for number in near:
            # The next hit prints its own line and what follows it, so that lines stay in order.
            if number > first and number in hits.columns:
                break
            is_new = self._printed[0] != path or self._printed[1] < number
            if number == first or (is_new and number not in hits.columns):
                mark = ":" if first <= number <= last else "-"
                rows.append(f"{name}{mark}{number}{mark}{hits.text_at(number)}")
                self._printed = path, number
        if shown_last < last:
            rows.append(f"[The match at line {first} goes on to line {last}]")
        return "\n".join(rows)


def _decode_as_declared(path: str, hits: FileHits) -> None:
    """ripgrep prints a file's own bytes, which may be in an encoding that the file declares."""
    if all(map(is_utf8, hits.lines.values())) or is_too_large(Path(path)):
        return
    with suppress(OSError):
        name = Encoding.declared_in(Path(path).read_bytes()).name
        for number, line in hits.lines.items():
            hits.lines[number] = line.decode(name, errors="replace").encode()


def _bring_match_into_view(path: str, hits: FileHits, number: int) -> None:
    """ripgrep shows the start of a long line, so a match far along it is read from the file."""
    column = hits.columns[number]
    if column < MAX_COLUMNS - _COLUMNS_BEFORE or len(hits.lines[number]) <= MAX_COLUMNS:
        return
    with suppress(OSError), open(path, "rb") as stream:
        encoding = Encoding.of(stream.read(SNIFF_BYTES))
        stream.seek(len(encoding.mark))
        errors = "surrogateescape" if encoding.name == "utf-8" else "replace"
        with io.TextIOWrapper(stream, encoding.name, errors, newline="\n") as text:
            line = next(islice(text, number - 1, None), "").rstrip("\r\n")
        before = line.encode(errors="surrogateescape")[: column - 1]
        hits.lines[number] = _excerpt(line, len(before.decode(errors="surrogateescape")))


def _excerpt(line: str, position: int) -> bytes:
    """As much of a line as is shown, with the character at `position` in it."""
    is_in_view = len(line) <= MAX_COLUMNS or position < MAX_COLUMNS - _COLUMNS_BEFORE
    start = 0 if is_in_view else position - _COLUMNS_BEFORE
    opening = f"[from column {start + 1}] …" if start else ""
    closing = "…" if len(line) > start + MAX_COLUMNS else ""
    return scrub(opening + line[start : start + MAX_COLUMNS] + closing).encode()
