"""unittest and Django's runner, which take dotted labels and report on the console."""

import importlib.util
import os
import re
import shlex
import sys
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import ReportingRunner, Runner, with_fallbacks
from kodine.tools.shell.runners.console import for_matching, lines, read_unittest
from kodine.tools.shell.runners.python.base import PythonSuite, left_out, project_python
from kodine.tools.shell.runners.python.pytest_runs import PytestRun
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree, has
from kodine.workspace.system import pathnames
from kodine.workspace.system.python_layout import python_on_path

_FRAME = re.compile(r'^ *File "(.+)", line (\d+)', re.MULTILINE)


class Unittest(PythonSuite):
    system = "unittest"
    lists_tests: tuple[str, ...] = ("-v",)
    """The options that have it print each test's name, which shows that each target ran."""

    def is_test_file(self, file: Path) -> bool:
        return file.name.startswith("test") or super().is_test_file(file)

    def run_all(self) -> list[Runner]:
        return [self._discovery(top, []) for top in self.import_folders()]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        runs: list[Runner] = []
        batches: dict[Path, list[Target]] = {}
        for_pytest = []
        for target in map(self.located, targets):
            if target.path is None:
                runs += self._by_name(target)
            elif self.needs_pytest(target.path):
                for_pytest.append(target)
            elif target.is_folder:
                runs += self._by_folder(target)
            else:
                batches.setdefault(self.top_of(target.path), []).append(target)
        for top, batch in batches.items():
            groups = [batch] if self.lists_tests else [[target] for target in batch]
            runs += (LabelRun(self, top, [self.label(t) for t in own], own) for own in groups)
        return runs + [PytestRun(self, for_pytest)] * bool(for_pytest)

    def program(self) -> list[str]:
        """What follows the interpreter in a command."""
        return ["-m", "unittest"]

    def import_folders(self) -> list[Path]:
        files = (f for f in self.test_files(self.folder) if "def test" in self.tree.text(f))
        return list(dict.fromkeys(map(self.top_of, files))) or [self.folder]

    def top_of(self, path: Path) -> Path:
        """The folder from which the label of a file starts: the nearest that is no package."""
        folders = (up for up in path.parents if up == self.folder or not has(up, "__init__.py"))
        return next(folders)

    def label(self, target: Target) -> str:
        assert target.path is not None
        module = target.path.relative_to(self.top_of(target.path)).with_suffix("")
        parts = [part for part in module.parts if part != "__init__"]
        label = ".".join([*parts, *filter(None, target.name.split("::"))])
        if label.startswith("-"):
            raise ToolError(f"No tests ran: {target.text} is not a module that can be imported.")
        return label

    def needs_pytest(self, file: Path) -> bool:
        """Whether its tests are plain functions or classes, which unittest does not collect."""
        text = self.tree.text(file)
        is_plain = re.search(r"^((async )?def test_|class Test\w*:)", text, re.MULTILINE)
        return is_plain is not None and not re.search(r"^class \w+\(.*Test", text, re.MULTILINE)

    def is_discovered(self, file: Path, starts: Sequence[Path]) -> bool:
        """Whether a search finds the file. `starts` are the folders that are searched."""
        return file.name.startswith("test")

    def _discovery(self, top: Path, targets: list[Target], *options: str) -> Runner:
        start = ["-s", self.relative(top)] * (top != self.folder)
        return LabelRun(self, top, ["discover", *start, *options], targets)

    def _by_folder(self, target: Target) -> list[Runner]:
        folder = target.path
        assert folder is not None
        runs = [
            self._discovery(up, [target])
            for up in self.import_folders()
            if up.is_relative_to(folder)
        ]
        if has(folder, "__init__.py"):
            top = self.top_of(folder)
            options = ["discover", "-s", self.relative(folder), "-t", self.relative(top)]
            runs.append(LabelRun(self, top, options, [target]))
        return runs or [self._discovery(folder, [target])]

    def _by_name(self, target: Target) -> list[Runner]:
        package = self.folder / target.name.replace(".", "/")
        if re.fullmatch(r"\w+(\.\w+)+", target.name) and has(package, "__init__.py"):
            return self._by_folder(replace(target, path=package, name=""))
        return [
            with_fallbacks(*(self._discovery(top, [target], "-k", k) for k in _patterns(target)))
            for top in self.import_folders()
        ]


