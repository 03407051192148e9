"""kodine mcp"""

import json
import sys

import click

from kodine.config.loading import ConfigOptions
from kodine.errors import UsageError
from kodine.events import Origin
from kodine.host import Host
from kodine.tools.user import Nobody
from kodine.workspace.stdio import ProtocolPipe
from kodine_cli.options import agent_option, project_options
from kodine_cli.output import complain
from kodine_cli.running import run_on_host


@click.command()
@agent_option
@click.option("--tools", default="", metavar="LIST", help="Offer only these tools or keys.")
@click.option("--structured", is_flag=True, help="Add structured results and output schemas.")
@project_options
def mcp(options: ConfigOptions, agent: str | None, tools: str, structured: bool) -> None:
    """Serve the tools to an MCP client, on stdio.

    Example: kodine mcp --tools read,grep,lsp
    """
    is_by_hand = sys.stdin.isatty()
    pipe = ProtocolPipe()
    from kodine_mcp.server import Profile
    from kodine_mcp.stdio import serve_stdio

    wanted = tuple(name.strip().lower() for name in tools.split(",") if name.strip())

    async def body(host: Host) -> None:
        ctx = await host.context(Origin("", agent), host.new_caller(), Nobody())
        for name in wanted:
            if not any(map(Profile(tools=(name,)).offers, host.tools(ctx))):
                raise UsageError(f"--tools: {name!r} is no tool or key. `kodine tools` lists them.")
        if is_by_hand:
            entry = {"command": sys.argv[0], "args": ["mcp", "--root", str(host.root)]}
            complain(
                "waiting for an MCP client on stdin (Ctrl-C stops). A client starts this command "
                "itself; add this to its configuration:\n"
                + json.dumps({"mcpServers": {"kodine": entry}})
            )
        await serve_stdio(host, Profile(agent, wanted, structured), pipe)

    run_on_host(options, body)
