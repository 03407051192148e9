"""Finds where two versions of a text differ."""

from bisect import bisect_left
from difflib import SequenceMatcher
from itertools import accumulate

from kodine.index.checks.findings import Span

_MAX_DIFFED_LINES = 3000


def shared_ends(before: bytes, after: bytes) -> tuple[int, int]:
    """How many bytes two texts share at their start, and then at their end."""
    head = _shared_length(before, after)
    return head, _shared_length(before[head:][::-1], after[head:][::-1])


def changed_lines(before: bytes, after: bytes, head: int, tail: int) -> tuple[list[Span], ...]:
    """The runs of whole lines that differ, in the old text and in the new."""
    start = before.rfind(b"\n", 0, head) + 1
    rest_of_line = before.find(b"\n", len(before) - tail) + 1 or len(before)
    tail = len(before) - rest_of_line
    sides = [text[start : len(text) - tail].splitlines(keepends=True) for text in (before, after)]
    if max(map(len, sides)) > _MAX_DIFFED_LINES:
        return [(start, len(before) - tail)], [(start, len(after) - tail)]
    old_at, new_at = (list(accumulate(map(len, lines), initial=start)) for lines in sides)
    runs = [
        run for run in SequenceMatcher(None, sides[0], sides[1]).get_opcodes() if run[0] != "equal"
    ]
    old_spans = [(old_at[first], old_at[last]) for _, first, last, _, _ in runs]
    new_spans = [(new_at[first], new_at[last]) for _, _, _, first, last in runs]
    return old_spans, new_spans


def _shared_length(first: bytes, second: bytes) -> int:
    lengths = range(1, min(len(first), len(second)) + 1)
    return bisect_left(lengths, True, key=lambda length: first[:length] != second[:length])
