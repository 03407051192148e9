"""The user behind an MCP client, reached through forms."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any

import mcp_types as types
from mcp.server.context import ServerRequestContext
from mcp.shared.exceptions import MCPError
from pydantic import ValidationError

from kodine.errors import UnansweredError
from kodine.tools.user import Answer, ApprovalRequest, Question
from kodine.workspace.paths import Workspace
from kodine_mcp.forms import Form, approval_form, read_approval

Request = ServerRequestContext[Any, Any]
ShowForm = Callable[[Form], Awaitable[object]]


def can_show_forms(request: Request) -> bool:
    capabilities = request.session.client_capabilities
    declared = capabilities.elicitation if capabilities else None
    # An empty object is how older clients declare forms.
    return declared is not None and (declared.form is not None or declared.url is None)


async def elicit(request: Request, form: Form) -> object:
    """For handshake clients, which can be asked while their call waits."""
    try:
        return await request.session.elicit_form(form.message, form.schema, request.request_id)
    except (MCPError, ValidationError) as error:
        raise UnansweredError(f"the client failed to show the approval form ({error})") from error


@dataclass(frozen=True)
class FormUser:
    show: ShowForm
    workspace: Workspace
    has_memory: bool
    takes_questions: bool = False
    takes_forms: bool = True

    async def fill_in(self, message: str, schema: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(reply := await self.show(Form(message, schema)), types.ElicitResult):
            raise UnansweredError("the client sent no answer")
        return reply.model_dump(include={"action", "content"}, exclude_none=True)

    async def approve(self, request: ApprovalRequest) -> Answer:
        form = await approval_form(request, self.workspace, self.has_memory)
        return read_approval(await self.show(form))

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        raise UnansweredError("an MCP client asks its own questions")
