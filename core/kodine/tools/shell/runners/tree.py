"""The folders and files that one call of run_tests looks at, each read once."""

import os
import re
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from pathspec import GitIgnoreSpec

from kodine.workspace.listing import ALWAYS_SKIPPED

MAX_FOLDERS = 20_000
_MAX_CHARACTERS = 20_000_000
_OTHERS_CODE = {*ALWAYS_SKIPPED, "site-packages", "vendor", "testdata", "bower_components"}
_BUILD_OUTPUT = {"build", "dist", "target"}
_BUILD_FILES = {
    *("package.json", "Cargo.toml", "pom.xml", "build.gradle", "build.gradle.kts"),
    *("pyproject.toml", "setup.py"),
}


class Tree:
    """A project's files, without dependencies and build output. Its methods block."""

    def __init__(
        self, root: Path, cwd: Path, search_path: str, may_read: Callable[[Path], bool]
    ) -> None:
        self.root = root
        self.cwd = cwd
        """The call's `working_dir`."""
        self.search_path = search_path
        """The PATH that commands get."""
        self.may_read = may_read
        self.is_cut_short = False
        """Whether a search stopped at MAX_FOLDERS."""
        self._listings: dict[Path, dict[Path, list[str]]] = {}
        self._texts: dict[Path, str] = {}

    def text(self, file: Path) -> str:
        """The start of a file, which is empty if there is no such file."""
        if file not in self._texts:
            try:
                self._texts[file] = start_of(file) if os.path.isfile(file) else ""
            except OSError:
                self._texts[file] = ""
        return self._texts[file]

    def folders_up(self, folder: Path) -> list[Path]:
        """`folder`, then each above it that is in the project."""
        top = self.root if folder.is_relative_to(self.root) else self.cwd
        return [folder, *(up for up in folder.parents if up.is_relative_to(top))]

    def listing(self, top: Path) -> dict[Path, list[str]]:
        """The names of the files in `top` and in each folder below it, outer folders first."""
        if top not in self._listings:
            self._listings[top] = self._walk(top)
        return self._listings[top]

    def files(self, top: Path, *suffixes: str) -> list[Path]:
        listed = self.listing(top).items()
        return [up / name for up, names in listed for name in names if name.endswith(suffixes)]

    def _walk(self, top: Path) -> dict[Path, list[str]]:
        found: dict[Path, list[str]] = {}
        # A caller may well work in a folder that git ignores.
        heeds_git = top.is_relative_to(self.root) and not self._is_ignored(top)
        for parent, folders, files in os.walk(top):
            if len(found) == MAX_FOLDERS:
                self.is_cut_short = True
                break
            here = Path(parent)
            if here != top and ("pyvenv.cfg" in files or (heeds_git and self._is_ignored(here))):
                folders.clear()
                continue
            skipped = _OTHERS_CODE | (_BUILD_OUTPUT if _BUILD_FILES.intersection(files) else set())
            folders[:] = sorted(n for n in folders if n not in skipped and not n.startswith("."))
            found[here] = sorted(files)
        return found

    def _is_ignored(self, folder: Path) -> bool:
        relative = folder.relative_to(self.root).as_posix()
        return folder != self.root and self._ignored.match_file(f"{relative}/")

    @cached_property
    def _ignored(self) -> GitIgnoreSpec:
        try:
            return GitIgnoreSpec.from_lines(self.text(self.root / ".gitignore").splitlines())
        except ValueError:
            return GitIgnoreSpec.from_lines([])


def start_of(file: Path) -> str:
    with file.open(encoding="utf-8-sig", errors="replace") as stream:
        return stream.read(_MAX_CHARACTERS)


def has(folder: Path, *names: str) -> bool:
    """Whether `folder` holds a file with any of these names."""
    return any(os.path.isfile(folder / name) for name in names)


def matches_glob(pattern: str, path: str) -> bool:
    """Matches as package managers and test frameworks do, with `*`, `**` and `{a,b}`."""

    def translate(token: re.Match[str]) -> str:
        if token[0].startswith("{") and len(token[0]) > 1:
            return f"(?:{'|'.join(map(re.escape, token[0][1:-1].split(',')))})"
        wildcards = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}
        return wildcards.get(token[0], re.escape(token[0]))

    return re.fullmatch(re.sub(r"\*\*/?|\{[^{}]*\}|.", translate, pattern), path) is not None
