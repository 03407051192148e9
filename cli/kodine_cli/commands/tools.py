"""kodine tools"""

import textwrap

import click

from kodine.agent.tool_search.offering import Offer, offer_tools
from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.gate import why_off
from kodine.host import Host
from kodine.tools.user import Nobody
from kodine_cli.options import agent_option, json_option, project_options
from kodine_cli.output import say, say_json, warn_of
from kodine_cli.running import run_on_host


@click.command()
@agent_option
@json_option
@project_options
def tools(options: ConfigOptions, agent: str | None, as_json: bool) -> None:
    """List each tool: on or off, and how a model sees it.

    Example: kodine tools --agent plan
    """

    async def body(host: Host) -> None:
        # An agent's own conversation has tools that an MCP client does not.
        origin = Origin("kodine tools", agent, conversation=agent and "listing")
        ctx = await host.context(origin, host.new_caller(), Nobody(takes_questions=bool(agent)))
        await host.connect(ctx)
        warn_of(host.upstreams.news(ctx.caller, slow=True))
        custom = ctx.config.settings.tool_descriptions
        rows = []
        tools = list(host.tools(ctx))
        offer = offer_tools(tools, (), ctx) if agent else Offer(tools)
        if offer.search:
            tools.append(offer.search)
        listed = {tool.name for tool in offer.listed}
        for tool in tools:
            off, description = why_off(tool, ctx), tool.describe(ctx)
            is_custom = not tool.relayed and bool(custom.get(tool.name, "").strip())
            needs_search = off is None and tool.name not in listed
            rows.append(
                {
                    "name": tool.name,
                    "enabled": off is None,
                    "why_off": off,
                    "description": description,
                    "custom": is_custom,
                    "needs_search": needs_search,
                }
            )
            if not as_json:
                state = f"off: {off}" if off else "on"
                if needs_search:
                    state += ", once search_tools has loaded it"
                say(f"{tool.name}  {state}{'  (custom description)' * is_custom}")
                say(textwrap.indent(description, "    "))
        if as_json:
            say_json(rows)

    run_on_host(options, body)
