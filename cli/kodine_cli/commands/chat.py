"""kodine chat"""

import os
import sys
from functools import partial

import click

from kodine.config.options import ConfigOptions
from kodine.errors import NoModelError, UsageError
from kodine.workspace.system.console import is_terminal
from kodine_cli.headless import Choice
from kodine_cli.model_setup import set_up_model
from kodine_cli.options import conversation_options, project_options
from kodine_cli.output import say
from kodine_cli.running import run_on_host


@click.command()
@click.argument("prompt", nargs=-1)
@conversation_options
@click.option("--setup", is_flag=True, help="Set up a model provider first.")
@project_options
def chat(
    options: ConfigOptions,
    prompt: tuple[str, ...],
    agent: str | None,
    model: str | None,
    latest: bool,
    session: str | None,
    setup: bool,
) -> None:
    """Talk with an agent in the terminal. Inside, /help lists the keys.

    A PROMPT is sent as the first message.

    Example: kodine chat --agent plan "Why does the build fail?"
    """
    is_dumb = os.environ.get("TERM") == "dumb"
    if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)) or is_dumb:
        raise UsageError(
            "The chat needs a full terminal for its input and output. "
            'In a script or a pipe, use `kodine run "your prompt"`.'
        )
    from kodine_cli.chat.app import run_chat

    body = partial(run_chat, choice=Choice(agent, model, session, latest), prompt=" ".join(prompt))
    if not setup:
        try:
            run_on_host(options, body)
        except NoModelError as error:
            say(str(error))
            if not click.confirm("Set one up now?", default=True):
                sys.exit(2)
    set_up_model()
    run_on_host(options, body)
