"""The user in the editor, asked through permission requests and forms."""

import uuid
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

import anyio

from kodine.config.trust import TrustRequest
from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, Question, Refusal
from kodine.workspace.text import one_line
from kodine_acp.content import call_fields, shown_list, shown_text
from kodine_acp.editor import Editor, EditorError, Json
from kodine_acp.reporter import Reporter

_WITH_REASON = Refusal("")
_KINDS: dict[Answer, str] = {
    "once": "allow_once",
    "conversation": "allow_always",
    "project": "allow_always",
    "read_only": "allow_always",
    "no": "reject_once",
    _WITH_REASON: "reject_once",
}
_TRUST_WARNING = (
    "It can run programs, send data to other servers and loosen your rules. It asks for:"
)


@dataclass
class EditorUser:
    editor: Editor
    session: str
    reporter: Reporter
    cancel_turn: Callable[[], None]
    takes_questions: bool = True

    async def approve(self, request: ApprovalRequest) -> Answer:
        fields = call_fields(request.announced)
        await self.reporter.show_on_parent(fields)
        explanation = [shown_text(request.detail)] if request.detail else []
        explanation.append(shown_list("Needs approval:", request.reasons))
        call = fields | {"content": [*fields["content"], *explanation]}
        names = request.choices()
        names["no"] = "Reject"
        if self.takes_forms:
            names[_WITH_REASON] = "Reject and say why"
        answer = await self._decide(call, names)
        return await self._ask_for_reason() if answer == _WITH_REASON else answer

    async def _ask_for_reason(self) -> Answer:
        """A permission request has only buttons, so the user's words need a form."""
        question = Question("What should the agent do instead?")
        with suppress(UnansweredError):
            [words] = await self._by_form([question])
            if reason := " ".join(words).strip():
                return Refusal(reason)
        return "no"

    async def trust(self, request: TrustRequest) -> Answer:
        call_id = f"trust_{uuid.uuid4().hex[:12]}"
        call = {
            "toolCallId": call_id,
            "title": "Trust this project's Kodine configuration",
            "kind": "other",
            "content": [shown_list(_TRUST_WARNING, request.plain_parts)],
        }
        names: dict[Answer, str] = {"once": "Trust for now", "project": "Always trust", "no": "No"}
        answer: Answer = "no"
        await self.editor.update(self.session, "tool_call", status="pending", **call)
        try:
            answer = await self._decide(call, names)
        finally:
            status = "failed" if answer == "no" else "completed"
            with anyio.CancelScope(shield=True):
                await self.editor.update(
                    self.session, "tool_call_update", toolCallId=call_id, status=status
                )
        return answer

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        if self.takes_forms:
            return await self._by_form(questions)
        if not all(question.options for question in questions):
            raise UnansweredError("this editor can only offer a choice between options")
        return [await self._by_buttons(call_id, question) for question in questions]

    @property
    def takes_forms(self) -> bool:
        return self.editor.offers("elicitation", "form")

    async def fill_in(self, message: str, schema: Json) -> Json:
        reply = await self._request(
            "elicitation/create", mode="form", message=message, requestedSchema=schema
        )
        if reply.get("action") == "accept":
            return {"action": "accept", "content": reply.get("content") or {}}
        return {"action": "decline" if reply.get("action") == "decline" else "cancel"}

    async def _decide(self, call: Json, names: dict[Answer, str]) -> Answer:
        by_id = {"reason" if isinstance(a, Refusal) else a: a for a in names}
        options = [{"optionId": i, "name": names[a], "kind": _KINDS[a]} for i, a in by_id.items()]
        chosen = await self._choose(call, options)
        return next((answer for option, answer in by_id.items() if option == chosen), "no")

    async def _by_buttons(self, call_id: str, question: Question) -> list[str]:
        call = {"toolCallId": call_id, "title": one_line(question.text)}
        await self.reporter.show_on_parent(call)
        by_id = {f"option_{number}": text for number, text in enumerate(question.options)}
        options = [
            {"optionId": i, "name": one_line(o), "kind": "allow_once"} for i, o in by_id.items()
        ]
        skip = {"optionId": "skip", "name": "None of these", "kind": "reject_once"}
        chosen = await self._choose(call, [*options, skip])
        return [text for option, text in by_id.items() if option == chosen]

    async def _choose(self, call: Json, options: list[Json]) -> object:
        reply = await self._request("session/request_permission", toolCall=call, options=options)
        outcome = reply.get("outcome")
        if not isinstance(outcome, dict):
            raise UnansweredError("the editor's answer could not be read")
        if outcome.get("outcome") == "cancelled":
            self.cancel_turn()
            raise UnansweredError("the turn was cancelled")
        return outcome.get("optionId")

    async def _by_form(self, questions: Sequence[Question]) -> list[list[str]]:
        fields: Json = {}
        for number, question in enumerate(questions, 1):
            field: Json = {"type": "string", "title": question.text}
            fields[f"answer_{number}"] = field
            if question.options:
                choice = {"type": "string", "enum": list(question.options)}
                field |= {"type": "array", "items": choice} if question.multiple else choice
                fields[f"other_{number}"] = {"type": "string", "title": "Or your own answer"}
        reply = await self._request(
            "elicitation/create",
            mode="form",
            message="\n".join(question.text for question in questions),
            requestedSchema={"type": "object", "properties": fields},
        )
        if reply.get("action") != "accept" or not isinstance(filled := reply.get("content"), dict):
            raise UnansweredError("the user dismissed the question")
        return [
            _texts(filled.get(f"answer_{number}")) + _texts(filled.get(f"other_{number}"))
            for number in range(1, len(questions) + 1)
        ]

    async def _request(self, method: str, **params: object) -> Json:
        try:
            return await self.editor.request(method, self.session, **params)
        except EditorError as error:
            raise UnansweredError(f"the question did not reach the user ({error})") from error


def _texts(value: object) -> list[str]:
    return [str(item) for item in (value if isinstance(value, list) else [value]) if item]
