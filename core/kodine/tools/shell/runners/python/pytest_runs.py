"""pytest, in the project's own environment."""

import importlib.util
import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from kodine.tools.shell.runners.base import ReportingRunner, Runner, argument_for
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.junit import Case, cases
from kodine.tools.shell.runners.python.base import PythonSuite, left_out, project_python
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree
from kodine.workspace.system import pathnames
from kodine.workspace.system.programs import find_program
from kodine.workspace.system.python_layout import python_on_path

_REPORT = "pytest.xml"
_PLUGIN = "kodine_selection"
_SETTINGS = {
    "pytest.ini": "",
    ".pytest.ini": "",
    "pytest.toml": "",
    "pyproject.toml": "[tool.pytest",
    "tox.ini": "[pytest]",
    "setup.cfg": "[tool:pytest]",
}


class Pytest(PythonSuite):
    system = "pytest"
    # Doctests and plugins find tests in text files too.
    suffixes = (".py", ".txt", ".rst", ".md", ".yml", ".yaml", ".ipynb")

    def has_tests(self, owned: Sequence[Path]) -> bool:
        """With settings of its own, it may be meant to run the projects below it."""
        is_set_up = settings_in(self.tree, self.folder) is not None
        return bool(owned or (is_set_up and self.test_files(self.folder)))

    def run_all(self) -> list[Runner]:
        return [PytestRun(self, [])]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        located = list(map(self.located, targets))
        with_paths = [target for target in located if target.path]
        batches = [with_paths, *([target] for target in located if not target.path)]
        return [PytestRun(self, batch) for batch in batches if batch]


class PytestRun(ReportingRunner):
    """For no target, for any number of targets with paths, or for one bare name."""

    may_run_python = True

    def __init__(self, suite: PythonSuite, targets: Sequence[Target]) -> None:
        super().__init__(suite, "", targets)
        tree, paths = suite.tree, [target.path for target in targets if target.path]
        # Tests may depend on the folder that the caller chose.
        if tree.cwd.is_relative_to(suite.folder) and all(p.is_relative_to(tree.cwd) for p in paths):
            self.cwd = tree.cwd
        self._name = targets[0].name if targets and not paths else ""
        self._paths = [
            "::".join(filter(None, [argument_for(target.path, self.cwd), target.name]))
            for target in targets
            if target.path
        ]
        arguments = self._paths or ["-k", _keywords(self._name)] * bool(self._name)
        self.command = shlex.join([*_launcher(tree, self.cwd), *arguments])
        usual = (["pytest"], ["python", "-m", "pytest"], ["python3", "-m", "pytest"])
        self.spellings = tuple(" ".join(words + arguments) for words in usual)

    def prepare(self, reports: Path) -> str:
        line = f"{self.command} {report_options(reports)}"
        if not (self._name or (self._paths and self._settings_name_paths())):
            return line
        shutil.copy(Path(__file__).with_name("selection_plugin.py"), reports / f"{_PLUGIN}.py")
        asked = {"paths": self._paths, "name": self._name, "is_strict": _is_one_case(self._name)}
        (reports / "selection.json").write_text(json.dumps(asked))
        self.python_path = reports
        return f"{line} -p {_PLUGIN}"

    def tally(self, reports: Path, console: str) -> Tally:
        return read_pytest_report(self, reports, console)

    def notes(self, tally: Tally) -> list[str]:
        if not tally.ran or "python_files" in self._settings():
            return []
        ran = {file for file, _ in tally.ran}
        files = (file for up in self.searched_folders() for file in self.tree.files(up, "tests.py"))
        named = (file for file in files if file.name == "tests.py")
        missed = [f for f in named if f.as_posix() not in ran and "def test" in self.tree.text(f)]
        return left_out(missed, self.tree, "pytest does not collect files of that name")

    def _settings(self) -> str:
        found = (settings_in(self.tree, up) for up in self.tree.folders_up(self.cwd))
        return next((text for text in found if text is not None), "")

    def _settings_name_paths(self) -> bool:
        """Whether `addopts` may hold a path. The plugin does no harm if it is an option's value."""
        written = re.search(r"addopts\s*[=:](.*(?:\n[ \t\]].*)*)", self._settings())
        options = f"{written[1] if written else ''} {os.environ.get('PYTEST_ADDOPTS', '')}"
        words = re.findall(r"[^\s\"',\[\]]+", options)
        return "--pyargs" in words or any(os.path.exists(self.cwd / word) for word in words)


