"""Agents' prompts and slash commands, published as MCP prompts."""

from collections.abc import Collection

import mcp_types as types

from kodine.agent.commands import fill
from kodine.config.model import Config
from kodine.workspace.text import scrub
from kodine_mcp.agent_prompts import prompt_for_client
from kodine_mcp.prompt_arguments import declared_arguments, typed_text
from kodine_mcp.user import Request


def prompts_in(config: Config) -> dict[str, str]:
    """Descriptions by name. A command takes the place of an agent with the same name."""
    agents = {name: agent.description for name, agent in config.agents.items() if not agent.hidden}
    return agents | {name: command.description for name, command in config.commands.items()}


def list_prompts(config: Config, request: Request) -> list[types.Prompt]:
    arguments = declared_arguments(request)
    return [
        types.Prompt(name=scrub(name), description=scrub(description), arguments=arguments)
        for name, description in prompts_in(config).items()
    ]


def get_prompt(
    config: Config, params: types.GetPromptRequestParams, listed: Collection[str]
) -> types.GetPromptResult:
    """The text of one of `prompts_in`. `listed` are the names of the tools that the client has."""
    typed = typed_text(params.arguments or {})
    if command := config.commands.get(params.name):
        text = fill(command.template, typed)
    else:
        text = f"{prompt_for_client(config.agents[params.name], listed)}\n\n{typed}".strip()
    content = types.TextContent(type="text", text=scrub(text))
    return types.GetPromptResult(messages=[types.PromptMessage(role="user", content=content)])
