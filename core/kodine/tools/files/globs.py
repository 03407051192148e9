"""File globs as people write them: `*.py`, `src/**/*.{ts,tsx}`, `*.ts,*.tsx`, `!*.md`."""

import os
import re
from collections.abc import Callable, Collection, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames

_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_SEPARATOR = re.compile(r"\s*[,;|]\s*(?![^\[]*\])|\s+(?=[*!])")
_MAY_HOLD_SEPARATOR = re.compile(r"[,;|\s]")
_ESCAPED_BRACKETS = re.compile(r"(\\\[[^\\]*\\\])")
_MAX_FORMS = 100
_MAX_STARS = 12


def glob_forms(pattern: str) -> list[str]:
    """The single globs of a list, with their braces expanded."""
    parts = (part for form in _expanded(pattern) for part in _SEPARATOR.split(form))
    return list(dict.fromkeys(filter(None, parts)))


def _expanded(pattern: str) -> list[str]:
    forms = [_with_slashes(pattern.strip())]
    while braces := _BRACES.search(forms[0]):
        if len(forms) > _MAX_FORMS:
            raise ToolError(f"The glob has over {_MAX_FORMS} alternatives. Use a simpler one.")
        form = forms.pop(0)
        head, tail = form[: braces.start()], form[braces.end() :]
        forms += (head + choice + tail for choice in braces[1].split(","))
        forms.sort(key=lambda other: not _BRACES.search(other))
    return forms


def _with_slashes(pattern: str) -> str:
    """On Windows a backslash parts names, unless it escapes a pair of brackets."""
    parts = _ESCAPED_BRACKETS.split(pattern)
    parts[::2] = map(pathnames.with_slashes, parts[::2])
    return "".join(parts)


def glob_filter(pattern: str | None, files: Sequence[str], *bases: Path) -> Callable[[str], bool]:
    """A test of absolute paths. A glob with a slash may be relative to any of `bases`.

    Brackets and commas are plain characters where one of `files` has them in its name.
    """
    if not pattern:
        return lambda path: True
    prefixes = [pathnames.join(base, "") for base in dict.fromkeys(bases)]
    whole, forms = _expanded(pattern), glob_forms(pattern)
    if not forms or (set(forms) != set(whole) and _fits_a_file(whole, files, prefixes)):
        forms = whole
    return _filter(forms, pattern, files, prefixes)


def _fits_a_file(forms: list[str], files: Sequence[str], prefixes: list[str]) -> bool:
    """Whether what looks like a list is one glob, for a name with a comma or a space in it."""
    try:
        fits = _filter([form.removeprefix("!") for form in forms], "", files, prefixes)
    except ToolError:
        return False
    return any(map(fits, filter(_MAY_HOLD_SEPARATOR.search, files)))


def _filter(
    forms: list[str], pattern: str, files: Sequence[str], prefixes: list[str]
) -> Callable[[str], bool]:
    bracketed = {name for file in files if "[" in file for name in file.split("/") if "[" in name}
    wanted: list[str] = []
    unwanted: list[str] = []
    for form in forms:
        glob = form.removeprefix("!").removeprefix("./")
        if os.path.normcase(glob).startswith(os.path.normcase(prefixes[-1])):
            glob = glob[len(prefixes[-1]) :]
        (unwanted if form.startswith("!") else wanted).append(_escaped(glob, bracketed))
    is_wanted, is_unwanted = _matcher(wanted, pattern), _matcher(unwanted, pattern)

    def matches(path: str) -> bool:
        names = [path[len(prefix) :] for prefix in prefixes if path.startswith(prefix)]
        if wanted and not any(map(is_wanted, names)):
            return False
        return not (unwanted and any(map(is_unwanted, names)))

    return matches


def _escaped(glob: str, names: Collection[str]) -> str:
    """The glob, with brackets escaped in each segment that then matches one of the names."""
    segments = glob.split("/")
    for number, segment in enumerate(segments):
        literal = segment.replace("[", "[[]")
        if "[" in segment and any(fnmatchcase(name, literal) for name in names):
            segments[number] = re.sub(r"[\[\]]", r"\\\g<0>", segment)
    return re.sub(r"^[#!]", r"\\\g<0>", "/".join(segments))


def _matcher(globs: list[str], pattern: str) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    if any(glob.replace("**", "*").count("*") > _MAX_STARS for glob in globs):
        raise ToolError(f"The glob has over {_MAX_STARS} stars. Use a simpler one.")
    try:
        return GitIgnoreSpec.from_lines(globs).match_file
    except re.error as error:
        raise ToolError(
            f"{pattern!r} is not a valid glob ({error.msg}), and no file has those brackets in "
            f"its path. Check the name with {mention('list_files')}."
        ) from error
    except ValueError as error:
        raise ToolError(f"{pattern!r} is not a valid glob. Write one such as `*.py`.") from error
