"""The person at the chat, asked through dialogs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import anyio

from kodine.config.trust import TrustRequest
from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, Question, Refusal
from kodine.workspace.paths import Workspace
from kodine.workspace.text import one_line
from kodine_cli.chat import lines
from kodine_cli.chat.dialogs import Dialog, Dialogs
from kodine_cli.chat.lines import DIM, WARNING, Line

_ANSWERS: dict[str | None, Answer] = {
    "y": "once",
    "c": "conversation",
    "a": "project",
    "r": "read_only",
}
_FILE_NAMES = re.compile(r"\A--- .*\n\+\+\+ .*\n")
_CHOOSE = "type a letter or ↑↓, then enter"


@dataclass
class ChatUser:
    dialogs: Dialogs
    workspace: Workspace
    takes_questions: bool = True

    async def approve(self, request: ApprovalRequest) -> Answer:
        described = await anyio.to_thread.run_sync(request.describe, self.workspace)
        # The title and each reason are one line, so nothing between them can move these cuts.
        detail = described.rpartition("\n\nNeeds approval:\n")[0].partition("\n\n")[2]
        origin = request.announced.origin
        asker = f"Sub-agent {origin.agent}: " if origin.depth else ""
        title = one_line(asker + request.announced.title)
        changes = request.announced.changes
        if len(changes) == 1 and changes[0].after is not None:
            detail = _FILE_NAMES.sub("", detail)  # the title and the rule name the file
        options = {"y": "Yes, once"}
        if request.grants:
            options["c"] = f"Yes, in this conversation: {request.scope}"
            options["a"] = f"Always, in this project: {request.scope}"
        if request.only_reads:
            options["r"] = "Always, in this project: commands that only read"

        def body(width: int) -> list[Line]:
            shown = lines.prose(lines.clipped(title, 2 * width - 20), width, "bold")
            for reason in request.reasons:
                shown += lines.prose(f"Rule for {one_line(reason)}", width, WARNING)
            draw = lines.diff if changes else lines.exact
            shown += lines.barred(draw(detail or title, width - 2), DIM)
            if len(scope := one_line(request.scope)) > width - 35:
                shown += lines.prose(f"A lasting yes covers: {scope}", width, WARNING)
            return shown

        options["n"] = "No, or type what to do instead"
        dialog = Dialog("Approve?", options, _CHOOSE, body, takes_reason=True)
        letter = await self.dialogs.ask(dialog)
        if letter == "n" and dialog.reason:
            return Refusal(dialog.reason)
        return _ANSWERS.get(letter, "no")

    async def trust(self, request: TrustRequest) -> Answer:
        options = {"y": "Trust for now", "a": "Always trust", "n": "No"}
        dialog = Dialog("Trust?", options, _CHOOSE, partial(lines.prose, request.question))
        return _ANSWERS.get(await self.dialogs.ask(dialog), "no")

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        return [await self._answer(question) for question in questions]

    async def _answer(self, question: Question) -> list[str]:
        options = {str(number): option for number, option in enumerate(question.options, 1)}
        numbers = "numbers such as 1,3" if question.multiple else "a number"
        hint = f"type {f'{numbers} or ' * bool(options)}your own answer, then enter"

        def body(width: int) -> list[Line]:
            are_cut = any(len(option) > width - 10 for option in question.options)
            return lines.prose(question.menu if are_cut else question.text, width, "bold")

        typed = await self.dialogs.ask(Dialog("Question", options, hint, body, takes_any_text=True))
        if typed is None:
            raise UnansweredError("the user dismissed the question")
        return question.chosen(typed)
