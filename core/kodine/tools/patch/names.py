"""Works out which files the headers of a unified diff mean."""

import codecs
import re
from collections.abc import Callable

from kodine.errors import ToolError

Exists = Callable[[str], bool]

_QUOTED = re.compile(r'"((?:[^"\\]|\\[0-3][0-7]{2}|\\[abtnvfr"\\])*)"')
_TIME = re.compile(r" \d{4}-\d\d-\d\d \d\d:\d\d:\d\d.*")
# `diff -N` dates a missing file at the epoch, in the local time zone.
_EPOCH = re.compile(r"\s(1970-01-01|1969-12-31) \d\d:\d\d:00(\.0+)?( [+-]\d{4})?$")
_SIDE_COPY = re.compile(r"(\.(orig|old|new|bak)|~)$")


def unquoted(text: str) -> str:
    """git and diff quote unusual names as C does, with octal escapes for bytes."""
    quoted = _QUOTED.match(text)
    if quoted is None:
        return text
    escaped = quoted[1].encode(errors="replace")
    return (
        codecs.decode(escaped, "unicode_escape").encode("latin-1").decode(errors="surrogateescape")
    )


def header_name(line: str) -> str | None:
    """The name on a `---` or `+++` line. None for /dev/null."""
    text = line[4:].lstrip(" ")
    name = unquoted(text if text.startswith('"') else _TIME.sub("", text.split("\t")[0]).rstrip())
    return None if name in ("/dev/null", "a/dev/null", "b/dev/null") else name


def is_dated_absent(line: str) -> bool:
    return _EPOCH.search(line) is not None


def git_name(line: str) -> str | None:
    """The one file that a `diff --git` line names twice. None if it names two."""
    text = line.removeprefix("diff --git ").rstrip("\r")
    middle = len(text) // 2
    old, new = unquoted(text[:middle]), unquoted(text[middle + 1 :])
    if text[middle : middle + 1] != " ":
        return None
    return old if old == new else _shared_tail(old, new)


def meant(old: str | None, new: str | None, exists: Exists) -> tuple[str | None, str | None]:
    """The source and target, where the two header names are all that there is to go by."""
    if old is None and new is None:
        raise ToolError("A file header has /dev/null on both sides. Name the file on one.")
    if (old is None or old.startswith("a/")) and (new is None or new.startswith("b/")):
        return old and old[2:], new and new[2:]
    if old is None or new is None or old == new:
        return old, new
    if (plain := _SIDE_COPY.sub("", old)) == _SIDE_COPY.sub("", new):
        return plain, plain
    if old.removeprefix("a/") == new.removeprefix("b/"):
        return old.removeprefix("a/"), old.removeprefix("a/")
    is_move = exists(old) and not exists(new)
    if (tail := _shared_tail(old, new)) and (exists(tail) or not is_move):
        return tail, tail
    return (new, new) if exists(new) and not exists(old) else (old, new)


def _shared_tail(old: str, new: str) -> str | None:
    """As in `diff -r before after`, or with git's other prefixes."""
    tail = old.partition("/")[2]
    return tail if tail and tail == new.partition("/")[2] else None
