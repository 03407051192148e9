"""Asks each JavaScript framework for a report, and reads it."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote

from kodine.tools.shell.runners.base import ReportingRunner, read_report
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.junit import cases
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.workspace.system import pathnames
from kodine.workspace.terminal_text import without_escapes

_REPORT = "results.json"


class FrameworkRun(ReportingRunner):
    """A run whose command ends with a framework's, so that options can be added to it."""

    options: tuple[str, ...] = ()
    """Those that ask for the report. `{}` is its folder."""
    follows_other_tests = False
    """Whether earlier commands of the script may run tests too, which only the console shows."""
    files: Sequence[Path] = ()
    """The files that it was given."""

    def prepare(self, reports: Path) -> str:
        separator = " --" * (self.command == "npm test")
        options = shlex.join(option.replace("{}", reports.as_posix()) for option in self.options)
        return f"{self.command}{separator} {options}"

    def tally(self, reports: Path, console: str) -> Tally:
        tally = Tally()
        self.read(reports, console, tally)
        if not (tally.is_counted or tally.errors):
            return self.without_report(console)
        if self.follows_other_tests and not tally.errors:
            return max(tally, read_console(console), key=lambda found: (found.failed, found.run))
        return tally

    def read(self, reports: Path, console: str, tally: Tally) -> None:
        raise NotImplementedError

    def without_report(self, console: str) -> Tally:
        """An earlier step of the script failed, or no test file was found."""
        printed = read_console(console)
        return Tally() if printed.passed and not printed.failed else printed

    def notes(self, tally: Tally) -> list[str]:
        paths = tuple(f"{target.path.as_posix()}/" for target in self.targets if target.path)
        others = {file for file, _ in tally.ran if paths and not f"{file}/".startswith(paths)}
        named = ", ".join(pathnames.relpath(file, self.tree.cwd) for file in sorted(others)[:5])
        return [f"The test script also ran files that are no target: {named}."] * bool(others)

    def count(
        self, tally: Tally, status: str, file: str, name: str, title: str, fault: str
    ) -> None:
        """Counts one test. `fault` is the message and the stack of one that failed."""
        name, file = " ".join(name.split()), pathnames.with_slashes(file)
        if status not in ("passed", "failed"):
            tally.count(skipped=1)
            return
        tally.ran.append((file, name))
        if status == "passed":
            tally.count(passed=1)
        else:
            message, home = _without_stack(fault), file or None
            tally.fail(Failure(name, message, home, self._line_in(fault, file), home, title))

    def cannot_run(self, file: str, cause: str) -> str:
        return f"{pathnames.relpath(self.cwd / file, self.tree.cwd)} could not be run: {cause}"

    def _line_in(self, trace: str, file: str) -> int | None:
        relative = re.escape(pathnames.relpath(file or ".", self.cwd))
        frames = pathnames.with_slashes(unquote(without_escapes(trace)))
        place = re.search(rf"(?:{re.escape(file)}|[ (]{relative}):(\d+):\d", frames)
        return int(place[1]) if file and place else None


class Jest(FrameworkRun):
    options: tuple[str, ...] = ("--json", f"--outputFile={{}}/{_REPORT}")

    def read(self, reports: Path, console: str, tally: Tally) -> None:
        if (report := read_report(reports / _REPORT)) is None:
            return
        tally.count()
        for file in json.loads(report)["testResults"]:
            failed_before = tally.failed
            for test in file["assertionResults"]:
                fault = "\n".join(test["failureMessages"] or ())
                self.count(
                    tally, test["status"], file["name"], test["fullName"], test["title"], fault
                )
            if file["status"] == "failed" and tally.failed == failed_before:
                cause = _without_stack(file["message"].replace("● Test suite failed to run", ""))
                tally.errors.append(self.cannot_run(file["name"], cause))


class Vitest(Jest):
    options = ("--reporter=default", "--reporter=json", f"--outputFile.json={{}}/{_REPORT}")


