"""Memoizes the resolver's results, and ends the cycles that self-referring code would cause."""

import sys
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

KeyT = TypeVar("KeyT", bound=Hashable)
AnswerT = TypeVar("AnswerT")

_NO_CYCLE = sys.maxsize
_CLOSED_CYCLE = _NO_CYCLE - 1
_MISSING: Any = object()


class Memo:
    """Results that do not depend on the order in which they were asked for.

    A result that met a cycle depends on where that cycle was entered, so it is never kept for a
    later question. While the cycle is open, its members see a placeholder for the work in
    progress. When it closes, what they made of the placeholder is dropped.
    """

    def __init__(self) -> None:
        self._finished: dict[tuple[object, Hashable], Any] = {}
        self._provisional: dict[tuple[object, Hashable], tuple[Any, int]] = {}
        """Each with the number of the earliest unfinished work that it depends on."""
        self._in_open_cycles: list[tuple[object, Hashable]] = []
        self._started = 0
        self._earliest = _NO_CYCLE

    def memoize(self, work: Callable[[KeyT], AnswerT], key: KeyT, in_cycle: AnswerT) -> AnswerT:
        """Returns `work(key)`. While that runs, asking for it again gives `in_cycle`."""
        entry = work, key
        answer: AnswerT = self._finished.get(entry, _MISSING)
        if answer is not _MISSING:
            return answer
        provisional = self._provisional
        is_outermost = not provisional
        if not is_outermost and entry in provisional:
            answer, earliest = provisional[entry]
            self._earliest = min(self._earliest, earliest)
            return answer
        number = self._started = self._started + 1
        provisional[entry] = in_cycle, number
        outer, self._earliest = self._earliest, _NO_CYCLE
        members = len(self._in_open_cycles)
        try:
            answer = work(key)
        except BaseException:
            self._forget_all()
            raise
        if self._earliest == _NO_CYCLE:
            del provisional[entry]
            self._finished[entry], self._earliest = answer, outer
        elif is_outermost:
            self._forget_all()
        elif self._earliest < number:
            provisional[entry] = answer, self._earliest
            self._in_open_cycles.append(entry)
            self._earliest = min(outer, self._earliest)
        else:
            for member in self._in_open_cycles[members:]:
                del provisional[member]
            del self._in_open_cycles[members:]
            provisional[entry] = answer, _CLOSED_CYCLE
            self._earliest = min(outer, _CLOSED_CYCLE)
        return answer

    def _forget_all(self) -> None:
        self._provisional.clear()
        self._in_open_cycles.clear()
        self._earliest = _NO_CYCLE
