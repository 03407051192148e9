"""Wildcard patterns: `*` is any run, `?` is one character, and everything else is literal."""

import re
from functools import lru_cache


def matches(pattern: str, text: str) -> bool:
    """A trailing ` *` is optional, so `git status *` matches a bare `git status`."""
    if pattern == "*" or _compile(pattern).fullmatch(text):
        return True
    return pattern.endswith(" *") and matches(pattern[:-2], text)


def matches_path(pattern: str, path: str) -> bool:
    """As in a glob, `**/` also matches no folder at all."""
    return any(_compile(form).fullmatch(path) for form in _path_forms(pattern))


def is_absolute(pattern: str) -> bool:
    """Whether a path or a pattern starts from the top of the file system, or of a drive."""
    return pattern.startswith("/") or (pattern[:1].isalpha() and pattern[1:3] in (":/", ":\\"))


def matches_everything(pattern: str) -> bool:
    return pattern in ("*", "**", "**/*")


@lru_cache(maxsize=4096)
def _path_forms(pattern: str) -> tuple[str, ...]:
    head, separator, tail = pattern.partition("**/")
    if not separator:
        return (pattern,)
    return tuple(head + folders + rest for folders in ("", "*/") for rest in _path_forms(tail))


@lru_cache(maxsize=4096)
def _compile(pattern: str) -> re.Pattern[str]:
    first, *rest = (re.escape(part).replace(r"\?", ".") for part in pattern.split("*"))
    if rest:
        # Atomic groups keep matching linear, however many stars a pattern has.
        first += "".join(f"(?>.*?{part})" for part in rest[:-1]) + ".*" + rest[-1]
    return re.compile(first, re.DOTALL)
