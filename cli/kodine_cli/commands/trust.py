"""kodine trust"""

import click

from kodine.config.loading import current_trust_request
from kodine.config.options import ConfigOptions
from kodine.config.trust import FolderTrust, ProjectServer, TrustRequest, trust_record
from kodine_cli.options import project_options
from kodine_cli.output import say

_PROGRAMS = "your hooks and formatters run the project's own programs, such as its prettier"


@click.command()
@click.option("--revoke", is_flag=True, help="Withdraw trust.")
@click.option("--show", is_flag=True, help="Only list what needs trust.")
@project_options
def trust(options: ConfigOptions, revoke: bool, show: bool) -> None:
    """Trust the project's own configuration, as it stands now.

    Example: kodine trust --show
    """
    if revoke:
        for folder in options.project_folders:
            trust_record(folder).path.unlink(missing_ok=True)
        say(f"{options.root} is no longer trusted.")
        return
    request = current_trust_request(options)
    parts = "".join(f"\n  {part}" for part in request.parts)
    if not show:
        request.keep()
    if not parts:
        say(f"Nothing in the configuration of {options.root} needs trust.")
    elif show:
        _show(request)
    else:
        say(f"Trusted {options.root}. Now in effect:{parts}\nChanging these withdraws trust.")
    if show:
        say(f"Trust also lets {_PROGRAMS}.")
    else:
        say(f"It is trusted now, which lets {_PROGRAMS}. `kodine trust --revoke` withdraws that.")


def _show(request: TrustRequest) -> None:
    states: dict[str, list[str]] = {"trusted": [], "waiting for trust": []}

    def add(subject: FolderTrust | ProjectServer, parts: list[str]) -> None:
        is_trusted = subject.is_covered_by(trust_record(subject.root).read())
        states["trusted" if is_trusted else "waiting for trust"] += parts

    for folder in request.folders:
        add(folder, folder.parts)
    for server in request.servers:
        add(server, [server.part])
    for state, parts in states.items():
        if parts:
            say("\n  ".join([f"These parts are {state}:", *parts]))
