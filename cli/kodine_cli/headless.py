"""Opens a conversation for a command, and runs a turn in it with nobody watching."""

from dataclasses import dataclass

from kodine.agent.loop import Outcome
from kodine.agent.mentions import Prompt
from kodine.agent.records import Conversation, State
from kodine.agent.session import Session
from kodine.errors import KodineError, UsageError
from kodine.events import Origin
from kodine.host import Host
from kodine.tools.base import Context
from kodine_cli.output import say_json
from kodine_cli.terminal_user import terminal_user
from kodine_cli.turn_printers import TextPrinter, print_json_line

SUCCESSES = ("done", "steps")
_SUMMARY_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Choice:
    """Which conversation, agent and model the user asked for."""

    agent: str | None = None
    model: str | None = None
    session: str | None = None
    latest: bool = False


async def open_session(host: Host, choice: Choice, ctx: Context) -> Session:
    session = Session(host.runtime, await _conversation(host, choice, ctx), ctx)
    if choice.agent:
        await session.set_agent(choice.agent)
    if choice.model:
        await session.set_model(choice.model)
    return session


async def run_turn(
    host: Host, choice: Choice, prompt: Prompt, *, yes: bool, as_json: bool
) -> Outcome:
    """With `as_json`, the last line is always a `result`, whatever went wrong."""
    printer = TextPrinter(host)
    emit = print_json_line if as_json else printer.emit
    user = terminal_user(host.workspace, yes)
    ctx = await host.context(Origin("kodine run"), host.new_caller(), user, emit)
    session = await open_session(host, choice, ctx)
    session.told.update(ctx.config.warnings)
    outcome, failure = Outcome("cancelled"), {}
    try:
        outcome = await session.prompt(prompt)
    except KodineError as error:
        outcome, failure = Outcome("error"), {"error": str(error)}
        raise
    finally:
        printer.end_line()
        if as_json:
            result = {"session": session.id, "stop": outcome.stop, "text": outcome.text}
            say_json({"type": "result", **result, **failure}, indent=None)
    await session.naming.wait(_SUMMARY_WAIT_SECONDS)
    return outcome


async def _conversation(host: Host, choice: Choice, ctx: Context) -> Conversation:
    store = host.runtime.store
    if choice.session:
        found = await store.get(choice.session)
        if found.parent is not None:
            raise UsageError("That is a sub-agent's conversation. Name its parent.")
        if found.root != str(host.root):
            raise UsageError(f"That conversation belongs to {found.root}. Pass that as --root.")
        return found
    if choice.latest:
        if recent := await store.recent(host.root, 1):
            return recent[0]
        raise UsageError("This project has no conversation to continue. Leave out --continue.")
    agent = ctx.config.agent(choice.agent or ctx.config.default_agent)
    return await store.create(host.root, State(agent.name))
