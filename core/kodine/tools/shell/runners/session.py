"""One test run, from its start to the result that the caller reads."""

import os
import re
import shutil
import tempfile
import textwrap
import time
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.events import ToolResult
from kodine.tools.base import Context
from kodine.tools.shell.launching import Launch
from kodine.tools.shell.runners.base import Runner
from kodine.tools.shell.runners.console import build_errors
from kodine.tools.shell.runners.tally import Failure, Tally, judge
from kodine.tools.shell.tested import FailedTest, Tested
from kodine.workspace.processes import without_colours
from kodine.workspace.saved_output import MAX_SAVED_BYTES, SavedOutput
from kodine.workspace.text import scrub, shorten

_DETAILED_FAILURES, _NAMED_FAILURES, _NAMES_IN_DATA = 10, 50, 1000
_MESSAGE_CHARACTERS = 600
_FIRST_CHARACTERS, _LAST_CHARACTERS = 2000, 6000
_PASSES = re.compile(r"(?m)(?:^ *[✓✔] .*\n){5,}")


async def run_tests(
    runner: Runner, others: list[str], launch: Launch, ctx: Context, output: SavedOutput
) -> ToolResult:
    # Two runs in one folder would read each other's reports and fight over build files.
    async with ctx.jobs.test_turns[launch.cwd]:
        reports = Path(tempfile.mkdtemp(prefix="kodine-tests-")).resolve()
        try:
            line = await anyio.to_thread.run_sync(runner.prepare, reports)
            launch = replace(launch, line=line, variables=runner.variables, reports=reports)
            started = time.time()
            ended = await launch.run(ctx, lambda chunk: output.add(runner.shown(chunk)))
            seconds = time.time() - started
            output.add(runner.shown(b""))
            tally = await anyio.to_thread.run_sync(_tally, runner, reports, output, ended.code)
        finally:
            shutil.rmtree(reports, ignore_errors=True)
    await _outlast_the_second(started, runner)
    status, reason = judge(tally, ended.code, runner.expects_counts)
    if status == "TIMEOUT":
        reason = f"Stopped after {launch.timeout:g} s. Name a test_target, or raise tests.timeout."
    failures = list(dict.fromkeys(tally.failures))
    shown = _excerpt(output) if status != "PASSED" or not tally.is_counted else ""
    counts = {name: getattr(tally, name) for name in ("run", "passed", "failed", "skipped")}
    tested = Tested(
        status=status,
        **(counts if tally.is_counted else dict.fromkeys(counts)),
        failed_tests=[_tidy(failure.name) for failure in failures[:_NAMES_IN_DATA]],
        failures=[_located(failure, launch.cwd, ctx) for failure in failures[:_NAMED_FAILURES]],
        command=runner.command,
        reason=shorten(scrub(reason), 4000),
        output=shown,
        seconds=round(seconds, 2),
    )
    notes = [f"Tests for {' and '.join(others)} were not run."] * bool(others)
    if output.size > MAX_SAVED_BYTES:
        notes.append("The output was too long to keep, so counts taken from it may be low.")
    return ToolResult(_text(tested, len(failures), notes), tested.model_dump(), status != "PASSED")


async def _outlast_the_second(started: float, runner: Runner) -> None:
    """Python reuses bytecode for a file of the same size that was saved in the same second."""
    if runner.may_run_python and 0 < (rest := int(started) + 1.02 - time.time()) <= 1.02:
        sources = (name.endswith(".py") for name in runner.request.file_names())
        if await anyio.to_thread.run_sync(any, sources):
            await anyio.sleep(rest)


def _tally(runner: Runner, reports: Path, output: SavedOutput, code: int | None) -> Tally:
    console = output.whole()
    try:
        tally = runner.tally(reports, console)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        return Tally(errors=[f"The test report is damaged ({error!r})."])
    if tally.errors or tally.failures or (runner.expects_counts and tally.passed and code == 0):
        return tally
    # A pipe in the user's own command can hide a failed build behind exit code 0.
    causes = build_errors(console, with_diagnostics=code != 0)
    if not tally.failed or any("during collection" in cause for cause in causes):
        tally.errors += causes
    return tally


def _excerpt(output: SavedOutput) -> str:
    text = _PASSES.sub("[lines of passed tests left out]\n", output.text()).strip()
    if len(text) <= _FIRST_CHARACTERS + _LAST_CHARACTERS and not output.omitted:
        return text
    output.keep()
    gap = f"\n[... cut from {output.size:,} bytes. {output.how_to_page()} ...]\n"
    return text[:_FIRST_CHARACTERS] + gap + text[-_LAST_CHARACTERS:]


def _tidy(text: str) -> str:
    return shorten(scrub(without_colours(text)).strip(), _MESSAGE_CHARACTERS)


def _located(failure: Failure, cwd: Path, ctx: Context) -> FailedTest:
    path = failure.path and ctx.workspace.display(Path(os.path.normpath(cwd / failure.path)))
    name, message = _tidy(failure.name), _tidy(failure.message)
    return FailedTest(name=name, message=message, path=path, line=failure.line)


def _text(tested: Tested, failure_count: int, notes: list[str]) -> str:
    counts = "counts unknown"
    if tested.run is not None:
        counts = (
            f"{tested.run} run, {tested.passed} passed, "
            f"{tested.failed} failed, {tested.skipped} skipped"
        )
    lines = [f"{tested.status}: {counts} ({tested.seconds:.1f} s)", f"$ {tested.command}"]
    lines += [tested.reason, *notes]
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
