"""pytest, in the project's own environment."""

import importlib.util
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

from kodine.tools.shell.runners.base import ReportingRunner, Request, Runner
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.junit import FailedCase, failed_cases
from kodine.tools.shell.runners.tally import Failure, Tally

_MARKERS = ("pytest.ini", "pytest.toml", "conftest.py", "pyproject.toml", "setup.py", "tox.ini")
_TEST_FILE = re.compile(r"test_.*\.py|.*_test\.py")
_REPORT = "pytest.xml"


class Pytest(ReportingRunner):
    may_run_python = True

    def prepare(self, reports: Path) -> str:
        return f"{self.command} {report_options(reports)}"

    def tally(self, reports: Path, console: str) -> Tally:
        return read_pytest_report(self.request, reports, console)


def detect(request: Request) -> Runner | None:
    if not request.has(*_MARKERS) and not any(map(_TEST_FILE.fullmatch, request.file_names())):
        return None
    arguments = _selection(request)
    runner = Pytest(request, *_launcher(request), *arguments)
    usual = (["pytest"], ["python", "-m", "pytest"], ["python3", "-m", "pytest"])
    runner.spellings = tuple(" ".join(words + arguments) for words in usual)
    return runner


def own_environment(request: Request) -> Path | None:
    places = (up / name for up in request.folders_up() for name in (".venv", "venv", "env"))
    return next((place for place in places if (place / "bin/python").exists()), None)


def _launcher(request: Request) -> list[str]:
    if environment := own_environment(request):
        return [os.path.relpath(environment / "bin/python", request.cwd), "-m", "pytest"]
    for lock, tool in (("uv.lock", "uv"), ("poetry.lock", "poetry"), ("Pipfile.lock", "pipenv")):
        is_locked = any((up / lock).is_file() for up in request.folders_up())
        if is_locked and shutil.which(tool, path=request.path):
            return [tool, "run", "python", "-m", "pytest"]
    pytest, python = (shutil.which(name, path=request.path) for name in ("pytest", "python3"))
    if pytest and not (python and Path(pytest).parent == Path(python).parent):
        return ["pytest"]
    # Kodine's environment is left off PATH, but it may have been installed into the project's.
    if not pytest and importlib.util.find_spec("pytest"):
        return [sys.executable, "-m", "pytest"]
    return ["python3", "-m", "pytest"]


def _selection(request: Request) -> list[str]:
    target = request.target
    file = target.partition("::")[0]
    if not target:
        return []
    if "/" in file or file.endswith(".py") or os.path.exists(request.cwd / file):
        return [target]
    return ["-k", target.replace("::", " and ")]


def report_options(reports: Path) -> str:
    # Only the older family of reports names each test's file.
    return shlex.join([f"--junitxml={reports / _REPORT}", "-o", "junit_family=xunit1"])


def read_pytest_report(request: Request, reports: Path, console: str) -> Tally:
    tally = Tally()
    failures: dict[str, Failure] = {}
    for case in failed_cases(reports / _REPORT, tally):
        if case.message in ("collection failure", "internal error"):
            causes = re.findall(r"^E +(.*)", case.trace, re.MULTILINE) or [case.message]
            tally.errors.append(f"{case.file or case.name} could not be loaded: {causes[-1]}")
        else:
            # A test that fails, and then fails in its teardown too, is listed twice.
            failure = _failure(request, case)
            failures.setdefault(failure.name, failure)
    for failure in failures.values():
        tally.fail(failure)
    # After pytest.exit(), the report looks complete.
    tally.errors += (error for error in read_console(console[-2000:]).errors if "_pytest" in error)
    if not tally.is_counted and "No module named pytest" in console[-2000:]:
        tally.errors.append("pytest is not installed there. Install it, or set tests.command.")
    return tally


def _failure(request: Request, case: FailedCase) -> Failure:
    # pytest names files from its own root folder, which may lie above the folder of the run.
    base = next((up for up in request.folders_up() if (up / case.file).is_file()), request.cwd)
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
    name = "::".join([os.path.relpath(base / file, request.cwd), *classes, case.name])
    here = re.escape(os.path.basename(case.file))
    place = re.search(rf"^(?:.*/)?{here}:(\d+):", case.trace, re.MULTILINE)
    return Failure(name, case.message, str(base / case.file), int(place[1]) if place else None)