class Django(Unittest):
    """`manage.py test`, or the `runtests.py` of a reusable application or of Django itself."""

    system = "Django"

    def __init__(self, tree: Tree, folder: Path, script: Path) -> None:
        super().__init__(tree, folder)
        self._script = script
        # Any other script may take every argument for a label.
        has_option = script.name == "manage.py" or '"--verbosity"' in tree.text(script)
        self.lists_tests = ("--verbosity=2",) if has_option else ()

    def has_tests(self, owned: Sequence[Path]) -> bool:
        return True

    def run_all(self) -> list[Runner]:
        return [LabelRun(self, self._script.parent, [], [])]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        reads_labels = re.search(r"argv|argparse|optparse|click", self.tree.text(self._script))
        if not (reads_labels or self._script.name == "manage.py"):
            raise ToolError(
                f"{self._script.name} reads no arguments, so it cannot select tests. "
                "Leave out the target, or set tests.command with {target}."
            )
        return super().run(targets)

    def program(self) -> list[str]:
        return [self.relative(self._script), *["test"] * (self._script.name == "manage.py")]

    def import_folders(self) -> list[Path]:
        return list(dict.fromkeys([self._script.parent, self.folder]))

    def top_of(self, path: Path) -> Path:
        return next((up for up in self.import_folders() if up in path.parents), path.parent)

    def is_discovered(self, file: Path, starts: Sequence[Path]) -> bool:
        """Only `manage.py` is known to search from its folder, and only through packages."""
        if self._script.name != "manage.py":
            return True
        top = super().top_of(file)
        is_reached = any(start.is_relative_to(top) for start in starts)
        return super().is_discovered(file, starts) and is_reached

    def _by_folder(self, target: Target) -> list[Runner]:
        assert target.path is not None
        if target.path == self._script.parent:
            return [LabelRun(self, target.path, [], [target])]
        return [LabelRun(self, self.top_of(target.path), [self.label(target)], [target])]

    def _by_name(self, target: Target) -> list[Runner]:
        top, first = self._script.parent, target.name.partition(".")[0]
        if os.path.isdir(top / first) or has(top, f"{first}.py") or not self.lists_tests:
            return [LabelRun(self, top, [target.name], [target])]
        return [
            with_fallbacks(*(LabelRun(self, top, ["-k", k], [target]) for k in _patterns(target)))
        ]


class LabelRun(ReportingRunner):
    """One run of unittest or Django. `top` is the folder from which its labels start."""

    may_run_python = True
    suite: Unittest

    def __init__(
        self, suite: Unittest, top: Path, arguments: list[str], targets: Sequence[Target]
    ) -> None:
        words = [*suite.program(), *arguments]
        super().__init__(suite, shlex.join([*_interpreter(suite), *words]), targets)
        self._top = top
        self._filter = _patterns(targets[0])[1] if "-k" in arguments else ""
        self._labels: set[str] = set()
        """Those of the tests that it listed."""
        self.spellings = tuple(" ".join([name, *words]) for name in ("python", "python3"))

    def prepare(self, reports: Path) -> str:
        options = self.suite.lists_tests if len(self.targets) > 1 or self._filter else ()
        if self._top != self.cwd and not isinstance(self.suite, Django):
            self.python_path = self._top
        return " ".join([self.command, *options])

    def tally(self, reports: Path, console: str) -> Tally:
        tally, text = Tally(), for_matching(console)
        read_unittest(text, tally)
        tally.failures = list(map(self._located, tally.failures))
        # With a docstring, the outcome is on the line after the name.
        listed = lines(r"(\w+) \(([\w.]+)\)(?:\n.*)?? \.\.\. (skipped)?.*", text)
        labels = {f"{m[2].removesuffix('.' + m[1])}.{m[1]}" for m in listed if not m[3]}
        self._labels = labels | {failure.name for failure in tally.failures}
        for label in self._labels:
            test = self.suite.located(Target(label, name=label))
            tally.ran += [(test.path.as_posix(), test.name)] if test.path else []
        if not tally.is_counted:
            tally.errors += re.findall(r"^[\w.]*(?:Error|Configured)\b.*", console, re.M)[-1:]
        return tally

    def reached(self, target: Target, tally: Tally) -> bool:
        """A module may also load tests that other modules declare."""
        if self._filter:
            return any(map(self._matches, self._labels))
        text = self.tree.text(target.path) if target.path else ""
        return "load_tests" in text or super().reached(target, tally)

    def notes(self, tally: Tally) -> list[str]:
        suite, tree = self.suite, self.tree
        if self._filter and tally.passed and not all(map(self._matches, self._labels)):
            return ["Other tests ran too, since a module's load_tests ignores names. Give a file."]
        folders = self.searched_folders()
        files = [file for folder in folders for file in suite.test_files(folder)]
        files = [file for file in files if "def test" in tree.text(file)]
        plain = list(filter(suite.needs_pytest, files))
        hidden = [f for f in files if f not in plain and not suite.is_discovered(f, folders)]
        return left_out(plain, tree, "they are written for pytest") + left_out(
            hidden, tree, f"{suite.system} finds only files named test*.py, in packages"
        )

    def _matches(self, label: str) -> bool:
        return fnmatchcase(label, f"*{self._filter}*")

    def _located(self, failure: Failure) -> Failure:
        """Places a failure in its test's own file, rather than in the code under test."""
        home = self.suite.located(Target(failure.name, name=failure.name)).path
        frames = [(self.cwd / file, int(line)) for file, line in _FRAME.findall(failure.trace)]
        ours = [
            f
            for f in frames
            if f[0].is_relative_to(self.tree.root) and "site-packages" not in f[0].parts
        ]
        if not (own := [frame for frame in frames if frame[0] == home] or ours):
            return replace(failure, path=home.as_posix() if home else None, line=None)
        return replace(failure, path=own[0][0].as_posix(), line=own[0][1])


def _patterns(target: Target) -> tuple[str, str]:
    """For `-k`: the tests of exactly this name, and then those whose names contain it."""
    name = target.name.replace("::", ".")
    return f"*.{name}", name


def _interpreter(suite: Unittest) -> list[str]:
    if own := project_python(suite.tree, suite.folder):
        return own
    # Kodine's environment is left off PATH, but it may have been installed into the project's.
    is_shared = isinstance(suite, Django) and importlib.util.find_spec("django")
    name = None if is_shared else python_on_path(suite.tree.search_path)
    return [name or pathnames.with_slashes(sys.executable)]
