"""Analyses one line, and falls back to a guess when the line is past a limit."""

from collections.abc import Callable

from kodine.permissions.shell.expansion import literal
from kodine.permissions.shell.findings import Analysis
from kodine.permissions.shell.grammar import salvage
from kodine.permissions.shell.limits import MAX_LENGTH, TOO_DEEP, TooMuch
from kodine.permissions.shell.naming import describe
from kodine.permissions.shell.places import Place
from kodine.permissions.shell.report import Report
from kodine.permissions.shell.walk import Walker


def analyse(line: str, *, cwd: str, home: str, is_folder: Callable[[str], bool]) -> Analysis:
    """Never raises: what it cannot follow becomes an unknown, beside a best guess at commands."""
    report = Report(is_folder)
    try:
        if len(line) > MAX_LENGTH:
            raise TooMuch(f"it is longer than {MAX_LENGTH:,} characters")
        Walker(report, home, line, set()).walk_line(Place(cwd))
        if unsteady := report.set_plainly & report.set_otherwise:
            # Something else changes these too, so the values that the walk gave them may be stale.
            report = Report(is_folder)
            Walker(report, home, line, unsteady).walk_line(Place(cwd))
    except (TooMuch, RecursionError) as error:
        report.unknown(line, str(error) if isinstance(error, TooMuch) else TOO_DEEP)
        for guess in salvage(line[:MAX_LENGTH]):
            report.command(describe([literal(word.source) for word in guess.words]))
    return report.finish()
