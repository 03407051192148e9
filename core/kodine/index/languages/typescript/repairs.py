"""Rewrites valid TypeScript that the grammar refuses, and keeps every offset as it is."""

import re

_REFUSED = re.compile(
    # With no semicolon before it, a generic call signature reads as type arguments.
    rb"[\w>\])}](?:[ \t\r]*(?://.*|/\*(?:[^*]|\*(?!/))*+\*/)?\n)++[ \t]*(?P<signature>[ \t])<\w"
    rb"|[<,]\s*+(?P<variance>in out|in|out) (?=[A-Z])"
    rb"|export (?P<type_only>type) \*"
    rb"|\((?P<parameter>any|string|number|boolean|symbol|object)\) =>"
)
_FILLERS = {"signature": b";", "variance": b" ", "type_only": b" ", "parameter": b"_"}


def repaired(source: bytes, has_markup: bool) -> bytes:
    shown = bytearray(source)
    for found in _REFUSED.finditer(source):
        kind = found.lastgroup or ""
        if not (has_markup and kind == "signature"):
            start, end = found.span(kind)
            shown[start:end] = _FILLERS[kind] * (end - start)
    return bytes(shown)
