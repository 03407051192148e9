"""Words the result of a call, with failed tests named so that each name is a target."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from kodine.errors import ToolError
from kodine.events import ToolResult
from kodine.tools.shell.runners.base import Runner, argument_for
from kodine.tools.shell.runners.planning import Schedule
from kodine.tools.shell.runners.recent import RecentFailures
from kodine.tools.shell.runners.tally import Failure
from kodine.tools.shell.runners.targets import (
    MAX_TARGET_LENGTH,
    Target,
    is_acceptable,
    missing_file,
)
from kodine.tools.shell.runners.tree import MAX_FOLDERS
from kodine.tools.shell.runners.verdict import Finished, Verdict, verdict_on
from kodine.tools.shell.tested import FailedTest, Tested
from kodine.workspace.saved_output import SavedOutput
from kodine.workspace.system import pathnames
from kodine.workspace.terminal_text import without_escapes
from kodine.workspace.text import scrub, shorten, some

_DETAILED_FAILURES, _NAMED_FAILURES, _NAMES_IN_DATA = 10, 50, 1000
_NAMED_SUITES = 20
_MESSAGE_CHARACTERS = _COMMAND_CHARACTERS = 600
_FIRST_CHARACTERS, _LAST_CHARACTERS = 2000, 6000
# Every note about tests that were left out has these words.
_NOT_RUN = " were not run"
_INCOMPLETE = "This pass covers only some of the tests."
_PASSES = re.compile(r"(?m)(?:^ *[✓✔] .*\n){5,}")


def report(
    planned: Schedule,
    finished: Sequence[Finished],
    unstarted: Sequence[Runner],
    timeout: float,
    output: SavedOutput,
) -> ToolResult:
    """Blocks."""
    verdict = verdict_on(planned, finished, is_late=bool(unstarted))
    if verdict.status == "TIMEOUT":
        advice = f"Stopped after {timeout:g} s. Name a test_target, or raise tests.timeout."
        verdict.reasons.insert(0, advice)
    failed = [(run, fault) for run in verdict.runs for fault in dict.fromkeys(run.tally.failures)]
    failures = _described(planned, failed[:_NAMES_IN_DATA])
    tallies = [run.tally for run in verdict.runs if run.tally.is_counted]
    counts: dict[str, Any] = {
        name: sum(getattr(tally, name) for tally in tallies) if tallies else None
        for name in ("run", "passed", "failed", "skipped")
    }
    not_run = [*_suites_left(planned, verdict), *map(planned.line, unstarted)]
    notes = [scrub(note) for note in dict.fromkeys(_notes(planned, verdict, not_run))]
    if verdict.status == "PASSED" and any(_NOT_RUN in note for note in notes):
        verdict.reasons.insert(0, _INCOMPLETE)
    tested = Tested(
        status=verdict.status,
        **counts,
        failed_tests=[failure.name for failure in failures],
        failures=failures[:_NAMED_FAILURES],
        command="\n".join(planned.line(run.runner) for run in verdict.runs),
        reason=shorten(scrub("\n".join(verdict.reasons)), 4000),
        notes=notes,
        output=_excerpt(planned, verdict, output),
        seconds=round(sum(run.seconds for run in finished), 2),
    )
    return ToolResult(_text(tested, len(failed)), tested.model_dump(), tested.status != "PASSED")


def _described(planned: Schedule, failed: list[tuple[Finished, Failure]]) -> list[FailedTest]:
    runs = dict.fromkeys(run for run, _ in failed)
    homes = Counter(name for _, name in {test for run in runs for test in run.tally.ran})
    described = []
    places: dict[tuple[Path, int], list[str]] = {}
    for number, (run, failure) in enumerate(failed):
        name = shorten(scrub(without_escapes(failure.name)).strip(), MAX_TARGET_LENGTH)
        exact = f"{failure.file}::{name}" if failure.file else name
        # Looking for namesakes takes time, so the tests that only the data names are not checked.
        is_checked = number < _NAMED_FAILURES and homes[failure.name] < 2
        if failure.file and not (is_checked and _is_unique(planned, run.runner, failure)):
            name = f"{argument_for(Path(failure.file), planned.layout.tree.cwd)}::{name}"
        path = Path(pathnames.normpath(run.runner.cwd / failure.path)) if failure.path else None
        if path and failure.line and number < _NAMED_FAILURES:
            places.setdefault((path, failure.line), []).append(exact)
        message = shorten(scrub(without_escapes(failure.message)).strip(), _MESSAGE_CHARACTERS)
        shown = planned.workspace.display(path) if path else None
        described.append(FailedTest(name=name, message=message, path=shown, line=failure.line))
    if places:
        RecentFailures(planned.layout.tree).save(places)
    return described


def _is_unique(planned: Schedule, runner: Runner, failure: Failure) -> bool:
    """Whether a failure's bare name, given as a target, would find it and no other test."""
    name, layout = failure.name, planned.layout
    if not (failure.declaration and is_acceptable(name)) or missing_file(Target(name)):
        return False
    try:
        suites = [] if planned.parse(name).path else layout.suites_for_name(name)
    except ToolError:
        return False
    if not any(suite is runner.suite or suite.covers(runner.suite) for suite in suites):
        return False
    return layout.count_files_with(failure.declaration, runner.suite.suffixes) < 2


