"""Catches an overwrite that would lose the part of a file which its writer left out."""

import re

from kodine.errors import ToolError
from kodine.workspace.recipient import mention
from kodine.workspace.text import shorten, split_lines

_FEWEST_LINES_FOR_WARNING = 40
_LONGEST_PLACEHOLDER = 120
_COMMENT = re.compile(r"\s*(#|//|\{?/\*|<!--|--|;|%|[\[(]?(\.\.\.|…))")
_STANDS_FOR_TEXT = re.compile(
    r"""(\.\.\.|…).*\b(rest|remain\w*|unchanged|existing|omitted|same|previous|other)\b
    | \b(rest\ of|remaining|unchanged|existing|omitted)\b.*(\.\.\.|…)
    | \b(rest\ of|remainder\ of|remaining)\b.*\b(unchanged|the\ same|omitted|as\ before|here)\b""",
    re.VERBOSE | re.IGNORECASE,
)


def check_not_elided(name: str, old: str, new: str) -> None:
    """Refuses a shorter text with a new comment such as `# ... rest unchanged ...`."""
    if new.count("\n") >= old.count("\n"):
        return
    placeholders = _placeholders(new)
    if placeholders and len(placeholders) > len(_placeholders(old)):
        raise ToolError(
            f"Nothing was written: `{shorten(placeholders[-1], 80)}` seems to stand for text that "
            f"is to stay, but this tool replaces all of {name}. "
            f"Use {mention('edit_file')}, or give the whole text without that line."
        )


def unread_loss(old: str, new: str, lines_seen: int | None) -> str:
    """A warning if most of a file goes, and most of it was never shown. Otherwise empty."""
    total = old.count("\n")
    if lines_seen is None or total < _FEWEST_LINES_FOR_WARNING:
        return ""
    if max(lines_seen, new.count("\n")) * 2 >= total:
        return ""
    return (
        f"Warning: most of the file is gone, and {mention('read_file')} had shown you "
        f"{lines_seen:,} of its {total:,} lines. If the rest was to stay, restore it with "
        f"{mention('undo_changes')} and use {mention('edit_file')}."
    )


def _placeholders(text: str) -> list[str]:
    short = (line.strip() for line in split_lines(text) if len(line) <= _LONGEST_PLACEHOLDER)
    return [line for line in short if _COMMENT.match(line) and _STANDS_FOR_TEXT.search(line)]
