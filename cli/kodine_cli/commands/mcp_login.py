"""kodine mcp-login"""

import threading
import webbrowser
from functools import partial
from typing import TYPE_CHECKING

import click

from kodine.config.mcp_settings import McpSettings
from kodine.config.model import Config
from kodine.config.options import ConfigOptions
from kodine.errors import KodineError, UsageError
from kodine.host import Host
from kodine.workspace.system.desktop import has_browser
from kodine.workspace.system.input_lines import InputLines
from kodine_cli.options import project_options
from kodine_cli.output import complain, say
from kodine_cli.running import run_on_host

if TYPE_CHECKING:
    from kodine.upstream.login import SignInPage


@click.command("mcp-login")
@click.argument("name")
@click.option("--logout", is_flag=True, help="Revoke and forget the sign-in.")
@click.option("--scope", default="", metavar="SCOPES", help="Also ask for these scopes.")
@click.option("--no-browser", is_flag=True, help="Only print the address to open.")
@click.option("--redirect-uri", metavar="URL", help="The configured client's redirect address.")
@project_options
def mcp_login(
    options: ConfigOptions,
    name: str,
    logout: bool,
    scope: str,
    no_browser: bool,
    redirect_uri: str | None,
) -> None:
    """Sign in to the remote MCP server NAME with OAuth.

    Example: kodine mcp-login docs
    """

    async def body(host: Host) -> None:
        settings = _server_named(name, await host.config.current())
        # The MCP SDK takes about a second to import.
        from kodine.upstream.login import sign_in, sign_out
        from kodine.upstream.oauth import Credentials

        host.activity.hide(settings.secrets())
        credentials = Credentials(name, settings, host.activity.hide)
        if redirect_uri and not credentials.options.client_id:
            raise UsageError(f"--redirect-uri is for a client that mcp.{name}.oauth names.")
        if logout:
            say(await sign_out(credentials))
            return
        show = partial(_show, opens_browser=not no_browser and has_browser())
        try:
            await sign_in(credentials, show, scope.split(), redirect_uri)
        except KodineError as error:
            raise type(error)(host.activity.without_secrets(str(error))) from error
        if problem := await host.upstreams.problem_of(name, settings):
            raise KodineError(f'Signed in to "{name}", but {problem}.')
        say(f'Signed in to "{name}". Any Kodine that is running uses it from now on.')

    run_on_host(options, body)


def _server_named(name: str, config: Config) -> McpSettings:
    """An untrusted project's servers are not in `config`, so nobody is sent to their pages."""
    if settings := config.settings.mcp.get(name):
        if flaw := settings.flaw():
            raise UsageError(f'The MCP server "{name}" cannot be used: {flaw}.')
        return settings
    for listed in reversed(config.listed_servers):
        if listed.name == name:
            raise UsageError(f'"{name}" in {listed.path} is not in force: {listed.why_off}.')
    remote = [known for known, entry in config.settings.mcp.items() if not entry.is_local]
    text = f'There is no MCP server "{name}". The remote ones are: {", ".join(remote) or "none"}.'
    if config.trust_request:
        raise UsageError(f"{text} This project's own servers wait for `kodine trust`.")
    raise UsageError(f'{text} Add it under "mcp", or name the file that has it with --config.')


async def _show(page: "SignInPage", opens_browser: bool) -> str | None:
    say(f"Sign in at {page.issuer} by opening this address:\n\n{page.url}\n")
    say(
        "If the browser is on another machine, it will end on a page that does not load. "
        "Paste that page's address here."
    )
    if opens_browser:
        # Some browsers do not return until they are closed.
        threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
    lines = InputLines()
    while typed := await lines.read():
        line = typed.strip()
        if page.is_answered_by(line):
            return line
        if line:
            complain("That address is not from this sign-in. Paste all of it, from http:// on.")
    return None
