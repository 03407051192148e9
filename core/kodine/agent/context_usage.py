"""`/context`: what fills the model's context window."""

import json
from dataclasses import replace

from kodine.agent.history import CHARACTERS_PER_TOKEN, History, estimate
from kodine.agent.prompting import system_prompt
from kodine.agent.runtime import Runtime
from kodine.agent.tool_search.offering import offer_tools
from kodine.providers.windows import window_guess_note
from kodine.tools.base import Context
from kodine.workspace.text import fenced, some


async def describe_context(runtime: Runtime, history: History, ctx: Context) -> str:
    """A table of the next request's parts, in estimated tokens and as shares of the window."""
    model, settings = ctx.origin.model or "", ctx.config.settings
    window = await runtime.models.context_window(settings, model)
    fixed, messages = await _fixed_parts(runtime, history, ctx), history.messages()
    results = [message for message in messages if message.role == "tool"]
    said = [message for message in messages if message.role != "tool"]
    parts = fixed | {
        f"Messages ({len(said)})": estimate(said),
        f"Tool results ({len(results)})": estimate(results),
    }
    estimated = sum(parts.values())
    width = max(map(len, parts))
    rows = [
        f"{name:<{width}}  {tokens:>9,}  {tokens / window:>4.0%}"
        for name, tokens in (parts | {"In all": estimated}).items()
    ]
    notes = [f"These are estimates, at {CHARACTERS_PER_TOKEN} characters a token."]
    if (counted := history.tokens(sum(fixed.values()))) and abs(counted - estimated) > 1:
        notes.append(
            f"By the provider's last count, {counted:,} ({counted / window:.0%}) are used."
        )
    if names := [ctx.workspace.display(path) for path in ctx.config.instructions]:
        notes.append(f"The instructions come from {some(names)}.")
    heading = f"The context window of {model} holds {window:,} tokens."
    if await runtime.models.is_window_guessed(settings, model):
        heading = window_guess_note(model)
    return "\n\n".join([heading, fenced("\n".join(rows)), " ".join(notes)])


async def _fixed_parts(runtime: Runtime, history: History, ctx: Context) -> dict[str, int]:
    """The tokens of what every request carries besides its messages."""
    agent, tools = ctx.config.agent(ctx.origin.agent or ""), await runtime.tools(ctx, None)
    has_servers = any(tool.relayed is not None for tool in tools)
    from_servers = runtime.server_instructions(ctx) if has_servers else ()
    listed = offer_tools(tools, history.entries, ctx).listed
    system = system_prompt(agent, ctx, False, from_servers, listed)
    uninstructed = replace(ctx, config=replace(ctx.config, instructions={}))
    bare = system_prompt(agent, uninstructed, False, (), listed)
    schemas = sum(len(tool.describe(ctx) + json.dumps(tool.input_schema())) for tool in listed)
    characters = {
        "System prompt": len(bare),
        "Instructions": len(system) - len(bare),
        f"Tools ({len(listed)})": schemas,
    }
    return {name: count // CHARACTERS_PER_TOKEN for name, count in characters.items()}
