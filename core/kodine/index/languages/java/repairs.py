"""Rewrites valid Java that the grammar refuses, and keeps every offset and line as it is."""

import re

_BLANKED = re.compile(
    # An annotation on the dots of a variadic parameter.
    rb"((?:@[\w.]++(?:\([^()\n]*\))?\s*+)++)\.\.\."
    # An import of a module.
    rb"|^(import\s+module\s[\w.\s]+;)"
    # A modifier in a pattern.
    rb"|\bcase\s+(final)\s"
    # All but the last of several unnamed patterns, and the qualifier of a record pattern.
    rb"|\bcase\s+((?:[\w.]+\s+_\s*,\s*)+)"
    rb"|\bcase\s+((?:\w+\.)+)\w+\s*\(",
    re.MULTILINE,
)
_LATE_CONSTRUCTOR = re.compile(rb"[;}]\s*+(?://.*+\s*+)*+\b(?:(s)uper|(t)his)\s*\(")
_ESCAPED_CHARACTER = re.compile(rb"'((?:\\u+005[cC]|\\)(?:\\u+[0-9a-fA-F]{4}|.))'")


def repaired(source: bytes) -> bytes:
    shown = bytearray(source)
    for pattern, filler in (
        (_BLANKED, b" "),
        (_LATE_CONSTRUCTOR, b"_"),
        (_ESCAPED_CHARACTER, b"0"),
    ):
        for found in pattern.finditer(source):
            start, end = found.span(found.lastindex or 0)
            shown[start:end] = re.sub(rb"[^\r\n]", filler, source[start:end])
    return bytes(shown)
