"""Agents' prompts and slash commands, published as MCP prompts."""

import mcp_types as types
from mcp.shared.exceptions import MCPError

from kodine.agent.commands import fill
from kodine.agent.prompting import own_prompt
from kodine.config.model import Config
from kodine.host import Host
from kodine.workspace.text import scrub

_ARGUMENT = "arguments"


def prompts_in(config: Config) -> dict[str, str]:
    """Descriptions by name. A command takes the place of an agent with the same name."""
    agents = {name: agent.description for name, agent in config.agents.items() if not agent.hidden}
    return agents | {name: command.description for name, command in config.commands.items()}


async def list_prompts(host: Host, request: object, params: object) -> types.ListPromptsResult:
    argument = types.PromptArgument(name=_ARGUMENT, description="What to apply it to.")
    return types.ListPromptsResult(
        prompts=[
            types.Prompt(name=scrub(name), description=scrub(description), arguments=[argument])
            for name, description in prompts_in(await host.config.current()).items()
        ]
    )


async def get_prompt(
    host: Host, request: object, params: types.GetPromptRequestParams
) -> types.GetPromptResult:
    config, typed = await host.config.current(), (params.arguments or {}).get(_ARGUMENT, "")
    if params.name not in (known := prompts_in(config)):
        message = f"There is no prompt {params.name!r}. Choose one of: {', '.join(known)}."
        raise MCPError(types.INVALID_PARAMS, scrub(message))
    if command := config.commands.get(params.name):
        text = fill(command.template, typed)
    else:
        text = f"{own_prompt(config.agents[params.name])}\n\n{typed}".strip()
    content = types.TextContent(type="text", text=scrub(text))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
