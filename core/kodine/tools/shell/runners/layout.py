"""Finds a project's suites, and the suite that owns each file."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners import cargo, go, jvm, jvm_reports, make
from kodine.tools.shell.runners.base import Suite
from kodine.tools.shell.runners.javascript import package as javascript
from kodine.tools.shell.runners.python import detection as python
from kodine.tools.shell.runners.tree import Tree

# Where one folder has several, the first is the one that runs by default.
_DETECTORS: tuple[Callable[[Tree, Path], Suite | None], ...] = (
    jvm.detect_gradle,
    jvm.detect_maven,
    javascript.detect,
    cargo.detect,
    go.detect,
    make.detect,
    python.detect,
)
SYSTEMS = "Gradle, Maven, npm, Cargo, Go, Make or Python"
# A Makefile marks no nested project: most only build documentation.
_MANIFESTS = {
    *jvm.MANIFESTS,
    *python.MANIFESTS,
    *("package.json", "pnpm-workspace.yaml", "Cargo.toml", "go.mod", "go.work"),
}
_SUFFIXES = (*jvm_reports.SUFFIXES, *javascript.SUFFIXES, ".py", ".rs", ".go")
_WORD = re.compile(r"[^\W\d]\w*")


@dataclass
class Choice:
    """The suites that have tests in a folder."""

    whole: list[Suite] = field(default_factory=list)
    partly: list[Suite] = field(default_factory=list)
    """Those that start above the folder."""
    left: list[Suite] = field(default_factory=list)
    """Those that do not run unless they are asked for."""


class Layout:
    """The suites in and above the folder of a call. Its methods block."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.unreadable: dict[Path, str] = {}
        """Folders whose build file is damaged, and what is wrong with it."""
        self._suites: dict[Path, list[Suite]] = {}
        self._owners: dict[tuple[Path, str], Suite | None] = {}
        self._choices: dict[Path, Choice] = {}
        self._test_files: dict[Path, dict[Path, Suite]] = {}

    @cached_property
    def _loose_python(self) -> Suite:
        """For Python files that no project holds."""
        return python.without_manifest(self.tree, self.tree.cwd)

    def suites_in(self, folder: Path) -> list[Suite]:
        """Those whose build file is in this very folder."""
        if folder not in self._suites:
            found = (detect(self.tree, folder) for detect in _DETECTORS)
            self._suites[folder] = sorted(filter(None, found), key=lambda s: not s.has_own_command)
        return self._suites[folder]

    def suites_below(self, top: Path) -> list[Suite]:
        """Those in the folders below `top`, outer ones first."""
        listed = self.tree.listing(top).items()
        folders = [up for up, names in listed if up != top and _MANIFESTS.intersection(names)]
        return [suite for folder in folders for suite in self._readable_suites_in(folder)]

    def owner(self, file: Path) -> Suite | None:
        """The nearest suite above a file that is written in its language."""
        key = file.parent, file.suffix
        if key not in self._owners:
            above = (s for up in self._above(file.parent) for s in self._readable_suites_in(up))
            owner = next((suite for suite in above if file.suffix in suite.suffixes), None)
            is_loose = owner is None and file.suffix == ".py"
            self._owners[key] = self._loose_python if is_loose else owner
        return self._owners[key]

    def runner_of(self, file: Path) -> Suite | None:
        """The owner of a file, or failing that the nearest script that may know how to run it."""
        owner = self.owner(file)
        for folder in self._above(file.parent):
            if folder in self.unreadable and file.suffix in javascript.SUFFIXES:
                raise ToolError(self.unreadable[folder])
            if owner and folder == owner.folder:
                break
        above = (s for up in self._above(file.parent) for s in self._readable_suites_in(up))
        return owner or next((suite for suite in above if suite.is_opaque), None)

    def nearest(self, folder: Path) -> Suite | None:
        """The first suite above a folder in which no file is named like a test."""
        above = (suite for up in self._above(folder) for suite in self.suites_in(up))
        return next((suite for suite in above if suite.suffixes or suite.is_opaque), None)

    def test_files(self, top: Path) -> dict[Path, Suite]:
        """Each file below `top` that may hold tests, with its owner."""
        if top not in self._test_files:
            owners = ((file, self.owner(file)) for file in self.tree.files(top, *_SUFFIXES))
            self._test_files[top] = {f: s for f, s in owners if s and s.is_test_file(f)}
        return self._test_files[top]

    def unowned_tests(self, top: Path) -> list[Path]:
        """JavaScript test files below `top` that have no test script above them."""
        files = self.tree.files(top, *javascript.SUFFIXES)
        named = (file for file in files if file.stem.endswith((".test", ".spec")))
        return [file for file in named if self.owner(file) is None]

    def choose(self, folder: Path) -> Choice:
        """What runs for a folder: its first suite, and the members of that suite's workspace."""
        if folder not in self._choices:
            self._choices[folder] = self._choose(folder)
        return self._choices[folder]

    def _choose(self, folder: Path) -> Choice:
        owners = self.test_files(folder)
        here = list(self.suites_in(folder))
        if folder == self.tree.cwd and self._loose_python in owners.values():
            here.append(self._loose_python)
        below = self._with_tests(self.suites_below(folder), owners)
        found = self._with_tests(here, owners)
        above = [s for s in dict.fromkeys(owners.values()) if s not in (*here, *below)]
        above = [suite for suite in above if folder.is_relative_to(suite.folder)]
        if found:
            choice = Choice(whole=found[:1])
        elif above:
            choice = Choice(partly=above)
        else:
            choice = Choice(whole=_outermost(below) or here[:1])
        for suite in below:
            if suite not in choice.whole and any(up.includes(suite) for up in choice.whole):
                choice.whole.append(suite)
        for suite in (*found, *above, *below):
            is_chosen = suite in choice.whole or suite in choice.partly
            is_covered = any(up.covers(suite) for up in (*choice.whole, *choice.left))
            # Beside another build system, a Makefile mostly calls that one.
            if not (is_chosen or is_covered or isinstance(suite, make.Make)):
                choice.left.append(suite)
        return choice

    def suites_for_name(self, name: str) -> list[Suite]:
        """The suites that may have a test of this name, going by the words in their files."""
        choice = self.choose(self.tree.cwd)
        usual = [*choice.whole, *choice.partly]
        if isinstance(next(iter(usual), None), make.Make):
            usual = [s for s in choice.left if s.folder == self.tree.cwd][:1] or usual
        everything = list(dict.fromkeys([*usual, *choice.left]))
        if len(everything) < 2:
            return everything
        words = _WORD.findall(name.partition("[")[0])
        holders = {
            suite
            for file, suite in self.test_files(self.tree.cwd).items()
            if all(word in file.as_posix() or word in self.tree.text(file) for word in words)
        }
        likely = [s for s in everything if s in holders or any(map(s.covers, holders))]
        return likely or usual

    def count_files_with(self, text: str, suffixes: tuple[str, ...]) -> int:
        files = (file for file in self.test_files(self.tree.cwd) if file.suffix in suffixes)
        return sum(text in self.tree.text(file) for file in files)

    def _with_tests(self, suites: Iterable[Suite], owners: dict[Path, Suite]) -> list[Suite]:
        owned: dict[Suite, list[Path]] = {}
        for file, suite in owners.items():
            owned.setdefault(suite, []).append(file)
        return [suite for suite in suites if suite.has_tests(owned.get(suite, []))]

    def _above(self, folder: Path) -> list[Path]:
        folders = self.tree.folders_up(folder)
        # A file outside the project is handed to the suite of the call's folder.
        return folders if len(folders) > 1 or folder == self.tree.root else [folder, self.tree.cwd]

    def _readable_suites_in(self, folder: Path) -> list[Suite]:
        """A damaged build file in some other folder must not stop every run."""
        try:
            return self.suites_in(folder)
        except ToolError as error:
            self.unreadable[folder] = str(error)
            return []


def _outermost(suites: list[Suite]) -> list[Suite]:
    """The first suite of each folder that is not inside the folder of another."""
    found: list[Suite] = []
    for suite in suites:
        if not any(suite.folder.is_relative_to(outer.folder) for outer in found):
            found.append(suite)
    return found
