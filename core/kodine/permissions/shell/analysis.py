"""Analyses one line, and falls back to a guess when the line is past a limit."""

from collections.abc import Callable
from dataclasses import replace

from kodine.permissions.shell.expansion import literal
from kodine.permissions.shell.findings import Analysis, Unknown
from kodine.permissions.shell.grammar import salvage
from kodine.permissions.shell.limits import MAX_LENGTH, TOO_DEEP, TooMuch
from kodine.permissions.shell.naming import describe
from kodine.permissions.shell.places import Place
from kodine.permissions.shell.report import InnerLine, Report
from kodine.permissions.shell.systems import Dialect, System
from kodine.permissions.shell.walk import Walker

_MAX_INNER_LINES = 20
_LINUX = System()


def analyse(
    line: str,
    *,
    cwd: str,
    home: str,
    is_folder: Callable[[str], bool],
    dialect: Dialect = "bash",
    system: System = _LINUX,
) -> Analysis:
    """Never raises: what it cannot follow becomes an unknown, beside a best guess at commands.

    A line that it hands to another kind of shell is analysed in that shell's dialect.
    """
    report = _walked(InnerLine(line, dialect, cwd), home, is_folder, system)
    found, pending = report.finish(), list(report.inner_lines)
    for count, inner in enumerate(pending):
        if count == _MAX_INNER_LINES:
            too_many = Unknown(inner.text[:200], "it starts too many shells", "anything")
            return replace(found, unknowns=(*found.unknowns, too_many))
        report = _walked(inner, home, is_folder, system)
        pending += (line for line in report.inner_lines if line not in pending)
        found = found.joined(report.finish())
    return found


def _walked(line: InnerLine, home: str, is_folder: Callable[[str], bool], system: System) -> Report:
    text, style = line.text, system.path_style(line.dialect)
    home, start = style.in_shell(home), Place(style.in_shell(line.folder))
    report = Report(is_folder, style, line.dialect)
    try:
        if len(text) > MAX_LENGTH:
            raise TooMuch(f"it is longer than {MAX_LENGTH:,} characters")
        if line.dialect != "bash":
            from kodine.permissions.shell.windows.walk import WindowsWalker

            report.may_do_more_than_read = True
            WindowsWalker(report, home, text).walk_line(start.folder)
            return report
        Walker(report, home, text, set()).walk_line(start)
        if unsteady := report.set_plainly & report.set_otherwise:
            # Something else changes these too, so the values that the walk gave them may be stale.
            report = Report(is_folder, style, line.dialect)
            Walker(report, home, text, unsteady).walk_line(start)
    except (TooMuch, RecursionError) as error:
        report.unknown(text, str(error) if isinstance(error, TooMuch) else TOO_DEEP)
        # This only splits at separators and spaces, which serves for any dialect.
        for guess in salvage(text[:MAX_LENGTH]):
            report.command(describe([literal(word.source) for word in guess.words], system))
    return report
