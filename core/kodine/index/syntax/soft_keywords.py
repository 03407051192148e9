"""Lets a grammar accept a name that it takes for a keyword wherever it stands."""

import re
from collections.abc import Sequence

# In each, `%s` is the word. None of them matches a modifier.
_PLACES_OF_NAMES = (
    # Before punctuation or an operator, or as a loop variable.
    rb"\b(%s)(?=[ \t]*(?:[-:;,.)=?\]}&|+*/>]|![!=]|\b(?:in|of)\b))",
    # As a member, or where it is declared.
    rb"(?:\.|\b(?:val|var|fun)[ \t]+)(%s)\b",
    # As a value that ends its line.
    rb"(?:=|\breturn\b)[ \t]*(%s)[ \t\r]*\n",
)


def as_plain_names(source: bytes, words: Sequence[str]) -> bytes:
    """The source with `_` for the first letter of each of these words that stands as a name."""
    shown = bytearray(source)
    for place in _PLACES_OF_NAMES if words else ():
        for found in re.finditer(place % "|".join(words).encode(), source):
            shown[found.start(1)] = ord("_")
    return bytes(shown)
