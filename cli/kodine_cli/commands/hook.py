"""kodine hook

This module gives the command its help page. `main` runs the hook itself, without click.
"""

import sys

import click

from kodine_cli.hook.clients import CLIENTS
from kodine_cli.hook.running import run_hook
from kodine_cli.options import agent_option, project_options


@click.command()
@click.argument("client", type=click.Choice(list(CLIENTS)))
@agent_option
@project_options
def hook(**_: object) -> None:
    """Apply the rules to a client's own tools, and check its edits.

    The client runs this command, with its hook event on stdin.

    Example: kodine hook claude-code < event.json
    """
    run_hook(sys.argv[sys.argv.index("hook") + 1 :])
