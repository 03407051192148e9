"""Reads JUnit XML, as pytest, Maven and Gradle write it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from kodine.tools.shell.runners.base import is_report
from kodine.tools.shell.runners.tally import Tally


@dataclass(frozen=True)
class FailedCase:
    group: str
    name: str
    file: str
    message: str
    trace: str


def failed_cases(report: Path, tally: Tally) -> Iterator[FailedCase]:
    """Counts the passed and the skipped cases, and leaves the others to the caller."""
    for case in _cases(report, tally) if is_report(report) else ():
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        if fault is not None:
            group, name, file = (case.get(key, "") for key in ("classname", "name", "file"))
            message = fault.get("message") or fault.get("type") or ""
            yield FailedCase(group, name, file, message, fault.text or "")
        elif case.find("skipped") is not None:
            tally.count(skipped=1)
        # pytest leaves a nameless case for the test that was interrupted.
        elif case.get("name"):
            tally.count(passed=1)


def _cases(report: Path, tally: Tally) -> Iterator[ElementTree.Element]:
    """One at a time, since the whole tree takes ten times the file's size."""
    try:
        for _, element in ElementTree.iterparse(report):
            if element.tag == "testcase":
                yield element
                element.clear()
    except ElementTree.ParseError as error:
        tally.errors.append(f"The test report {report.name} is damaged ({error}).")
    else:
        tally.count()
