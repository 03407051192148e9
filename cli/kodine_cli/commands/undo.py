"""kodine undo"""

import click

from kodine.config.options import ConfigOptions
from kodine.errors import KodineError
from kodine.events import Origin
from kodine.gate.undoing import undo_whole_run
from kodine.host import Host
from kodine.tools.user import Nobody
from kodine_cli.options import json_option, project_options
from kodine_cli.output import say, say_json
from kodine_cli.running import run_on_host


@click.command()
@click.argument("run", required=False)
@json_option
@project_options
def undo(options: ConfigOptions, run: str | None, as_json: bool) -> None:
    """Take back a run's changes. Files that someone has changed since are left.

    Example: kodine undo 12
    """

    async def body(host: Host) -> int:
        if (chosen := await host.journal.find(run)) is None:
            raise KodineError("There is nothing to undo: no run has changed a file here.")
        ctx = await host.context(Origin("kodine undo"), host.new_caller(), Nobody())
        done, report = await undo_whole_run(chosen, ctx)
        if as_json:
            say_json({"run": chosen.number, "restored": done.restored, "refused": done.refused})
        else:
            say(f"Run {chosen.number}: {chosen.title}\n{report}")
            if done.refused and not run:
                say("To undo an earlier run, name it. `kodine changes --list` lists them.")
        return int(bool(done.refused))

    run_on_host(options, body)
