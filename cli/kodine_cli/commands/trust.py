"""kodine trust"""

import click

from kodine.config.loading import current_trust_request
from kodine.config.options import ConfigOptions
from kodine.config.trust import trust_record
from kodine_cli.options import project_options
from kodine_cli.output import say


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
        asking = (folder for folder in request.folders if folder.parts)
        is_trusted = all(f.is_covered_by(trust_record(f.root).read()) for f in asking)
        state = "trusted" if is_trusted else "waiting for trust"
        say(f"These parts are {state}:{parts}")
    else:
        say(f"Trusted {options.root}. Now in effect:{parts}\nChanging these withdraws trust.")
