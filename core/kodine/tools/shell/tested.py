"""The structured result of run_tests."""

from typing import Literal

from pydantic import Field

from kodine.tools.base import Shape


class FailedTest(Shape):
    name: str
    message: str
    path: str | None
    line: int | None


class Tested(Shape):
    status: Literal["PASSED", "FAILED", "ERROR", "TIMEOUT", "RUNNING"]
    run: int | None = None
    """Passed, failed and skipped together."""
    passed: int | None = None
    failed: int | None = None
    skipped: int | None = None
    failed_tests: list[str] = Field(default_factory=list)
    failures: list[FailedTest] = Field(default_factory=list)
    command: str
    """One line for each command that counts."""
    reason: str = ""
    notes: list[str] = Field(default_factory=list)
    """What was left out, such as suites that did not run."""
    output: str = ""
    seconds: float
    job: str | None = None
    """For the job tool, while the status is RUNNING."""
