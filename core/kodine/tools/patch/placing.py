"""Finds the one place in a file that each hunk means. It never guesses between two."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from itertools import islice, takewhile

from kodine.errors import ToolError
from kodine.tools.files.nearest import nearest_lines
from kodine.tools.patch.hunks import Hunk
from kodine.workspace.text import scrub

_MOST_MATCHES = 2000
_LINES_NAMED = 20


def comparable(line: str) -> str:
    """Any line ending matches any other, and a byte that is not UTF-8 matches its stand-in."""
    return scrub(line.removesuffix("\n").removesuffix("\r")).removeprefix("\ufeff")


class _Lines:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        places = defaultdict(list)
        for index, line in enumerate(self.lines):
            places[line].append(index)
        return places

    def has_at(self, wanted: list[str], start: int) -> bool:
        return start >= 0 and self.lines[start : start + len(wanted)] == wanted

    def find(self, wanted: list[str]) -> list[int]:
        rarest = min(range(len(wanted)), key=lambda n: len(self._places.get(wanted[n], ())))
        starts = (place - rarest for place in self._places.get(wanted[rarest], ()))
        return list(islice((s for s in starts if self.has_at(wanted, s)), _MOST_MATCHES))


class Placer:
    """Takes one file's hunks in order. Places are line indexes in the file as it was."""

    def __init__(self, name: str, lines: Sequence[str]) -> None:
        self._name, self._exact = name, _Lines([comparable(line) for line in lines])
        self._count = self._drift = self._reached = 0
        self.notes: list[str] = []

    @cached_property
    def _trimmed(self) -> _Lines:
        return _Lines([line.rstrip() for line in self._exact.lines])

    def place(self, hunk: Hunk) -> int:
        self._count += 1
        wanted = [comparable(line.text) for line in hunk.old]
        start = self._match(hunk, wanted) if wanted else self._insertion_point(hunk)
        if hunk.header.start is not None:
            self._drift = start - hunk.header.start
        self._reached = start + len(wanted) - _context_lines(hunk, from_end=True)
        return start

    def _match(self, hunk: Hunk, wanted: list[str]) -> int:
        lead, stated = _context_lines(hunk, from_end=False), hunk.header.start
        for start in () if stated is None else (stated + self._drift, stated):
            if start + lead >= self._reached and self._exact.has_at(wanted, start):
                return start
        if hunk.at_end and self._exact.has_at(wanted, len(self._exact.lines) - len(wanted)):
            return len(self._exact.lines) - len(wanted)
        starts = self._exact.find(wanted)
        if not starts and (starts := self._trimmed.find([line.rstrip() for line in wanted])):
            self.notes.append(f"{self._subject} matched only with trailing spaces ignored.")
        if not starts:
            nearest = nearest_lines("\n".join(self._exact.lines), "\n".join(wanted))
            raise ToolError(f"{self._subject} does not match the file. {nearest}")
        if len(starts) < _MOST_MATCHES:
            starts = [start for start in starts if start + lead >= self._reached] or starts
            starts = self._first_below_anchors(hunk, starts) if len(starts) > 1 else starts
        if len(starts) > 1:
            raise self._ambiguous(starts)
        return starts[0]

    def _first_below_anchors(self, hunk: Hunk, starts: list[int]) -> list[int]:
        # git's heading is the last function above the hunk, which may hold several matches.
        anchored = self._anchored(hunk) if hunk.header.start is None else []
        return _first_from_each(anchored, starts) or starts

    def _anchored(self, hunk: Hunk) -> list[int]:
        """The lines that the innermost anchor may mean."""
        places: list[int] = []
        for depth, anchor in enumerate(hunk.header.anchors):
            close = [n for n, line in enumerate(self._exact.lines) if anchor in line]
            found = [n for n in close if self._exact.lines[n].strip() == anchor] or close
            places = _first_from_each(places, found) if depth else found
        return places

    def _insertion_point(self, hunk: Hunk) -> int:
        """For a hunk that only adds, and so has nothing to match."""
        header, length = hunk.header, len(self._exact.lines)
        if header.start is not None and length:
            if 0 <= header.start + self._drift <= length:
                return header.start + self._drift
            raise ToolError(
                f"{self._subject} goes after line {header.start}, but the file has {length} "
                "lines. Add context lines."
            )
        if hunk.at_end or not header.anchors or not length:
            return length
        places = self._anchored(hunk)
        if not places:
            nearest = nearest_lines("\n".join(self._exact.lines), header.anchors[-1])
            raise ToolError(f"{self._subject} has an @@ line that is not in the file. {nearest}")
        if len(places) > 1:
            raise self._ambiguous(places)
        return places[0] + 1

    def _ambiguous(self, starts: list[int]) -> ToolError:
        lines = ", ".join(str(start + 1) for start in starts[:_LINES_NAMED])
        more = " and more" * (len(starts) > _LINES_NAMED)
        return ToolError(
            f"{self._subject} fits at lines {lines}{more}. Add context lines to single one out."
        )

    @property
    def _subject(self) -> str:
        return f"Hunk {self._count} of {self._name}"


def _context_lines(hunk: Hunk, from_end: bool) -> int:
    lines = hunk.lines[::-1] if from_end else hunk.lines
    return len(list(takewhile(lambda line: line.sign == " ", lines)))


def _first_from_each(origins: list[int], places: list[int]) -> list[int]:
    firsts = {bisect_left(places, origin) for origin in origins}
    return [places[first] for first in sorted(firsts) if first < len(places)]
