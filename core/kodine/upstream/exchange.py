"""One running call: its clock, its progress, and the questions that its server asks."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Literal

import anyio

from kodine.errors import ToolError, UnansweredError
from kodine.tools.base import Context, MeasuredProgress
from kodine.tools.user import FormFiller, Question
from kodine.workspace.text import one_line, printable, shorten

Json = dict[str, Any]
Method = Literal["tools/call", "prompts/get", "resources/read", "completion/complete"]
DISMISSED: Json = {"action": "cancel"}
_LONGEST_QUESTION = 20_000


class LostError(Exception):
    """The connection ended while a call may have been running."""


class NotSentError(Exception):
    """The connection had ended before the call, which certainly did not run."""


class RefusedError(ToolError):
    """The server answered a request with a JSON-RPC error, whose `code` this keeps."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message)
        self.code = code


class Exchange:
    """The clock measures silence: progress restarts it, and a question stops it."""

    def __init__(self, server: str, ctx: Context, seconds: float) -> None:
        self.server, self.ctx, self.seconds = server, ctx, seconds
        self.scope = anyio.CancelScope()
        self._questions: set[anyio.CancelScope] = set()

    @contextmanager
    def timed(self) -> Iterator[None]:
        self._wind()
        try:
            with self.scope:
                yield
        finally:
            for question in self._questions:
                question.cancel()

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        self._wind()
        count = f"{progress:g}/{total:g}" if total else f"{progress:g}"
        text = shorten(one_line(message or count), 200)
        await self.ctx.emit(MeasuredProgress(self.ctx.call_id, text, progress, total))

    async def ask(self, message: str, schema: Json) -> Json:
        # The user must be able to tell it from one of Kodine's own approvals.
        message = printable(f'The MCP server "{self.server}" asks: {message}'[:_LONGEST_QUESTION])
        user, question = self.ctx.user, anyio.CancelScope()
        self._questions.add(question)
        self._wind()
        try:
            with question, suppress(UnansweredError):
                if isinstance(user, FormFiller) and user.takes_forms:
                    return await user.fill_in(message, schema)
                return await self._ask_field_by_field(message, schema)
        finally:
            self._questions.remove(question)
            self._wind()
        return DISMISSED

    async def _ask_field_by_field(self, message: str, schema: Json) -> Json:
        fields: dict[str, Json] = schema.get("properties", {})
        questions = [Question(message, ("Continue", "Decline"))]
        if await self.ctx.user.answer(self.ctx.call_id, questions) != [["Continue"]]:
            return {"action": "decline"}
        questions = [_question(name, field) for name, field in fields.items()]
        answers = await self.ctx.user.answer(self.ctx.call_id, questions) if fields else []
        content = {name: field["default"] for name, field in fields.items() if "default" in field}
        for (name, field), answer in zip(fields.items(), answers, strict=True):
            if any(answer):
                content[name] = _value(field, answer)
        return {"action": "accept", "content": content}

    def _wind(self) -> None:
        self.scope.deadline = math.inf if self._questions else anyio.current_time() + self.seconds


def _choices(field: Json) -> Json:
    """Values by the label that the user sees."""
    if field.get("type") == "boolean":
        return {"Yes": True, "No": False}
    field = field.get("items", field)
    titled = field.get("oneOf") or field.get("anyOf") or ()
    return {str(value): value for value in field.get("enum", ())} | {
        str(form.get("title", form.get("const"))): form.get("const") for form in titled
    }


def _question(name: str, field: Json) -> Question:
    text = ": ".join(filter(None, [field.get("title", name), field.get("description")]))
    return Question(printable(text), tuple(_choices(field)), field.get("type") == "array")


def _value(field: Json, answer: list[str]) -> object:
    values = [_choices(field).get(text, text) for text in answer]
    if field.get("type") in ("number", "integer"):
        with suppress(ValueError):
            if type(number := json.loads(answer[0])) in (int, float):
                return number
    return values if field.get("type") == "array" else values[0]
