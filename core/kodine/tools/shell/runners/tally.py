"""What a test run is known to have done, and the status that follows from it."""

from dataclasses import dataclass, field
from typing import Literal

Status = Literal["PASSED", "FAILED", "ERROR", "TIMEOUT"]
_CANNOT_EXECUTE = 126


@dataclass(frozen=True)
class Failure:
    name: str
    message: str = ""
    path: str | None = None
    """Absolute, or relative to the folder of the run."""
    line: int | None = None
    file: str | None = None
    """The absolute path that makes `file::name` a target, where the name alone may not be one."""
    declaration: str = ""
    """Text that declares it in that file. Another file with this text may hold a namesake."""
    trace: str = ""
    """Its stack, where the runner that read it is yet to pick the place from that."""


@dataclass
class Tally:
    is_counted: bool = False
    """False where no report or summary was found. The counts are then unknown, not zero."""
    passed: int = 0
    failed: int = 0
    skipped: int = 0
    failures: list[Failure] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    """Why tests could not run, such as code that does not compile."""
    ran: list[tuple[str, str]] = field(default_factory=list)
    """The absolute file and the name of each test that passed or failed, where these are known."""

    @property
    def run(self) -> int:
        return self.passed + self.failed + self.skipped

    @property
    def is_empty(self) -> bool:
        """Whether the runner worked, and found no test to run."""
        return self.is_counted and not (self.passed or self.failed or self.failures or self.errors)

    def count(self, passed: int = 0, failed: int = 0, skipped: int = 0) -> None:
        self.is_counted = True
        self.passed += passed
        self.failed += failed
        self.skipped += skipped

    def count_of(self, run: int, failed: int, skipped: int) -> None:
        """One test can fail several times, in its parts or its teardown."""
        self.count(max(run - failed - skipped, 0), failed, skipped)

    def fail(self, failure: Failure) -> None:
        self.count(failed=1)
        self.failures.append(failure)


def judge(tally: Tally, code: int | None, expects_counts: bool) -> tuple[Status, str]:
    """The status and its reason. A pass needs the exit code and the counts to agree."""
    if code is None:
        return "TIMEOUT", ""
    if tally.errors:
        none_ran = ["No tests ran."] * (tally.is_counted and not tally.run)
        return "ERROR", "\n".join(none_ran + list(dict.fromkeys(tally.errors))[:10])
    if tally.failed or tally.failures:
        return "FAILED", ""
    ending = f"ended by signal {-code}" if code < 0 else f"exited with code {code}"
    if not tally.is_counted:
        if expects_counts or not 0 <= code < _CANNOT_EXECUTE:
            return "ERROR", f"The command {ending} without reporting any test."
        reason = f"The command {ending}. Its output has no summary in a known format."
        return ("FAILED" if code else "PASSED"), reason
    if not tally.passed:
        why = "all were skipped or filtered out" if tally.skipped else "none was found or matched"
        return "ERROR", f"No tests ran: {why}." + f" The command {ending}." * bool(code)
    if code:
        return "ERROR", f"No test failed, but the command {ending}."
    return "PASSED", ""
