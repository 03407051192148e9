"""kodine loop"""

from collections import Counter
from contextlib import aclosing
from dataclasses import asdict, replace

import click

from kodine.agent.session import Session
from kodine.agent.task_loop import Progress, TaskLoop, with_backlog_on
from kodine.config.options import ConfigOptions
from kodine.errors import KodineError
from kodine.events import Origin
from kodine.host import Host
from kodine.workspace.text import one_line
from kodine_cli.headless import SUMMARY_WAIT_SECONDS, Choice, open_session
from kodine_cli.options import agent_option, json_option, model_option, project_options, yes_option
from kodine_cli.output import say, say_json, warn_of
from kodine_cli.running import run_on_host
from kodine_cli.terminal_user import terminal_user
from kodine_cli.turn_printers import TextPrinter, print_json_line

_ENDINGS = ("done", "unfinished", "skipped")


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@agent_option
@model_option
@json_option
@yes_option
@project_options
def loop(
    options: ConfigOptions,
    ids: tuple[str, ...],
    agent: str | None,
    model: str | None,
    as_json: bool,
    yes: bool,
) -> None:
    """Work through backlog tasks in dependency order.

    It takes those named, or all that are To Do. Run it again to go on after an interruption.

    Example: kodine loop TASK-3 TASK-4
    """

    async def body(host: Host) -> int:
        report = _Report(host, as_json)
        failure = None
        try:
            await _work(host, Choice(agent, model), ids, yes, report)
        except KodineError as error:
            failure = str(error)
            raise
        finally:
            report.finish(failure)
        return int(any(step.state != "done" for step in report.steps.values()))

    run_on_host(options, body)


class _Report:
    def __init__(self, host: Host, as_json: bool) -> None:
        self._printer, self._as_json = TextPrinter(host), as_json
        self.emit = print_json_line if as_json else self._printer.emit
        self.steps: dict[str, Progress] = {}

    def add(self, step: Progress) -> None:
        self.steps[step.id] = step
        self._printer.end_line()
        if self._as_json:
            say_json({"type": "task", **asdict(step)}, indent=None)
        else:
            detail = step.title if step.state == "started" else step.reason
            head = f"[{step.position}/{step.total}] {step.id} {step.state}"
            say(one_line(head + f": {detail}" * bool(detail)))

    def finish(self, failure: str | None) -> None:
        """A task that was interrupted counts as unfinished."""
        self._printer.end_line()
        states = {
            task_id: "unfinished" if step.state == "started" else step.state
            for task_id, step in self.steps.items()
        }
        if self._as_json:
            lists = {end: [task for task in states if states[task] == end] for end in _ENDINGS}
            error = {"error": failure} if failure else {}
            say_json({"type": "result", **lists, **error}, indent=None)
        elif states:
            counts = Counter[str](states.values())
            say(", ".join(f"{counts[end]} {end}" for end in _ENDINGS) + ".")
        elif not failure:
            say("There is no task to do.")


async def _work(
    host: Host, choice: Choice, ids: tuple[str, ...], yes: bool, report: _Report
) -> None:
    agent = choice.agent or (await host.config.current()).default_agent
    user = terminal_user(host.workspace, yes)
    ctx = await host.context(Origin("kodine loop", agent), host.new_caller(), user, report.emit)
    ctx, sessions = with_backlog_on(ctx), list[Session]()

    async def new_session() -> Session:
        fresh = replace(await ctx.refreshed(), caller=host.new_caller())
        session = await open_session(host, replace(choice, agent=agent), fresh)
        session.told.update(ctx.config.warnings)
        sessions[:] = [session]
        return session

    tasks = TaskLoop(ctx, new_session)
    with tasks.alone():
        chosen = await tasks.choose(ids)
        warn_of(tasks.warnings)
        async with aclosing(tasks.run(chosen)) as steps:
            async for step in steps:
                report.add(step)
    for last in sessions:
        await last.naming.wait(SUMMARY_WAIT_SECONDS)
