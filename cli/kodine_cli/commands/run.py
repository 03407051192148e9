"""kodine run"""

import sys

import click

from kodine.agent.mentions import Prompt
from kodine.agent.session import MAX_PROMPT_CHARACTERS
from kodine.config.loading import ConfigOptions
from kodine.host import Host
from kodine_cli.headless import SUCCESSES, Choice, run_turn
from kodine_cli.options import conversation_options, json_option, project_options, yes_option
from kodine_cli.output import complain
from kodine_cli.running import run_on_host


@click.command()
@click.argument("prompt", nargs=-1, required=True)
@conversation_options
@json_option
@yes_option
@project_options
def run(
    options: ConfigOptions,
    prompt: tuple[str, ...],
    agent: str | None,
    model: str | None,
    latest: bool,
    session: str | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Run one agent turn without an editor. A PROMPT of - is read from stdin.

    Example: kodine run --agent plan "How would we add rate limiting?"
    """
    text = sys.stdin.read(MAX_PROMPT_CHARACTERS + 1) if prompt == ("-",) else " ".join(prompt)

    async def body(host: Host) -> int:
        choice = Choice(agent, model, session, latest)
        outcome = await run_turn(
            host, choice, Prompt(text, is_typed=prompt != ("-",)), yes=yes, as_json=as_json
        )
        if outcome.stop not in SUCCESSES:
            complain(f"the turn did not finish ({outcome.stop}).")
        return int(outcome.stop not in SUCCESSES)

    run_on_host(options, body)
