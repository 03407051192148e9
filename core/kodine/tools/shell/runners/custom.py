"""The user's own `tests.command`."""

import os
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from kodine.errors import ToolError
from kodine.tools.shell.runners.base import Runner, Suite
from kodine.tools.shell.runners.console import read_console
from kodine.tools.shell.runners.jvm_reports import BuildReports
from kodine.tools.shell.runners.python.pytest_runs import read_pytest_report, report_options
from kodine.tools.shell.runners.tally import Tally
from kodine.tools.shell.runners.targets import Target
from kodine.tools.shell.runners.tree import Tree
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.system.shells import Dialect

_PLACEHOLDER = "{target}"
_FILTER_OPTION = r"(?:--tests|--filter|--grep|--testNamePattern|-run|-k|-t)\s+|[\"']?-[\w.-]+="
_UNUSED = re.compile(rf"\s(?:{_FILTER_OPTION})?[\"']?\{{target\}}[\"']?(?=\s|$)")
_TOKEN = re.compile(r"\{target\}|.", re.DOTALL)
_BATCH_FILE = re.compile(r"\.(bat|cmd)\b", re.IGNORECASE)
# No quoting keeps these as text, since PowerShell and Git Bash hand a batch file its arguments
# bare. A last backslash would escape the closing quote.
_CODE_ON_WINDOWS = re.compile(r"""["'\u2018-\u201e%!^&|<>$`]|\\$""")


class Custom(Suite):
    system = "tests.command"

    def __init__(self, tree: Tree, template: str, dialect: Dialect) -> None:
        super().__init__(tree, tree.cwd)
        self._template, self._dialect = template, dialect

    def run_all(self) -> list[Runner]:
        return [CustomRun(self, self._line_for(""))]

    def run(self, targets: Sequence[Target]) -> list[Runner]:
        return [CustomRun(self, self._line_for(target.text), [target]) for target in targets]

    def _line_for(self, target: str) -> str:
        may_meet_cmd = IS_WINDOWS and _BATCH_FILE.search(self._template)
        if (self._dialect != "bash" or may_meet_cmd) and _CODE_ON_WINDOWS.search(target):
            raise ToolError(
                "No tests ran: cmd.exe or PowerShell would read a part of this target as code. "
                "Give the test's file, or a part of its name that has no quote and none of "
                "% ! ^ & | < > $ `."
            )
        return fill_in(self._template, target, self._dialect)


class CustomRun(Runner):
    # The user has said where the target goes.
    trusts_selection = True
    is_users_line = True
    _build_reports: BuildReports | None = None

    def prepare(self, reports: Path) -> str:
        # A second pytest would overwrite the report of the first.
        if len(re.findall(r"\bpytest\b", self.command)) == 1 and "junit" not in self.command:
            inherited = os.environ.get("PYTEST_ADDOPTS", "")
            self.variables["PYTEST_ADDOPTS"] = f"{inherited} {report_options(reports)}"
        if re.search(r"\b(gradlew?|mvnw?)\b", self.command):
            self._build_reports = BuildReports(self.cwd)
        return self.command

    def tally(self, reports: Path, console: str) -> Tally:
        printed = read_console(console)
        if self._build_reports:
            reported = self._build_reports.tally()
            # The command is given a name as it is, and would not take a file before it.
            reported.failures = [replace(failure, file=None) for failure in reported.failures]
            if not printed.is_counted and "BUILD SUCCESS" in console:
                reported.count()
        else:
            reported = read_pytest_report(self, reports, console)
        # The command may have started other runners too, which only the console shows.
        is_complete = reported.failed >= printed.failed and reported.run >= printed.run
        is_known = reported.is_counted or reported.errors
        return reported if is_known and (is_complete or reported.errors) else printed


def fill_in(template: str, target: str, dialect: Dialect) -> str:
    """The target stays one argument, inside whatever quotes the template puts around it."""
    if not target:
        return _UNUSED.sub("", template).replace(_PLACEHOLDER, "")
    if _PLACEHOLDER not in template:
        raise ToolError(
            "tests.command has no {target}, so it cannot select tests. Leave out test_target."
        )
    pieces: list[str] = []
    quote, is_escaped = "", False
    quotes = ('"',) if dialect == "cmd" else ("'", '"')
    for token in _TOKEN.findall(template):
        if token == _PLACEHOLDER:
            if is_escaped:
                pieces.pop()
            token = _quoted(target, quote, dialect)
        elif token in quotes and not is_escaped and quote in ("", token):
            quote = "" if quote else token
        is_escaped = dialect == "bash" and token == "\\" and not is_escaped and quote != "'"
        pieces.append(token)
    return "".join(pieces)


def _quoted(target: str, open_quote: str, dialect: Dialect) -> str:
    if dialect != "bash":
        return target if open_quote or re.fullmatch(r"[\w./:-]+", target) else f'"{target}"'
    is_plain = shlex.quote(target) == target
    return target if is_plain else f"{open_quote}{shlex.quote(target)}{open_quote}"
