"""question: asks the user to choose, in the middle of a turn."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from kodine.errors import ToolError, UnansweredError
from kodine.events import ToolResult
from kodine.permissions.rules import Need
from kodine.tools.base import Context, Plan, Shape, Tool
from kodine.tools.user import Question
from kodine.workspace.text import shorten


def _label(option: Any) -> Any:
    return option.get("label", option) if isinstance(option, dict) else option


def _question(entry: Any) -> Any:
    return {"question": entry} if isinstance(entry, str) else entry


class Asked(Shape):
    model_config = ConfigDict(extra="ignore")

    question: str = Field(description="The whole question.")
    options: list[Annotated[str, BeforeValidator(_label)]] = Field(
        default_factory=list, max_length=10, description="Likely answers, the best first."
    )
    multiple: bool = Field(False, description="Several options may be chosen.")


class Arguments(Shape):
    questions: list[Annotated[Asked, BeforeValidator(_question)]] = Field(
        min_length=1, max_length=5, description="What to ask."
    )


class Answers(Shape):
    answers: list[list[str]]


class AskQuestion(Tool[Arguments]):
    name = key = "question"
    kind = "other"
    read_only = True
    description = "Ask the user about a choice that only they can make, and wait for the answer."
    arguments = Arguments
    output = Answers

    def why_unavailable(self, ctx: Context) -> str | None:
        if ctx.origin.conversation and ctx.user.takes_questions:
            return None
        return "it needs a conversation with a person"

    async def needs(self, args: Arguments, ctx: Context) -> Sequence[Need]:
        return [Need(self.key, "*")]

    async def plan(self, args: Arguments, ctx: Context) -> Plan:
        questions = [Question(q.question, tuple(q.options), q.multiple) for q in args.questions]
        return Plan(shorten(questions[0].text, 200), partial(_ask, questions, ctx))


async def _ask(questions: list[Question], ctx: Context) -> ToolResult:
    try:
        answers = await ctx.user.answer(ctx.call_id, questions)
    except UnansweredError as error:
        raise ToolError(f"There is no answer: {error}. Ask in your reply instead.") from error
    pairs = zip(questions, answers, strict=True)
    lines = (f"{q.text}\nAnswer: {'; '.join(chosen) or '(skipped)'}" for q, chosen in pairs)
    return ToolResult("\n\n".join(lines), {"answers": answers})
