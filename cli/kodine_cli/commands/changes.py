"""kodine changes"""

from dataclasses import asdict
from datetime import datetime

import click

from kodine.config.options import ConfigOptions
from kodine.host import Host
from kodine.workspace.files import Disk
from kodine.workspace.journal.records import RunRecord
from kodine.workspace.journal.review import Review, changed_files, texts_of
from kodine.workspace.text import one_line
from kodine_cli.options import json_option, project_options
from kodine_cli.output import say, say_json
from kodine_cli.running import run_on_host


@click.command()
@click.argument("run", required=False)
@click.option("--diff", is_flag=True, help="Show the diff from before the run to now.")
@click.option("--list", "list_runs", is_flag=True, help="List the runs that are kept.")
@json_option
@project_options
def changes(
    options: ConfigOptions, run: str | None, diff: bool, list_runs: bool, as_json: bool
) -> None:
    """Show the files that a run changed. The default is the latest run.

    Example: kodine changes --diff
    """

    async def body(host: Host) -> None:
        journal = host.journal
        review, runs = await Review.of(journal, run), await journal.runs()
        chosen, notes = review.run, texts_of(review.notes)
        steps = () if list_runs and not as_json else review.steps
        files = await changed_files(journal, steps, Disk(), host.workspace)
        if as_json:
            listed = {"runs": list(map(asdict, runs)), "files": list(map(asdict, files))}
            say_json({"run": chosen and chosen.number, **listed, "notes": notes})
        elif chosen is None:
            say("\n".join(notes) or "No run has changed a file in this project.")
        elif list_runs:
            say("\n".join(map(_heading, runs)))
        else:
            rows = [one_line(str(file)) for file in files]
            say("\n  ".join([_heading(chosen), *rows, *notes]))
            if diff:
                say("\n" + "".join(file.diff for file in files).rstrip("\n"))

    run_on_host(options, body)


def _heading(run: RunRecord) -> str:
    when = datetime.fromisoformat(run.updated).astimezone()
    return f"Run {run.number}  {when:%Y-%m-%d %H:%M}  {run.title}"
