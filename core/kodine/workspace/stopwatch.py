"""Measures working time, which leaves out the time that a person takes to answer."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio


class Stopwatch:
    """A clock that can be paused. Its `scope` is cancelled once it has run for `limit` seconds."""

    def __init__(self, limit: float = math.inf) -> None:
        self._limit = limit
        self._counted = 0.0
        self._pauses = 0
        self._resumed_at = anyio.current_time()
        self.scope = anyio.CancelScope(deadline=self._resumed_at + limit)

    @property
    def seconds(self) -> float:
        if self._pauses:
            return self._counted
        return self._counted + anyio.current_time() - self._resumed_at

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stops the clock for the length of a block. Pauses may overlap."""
        self._counted = self.seconds
        self._pauses += 1
        self.scope.deadline = math.inf
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._resumed_at = anyio.current_time()
                self.scope.deadline = self._resumed_at + self._limit - self._counted
