"""kodine mcp"""

import json
import logging
import math
import os
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import anyio
import click

from kodine.config.options import ConfigOptions
from kodine.errors import UsageError
from kodine.events import Origin
from kodine.host import Host
from kodine.tools.user import Nobody
from kodine.workspace.activity import audit
from kodine.workspace.stdio import ProtocolPipe
from kodine.workspace.system.console import is_terminal
from kodine.workspace.system.programs import own_command
from kodine_cli.options import agent_option, project_options
from kodine_cli.output import complain
from kodine_cli.running import run_on_host

if TYPE_CHECKING:
    from kodine_mcp.profile import Profile

# Many clients give up on a call at 60 s, some despite progress.
_WAIT_SECONDS = 40


@click.command()
@agent_option
@click.option(
    "--profile",
    "profile_name",
    type=click.Choice(["code", "all"]),
    help="code offers a coding client only the tools that it lacks, and lets it ask the questions.",
)
@click.option("--tools", default="", metavar="LIST", help="Offer only these tools or keys.")
@click.option("--structured", is_flag=True, help="Add structured results and output schemas.")
@click.option(
    "--wait",
    type=click.FloatRange(1, 3600),
    default=_WAIT_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="Answer each call within this time. A longer command goes on as a job.",
)
@click.option("--http", metavar="[HOST:]PORT", help="Serve HTTP. KODINE_TOKEN sets the token.")
@click.option("--allow-host", multiple=True, metavar="NAME", help="Also answer to this host name.")
@project_options
def mcp(
    options: ConfigOptions,
    agent: str | None,
    profile_name: str | None,
    tools: str,
    structured: bool,
    wait: float,
    http: str | None,
    allow_host: tuple[str, ...],
) -> None:
    """Serve the tools to MCP clients, on stdio or over HTTP.

    Example: kodine mcp --profile code
    """
    if math.isnan(wait):
        raise UsageError("--wait takes a number of seconds, such as 4.")
    is_by_hand = is_terminal(sys.stdin)
    pipe = None if http else ProtocolPipe()
    from kodine_mcp.profile import Profile

    wanted = tuple(name.strip() for name in tools.split(",") if name.strip())
    profile = Profile(wait, agent, wanted, structured, is_code=profile_name == "code")
    options = options.for_mcp_server(sys.argv[2:], is_code_profile=profile.is_code)
    if pipe is None:
        _on_http(options, profile, http or "", allow_host)
        return
    from kodine_mcp.stdio import serve_stdio

    async def body(host: Host) -> None:
        await _check(profile, host)
        if is_by_hand:
            entry = {"command": own_command(), "args": ["mcp", "--root", host.folder.as_posix()]}
            complain(
                "waiting for an MCP client on stdin (Ctrl-C stops). A client starts this command "
                "itself; add this to its configuration:\n"
                + json.dumps({"mcpServers": {"kodine": entry}})
            )
        await serve_stdio(host, profile, pipe)

    run_on_host(options, body, limits=profile.time_limits)


def _on_http(
    options: ConfigOptions, profile: "Profile", where: str, names: tuple[str, ...]
) -> None:
    from kodine_mcp.http import Address, serve_http

    address, stop = Address.parse(where, os.environ.get("KODINE_TOKEN"), names), anyio.Event()
    audit.setLevel(logging.INFO)

    async def body(host: Host) -> None:
        # The log has noted it as a secret by now, and no command is to inherit it.
        os.environ.pop("KODINE_TOKEN", None)
        await _check(profile, host)
        await serve_http(host, profile, address, stop)

    run_on_host(options, body, stop, profile.time_limits)


async def _check(profile: "Profile", host: Host) -> None:
    ctx = await host.context(Origin("", profile.agent), host.new_caller(), Nobody())
    host.upstreams.follow(ctx.config)
    for name in profile.unmatched(host.tools(ctx)):
        if host.upstreams.may_have(name):
            continue
        if profile.is_code:
            whole = replace(profile, tools=())
            offered = ", ".join(tool.name for tool in host.tools(ctx) if whole.offers(tool))
            raise UsageError(f"--tools: {name!r} is not in --profile code, which has: {offered}.")
        raise UsageError(f"--tools: {name!r} is no tool or key. `kodine tools` lists them.")
