"""kodine logs"""

import gc
import os
import sys
import time
from collections import deque
from datetime import datetime
from fnmatch import fnmatchcase

import click

from kodine.config.options import ConfigOptions
from kodine.workspace.activity import UNDER_WAY, ActivityLog
from kodine.workspace.text import one_line
from kodine_cli.activity_reader import ActivityReader, Entry, latest_of_each
from kodine_cli.options import project_options
from kodine_cli.output import complain, say_json

_POLL_SECONDS = 0.1
_DECISION_COLORS = {
    "allow": "green",
    "approved": "green",
    "refused": "yellow",
    "unanswered": "yellow",
    "asked": "yellow",
    "deny": "red",
    "invalid": "red",
    **dict.fromkeys(("cancelled", "stale", "draining"), "yellow"),
    **dict.fromkeys(("down", "lost"), "red"),
    **dict.fromkeys(UNDER_WAY, "blue"),
}


@click.command()
@click.option("-f", "--follow", is_flag=True, help="Keep printing calls as they happen.")
@click.option(
    "-n",
    "--limit",
    default=50,
    type=click.IntRange(0, 10**9),
    metavar="N",
    help="How many earlier calls to show. Default: 50.",
)
@click.option("--agent", metavar="NAME", help="Only this agent's calls. * is a wildcard.")
@click.option("--tool", metavar="NAME", help="Only calls of this tool. * is a wildcard.")
@click.option("--client", metavar="NAME", help="Only this client's calls. * is a wildcard.")
@click.option("--session", "conversation", metavar="ID", help="Only this conversation's own calls.")
@click.option(
    "--decision",
    type=click.Choice(list(_DECISION_COLORS), case_sensitive=False),
    metavar="WORD",
    help="Only calls with this outcome, such as running, approved or deny.",
)
@click.option("--errors", is_flag=True, help="Only calls that failed or did not run.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object a line.")
@project_options
def logs(
    options: ConfigOptions,
    follow: bool,
    limit: int,
    errors: bool,
    as_json: bool,
    **patterns: str | None,
) -> None:
    """Show the calls of every Kodine process on this project.

    Example: kodine logs --follow --agent explore
    """

    def is_wanted(entry: Entry) -> bool:
        return (not errors or bool(entry.get("error"))) and all(
            fnmatchcase(str(entry.get(name) or "").lower(), pattern.lower())
            for name, pattern in patterns.items()
            if pattern
        )

    def show(entry: Entry) -> None:
        if as_json:
            say_json(entry, indent=None)
        else:
            click.echo(_line(entry), color=False if os.environ.get("NO_COLOR") else None)

    gc.enable()
    reader = ActivityReader(ActivityLog(options.folder).path)
    earlier = deque(filter(is_wanted, latest_of_each(reader.new_entries())), maxlen=limit)
    for entry in earlier:
        show(entry)
    if not earlier and not as_json:
        complain("waiting for calls (Ctrl-C stops)." if follow else "no logged calls to show.")
    try:
        while follow:
            time.sleep(_POLL_SECONDS)
            for entry in filter(is_wanted, reader.new_entries()):
                show(entry)
    except KeyboardInterrupt:
        sys.exit(130)


def _line(entry: Entry) -> str:
    def field(name: str) -> str:
        return one_line(str(entry.get(name) or ""))

    decision = field("decision")
    color = _DECISION_COLORS.get(decision)
    has_run = color == "green"
    if has_run and entry.get("error"):
        decision, color = "failed", "red"
    cause = f"{field('rule')}, {field('source')}" if entry.get("rule") else ""
    cause = "" if decision in ("running", "lost") else cause
    remark = f"{entry.get('seconds') or 0:.2f} s" if has_run else cause
    parts = (
        click.style(f"{datetime.fromisoformat(entry['time']).astimezone():%m-%d %T}", dim=True),
        click.style(f"{decision:10}", fg=color),
        click.style(field("label"), fg="cyan"),
        click.style(field("tool"), bold=True),
        field("arguments"),
        remark and click.style(f"({remark})", dim=True),
    )
    return " ".join(filter(None, parts)) + f"\n    {field('result')}" * bool(field("result"))
