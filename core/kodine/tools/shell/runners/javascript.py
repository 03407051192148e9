"""A package's `test` script, with reports from Jest, Vitest and node's own runner."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import (
    ReportingRunner,
    Request,
    Runner,
    literal_pattern,
    read_report,
)
from kodine.tools.shell.runners.console import NODE_SCRIPT, read_console
from kodine.tools.shell.runners.tally import Failure, Tally
from kodine.workspace.processes import without_colours

_REPORT = "results.json"
_LOCKS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "package-lock.json": "npm"}
_JEST = re.compile(r"(^|[ /])(jest(\.js)?|react-scripts test)( |$)")
_VITEST = re.compile(r"(^|[ /])vitest( |$)")
_NODE = re.compile(r"(^|[ /])(node|tsx) (.* )?--test( |$)")


class Jest(ReportingRunner):
    options: tuple[str, ...] = ("--json", "--outputFile={}")
    follows_other_commands = False

    def after(self, commands: list[str]) -> "Jest":
        self.follows_other_commands = bool(commands)
        return self

    def prepare(self, reports: Path) -> str:
        separator = " --" * (self.command == "npm test")
        options = shlex.join(option.format(reports / _REPORT) for option in self.options)
        return f"{self.command}{separator} {options}"

    def tally(self, reports: Path, console: str) -> Tally:
        tally = Tally()
        if (report := read_report(reports / _REPORT)) is None:
            # An earlier step of the script failed, or no test file was found.
            printed = read_console(console)
            return tally if printed.passed and not printed.failed else printed
        tally.count()
        for file in json.loads(report)["testResults"]:
            failed_before = tally.failed
            for test in file["assertionResults"]:
                _count_assertion(test, file["name"], tally)
            if file["status"] == "failed" and tally.failed == failed_before:
                name = os.path.relpath(file["name"], self.request.cwd)
                cause = _without_stack(file["message"].replace("● Test suite failed to run", ""))
                tally.errors.append(f"{name} could not be run: {cause}")
        if self.follows_other_commands and not tally.errors:
            # They may have run tests too, which only the console shows.
            return max(tally, read_console(console), key=lambda found: (found.failed, found.run))
        return tally


class Vitest(Jest):
    options = ("--reporter=default", "--reporter=json", "--outputFile.json={}")


class NodeTest(ReportingRunner):
    node_options: tuple[str, ...] = ()

    def prepare(self, reports: Path) -> str:
        # A copy, since a sandbox may hide the place where Kodine is installed.
        reporter = Path(shutil.copy(Path(__file__).with_name("node_reporter.mjs"), reports))
        options = [
            *self.node_options,
            *("--test-reporter=spec", "--test-reporter-destination=stdout"),
            f"--test-reporter={reporter.as_uri()}",
            f"--test-reporter-destination={reports / _REPORT}",
        ]
        # Node ignores options that follow a file name, and the script may name files.
        quoted = (json.dumps(option, ensure_ascii=False) for option in options)
        self.variables["NODE_OPTIONS"] = " ".join([os.environ.get("NODE_OPTIONS", ""), *quoted])
        return self.command

    def tally(self, reports: Path, console: str) -> Tally:
        tally = Tally()
        if "\nℹ tests 0\n" in f"\n{console}":
            tally.count()
        for test in map(json.loads, (read_report(reports / _REPORT) or b"").splitlines()):
            tally.count()
            if test.get("unfinished"):
                tally.errors.append(f"The process exited during the test {test['name']}.")
                continue
            is_file = os.path.normpath(self.request.cwd / test["name"]) == test["file"]
            if test["skipped"]:
                tally.count(skipped=1)
            elif test["failed"] and is_file and test["message"] == "test failed":
                causes = re.findall(r"^\w*Error\b.*", console, re.MULTILINE) or ["see the output"]
                tally.errors.append(f"{test['name']} could not be run: {causes[0]}")
            elif test["failed"] and not test["inherited"]:
                line = _line_in(test["trace"], test["file"]) or test["line"]
                tally.fail(Failure(test["name"], str(test["message"]), test["file"] or None, line))
            elif not (test["failed"] or test["suite"] or is_file):
                tally.count(passed=1)
        return tally


def detect(request: Request) -> Runner | None:
    try:
        package = json.loads(request.text_of("package.json") or "{}")
        scripts = package.get("scripts") or {}
        script = scripts.get("test", "").strip()
    except (ValueError, AttributeError, RecursionError) as error:
        raise ToolError(f"package.json cannot be read ({error}). Mend it first.") from error
    if not script or "no test specified" in script:
        return None
    manager = _manager(request, package)

    def words(*arguments: str) -> list[str]:
        return [manager, "test", *["--"] * (manager == "npm" and bool(arguments)), *arguments]

    # Arguments reach only the script's last command.
    *earlier, last = (part.strip() for part in re.split(r"&&|\|\||[;|\n]", script))
    file, name = _selection(request)
    files, pattern = [file] * bool(file), literal_pattern(name)
    named = [f"--testNamePattern={pattern}"] * bool(name)
    if _JEST.search(last):
        watches = "--watch" in last or "react-scripts" in last
        once = ["--watchAll=false", "--watch=false"] * watches
        # A path that followed an option which takes a list would join that list.
        arguments = [*once, *named, *["--colors=false"] * bool(file and "--" in last), *files]
        return Jest(request, *words(*arguments)).after(earlier)
    if _VITEST.search(last):
        # Newer releases match against `suite > test`, but still report `suite test`.
        named = [re.sub(" (?:> )?", " (> )?", option) for option in named]
        once = ["--run"] * (re.search(r" (--)?run\b", last) is None)
        return Vitest(request, *words(*files, *named, *once)).after(earlier)
    if _NODE.search(last):
        if file and not os.path.exists(request.cwd / file):
            raise ToolError(f"No tests ran: there is no file {file}. Give its path from here.")
        named = [f"--test-name-pattern={pattern}"] * bool(name)
        names_files = any(not w.startswith("-") for w in last.rpartition("--test ")[2].split())
        names_files = names_files and not last.endswith("--test")
        if "--test-reporter" in script or any(map(_NODE.search, earlier)):
            if not (name and names_files):
                return Runner(request, shlex.join(words(*named, *files)))
            raise ToolError("This test script cannot select tests by name. Name a file instead.")
        runner = NodeTest(request, *words(*named * (not names_files), *files))
        runner.node_options = tuple(named * names_files)
        return runner
    if name and "mocha" in last:
        return Runner(request, shlex.join(words(f"--grep={pattern}", *files)))
    return Runner(request, shlex.join(words(*[request.target] * bool(request.target))))


def _manager(request: Request, package: dict[str, Any]) -> str:
    if (named := str(package.get("packageManager")).partition("@")[0]) in _LOCKS.values():
        return named
    locks = (tool for up in request.folders_up() for f, tool in _LOCKS.items() if (up / f).exists())
    return next(locks, "npm")


def _selection(request: Request) -> tuple[str, str]:
    """A file and a test name, either of which may be empty."""
    target = request.target
    file, separator, name = target.partition("::")
    if not target or os.path.exists(request.cwd / file) or re.fullmatch(NODE_SCRIPT, file):
        return file, name
    if not separator and any(
        other.startswith((f"{target}.test.", f"{target}.spec.", f"{target}."))
        and re.search(r"\.(test|spec)\.", other)
        for other in request.file_names()
    ):
        return target, ""
    return "", target


def _count_assertion(test: dict[str, Any], file: str, tally: Tally) -> None:
    if test["status"] == "failed":
        trace = "\n".join(test["failureMessages"] or ())
        name = test["fullName"].strip()
        tally.fail(Failure(name, _without_stack(trace), file, _line_in(trace, file)))
    else:
        tally.count(passed=test["status"] == "passed", skipped=test["status"] != "passed")


def _without_stack(trace: str) -> str:
    text = re.split(r"\n +at ", without_colours(trace))[0]
    # Jest puts a page of general advice before the cause of a syntax error.
    return text.rpartition("Details:\n")[2].strip()


def _line_in(trace: str, file: str) -> int | None:
    place = re.search(rf"{re.escape(file)}:(\d+):\d", unquote(trace))
    return int(place[1]) if place else None
