"""A question that a job has for the user, held until a call that can reach the user takes it."""

from collections.abc import Awaitable, Callable
from typing import Any, Generic, TypeVar

import anyio

from kodine.errors import UnansweredError
from kodine.workspace.stopwatch import Stopwatch

PATIENCE_SECONDS = 10 * 60
"""How long a question is held while no call waits for its job."""

AnswerT = TypeVar("AnswerT")


class JobQuestion(Generic[AnswerT]):
    """One question. `ask` puts it to the user that it is given, and returns the answer."""

    def __init__(self, title: str, ask: Callable[[Any], Awaitable[AnswerT]]) -> None:
        self.title = title
        self._ask = ask
        self._outcome: tuple[AnswerT] | Exception | None = None
        self._settled = anyio.Event()
        self._unattended = Stopwatch(PATIENCE_SECONDS)
        self._showings: set[anyio.CancelScope] = set()

    @property
    def is_open(self) -> bool:
        return not self._settled.is_set()

    async def answer(self) -> AnswerT:
        """Waits for the answer. Raises UnansweredError if no person was reached."""
        try:
            with self._unattended.scope:
                await self._settled.wait()
        finally:
            self._settle()
        if self._outcome is None:
            minutes = PATIENCE_SECONDS // 60
            raise UnansweredError(f"no call waited for the job in {minutes} minutes to ask for it")
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome[0]

    async def put_to(self, user: object) -> None:
        """Asks this user. If the call is cancelled, the question stays open for the next one.

        Several calls may ask at once, since a stateless client can drop a form without a word.
        The first answer counts, and ends the other forms.
        """
        with anyio.CancelScope() as showing, self._unattended.paused():
            self._showings.add(showing)
            outcome: tuple[AnswerT] | Exception
            try:
                outcome = (await self._ask(user),)
            except Exception as error:
                # It belongs to the work that asked, and not to the call that carried the question.
                outcome = error
            finally:
                self._showings.remove(showing)
            if self.is_open:
                self._outcome = outcome
                self._settle()

    def _settle(self) -> None:
        self._settled.set()
        for showing in self._showings:
            showing.cancel()
