"""Remembers answers, and ends the cycles that self-referring code would cause."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

KeyT = TypeVar("KeyT", bound=Hashable)
AnswerT = TypeVar("AnswerT")


class Memory:
    def __init__(self) -> None:
        self._answers: dict[tuple[object, Hashable], Any] = {}

    def __len__(self) -> int:
        return len(self._answers)

    def recall(self, work: Callable[[KeyT], AnswerT], key: KeyT, in_cycle: AnswerT) -> AnswerT:
        """`work(key)`, done once. While it runs, asking again gives `in_cycle`."""
        answers, entry = self._answers, (work, key)
        if entry not in answers:
            answers[entry] = in_cycle
            try:
                answers[entry] = work(key)
            except BaseException:
                del answers[entry]
                raise
        return cast(AnswerT, answers[entry])

    def forgetter(self) -> Callable[[], None]:
        """Drops all that is learnt from now on, since it may refer to a file being dropped."""
        size = len(self._answers)

        def forget() -> None:
            while len(self._answers) > size:
                self._answers.popitem()

        return forget
