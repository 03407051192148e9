"""kodine index"""

import sys
import time

import click

from kodine.config.options import ConfigOptions
from kodine.host import Host
from kodine.index.facts import SYNTAX_ERRORS
from kodine_cli.options import json_option, project_options
from kodine_cli.output import complain, say, say_json
from kodine_cli.running import run_on_host

_NAMED_PROBLEMS = 10
_STEPS_IN_A_LOG = 4


class _Progress:
    """One line that rewrites itself in a terminal, and a few lines anywhere else."""

    def __init__(self) -> None:
        self._step = -1

    def __call__(self, done: int, total: int) -> None:
        line = f"Indexing: {done} of {total} files"
        if sys.stderr.isatty():
            click.echo("\r\x1b[K" + (line if done < total else ""), err=True, nl=False)
        elif done < total and (step := _STEPS_IN_A_LOG * done // total) > self._step:
            self._step = step
            click.echo(line, err=True)


@click.command()
@json_option
@project_options
def index(options: ConfigOptions, as_json: bool) -> None:
    """Build the whole index of symbols and references, and exit.

    Queries work without this, and a running server does the same in the
    background. It makes the first queries of common names much faster.

    Example: kodine index --json
    """

    async def body(host: Host) -> int:
        started = time.monotonic()
        summary = await host.index.build(_Progress())
        seconds = round(time.monotonic() - started, 1)
        problems = summary.problems
        indexed = summary.files - sum(problem != SYNTAX_ERRORS for problem in problems.values())
        if as_json:
            say_json({"files": indexed, "seconds": seconds, "problems": problems})
        else:
            say(f"Indexed {indexed} file{'s' * (indexed != 1)} in {seconds} s.")
            for path, problem in list(problems.items())[:_NAMED_PROBLEMS]:
                outcome = "Partly indexed" if problem == SYNTAX_ERRORS else "Not indexed"
                say(f"{outcome}: {path} ({problem})")
            if len(problems) > _NAMED_PROBLEMS:
                say(f"And {len(problems) - _NAMED_PROBLEMS} more; --json lists them all.")
        if summary.incomplete_reason:
            complain(f"The index is incomplete: {summary.incomplete_reason}.")
        return int(bool(summary.incomplete_reason))

    run_on_host(options, body)
