"""kodine undo"""

import click

from kodine.config.options import ConfigOptions
from kodine.errors import KodineError
from kodine.events import Origin
from kodine.gate.undoing import undo_whole_run
from kodine.host import Host
from kodine.tools.user import Nobody
from kodine.workspace.journal.review import Review, texts_of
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
        review = await Review.of(host.journal, run)
        if (chosen := review.run) is None:
            why = " ".join(texts_of(review.notes)) or "no run has changed a file here."
            raise KodineError(f"There is nothing to undo: {why}")
        ctx = await host.context(Origin("kodine undo"), host.new_caller(), Nobody())
        done, report = await undo_whole_run(review, ctx)
        if as_json:
            files = {"restored": done.restored, "refused": done.refused, "left": done.left}
            say_json({"run": chosen.number, **files, "notes": texts_of(done.notes)})
        else:
            say(f"Run {chosen.number}: {chosen.title}\n{report}")
            if done.refused and not run:
                say("To undo an earlier run, name it. `kodine changes --list` lists them.")
        return int(done.has_failed)

    run_on_host(options, body)
