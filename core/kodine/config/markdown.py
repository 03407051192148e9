"""Tells the prose of a markdown text from its code."""

import re

_FENCE = re.compile(r"[ \t>]*(?:(?:[-*+]|\d+\.) +)?(`{3,}(?!.*`)|~{3,})(.*)")
_SPAN_OR_COMMENT = re.compile(
    r"(?<!`)(`{1,8})(?!`)(?:[^\n]|\n(?!\s*\n)){1,2000}?(?<!`)\1(?!`)|<!--.{0,2000}?-->", re.DOTALL
)


def without_code(text: str) -> str:
    """The text with fenced blocks, code spans and comments blanked out. Positions stay the same."""
    lines = []
    opening = ""
    for line in text.split("\n"):
        fence = _FENCE.match(line)
        lines.append(" " * len(line) if opening or fence else line)
        if fence and not opening:
            opening = fence[1]
        elif fence and fence[1].startswith(opening) and not fence[2].strip():
            opening = ""
    return _SPAN_OR_COMMENT.sub(lambda found: "`" * len(found[0]), "\n".join(lines))