class Mocha(FrameworkRun):
    options = ("--require={}/mocha_reporter.cjs", "--watch=false")

    def prepare(self, reports: Path) -> str:
        _copy("mocha_reporter.cjs", reports)
        # The reporter compares these with Node's own paths, which are native.
        settings = {"report": str(reports / _REPORT), "only": list(map(str, self.files))}
        (reports / "mocha.json").write_text(json.dumps(settings))
        return super().prepare(reports)

    def read(self, reports: Path, console: str, tally: Tally) -> None:
        if (report := read_report(reports / _REPORT)) is None:
            return
        tally.count()
        for test in json.loads(report):
            fault = "\n".join([test["message"], *re.findall(r"(?m)^ +at .*", test["trace"])])
            self.count(tally, test["status"], test["file"], test["name"], test["title"], fault)

    def without_report(self, console: str) -> Tally:
        """Releases before 8.2 do not call our reporter."""
        printed = read_console(console)
        if cause := re.search(r"Exception during run: ((?:.*\n){1,6})", console):
            printed.errors.append(f"A test file could not be loaded: {_without_stack(cause[1])}")
        return printed


class Bun(FrameworkRun):
    options = ("--reporter=junit", "--reporter-outfile={}/bun.xml")

    def read(self, reports: Path, console: str, tally: Tally) -> None:
        for case in cases(reports / "bun.xml", tally):
            if case.name == "(unhandled error)":
                tally.errors.append(self.cannot_run(case.file, case.message))
                continue
            # Bun lists a test's suites from the inside out.
            suites = reversed(re.split(" > | &gt; ", case.group))
            name, file = " ".join([*suites, case.name]), pathnames.normpath(self.cwd / case.file)
            self.count(tally, case.outcome, file, name, case.name, case.trace or case.message)
        # Its report lists these as skipped, though its summary does not.
        filtered = re.findall(r"^ *(\d+) filtered out$", console, re.MULTILINE)
        tally.skipped = max(tally.skipped - int(filtered[-1] if filtered else 0), 0)


class NodeTest(FrameworkRun):
    is_for_subtest = False
    """Whether it selects the test that starts its target, which is all that Node can do."""

    def prepare(self, reports: Path) -> str:
        options = [
            *("--test-reporter=spec", "--test-reporter-destination=stdout"),
            f"--test-reporter={_copy('node_reporter.mjs', reports).as_uri()}",
            f"--test-reporter-destination={(reports / _REPORT).as_posix()}",
        ]
        # Node ignores options that follow a file name, and the script may name files.
        quoted = (json.dumps(option, ensure_ascii=False) for option in options)
        self.variables["NODE_OPTIONS"] = " ".join([os.environ.get("NODE_OPTIONS", ""), *quoted])
        return self.command

    def read(self, reports: Path, console: str, tally: Tally) -> None:
        if "\nℹ tests 0\n" in f"\n{console}":
            tally.count()
        for test in map(json.loads, (read_report(reports / _REPORT) or b"").splitlines()):
            tally.count()
            if test.get("unfinished"):
                tally.errors.append(f"The process exited during the test {test['name']}.")
                continue
            file, name, title = pathnames.with_slashes(test["file"]), test["name"], test["title"]
            is_file = pathnames.normpath(self.cwd / name) == file
            if test["skipped"]:
                tally.count(skipped=not test["suite"])
            elif test["failed"] and is_file and test["message"] == "test failed":
                causes = re.findall(r"^\w*Error\b.*", console, re.MULTILINE) or ["see the output"]
                tally.errors.append(self.cannot_run(name, causes[0]))
            elif test["failed"] and not test["inherited"]:
                frames = re.findall(r"(?m)^ +at .*", test["trace"])
                fault = "\n".join([test["message"], *frames, f"    at {file}:{test['line']}:1"])
                self.count(tally, "failed", file, name, title, fault)
            elif test["failed"]:
                # Node counts a test whose subtest failed as a failure of its own.
                tally.count(failed=not (test["suite"] or is_file))
            elif not (test["suite"] or is_file):
                self.count(tally, "passed", file, name, title, "")
        if self.is_for_subtest and not any(self._is_asked(name) for _, name in tally.ran):
            tally.passed = tally.failed = tally.skipped = 0
            tally.failures.clear()

    def notes(self, tally: Tally) -> list[str]:
        note = "Node cannot select a subtest alone, so the test that starts it ran whole."
        return super().notes(tally) + [note] * (self.is_for_subtest and not tally.is_empty)

    def _is_asked(self, name: str) -> bool:
        return any(target.name == name for target in self.targets)


def _copy(name: str, reports: Path) -> Path:
    """A sandbox may hide the place where Kodine is installed."""
    return Path(shutil.copy(Path(__file__).with_name(name), reports))


def _without_stack(trace: str) -> str:
    text = re.split(r"\n +at ", without_escapes(trace))[0]
    # Jest puts a page of general advice before the cause of a syntax error.
    return text.rpartition("Details:\n")[2].strip()
