"""Carries out the runs of one call, one after the other, within one time limit."""

import os
import shlex
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import anyio

from kodine.events import ToolResult
from kodine.tools.base import Context
from kodine.tools.shell.launching import Launch
from kodine.tools.shell.runners.base import Runner
from kodine.tools.shell.runners.console import build_errors
from kodine.tools.shell.runners.planning import Schedule
from kodine.tools.shell.runners.report import report
from kodine.tools.shell.runners.tally import Tally
from kodine.tools.shell.runners.verdict import Finished
from kodine.tools.shell.without_shell import WithoutShell, for_own_lines, starts_directly
from kodine.workspace.processes import OutputWindow
from kodine.workspace.saved_output import MAX_SAVED_BYTES, TAIL_BYTES, SavedOutput
from kodine.workspace.system import IS_WINDOWS
from kodine.workspace.terminal_text import plain_text

# Git Bash would turn a name such as `/api/users` after one of these into a path of its own.
_FILTERS = ("--testNamePattern=", "--test-name-pattern=", "--grep=", "--match=", "-run=")


async def run_tests(
    planned: Schedule, launches: Mapping[Runner, Launch], ctx: Context, output: SavedOutput
) -> ToolResult:
    """`launches` holds what the gate approved for each run that may start."""
    waiting = deque([*planned.runs, *planned.inner])
    finished: list[Finished] = []
    time_left = timeout = launches[planned.runs[0]].timeout
    while waiting and time_left > 0:
        runner = waiting.popleft()
        if runner in planned.inner and _has_run(runner, finished):
            continue
        if finished or waiting:
            output.add(f"$ {planned.line(runner)}\n".encode())
        run = await _run(runner, replace(launches[runner], timeout=time_left), ctx, output)
        finished.append(run)
        time_left = 0 if run.code is None else time_left - run.seconds
        if runner.fallback and run.tally.is_empty:
            namesakes = (other for other in finished if other.runner.targets == runner.targets)
            if all(other.tally.is_empty for other in namesakes):
                waiting.append(runner.fallback)
        elif runner.targets and not run.tally.is_empty:
            # Once one suite has the exact name, no other needs a looser match.
            waiting = deque(r for r in waiting if r in planned.runs or r.targets != runner.targets)
    await _outlast_the_second(finished[-1])
    return await anyio.to_thread.run_sync(report, planned, finished, list(waiting), timeout, output)


def _has_run(runner: Runner, finished: list[Finished]) -> bool:
    """Whether earlier reports list a test of each of its targets."""
    return all(any(t.is_among(run.tally.ran) for run in finished) for t in runner.targets)


async def _run(runner: Runner, launch: Launch, ctx: Context, output: SavedOutput) -> Finished:
    console = OutputWindow(MAX_SAVED_BYTES, TAIL_BYTES)
    pieces: list[bytes] = []

    def take(chunk: bytes) -> None:
        output.add(shown := runner.shown(chunk))
        # A window copies all that it holds each time, so it is fed in large pieces.
        pieces.append(shown)
        if len(pieces) == 1000 or not chunk:
            console.add(b"".join(pieces))
            pieces.clear()

    assert launch.program is not None
    is_direct = False
    if not runner.is_users_line:
        is_direct = starts_directly(launch.program, ctx, runner.prefers_shell)
        launch = replace(launch, program=for_own_lines(launch.program))
    # Two runs in one folder would read each other's reports and fight over build files.
    async with ctx.jobs.test_turns[runner.cwd]:
        reports = Path(tempfile.mkdtemp(prefix="kodine-tests-")).resolve()
        try:
            line = await anyio.to_thread.run_sync(runner.prepare, reports)
            launch = _equipped(replace(launch, line=line, reports=reports), runner, is_direct)
            started = time.time()
            ended = await launch.run(ctx, take, WithoutShell() if is_direct else None)
            seconds = time.time() - started
            take(b"")
            text = await anyio.to_thread.run_sync(_as_text, console)
            tally = await anyio.to_thread.run_sync(_tally, runner, reports, text, ended.code)
        finally:
            shutil.rmtree(reports, ignore_errors=True)
    return Finished(runner, tally, ended.code, started, seconds, text, bool(console.omitted))


def _as_text(console: OutputWindow) -> str:
    """The output with plain line feeds, which the patterns for summaries expect."""
    return plain_text(console.text()).replace("\r\n", "\n")


def _equipped(launch: Launch, runner: Runner, is_direct: bool) -> Launch:
    """Adds the runner's variables and programs, and gives back the user's own colour settings."""
    assert launch.toolchain is not None
    # Other commands have colour turned off, under which tests of terminal output fail.
    usual = {**launch.toolchain.user_variables, "TERM": os.environ.get("TERM") or "xterm"}
    if "NO_COLOR" not in os.environ:
        usual.pop("NO_COLOR", None)
    toolchain = replace(launch.toolchain, user_variables=usual)
    variables = dict(runner.variables)
    if runner.programs:
        folders = [*map(str, runner.programs), toolchain.variables()["PATH"]]
        variables["PATH"] = os.pathsep.join(folders)
    if IS_WINDOWS and not (is_direct or runner.is_users_line):
        variables["MSYS2_ARG_CONV_EXCL"] = ";".join(_FILTERS)
    line = launch.line
    if runner.python_path:
        # It goes on the line itself, since `shell.env_file` may set this variable too.
        first = shlex.quote(runner.python_path.as_posix() + os.pathsep)
        line = f'PYTHONPATH={first}"$PYTHONPATH" {line}'
    return replace(launch, line=line, variables=variables, toolchain=toolchain)


async def _outlast_the_second(last: Finished) -> None:
    """Python reuses bytecode for a file of the same size that was saved in the same second."""
    runner = last.runner
    rest = int(last.started) + 1.02 - time.time()
    if runner.may_run_python and 0 < rest <= 1.02:
        sources = await anyio.to_thread.run_sync(runner.tree.files, runner.cwd, ".py")
        await anyio.sleep(rest if sources else 0)


def _tally(runner: Runner, reports: Path, console: str, code: int | None) -> Tally:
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
