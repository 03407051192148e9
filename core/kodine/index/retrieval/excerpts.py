"""Picks the lines of a passage that say most about a query, within a size."""

from collections.abc import Sequence
from typing import NamedTuple

from kodine.index.retrieval.matching import Matcher
from kodine.index.retrieval.passages import Passage
from kodine.index.terms import split_words
from kodine.workspace.text import one_line

_MAX_LINE_CHARACTERS = 200
_USUAL_LINE_CHARACTERS = 100
_MAX_LINES_SCORED = 2000
_REPEAT_DECAY = 0.5
"""A term counts for so much less on each further line that is picked for it."""
_CONTEXT = (1, -1, 2, 3, -2, 4, 5, -3)
"""The distances at which lines beside the matching ones are added, while there is room."""


class Line(NamedTuple):
    """One line of an excerpt."""

    number: int
    text: str

    def __str__(self) -> str:
        return f"{self.number}\t{self.text}"


def excerpt(passage: Passage, matcher: Matcher, size: int) -> list[Line]:
    """The whole passage if it fits in `size` characters, else its best lines and their context."""
    own = [n for first, last in passage.spans for n in range(first, last + 1)]
    filled = [n for n in own if passage.file_lines[n - 1].strip()][:_MAX_LINES_SCORED]
    raw = {number: passage.file_lines[number - 1].rstrip() for number in filled}
    matching = _by_relevance(raw, matcher)
    head = [passage.definition.line] if passage.definition else []
    # The best few lines get their context before the weaker matches get a place.
    order = [*head, *_with_context(matching[:3], _CONTEXT[:2]), *matching]
    order += [*_with_context(matching, _CONTEXT), *filled]
    margin = min((len(line) - len(line.lstrip()) for line in raw.values()), default=0)
    width = min(_MAX_LINE_CHARACTERS, max(_USUAL_LINE_CHARACTERS, size // 2))
    lines = []
    for number in dict.fromkeys(number for number in order if number in raw):
        line = Line(number, _shown(raw[number][margin:], matcher, width))
        size -= len(str(line)) + 1
        if size < 0:
            break
        lines.append(line)
    return sorted(lines)


def _with_context(numbers: Sequence[int], distances: Sequence[int]) -> list[int]:
    return [number + distance for distance in (0, *distances) for number in numbers]


def _by_relevance(lines: dict[int, bytes], matcher: Matcher) -> list[int]:
    """The lines that hold a term of the query. One that only repeats a better line goes back."""
    terms = {number: list(matcher.term_counts(split_words(lines[number]))) for number in lines}
    best_first = sorted(filter(terms.get, terms), key=lambda n: -matcher.weight_of(terms[n]))
    share: dict[str, float] = {}
    gains = {}
    for number in best_first:
        gains[number] = sum(matcher.weight_of([t]) * share.get(t, 1) for t in terms[number])
        share.update({term: share.get(term, 1) * _REPEAT_DECAY for term in terms[number]})
    return sorted(gains, key=lambda number: -gains[number])


def _shown(line: bytes, matcher: Matcher, width: int) -> str:
    """Of a long line, the part around its best word."""
    text = line.decode(errors="replace")
    if len(text) > width:
        words = dict.fromkeys(split_words(line))
        best = max(words, key=lambda w: matcher.weight_of(matcher.term_counts([w])), default=b"")
        start = max(0, text.find(best.decode(errors="replace")) - width // 2)
        end = start + width
        text = "…" * (start > 0) + text[start:end] + "…" * (end < len(text))
    return one_line(text)
