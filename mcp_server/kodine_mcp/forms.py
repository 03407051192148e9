"""The forms that ask an MCP client's user for approval or trust, and their answers."""

from dataclasses import dataclass
from typing import Any

import anyio
import mcp_types as types

from kodine.config.trust import TrustRequest
from kodine.errors import DismissedError
from kodine.tools.user import Answer, ApprovalRequest, Refusal
from kodine.workspace.paths import Workspace

_FIELD, _REASON = "answer", "reason"


@dataclass(frozen=True)
class Form:
    message: str
    schema: dict[str, Any]

    def as_request(self) -> types.ElicitRequest:
        params = types.ElicitRequestFormParams(message=self.message, requested_schema=self.schema)
        return types.ElicitRequest(params=params)


async def approval_form(request: ApprovalRequest, workspace: Workspace, has_memory: bool) -> Form:
    """`has_memory` is false for a client whose calls cannot be told from another's."""
    choices = request.choices(has_conversation=has_memory)
    message = await anyio.to_thread.run_sync(request.describe, workspace)
    schema = _choice("Allow this?", choices | {"no": "No"}, "once")
    schema["properties"][_REASON] = {"type": "string", "title": "If not, what instead? (optional)"}
    return Form(message, schema)


def trust_form(request: TrustRequest) -> Form:
    choices: dict[Answer, str] = {
        "no": "No",
        "once": "Trust it until Kodine stops",
        "project": "Always trust it",
    }
    return Form(request.question, _choice("Trust this project?", choices, "no"))


def read_answer(reply: object, default: Answer) -> Answer:
    """Some clients decline a form without showing it, so that is not taken as the user's no."""
    if not isinstance(reply, types.ElicitResult) or reply.action != "accept":
        raise DismissedError("the client declined or dismissed the approval form")
    answers: tuple[Answer, ...] = ("once", "conversation", "project", "read_only")
    chosen = (reply.content or {}).get(_FIELD, default)
    return next((answer for answer in answers if answer == chosen), "no")


def read_approval(reply: object) -> Answer:
    """The answer to an approval form. The user's words count only with a no."""
    answer = read_answer(reply, "once")
    filled = reply.content if isinstance(reply, types.ElicitResult) else None
    reason = (filled or {}).get(_REASON)
    if answer == "no" and isinstance(reason, str) and reason.strip():
        return Refusal(reason.strip())
    return answer


def _choice(title: str, choices: dict[Answer, str], default: Answer) -> dict[str, Any]:
    field = {"enum": list(choices), "enumNames": list(choices.values()), "default": default}
    return {"type": "object", "properties": {_FIELD: {"type": "string", "title": title, **field}}}
