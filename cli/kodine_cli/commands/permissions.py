"""kodine permissions"""

from dataclasses import asdict

import click

from kodine.config.options import ConfigOptions
from kodine.events import Origin
from kodine.gate import check as judge
from kodine.gate.arguments import parse_arguments
from kodine.host import Host
from kodine.permissions.explain import rule_text, why_asked
from kodine.tools.user import Nobody
from kodine.workspace.kept_grants import KeptGrants
from kodine.workspace.system.pathnames import with_slashes
from kodine_cli.options import agent_option, json_option, parse_pairs, project_options
from kodine_cli.output import say, say_json
from kodine_cli.running import run_on_host


@click.group()
def permissions() -> None:
    """Explain permission decisions, and manage kept approvals.

    Example: kodine permissions check run_command command='git push'
    """


@permissions.command()
@click.argument("tool")
@click.argument("pairs", nargs=-1, metavar="[NAME=VALUE]...")
@agent_option
@json_option
@project_options
def check(
    options: ConfigOptions, tool: str, pairs: tuple[str, ...], agent: str | None, as_json: bool
) -> None:
    """Say whether a call would be allowed, and by which rule. Runs nothing.

    Example: kodine permissions check read_file path=.env
    """

    async def body(host: Host) -> None:
        ctx = await host.context(Origin("kodine permissions", agent), host.new_caller(), Nobody())
        await host.connect(ctx, tool)
        chosen = host.tool(tool, ctx)
        arguments = await chosen.completed(parse_arguments(chosen, parse_pairs(pairs)), ctx)
        decision = await judge(chosen, arguments, ctx)
        ruling = decision.deciding
        source = with_slashes(ruling.rule.source)
        verdict = {"action": ruling.action, "rule": rule_text(ruling), "source": source}
        parts = list(dict.fromkeys(f"{r.action} {why_asked(r)}" for r in decision.rulings))
        say_json(verdict if as_json else verdict | {"parts": parts})

    run_on_host(options, body)


@permissions.command()
@click.option("--clear", is_flag=True, help="Forget them all.")
@json_option
@project_options
def grants(options: ConfigOptions, clear: bool, as_json: bool) -> None:
    """List the approvals given "always in this project".

    Example: kodine permissions grants --clear
    """
    kept = KeptGrants(options.folder)
    if clear:
        kept.clear()
    if as_json:
        say_json([asdict(grant) for grant in kept.all()])
    else:
        lines = (f"{grant.key} {grant.target}  (answers {grant.question})" for grant in kept.all())
        say("\n".join(lines) or "No approvals are kept for this project.")
