"""Bounds the work on types, which can compute without end.

A question is a step that no other step has asked for. It is given up as a whole if it needs too
many steps, or too long a chain of them. Steps that an earlier question has worked out count too,
so whether a question is given up does not depend on what was asked before it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from kodine.index.resolver.memo import Memo

MAX_STEPS = 20_000
MAX_DEPTH = 60

KeyT = TypeVar("KeyT", bound=Hashable)
AnswerT = TypeVar("AnswerT")


@dataclass(slots=True, eq=False)
class _Step:
    answer: Any = None
    needs: list[_Step] = field(default_factory=list)
    height: int = 1
    """The length of the longest chain of steps that starts with it."""
    is_cut_short: bool = False
    """Its question was given up before it was done, so its answer is worth nothing."""


@dataclass(slots=True)
class _Question:
    max_steps: int
    unfinished: list[_Step] = field(default_factory=list)
    counted: set[_Step] = field(default_factory=set)
    is_given_up: bool = False

    def count(self, step: _Step) -> None:
        """Notes that the innermost unfinished step needs this finished one."""
        asker, counted = self.unfinished[-1], self.counted
        asker.needs.append(step)
        if asker.height <= step.height:
            asker.height = step.height + 1
        waiting = [] if step in counted else [step]
        while waiting:
            if (needed := waiting.pop()) not in counted:
                counted.add(needed)
                waiting += needed.needs
        if len(counted) > self.max_steps or len(self.unfinished) + step.height > MAX_DEPTH:
            self.is_given_up = True


_IN_CYCLE = _Step()


class Budget:
    """Memoizes the steps of the rules for types, and counts them."""

    def __init__(self, memo: Memo) -> None:
        self._memoize = memo.memoize
        self.max_steps = MAX_STEPS
        """A caller that stores no result may lower it, and so give up sooner."""
        self._question: _Question | None = None
        # The memo hashes this with every key, so it is bound only once.
        self._work = self._work_out

    def step(self, work: Callable[[KeyT], AnswerT], key: KeyT, given_up: AnswerT) -> AnswerT:
        """Returns `work(key)`, or `given_up` in a cycle or past the limits."""
        question = self._question
        if question is not None and question.is_given_up:
            return given_up
        step = self._memoize(self._work, (work, key, None), _IN_CYCLE)
        while step.is_cut_short:
            if question is not None and question.is_given_up:
                return given_up
            # The memo forgets nothing, so the next attempt is kept under another key.
            step = self._memoize(self._work, (work, key, step), _IN_CYCLE)
        if step is _IN_CYCLE:
            return given_up
        if question is not None:
            question.count(step)
        return given_up if step.height > MAX_DEPTH else cast(AnswerT, step.answer)

    def apart(self, work: Callable[..., AnswerT], *arguments: object) -> AnswerT:
        """Runs work that is memoized elsewhere. Its steps count for no question around it."""
        outer, self._question = self._question, None
        try:
            return work(*arguments)
        finally:
            self._question = outer

    def _work_out(self, task: tuple[Callable[[Any], Any], Hashable, _Step | None]) -> _Step:
        work, key, _ = task
        outer, step = self._question, _Step()
        question = self._question = outer or _Question(self.max_steps)
        question.unfinished.append(step)
        question.counted.add(step)
        try:
            if len(question.unfinished) > MAX_DEPTH:
                question.is_given_up = True
            else:
                step.answer = work(key)
        finally:
            question.unfinished.pop()
            self._question = outer
        if not question.is_given_up:
            return step
        # Whatever needs a question that was too much is too much as well.
        return _Step(is_cut_short=True) if outer else _Step(height=MAX_DEPTH + 1)
