"""Stands in for a user, so that each question can be timed, held or sent on to another."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, FormFiller, Question, User

AnswerT = TypeVar("AnswerT")


class Forward(Protocol):
    """Calls `ask` with the user who is to answer. `title` names the question in a few words."""

    async def __call__(self, title: str, ask: Callable[[User], Awaitable[AnswerT]]) -> AnswerT: ...


def forwarded(user: User, forward: Forward) -> User:
    """A user who takes the same kinds of question as `user`, and hands each one to `forward`."""
    if isinstance(user, FormFiller):
        return _ForwardedFormFiller(forward, user.takes_questions, user.takes_forms)
    return _ForwardedUser(forward, user.takes_questions)


@dataclass(frozen=True)
class _ForwardedUser:
    forward: Forward
    takes_questions: bool

    async def approve(self, request: ApprovalRequest) -> Answer:
        return await self.forward(request.announced.title, lambda user: user.approve(request))

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        title = "; ".join(question.text for question in questions)
        return await self.forward(title, lambda user: user.answer(call_id, questions))


@dataclass(frozen=True)
class _ForwardedFormFiller(_ForwardedUser):
    takes_forms: bool

    async def fill_in(self, message: str, schema: dict[str, Any]) -> dict[str, Any]:
        async def ask(user: User) -> dict[str, Any]:
            if not (isinstance(user, FormFiller) and user.takes_forms):
                raise UnansweredError("this client cannot show a form")
            return await user.fill_in(message, schema)

        return await self.forward(message, ask)
