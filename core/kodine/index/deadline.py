"""How long a query may take, and the points at which its work stops."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from anyio import from_thread

from kodine.errors import ToolError

BUILD_ADVICE = "The index is unfinished: run `kodine index`, then try again."


class OutOfTimeError(ToolError):
    """A query was stopped before it had an answer that could be given."""


@dataclass(frozen=True)
class TimeLimits:
    """The seconds that an index gives to its queries, and the clock that counts them."""

    query: float = 30
    """After this, a search skips the files that are left and gives a partial answer."""
    grace: float = 5
    """The further time that it has to finish the file in hand, before it fails."""
    after_write: float = 2
    """For each of the two halves of the check after a write."""
    clock: Callable[[], float] = time.monotonic
    optional: float = 2.5
    """For a step that an answer can do without, such as the callers of a search's results."""

    def within(self, seconds: float) -> "TimeLimits":
        """These limits, cut in proportion so that a query and its checks end within `seconds`."""
        share = min(1, seconds / (self.query + self.grace + 2 * self.after_write))
        return replace(
            self,
            query=self.query * share,
            grace=self.grace * share,
            after_write=self.after_write * share,
            optional=min(self.optional, self.query * share / 2),
        )


class Deadline:
    """The end of one query's time. Work that is skipped for it is recorded in `has_cut_work`."""

    def __init__(self, clock: Callable[[], float], seconds: float, grace: float = math.inf) -> None:
        self._clock, self._grace = clock, grace
        self._end = clock() + seconds
        self.has_cut_work = False
        self.progress = 0, 0
        """How many files the long step that is under way has done, and how many it has."""

    def share(self, fraction: float) -> "Deadline":
        """An earlier deadline for one step, which leaves the rest of the time to the others."""
        return Deadline(self._clock, fraction * (self._end - self._clock()))

    def at_most(self, seconds: float) -> "Deadline":
        """A deadline with no grace for one step, which is no later than this one."""
        return Deadline(self._clock, min(seconds, self._end - self._clock()), grace=0)

    def should_skip(self) -> bool:
        """Whether time is up. Ask only before work that would then be left undone."""
        if self._clock() > self._end:
            self.has_cut_work = True
        return self.has_cut_work

    def check(self) -> None:
        """Raises OutOfTimeError once the grace is over too. For work that cannot be skipped."""
        if self._clock() > self._end + self._grace:
            self.has_cut_work = True
            raise OutOfTimeError("Time ran out.")

    def check_in_thread(self) -> None:
        """Like `check`, for a worker thread, which it also stops if its caller was cancelled."""
        from_thread.check_cancelled()
        self.check()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Leaves out the time of a wait that has a limit of its own."""
        started = self._clock()
        try:
            yield
        finally:
            self._end += self._clock() - started
