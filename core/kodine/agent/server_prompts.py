"""Runs the prompt of an MCP server as the slash command `/SERVER_PROMPT`."""

import re
import uuid
from dataclasses import replace

from kodine.agent.mentions import Prompt
from kodine.agent.runtime import Runtime
from kodine.errors import ToolError
from kodine.events import ToolCall
from kodine.gate import run_call
from kodine.tools.base import Context

_COMMAND = re.compile(r"\s*/([\w-]+)(?:\s+(.*))?", re.DOTALL)


async def filled_server_prompt(runtime: Runtime, typed: Prompt, ctx: Context) -> Prompt | None:
    """The message that the command stands for. None if the text is no such command."""
    command = _COMMAND.fullmatch(typed.text)
    if command is None:
        return None
    prompts = await runtime.server_prompts(ctx, True)
    prompt = next((prompt for prompt in prompts if prompt.name == command[1]), None)
    if prompt is None:
        return None
    arguments = prompt.arguments_from((command[2] or "").strip())
    call = ToolCall(f"prompt_{uuid.uuid4().hex[:12]}", prompt.name, arguments)
    result = await run_call(prompt, call, ctx)
    if result.is_error:
        raise ToolError(result.text)
    # The server wrote this text, so an @ in it must not attach a file or call a sub-agent.
    images = (*typed.images, *result.images)
    return replace(typed, text=result.text, images=images, is_typed=False)
