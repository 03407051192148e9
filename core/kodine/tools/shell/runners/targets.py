"""What a caller asks to run: a file, a folder, a test's name, or a line in a test."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from kodine.errors import ToolError
from kodine.workspace.recipient import mention
from kodine.workspace.system import pathnames, shares

MAX_TARGET_LENGTH = 2000
_PLACE = re.compile(r"(.+?):(\d{1,9})(?::\d+)?")
_LOOKS_LIKE_A_FILE = re.compile(r"(?:[A-Za-z]:/)?[\w./@+-]+\.(?:py|[cm]?[jt]sx?|rs|go|java|kt)")


@dataclass(frozen=True)
class Target:
    """One target. Without a path it is a bare name, which any file may hold."""

    text: str
    """As the caller wrote it."""
    path: Path | None = None
    """A file or folder that exists, with links resolved."""
    name: str = ""
    line: int | None = None
    pattern: str = ""
    """A regular expression that stands for `name`, where a test's title is computed."""

    @property
    def is_folder(self) -> bool:
        return self.path is not None and self.path.is_dir()

    def contains(self, other: "Target") -> bool:
        """Whether the other target lies inside this one. A runner may still leave it out."""
        if self.path is None or other.path is None or not other.path.is_relative_to(self.path):
            return False
        return not self.name or (self.path == other.path and is_within(other.name, self.name))

    def is_among(self, tests: Iterable[tuple[str, str]]) -> bool:
        """Whether one of these tests, each a file and a name, belongs to this target."""
        if self.path is None:
            return False
        own = f"{self.path.as_posix()}/"
        return any(
            f"{file}/".startswith(own) and (not self.name or is_within(name, self.name))
            for file, name in tests
        )


def is_within(name: str, outer: str) -> bool:
    """Whether `name` is the test `outer`, one of its cases, or a test in that class."""
    return name == outer or name.startswith((f"{outer}::", f"{outer}["))


def is_acceptable(text: str) -> bool:
    return text.isprintable() and len(text) <= MAX_TARGET_LENGTH and not text.startswith(("-", "@"))


def check_target(text: str) -> None:
    if not is_acceptable(text):
        raise ToolError(
            f"test_target must be one file or test name of at most {MAX_TARGET_LENGTH} "
            f"characters, not an option. To pass options, use {mention('run_command')}."
        )


def parse_target(text: str, folders: Iterable[Path]) -> Target:
    """Reads `path`, `path::name`, `path:line` or `name`. A path may start at any of `folders`."""
    forms: list[tuple[str, str, int | None]] = [(text, "", None)]
    for separator in ("::", " > "):
        file, found, name = text.partition(separator)
        if found:
            forms.append((file, name, None))
    if place := _PLACE.fullmatch(text):
        forms.append((place[1], "", int(place[2])))
    for folder in folders:
        for file, name, line in forms:
            # In `tests::adds`, `tests` is a Rust module, though a folder has that name too.
            exists = os.path.isfile if name or line else os.path.exists
            if file and not shares.is_closed(folder / file) and exists(folder / file):
                return Target(text, (folder / file).resolve(), name, line)
    return Target(text, name=text)


def missing_file(target: Target) -> str | None:
    """The file that a bare name seems meant to be, if it has the form of a source file's path."""
    file = re.sub(r"(?::\d+)+$", "", pathnames.with_slashes(target.text.partition("::")[0]))
    return file if target.path is None and _LOOKS_LIKE_A_FILE.fullmatch(file) else None


def escaped(name: str) -> str:
    """A regular expression for `name` itself, in the syntax that Go and JavaScript share."""
    return re.sub(r"[\\.+*?()\[\]{}^$|]", r"\\\g<0>", name)


def is_meant_as_pattern(name: str) -> bool:
    return re.search(r"\.\*|\||^\^|\$$", name) is not None
