"""Reads JUnit XML, as pytest, Bun, Maven and Gradle write it."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal
from xml.etree import ElementTree

from kodine.tools.shell.runners.base import is_report
from kodine.tools.shell.runners.tally import Tally
from kodine.workspace.system import pathnames


@dataclass(frozen=True)
class Case:
    """One `testcase` element."""

    outcome: Literal["passed", "failed", "skipped"]
    group: str
    name: str
    file: str
    message: str = ""
    trace: str = ""


def cases(report: Path, tally: Tally) -> Iterator[Case]:
    """The cases of a report. The tally learns only whether the report was there and whole."""
    for case in _cases(report, tally) if is_report(report) else ():
        group, name = case.get("classname", ""), case.get("name", "")
        file = pathnames.with_slashes(case.get("file", ""))
        fault = next((child for child in case if child.tag in ("failure", "error")), None)
        if fault is not None:
            message = fault.get("message") or fault.get("type") or ""
            yield Case("failed", group, name, file, message, fault.text or "")
        elif case.find("skipped") is not None:
            yield Case("skipped", group, name, file)
        # pytest leaves a nameless case for the test that was interrupted.
        elif name:
            yield Case("passed", group, name, file)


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
