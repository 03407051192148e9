"""File globs as people write them: `*.py`, `src/**/*.{ts,tsx}`, `!*.md`."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from kodine.errors import ToolError

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_MAX_FORMS = 100
_MAX_STARS = 12


def glob_forms(pattern: str) -> list[str]:
    """`pattern` with its braces expanded."""
    forms = [pattern.strip().removeprefix("./")]
    while braces := _BRACES.search(forms[0]):
        if len(forms) > _MAX_FORMS:
            raise ToolError(f"The glob has over {_MAX_FORMS} alternatives. Use a simpler one.")
        form = forms.pop(0)
        head, tail = form[: braces.start()], form[braces.end() :]
        forms += (head + choice + tail for choice in braces[1].split(","))
        forms.sort(key=lambda other: not _BRACES.search(other))
    return forms


def glob_filter(pattern: str | None, *bases: Path) -> Callable[[str], bool]:
    """A test of absolute paths. A glob with a slash may be relative to any of `bases`."""
    if not pattern:
        return lambda path: True
    from pathspec import GitIgnoreSpec

    if pattern.replace("**", "*").count("*") > _MAX_STARS:
        raise ToolError(f"The glob has over {_MAX_STARS} stars. Use a simpler one.")
    prefixes = [os.path.join(base, "") for base in dict.fromkeys(bases)]
    excludes = pattern.startswith("!")
    forms = glob_forms(pattern.removeprefix("!").removeprefix(prefixes[-1]))
    try:
        spec = GitIgnoreSpec.from_lines(re.sub(r"^#", r"\#", form) for form in forms)
    except ValueError as error:
        raise ToolError(f"{pattern!r} is not a valid glob. Write one such as `*.py`.") from error

    def matches(path: str) -> bool:
        names = (path[len(prefix) :] for prefix in prefixes if path.startswith(prefix))
        return any(map(spec.match_file, names)) != excludes

    return matches
