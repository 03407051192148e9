"""The options that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from kodine.config.options import ConfigOptions
from kodine.errors import UsageError

agent_option = click.option("--agent", metavar="NAME", help="Act as this agent, under its rules.")
model_option = click.option("--model", metavar="PROVIDER/MODEL", help="Use this model.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON alone on stdout.")
yes_option = click.option(
    "--yes", is_flag=True, help="Approve whatever asks, except blacklisted commands."
)


def project_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --root, --config and --trust, and passes them on as `options`."""

    @click.option("--root", metavar="DIR", help="The project. Default: this git work tree.")
    @click.option("--config", metavar="FILE", help="One more layer of configuration, trusted.")
    @click.option("--trust", is_flag=True, help="Trust the project's configuration for this run.")
    @functools.wraps(command)
    def with_options(root: str | None, config: str | None, trust: bool, **rest: Any) -> None:
        command(options=ConfigOptions.checked(root, config, trust), **rest)

    return with_options


def parse_pairs(pairs: tuple[str, ...]) -> dict[str, str]:
    for pair in pairs:
        if "=" not in pair:
            raise UsageError(f"{pair!r} is not an argument. Write each as name=value.")
    return dict(pair.split("=", 1) for pair in pairs)


def conversation_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in (
        click.option("--session", metavar="ID", help="Go on with this conversation."),
        click.option("--continue", "-c", "latest", is_flag=True, help="Go on with the latest one."),
        model_option,
        agent_option,
    ):
        command = option(command)
    return command
