"""kodine call"""

import click

from kodine.config.options import ConfigOptions
from kodine.events import Event, Notice, Origin, ToolCall
from kodine.gate import run_call, why_off
from kodine.gate.arguments import parse_arguments
from kodine.host import Host
from kodine.workspace.caller import Run
from kodine_cli.options import agent_option, json_option, parse_pairs, project_options, yes_option
from kodine_cli.output import complain, say, say_json
from kodine_cli.running import run_on_host
from kodine_cli.terminal_user import terminal_user


@click.command()
@click.argument("tool")
@click.argument("pairs", nargs=-1, metavar="[NAME=VALUE]...")
@agent_option
@json_option
@yes_option
@project_options
def call(
    options: ConfigOptions,
    tool: str,
    pairs: tuple[str, ...],
    agent: str | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Make one tool call, under the permission rules.

    Example: kodine call search_files pattern=TODO 'file_pattern=*.py'
    """

    async def tell(event: Event) -> None:
        # The structured result leaves out what the text says about hooks and formatters.
        if as_json and isinstance(event, Notice):
            complain(event.text)

    async def body(host: Host) -> int:
        user = terminal_user(host.workspace, yes)
        caller = host.new_caller(Run(f"kodine call {tool}", owner="kodine call"))
        ctx = await host.context(Origin("kodine call", agent), caller, user, tell)
        await host.connect(ctx, tool)
        chosen, arguments = host.tool(tool, ctx), parse_pairs(pairs)
        if why_off(chosen, ctx) is None:
            parse_arguments(chosen, arguments)  # bad usage has an exit code of its own
        result = await run_call(chosen, ToolCall("call", tool, arguments), ctx)
        if as_json:
            say_json(result.data or {"error" if result.is_error else "text": result.text})
        if result.is_error and not result.data:
            complain(result.text)
        elif not as_json:
            say(result.text)
        return int(result.is_error)

    run_on_host(options, body)