def _suites_left(planned: Schedule, verdict: Verdict) -> Iterator[str]:
    """A root's runner may collect a nested project's tests, which only its report shows."""
    files = {file for run in verdict.runs for file, _ in run.tally.ran} if planned.left else set()
    reached = {planned.layout.owner(Path(file)) for file in files}
    for suite in planned.left:
        if suite not in reached:
            place = planned.workspace.display(suite.folder)
            yield suite.system + f" in {place}" * (suite.folder != planned.layout.tree.cwd)


def _notes(planned: Schedule, verdict: Verdict, not_run: list[str]) -> Iterator[str]:
    is_unsure = any(not run.runner.expects_counts for run in verdict.runs)
    unless = ", unless that command started them" * is_unsure
    if not_run:
        named = some(not_run, _NAMED_SUITES)
        yield f"Tests for {named} were not run{unless}. Give their files or folders as targets."
    if folders := list(dict.fromkeys(file.parent for file in planned.unowned)):
        named = ", ".join(map(planned.workspace.display, folders[:_NAMED_SUITES]))
        named += ", …" * (len(folders) > _NAMED_SUITES)
        yield f"JavaScript tests in {named} were not run{unless}. No test script covers them."
    for run in verdict.runs:
        yield from run.runner.notes(run.tally)
        if run.is_cut:
            yield "The output was too long to keep, so counts taken from it may be low."
    if len({run.tally.is_counted for run in verdict.runs}) == 2:
        yield "The counts leave out the commands that reported none."
    if not all(run.runner.targets for run in verdict.runs):
        for folder, cause in planned.layout.unreadable.items():
            yield f"Tests in {planned.workspace.display(folder)} were not run: {cause}"
        if planned.layout.tree.is_cut_short:
            yield f"Only {MAX_FOLDERS:,} folders were searched for other projects."


def _excerpt(planned: Schedule, verdict: Verdict, output: SavedOutput) -> str:
    parts = []
    for run in verdict.doubtful:
        heading = f"$ {planned.line(run.runner)}\n" * (len(verdict.runs) > 1)
        parts.append(heading + _PASSES.sub("[lines of passed tests left out]\n", run.console))
    text = "\n".join(parts).strip()
    if len(text) <= _FIRST_CHARACTERS + _LAST_CHARACTERS:
        return text
    output.keep()
    gap = f"\n[... cut from {output.size:,} bytes. {output.how_to_page()} ...]\n"
    return text[:_FIRST_CHARACTERS] + gap + text[-_LAST_CHARACTERS:]


def _text(tested: Tested, failure_count: int) -> str:
    counts = "counts unknown"
    if tested.run is not None:
        counts = (
            f"{tested.run} run, {tested.passed} passed, "
            f"{tested.failed} failed, {tested.skipped} skipped"
        )
    status = tested.status + " (incomplete)" * tested.reason.startswith(_INCOMPLETE)
    lines = [f"{status}: {counts} ({tested.seconds:.1f} s)"]
    lines += [f"$ {shorten(line, _COMMAND_CHARACTERS)}" for line in tested.command.split("\n")]
    lines += [tested.reason, *tested.notes]
    for number, failure in enumerate(tested.failures):
        place = ":".join(str(part) for part in (failure.path, failure.line) if part)
        lines.append(f"- {failure.name}" + f" ({place})" * bool(place))
        if number < _DETAILED_FAILURES:
            lines.append(textwrap.indent(failure.message, "    "))
    if more := failure_count - len(tested.failures):
        lines.append(f"[{more} more failed]")
    if tested.output:
        lines += ["Output:", tested.output]
    return "\n".join(filter(None, lines))
