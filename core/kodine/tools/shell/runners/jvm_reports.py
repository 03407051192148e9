"""Reads the JUnit reports that Maven and Gradle leave in their build folders."""

import os
import re
from pathlib import Path

from kodine.tools.shell.runners.junit import Case, cases
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.workspace.listing import ALWAYS_SKIPPED
from kodine.workspace.storage import file_stamp

_REPORT_FOLDERS = {"surefire-reports", "failsafe-reports", "test-results"}
# TestNG reports every test a second time, under junitreports.
_NOT_SEARCHED = {*ALWAYS_SKIPPED, "src", "classes", "test-classes", ".gradle", "junitreports"}
SUFFIXES = (".java", ".kt", ".groovy", ".scala")
_FRAME = re.compile(r"(?<![\w.$])([\w.$]{1,500})\.([^(.\n]{1,500})\(([\w.]+):(\d{1,9})\)")
"""A stack frame's class, method, file and line."""


class BuildReports:
    """Tells the reports of one run from those that earlier runs left."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._before = {path: file_stamp(path) for path in self._find()}

    def tally(self) -> Tally:
        tally = Tally()
        for report in self._find():
            if file_stamp(report) == self._before.get(report):
                continue
            homes: dict[str, str | None] = {}
            for case in cases(report, tally):
                if case.outcome == "skipped":
                    tally.count(skipped=1)
                    continue
                if case.group not in homes:
                    outermost = case.group.partition("$")[0].replace(".", "/")
                    homes[case.group] = self._source(report, *(outermost + s for s in SUFFIXES))
                tally.ran.append((homes[case.group] or "", f"{case.group}.{_method(case)}"))
                if case.outcome == "passed":
                    tally.count(passed=1)
                else:
                    tally.fail(self._failure(case, report, homes[case.group]))
        return tally

    def _find(self) -> list[Path]:
        found: list[Path] = []
        for parent, folders, files in os.walk(self._folder):
            folders[:] = set(folders) - _NOT_SEARCHED
            if _REPORT_FOLDERS.intersection(Path(parent).parts[-2:]):
                found += (Path(parent, n) for n in files if re.fullmatch(r"TEST-.*\.xml", n))
        return sorted(found)

    def _failure(self, case: Case, report: Path, home: str | None) -> Failure:
        frames = _FRAME.findall(case.trace)
        own = [frame for frame in frames if f"{frame[0]}$".startswith(f"{case.group}$")]
        name = case.name.removesuffix("()")
        # An inherited test runs in its base class.
        called = [frame for frame in frames if frame[1] == _method(case)]
        if own and not called and not re.fullmatch(r"[\w$]*", _method(case) or " "):
            # Gradle reports a display name, by which no test can be selected.
            name = f"{own[-1][1]}[{case.name}]"
        name = ".".join(filter(None, [case.group, name]))
        declaration = f"class {case.group.partition('$')[0].rpartition('.')[2]} "
        if not (own or called):
            return Failure(name, case.message, None, None, home, declaration)
        owner, _, file, line = (own or called)[0]
        source = self._source(report, "/".join([*owner.split(".")[:-1], file]))
        return Failure(name, case.message, source or file, int(line), home, declaration)

    def _source(self, report: Path, *relatives: str) -> str | None:
        """The first of these files that the module of a report has among its sources."""
        modules = (up for up in report.parents if up.is_relative_to(self._folder))
        tops = (top for module in modules for top in _source_folders(module))
        files = (top / relative for top in tops for relative in relatives)
        return next((file.as_posix() for file in files if os.path.isfile(file)), None)


def _source_folders(module: Path) -> list[Path]:
    return [*sorted(module.glob("src/*/*")), module / "src/test", module / "test", module / "src"]


def _method(case: Case) -> str:
    return re.split(r"[(\[{]", case.name)[0]
