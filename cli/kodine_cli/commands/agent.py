"""kodine agent"""

import json
from typing import Any

import click

from kodine.agent.prompting import own_prompt
from kodine.config.loading import load
from kodine.config.model import Agent, Config
from kodine.config.options import ConfigOptions
from kodine.config.sources import Sources
from kodine.workspace.system.pathnames import with_slashes
from kodine_cli.agent_wizard import create
from kodine_cli.options import json_option, project_options
from kodine_cli.output import say, say_json, warn_of


@click.group()
def agent() -> None:
    """List, inspect and create agents.

    Example: kodine agent show plan
    """


agent.add_command(create)


@agent.command("list")
@json_option
@project_options
def list_agents(options: ConfigOptions, as_json: bool) -> None:
    """List every agent that is on.

    Example: kodine agent list --json
    """
    agents = _config(options).agents.values()
    if as_json:
        say_json([_outline(agent) for agent in agents])
        return
    width = max((len(agent.name) for agent in agents), default=0)
    for agent in agents:
        mode = "hidden" if agent.hidden else agent.mode
        say(f"{agent.name:{width}}  {mode:8}  {' '.join(agent.description.split())}")


@agent.command()
@click.argument("name")
@json_option
@project_options
def show(options: ConfigOptions, name: str, as_json: bool) -> None:
    """Show an agent's settings, its rules in order, and its prompt.

    Example: kodine agent show explore
    """
    agent = _config(options).agent(name)
    names = ("model", "temperature", "top_p", "steps", "color", "options")
    facts = _outline(agent) | {name: getattr(agent, name) for name in names}
    rule_set = agent.policy.rule_sets[0]
    facts["tools"] = rule_set.only_tools and rule_set.only_tools.names
    rules = [f"{r}  ({r.source})" for r in (*rule_set.shared, *rule_set.ceiling, *rule_set.own)]
    if as_json:
        say_json(facts | {"rules": rules, "prompt": own_prompt(agent)})
        return
    for key, value in facts.items():
        if value not in (None, {}):
            say(f"{key}: {value if isinstance(value, str) else json.dumps(value, default=str)}")
    say("\n  ".join(["rules:", *rules]) + f"\n\n{own_prompt(agent)}")


def _config(options: ConfigOptions) -> Config:
    config = load(options, Sources(options.root))
    warn_of(config.warnings)
    return config


def _outline(agent: Agent) -> dict[str, Any]:
    names = ("name", "mode", "description", "hidden")
    return {name: getattr(agent, name) for name in names} | {"source": with_slashes(agent.source)}
