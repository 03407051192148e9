"""Rewrites valid PHP that the grammar refuses, and keeps every offset as it is."""

import re

_REFUSED = re.compile(
    rb"\\\{[^{}]*(?P<last_comma>,)\s*\}"
    rb"|\b(?P<enum_as_name>enum)\b(?!\s+\w+\s*(?:[:{]|implements\b))"
    rb"|\((?P<void_cast>void)\)"
    rb"|[(,]\s*(?P<final_parameter>final)\s"
    rb"|\b__halt_compiler(?P<halt>\(\);)",
    re.IGNORECASE,
)
_FILLERS = {
    "last_comma": b" ",
    "enum_as_name": b"Name",
    "void_cast": b"bool",
    "final_parameter": b"     ",
    "halt": b" ?>",
}
_ECHO = re.compile(rb"<\?=.*?(?:\?>|\Z)", re.DOTALL)
_IN_ECHO = re.compile(rb"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[][(){},;]""", re.DOTALL)


def repaired(source: bytes) -> bytes:
    shown = bytearray(source)
    for found in _REFUSED.finditer(source):
        kind = found.lastgroup or ""
        shown[slice(*found.span(kind))] = _FILLERS[kind]
    for echo in _ECHO.finditer(source):
        # `<?= $a, $b ?>` becomes two statements.
        depth = 0
        for token in _IN_ECHO.finditer(source, *echo.span()):
            depth += (token[0] in (b"(", b"[", b"{")) - (token[0] in (b")", b"]", b"}"))
            if not depth and token[0] == b";":
                break
            if not depth and token[0] == b",":
                shown[token.start()] = ord(";")
    return bytes(shown)
