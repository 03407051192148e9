"""kodine run"""

import sys

import click

from kodine.agent.mentions import Attachment, Prompt
from kodine.agent.session import MAX_PROMPT_CHARACTERS
from kodine.config.options import ConfigOptions
from kodine.host import Host
from kodine_cli.headless import Choice, run_turn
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
    """Run one agent turn without an editor.

    A PROMPT of - is read from stdin. After other words, - attaches stdin to them.

    Example: git diff | kodine run --agent plan "Review this" -
    """
    message = _message(prompt)

    async def body(host: Host) -> int:
        choice = Choice(agent, model, session, latest)
        if shortfall := await run_turn(host, choice, message, yes=yes, as_json=as_json):
            complain(shortfall)
        return int(bool(shortfall))

    run_on_host(options, body)


def _message(words: tuple[str, ...]) -> Prompt:
    if words[-1] != "-":
        return Prompt(" ".join(words))
    piped = sys.stdin.read(MAX_PROMPT_CHARACTERS + 1)
    if len(words) == 1:
        return Prompt(piped, is_typed=False)
    return Prompt(" ".join(words[:-1]), attachments=(Attachment("stdin", False, piped),))
