"""The user's own `tests.command`."""

import os
import re
import shlex
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Runner
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.jvm import BuildReports
from kodine.tools.shell.runners.python import read_pytest_report, report_options
from kodine.tools.shell.runners.tally import Tally

_PLACEHOLDER = "{target}"
_FILTER_OPTION = r"(?:--tests|--filter|--grep|--testNamePattern|-run|-k|-t)\s+|[\"']?-[\w.-]+="
_UNUSED = re.compile(rf"\s(?:{_FILTER_OPTION})?[\"']?\{{target\}}[\"']?(?=\s|$)")
_TOKEN = re.compile(r"\{target\}|.", re.DOTALL)


class Custom(Runner):
    _build_reports: BuildReports | None = None

    def prepare(self, reports: Path) -> str:
        # A second pytest would overwrite the report of the first.
        if len(re.findall(r"\bpytest\b", self.command)) == 1 and "junit" not in self.command:
            inherited = os.environ.get("PYTEST_ADDOPTS", "")
            self.variables["PYTEST_ADDOPTS"] = f"{inherited} {report_options(reports)}"
        if re.search(r"\b(gradlew?|mvnw?)\b", self.command):
            self._build_reports = BuildReports(self.request.cwd)
        return self.command

    def tally(self, reports: Path, console: str) -> Tally:
        printed = read_console(console)
        if self._build_reports:
            reported = self._build_reports.tally()
            if not printed.is_counted and "BUILD SUCCESS" in console:
                reported.count()
        else:
            reported = read_pytest_report(self.request, reports, console)
        # The command may have started other runners too, which only the console shows.
        is_complete = reported.failed >= printed.failed and reported.run >= printed.run
        is_known = reported.is_counted or reported.errors
        return reported if is_known and (is_complete or reported.errors) else printed


def fill_in(template: str, target: str) -> str:
    """The target stays one argument, inside whatever quotes the template puts around it."""
    if not target:
        return _UNUSED.sub("", template).replace(_PLACEHOLDER, "")
    if _PLACEHOLDER not in template:
        raise ToolError(
            "tests.command has no {target}, so it cannot select tests. Leave out test_target."
        )
    pieces: list[str] = []
    quote, is_escaped = "", False
    for token in _TOKEN.findall(template):
        if token == _PLACEHOLDER:
            if is_escaped:
                pieces.pop()
            is_plain = shlex.quote(target) == target
            token = target if is_plain else f"{quote}{shlex.quote(target)}{quote}"
        elif token in ("'", '"') and not is_escaped and quote in ("", token):
            quote = "" if quote else token
        is_escaped = token == "\\" and not is_escaped and quote != "'"
        pieces.append(token)
    return "".join(pieces)
