"""kodine run"""

import sys
from pathlib import Path

import click

from kodine.agent.mentions import Attachment, Prompt
from kodine.agent.session import MAX_PROMPT_CHARACTERS
from kodine.config.options import ConfigOptions
from kodine.host import Host
from kodine.workspace.system.console import unread_bytes
from kodine_cli.headless import Choice, Printing, run_turn
from kodine_cli.options import conversation_options, json_option, project_options, yes_option
from kodine_cli.output import complain
from kodine_cli.running import run_on_host


@click.command()
@click.argument("prompt", nargs=-1, required=True)
@conversation_options
@click.option("--quiet", "-q", is_flag=True, help="Print only the last message on stdout.")
@click.option("--schema", metavar="FILE", help="Answer with JSON that fits this JSON Schema.")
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
    quiet: bool,
    schema: str | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Run one agent turn without an editor.

    A PROMPT of - is read from stdin. After other words, - attaches stdin to them.

    Example: git diff | kodine run --agent plan "Review this" -
    """
    message = _message(prompt)
    printing = Printing(as_json, quiet, None if schema is None else Path(schema))

    async def body(host: Host) -> int:
        choice = Choice(agent, model, session, latest)
        if shortfall := await run_turn(host, choice, message, printing, yes=yes):
            complain(shortfall)
        return int(bool(shortfall))

    is_settled = prompt[-1] == "-" or _warn_of_unread_input()
    try:
        run_on_host(options, body)
    finally:
        # A slow command before the pipe may have written nothing when the turn began.
        if not is_settled:
            _warn_of_unread_input()


def _warn_of_unread_input() -> bool:
    """Says so if bytes wait in a pipe or a file on stdin. It neither reads them nor waits."""
    if sys.stdin is None or sys.stdin.isatty():
        return False
    try:
        waiting = unread_bytes(sys.stdin.fileno())
    except OSError:
        return False
    if waiting > 0:
        complain("warning: the input on stdin was ignored. End the prompt with - to attach it.")
    return waiting > 0


def _message(words: tuple[str, ...]) -> Prompt:
    if words[-1] != "-":
        return Prompt(" ".join(words))
    piped = sys.stdin.read(MAX_PROMPT_CHARACTERS + 1) if sys.stdin else ""
    if len(words) == 1:
        return Prompt(piped, is_typed=False)
    return Prompt(" ".join(words[:-1]), attachments=(Attachment("stdin", False, piped),))