def settings_in(tree: Tree, folder: Path) -> str | None:
    """The text of the file in this folder that sets pytest up, if there is one."""
    for name, section in _SETTINGS.items():
        if os.path.isfile(folder / name) and section in tree.text(folder / name):
            return tree.text(folder / name)
    return None


def _is_one_case(name: str) -> bool:
    return re.fullmatch(r"[\w:]+\[.*\]", name) is not None


def _keywords(name: str) -> str:
    """A `-k` expression cannot spell every case's id, so the plugin picks the case."""
    return (name.partition("[")[0] if _is_one_case(name) else name).replace("::", " and ")


def _launcher(tree: Tree, cwd: Path) -> list[str]:
    if own := project_python(tree, cwd):
        return [*own, "-m", "pytest"]
    pytest, name = find_program("pytest", tree.search_path), python_on_path(tree.search_path)
    python = name and find_program(name, tree.search_path)
    # On Windows, a system's Python has its packages' programs in a folder below its own.
    beside = (Path(python).parent, Path(python).parent / "Scripts") if python else ()
    if pytest and Path(pytest).parent not in beside:
        return ["pytest"]
    # Kodine's environment is left off PATH, but it may have been installed into the project's.
    if name is None or (not pytest and importlib.util.find_spec("pytest")):
        return [pathnames.with_slashes(sys.executable), "-m", "pytest"]
    return [name, "-m", "pytest"]


def report_options(reports: Path) -> str:
    # Only the older family of reports names each test's file.
    return shlex.join([f"--junitxml={reports.as_posix()}/{_REPORT}", "-o", "junit_family=xunit1"])


def read_pytest_report(runner: Runner, reports: Path, console: str) -> Tally:
    tally = Tally()
    # A test is listed once for each retry, and again if its teardown fails too.
    tests: dict[tuple[str, str], Case] = {}
    for case in cases(reports / _REPORT, tally):
        key = case.group, case.name
        if case.outcome == "failed" and case.message in ("collection failure", "internal error"):
            causes = re.findall(r"^E +(.*)", case.trace, re.MULTILINE) or [case.message]
            tally.errors.append(f"{case.file or case.name} could not be loaded: {causes[-1]}")
        elif key not in tests or tests[key].outcome != "failed":
            tests[key] = case
    homes = {(case.file, case.group): case for case in tests.values()}
    places = {key: _place(runner, case) for key, case in homes.items()}
    for case in tests.values():
        base, file, classes = places[case.file, case.group]
        name = "::".join([*classes, case.name])
        if case.outcome != "skipped":
            tally.ran.append((file.as_posix(), name))
        if case.outcome != "failed":
            tally.count(passed=case.outcome == "passed", skipped=case.outcome == "skipped")
            continue
        here = re.escape(os.path.basename(case.file))
        line = re.search(rf"^(?:.*[/\\])?{here}:(\d+):", case.trace, re.MULTILINE)
        source, number = pathnames.join(base, case.file), int(line[1]) if line else None
        tally.fail(Failure(name, case.message, source, number, file.as_posix()))
    # After pytest.exit(), the report looks complete.
    tally.errors += (error for error in read_console(console[-2000:]).errors if "_pytest" in error)
    tally.errors += re.findall(r"^ERROR: ((?:file or directory )?not found: .*)", console, re.M)
    if not tally.is_counted and "No module named pytest" in console[-2000:]:
        tally.errors.append("pytest is not installed there. Install it, or set tests.command.")
    return tally


def _place(runner: Runner, case: Case) -> tuple[Path, Path, list[str]]:
    """pytest's root folder, and the file and the classes of a case's node id."""
    # pytest names files from its own root folder, which may lie above or below that of the run.
    folders = runner.tree.folders_up(runner.cwd)
    folders += (up for t in runner.targets[:1] if t.path for up in runner.tree.folders_up(t.path))
    base = next((up for up in folders if os.path.isfile(up / case.file)), runner.cwd)
    file, classes = case.file, case.group.split(".")
    for end in range(len(classes), 0, -1):
        # An inherited test is listed under the file of its base class.
        module = "/".join(classes[:end]) + ".py"
        if module == case.file.replace(".", "/").removesuffix("/py") + ".py":
            classes = classes[end:]
            break
        if os.path.isfile(base / module):
            file, classes = module, classes[end:]
            break
    return base, Path(pathnames.normpath(base / file)), classes
