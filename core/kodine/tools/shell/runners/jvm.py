"""Maven and Gradle, which leave JUnit reports in their build folders."""

import os
import re
import shlex
from pathlib import Path

from kodine.storage import file_stamp
from kodine.tools.shell.runners.base import ReportingRunner, Request, Runner, start_of
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.junit import FailedCase, failed_cases
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.workspace.ripgrep import ALWAYS_SKIPPED

_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_REPORT_FOLDERS = {"surefire-reports", "failsafe-reports", "test-results"}
# TestNG reports every test a second time, under junitreports.
_NOT_SEARCHED = {*ALWAYS_SKIPPED, "src", "classes", "test-classes", ".gradle", "junitreports"}
_LENIENT = "allprojects { tasks.withType(Test) { filter.failOnNoMatchingTests = false } }"
_FRAME = re.compile(r"(?<![\w.$])([\w.$]{1,500})\.([^(.\n]{1,500})\(([\w.]+):(\d{1,9})\)")
"""A stack frame's class, method, file and line."""
_SOURCE = re.compile(r"\.(java|kt|groovy|scala)$")


class BuildReports:
    """Tells the reports of one run from those that earlier runs left."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._before = {path: file_stamp(path) for path in self._find()}

    def tally(self) -> Tally:
        tally = Tally()
        for report in self._find():
            if file_stamp(report) != self._before.get(report):
                for case in failed_cases(report, tally):
                    tally.fail(self._failure(case, report))
        return tally

    def _find(self) -> list[Path]:
        found: list[Path] = []
        for parent, folders, files in os.walk(self._folder):
            folders[:] = set(folders) - _NOT_SEARCHED
            if _REPORT_FOLDERS.intersection(Path(parent).parts[-2:]):
                found += (Path(parent, n) for n in files if re.fullmatch(r"TEST-.*\.xml", n))
        return sorted(found)

    def _failure(self, case: FailedCase, report: Path) -> Failure:
        name = f"{case.group}.{case.name.removesuffix('()')}"
        frames = _FRAME.findall(case.trace)
        own = [frame for frame in frames if f"{frame[0]}$".startswith(f"{case.group}$")]
        # An inherited test runs in its base class.
        method = re.split(r"[(\[]", case.name)[0]
        inherited = [frame for frame in frames if frame[1] == method]
        if not (own or inherited):
            return Failure(name, case.message)
        owner, _, file, line = (own or inherited)[0]
        relative = "/".join([*owner.split(".")[:-1], file])
        modules = (up for up in report.parents if up.is_relative_to(self._folder))
        sources = (source for up in modules for source in up.glob(f"src/*/*/{relative}"))
        return Failure(name, case.message, str(next(sources, file)), int(line))


class JvmBuild(ReportingRunner):
    def prepare(self, reports: Path) -> str:
        self._reports = BuildReports(self.request.cwd)
        return self.command

    def tally(self, reports: Path, console: str) -> Tally:
        tally = self._reports.tally()
        if not (tally.is_counted or tally.errors):
            tally = read_console(console)
        if not tally.is_counted and re.search("BUILD SUCCESS|No tests found for given", console):
            tally.count()
        return tally


class Gradle(JvmBuild):
    def prepare(self, reports: Path) -> str:
        line = super().prepare(reports)
        if not self.request.target:
            return line
        # Otherwise each subproject that lacks the target fails the build.
        (script := reports / "lenient.gradle").write_text(_LENIENT)
        return f"{line} --init-script {shlex.quote(str(script))}"


def detect_gradle(request: Request) -> Runner | None:
    if not request.has(*_GRADLE_FILES):
        return None
    target = _class_of(request.target).replace("#", ".").replace("::", ".")
    selection = ["--tests", target] * bool(target)
    # Before 4.7, Gradle does not find a class by its simple name.
    in_any_package = ["--tests", f"*.{target}"] * target[:1].isupper()
    # Tests that are up to date or cached would write no report, and a daemon would outlive us.
    options = ("--continue", "--no-build-cache", "--no-daemon", "--console=plain")
    program = _program(request, "gradlew", "gradle")
    runner = Gradle(request, *program, "cleanTest", "test", *selection, *in_any_package, *options)
    runner.spellings = tuple(" ".join([n, "test", *selection]) for n in ("./gradlew", "gradle"))
    return runner


def detect_maven(request: Request) -> Runner | None:
    if not request.has("pom.xml"):
        return None
    # Surefire wants Class#method, where we report Class.method.
    target = re.sub(r"(\b[A-Z][\w$]*)(?:\.|::)([a-z_]\w*)$", r"\1#\2", _class_of(request.target))
    # A module with no match must not stop the others. If none has one, no test is counted.
    lenient = ["-Dsurefire.failIfNoSpecifiedTests=false", "-DfailIfNoTests=false"]
    selection = [f"-Dtest={target}", *lenient] * bool(target)
    runner = JvmBuild(request, *_program(request, "mvnw", "mvn"), "test", "-B", *selection)
    runner.spellings = (" ".join(["mvn", "test", *selection[:1]]),)
    return runner


def _program(request: Request, wrapper: str, installed: str) -> list[str]:
    for path in (up / wrapper for up in request.folders_up()):
        if path.is_file():
            relative = os.path.relpath(path, request.cwd)
            relative = relative if "/" in relative else f"./{relative}"
            shell = "bash" if "bash" in start_of(path).partition("\n")[0] else "sh"
            return [relative] if os.access(path, os.X_OK) else [shell, relative]
    return [installed]


def _class_of(target: str) -> str:
    """`src/test/java/a/BTest.java` is `a.BTest`."""
    if not _SOURCE.search(target):
        return target
    below = re.sub(r"^(.*/)?src/[^/]+/[^/]+/", "", target)
    return _SOURCE.sub("", below if below != target else Path(target).name).replace("/", ".")
