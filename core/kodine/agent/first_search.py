"""Searches the code for an explorer's question before its first step, which saves it that step."""

import uuid
from dataclasses import replace

import anyio

from kodine.events import Event, ToolCall
from kodine.gate import Prepared, execute, prepare
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.tools.code.search_code import SearchCode

EXPLORER = "explore"
_SECONDS = 5
"""While the index is being built a search takes longer, and the agent then starts without it."""


async def with_first_search(question: UserMessage, ctx: Context) -> UserMessage:
    """The question with the results attached, if the agent's rules allow the search unasked."""
    tool = SearchCode()
    call = ToolCall(f"search_{uuid.uuid4().hex[:12]}", tool.name, {"query": question.text})
    # The model made no such call, so the user is shown none. The activity log has it.
    ctx = replace(ctx, call_id=call.id, emit=_discard)
    with anyio.move_on_after(_SECONDS):
        prepared = await prepare(tool, call, ctx)
        if isinstance(prepared, Prepared) and not prepared.needs_approval:
            result = await execute(prepared, None, ctx)
            if result.data and result.data["locations"]:
                attached = f'<attached name="{tool.name}">\n{result.text}\n</attached>'
                return replace(question, text=f"{question.text}\n\n{attached}")
    return question


async def _discard(event: Event) -> None:
    pass
