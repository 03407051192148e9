"""Joins the runs of one call into one status. A pass needs every target to have run."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kodine.tools.shell.runners.base import Runner
from kodine.tools.shell.runners.planning import Schedule
from kodine.tools.shell.runners.tally import Status, Tally, judge

_WORST_FIRST: tuple[Status, ...] = ("TIMEOUT", "FAILED", "ERROR", "PASSED")
_NAMED_TARGETS = 20


@dataclass(frozen=True, eq=False)
class Finished:
    """One run that has ended."""

    runner: Runner
    tally: Tally
    code: int | None
    """None if it ran out of time."""
    started: float
    seconds: float
    console: str
    is_cut: bool
    """Whether the middle of `console` is missing."""


@dataclass
class Verdict:
    status: Status
    reasons: list[str] = field(default_factory=list)
    runs: list[Finished] = field(default_factory=list)
    """The runs that count, without those that looked for a name that another run found."""
    doubtful: list[Finished] = field(default_factory=list)
    """Those of them whose output the caller needs."""


def verdict_on(planned: Schedule, finished: Sequence[Finished], is_late: bool) -> Verdict:
    runs = [run for run in finished if not _is_superseded(run, finished)]
    verdict = Verdict("PASSED", runs=runs)
    statuses: list[Status] = ["TIMEOUT"] if is_late else []
    has_tests = any(not run.tally.is_empty for run in runs)
    for run in runs:
        status, reason = _judge(run)
        # Many workspaces have a member whose tests are yet to be written.
        if has_tests and run.tally.is_empty and run.code == 0 and not run.runner.targets:
            status = "PASSED"
        statuses.append(status)
        if reason:
            verdict.reasons.append(f"{planned.line(run.runner)}: " * (len(runs) > 1) + reason)
        if status != "PASSED" or not run.tally.is_counted:
            verdict.doubtful.append(run)
    if missed := _missed(runs):
        statuses.append("ERROR")
        more = ", …" * (len(missed) > _NAMED_TARGETS)
        verdict.reasons.append(
            f"No test ran for {', '.join(missed[:_NAMED_TARGETS])}{more}: "
            "none was found there, or all were skipped."
        )
    verdict.status = min(statuses, key=_WORST_FIRST.index)
    return verdict


def _judge(run: Finished) -> tuple[Status, str]:
    runner = run.runner
    status, reason = judge(run.tally, run.code, runner.expects_counts)
    if status == "PASSED" and runner.targets and not run.tally.is_counted:
        reason += " So it is not known whether the target ran."
        if not runner.trusts_selection:
            return "ERROR", f"{reason} Leave out the target, or set tests.command with {{target}}."
    return status, reason


def _is_superseded(run: Finished, finished: Sequence[Finished]) -> bool:
    """Whether it found no test for a target that another run found, or looked for later."""
    if not (run.runner.targets and run.tally.is_empty):
        return False
    namesakes = [other for other in finished if other.runner.targets == run.runner.targets]
    return run is not namesakes[-1] or any(not other.tally.is_empty for other in namesakes)


def _missed(runs: Sequence[Finished]) -> list[str]:
    """The targets with no test, in runs whose own counts do not show that."""
    reached: dict[str, bool] = {}
    for run in runs:
        tally = run.tally
        is_clear = not tally.is_counted or tally.is_empty or tally.errors or run.code is None
        for target in run.runner.targets:
            found = bool(is_clear) or run.runner.reached(target, tally)
            reached[target.text] = reached.get(target.text, False) or found
    return [text for text, found in reached.items() if not found]
