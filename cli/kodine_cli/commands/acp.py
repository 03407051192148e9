"""kodine acp"""

import sys

import click

from kodine.config.options import ConfigOptions
from kodine.workspace.stdio import ProtocolPipe
from kodine.workspace.system.console import is_terminal
from kodine_cli.model_setup import set_up_model
from kodine_cli.options import project_options
from kodine_cli.output import complain
from kodine_cli.running import run_async


@click.command()
@click.option("--setup", is_flag=True, help="Set up a model provider, and exit.")
@project_options
def acp(options: ConfigOptions, setup: bool) -> None:
    """Be an editor's agent, over ACP on stdio. The editor names the project, unless --root does.

    Example: acpx --agent "kodine acp" exec "Explain this project"
    """
    if setup:
        set_up_model()
        return
    if is_terminal(sys.stdin):
        complain(
            "waiting for an ACP editor on stdin (Ctrl-C stops). An editor starts this command "
            f"itself: add an agent with the command {sys.argv[0]} and the argument acp."
        )
    pipe = ProtocolPipe()
    from kodine_acp.stdio import serve_stdio

    run_async(lambda: serve_stdio(options, pipe))
