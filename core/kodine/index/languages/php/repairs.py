"""Rewrites valid PHP that the grammar refuses, and keeps every offset as it is.

Names are read from the file itself, so the parser may be shown any letters in their place.
"""

import re

from kodine.index.syntax.scoped_binder import blanked

# Each pattern's group is replaced by the bytes beside it, and padded with spaces.
_REFUSED = (
    (rb"\\\{[^{}]*(,)\s*\}", b""),  # use A\{B,};
    (rb"\bdefault\s*(,)\s*=>", b""),
    (rb"\((void)\)", b"bool"),
    (rb"[(,]\s*(final)\s", b""),
    (rb"(?<![\w$])(b)<<<", b""),
    (rb"\bswitch\s*\([^{;]*\)\s*[{:]\s*(;)", b""),
    (rb"\binsteadof\s+([\w\\,\s]*[,\\])", b""),  # The grammar takes one word.
    (rb"(?:[(,\]/]\s*|\n\s*)(readonly)\s+(?:[\w\\?|&]+\s+)&?\$", b"public"),
    (rb"\byield\s+(from)\b", b"from"),
    (rb"\bdeclare\s*\(([^()\n]*)\)\s*;", b"ticks=1"),
    (rb"\$\w+(->)\d", b""),  # In "$a->1", the arrow is text.
    (rb"\b(__halt_compiler\s*\(\s*\)\s*;?)", b"?>"),
)
# Where a keyword is a plain name. Each pattern's group is its first letter.
_NAMES = (
    rb"\b(e)num\b(?!\s+\w+\s*(?:[:{]|implements\b))",
    rb"\$\{([a-z])\w*[}[]",  # "${list}"
    rb"\$\w+\[([a-z])\w*\]",  # "$row[class]"
    rb"[(,]\s*([a-z])\w*\s*:(?!:)",  # f(list: 1)
    rb"(?<![\w\\])(?!namespace\\)([a-z])\w*\\[a-z_]",  # Match\Rule
    rb"\bas\s+(?:(?:public|protected|private)\s+)?(?!(?:public|protected|private)\b)([a-z])\w*\s*;",
    rb"\b(?=(?:string|int|float|bool|readonly|null)\s*::|(?:string|int|float|bool|readonly)\()(\w)",
    rb"(?<!new )\b(?=(?:self|parent)\()(\w)",
    rb"\b(?=(?:exit|die)\s*\(\s*(?:\w+:|\.\.\.))(\w)",
)
_EMOJI = re.compile(rb"[\xf0-\xf4][\x80-\xbf]{3}")
_ECHO = re.compile(rb"<\?=.*?(?:\?>|\Z)", re.DOTALL)
_IN_ECHO = re.compile(rb"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[][(){},;]""", re.DOTALL)


def repaired(source: bytes) -> bytes:
    shown = bytearray(_EMOJI.sub(b"____", source))
    for pattern, filler in (*_REFUSED, *((place, b"_") for place in _NAMES)):
        for found in re.finditer(pattern, source, re.IGNORECASE):
            if len(filler) <= len(found[1]):
                shown[slice(*found.span(1))] = filler + blanked(found[1][len(filler) :])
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
