"""Opens a conversation for a command, and runs a turn in it with nobody watching."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from kodine.agent.mentions import Prompt
from kodine.agent.records import Conversation, State
from kodine.agent.session import Session
from kodine.errors import KodineError, UnansweredError, UsageError
from kodine.events import Origin
from kodine.host import Host
from kodine.tools.base import Context
from kodine.tools.user import Answer, ApprovalRequest, Question, User
from kodine_cli.output import complain, say, say_json
from kodine_cli.terminal_user import terminal_user
from kodine_cli.turn_printers import TextPrinter, print_json_line

SUMMARY_WAIT_SECONDS = 10


@dataclass(frozen=True)
class Choice:
    """Which conversation, agent and model the user asked for."""

    agent: str | None = None
    model: str | None = None
    session: str | None = None
    latest: bool = False


@dataclass(frozen=True)
class Printing:
    """What a headless run puts on stdout."""

    as_json: bool = False
    quiet: bool = False
    """Only the last message, or in JSON only the `result` line."""
    schema: Path | None = None
    """A file with the JSON Schema that the last message must fit."""


async def open_session(host: Host, choice: Choice, ctx: Context) -> Session:
    session = Session(host.runtime, await _conversation(host, choice, ctx), ctx)
    if choice.agent:
        await session.set_agent(choice.agent)
    if choice.model:
        await session.set_model(choice.model)
    return session


async def run_turn(
    host: Host, choice: Choice, prompt: Prompt, printing: Printing, *, yes: bool
) -> str | None:
    """Why the work may be undone, if it may. In JSON, the last line is always a `result`."""
    printer = TextPrinter(host, streams_words=not (printing.quiet or printing.schema))
    emit = print_json_line if printing.as_json and not printing.quiet else printer.emit
    user = _Counting(terminal_user(host.workspace, yes))
    result: dict[str, object] = {"type": "result", "session": None, "stop": "cancelled", "text": ""}
    try:
        schema = None
        if printing.schema:
            from kodine.agent.structured_output import OutputSchema

            schema = OutputSchema(printing.schema)
        ctx = await host.context(Origin("kodine run"), host.new_caller(), user, emit)
        session = await open_session(host, choice, ctx)
        session.told.update(ctx.config.warnings)
        result["session"] = session.id
        if not prompt.text.lstrip().startswith("/"):  # A built-in command needs no model.
            # The SDK loads while MCP servers start, hooks run and the window is looked up.
            host.upstreams.follow(ctx.config)
            host.background.start_soon(session.warm_up)
        outcome = await (schema.prompt(session, prompt, emit) if schema else session.prompt(prompt))
        result |= {"stop": outcome.stop, "text": outcome.text}
        if schema and outcome.stop == "done":
            result["output"] = json.loads(outcome.text)
    except KodineError as error:
        result |= {"stop": "error", "error": str(error)}
        raise
    finally:
        printer.end_line()
        if printing.as_json:
            say_json(result | {"unanswered": user.unanswered}, indent=None)
    if not (printing.as_json or printer.streams_words) and outcome.text.strip():
        is_unchecked = schema is not None and outcome.stop != "done"
        (complain if is_unchecked else say)(outcome.text.rstrip("\r\n"))
    await session.naming.wait(SUMMARY_WAIT_SECONDS)
    if outcome.stop != "done":
        return f"the turn did not finish ({outcome.stop})."
    for job in ctx.caller.inbox.jobs:
        if job.is_slow_command and not job.ended.is_set():
            return f"the agent did not wait for `{job.title}`, which was stopped unfinished."
    if count := user.unanswered:
        return f"{count} call{'s' * (count > 1)} needed an approval that nobody could give."
    if printing.quiet and not outcome.text.strip():
        return "the last message is empty, so there is no answer to print."
    return None


@dataclass
class _Counting:
    """Counts the approvals that reached nobody, which no rule or person has decided against."""

    user: User
    unanswered: int = 0

    @property
    def takes_questions(self) -> bool:
        return self.user.takes_questions

    async def approve(self, request: ApprovalRequest) -> Answer:
        try:
            return await self.user.approve(request)
        except UnansweredError:
            self.unanswered += 1
            raise

    async def answer(self, call_id: str, questions: Sequence[Question]) -> list[list[str]]:
        return await self.user.answer(call_id, questions)


async def _conversation(host: Host, choice: Choice, ctx: Context) -> Conversation:
    store = host.runtime.store
    if choice.session:
        found = await store.get(choice.session)
        if found.parent is not None:
            raise UsageError("That is a sub-agent's conversation. Name its parent.")
        if found.root != host.folder.as_posix():
            raise UsageError(f"That conversation belongs to {found.root}. Pass that as --root.")
        return found
    if choice.latest:
        if recent := await store.recent(host.folder, 1):
            return recent[0]
        raise UsageError("This project has no conversation to continue. Leave out --continue.")
    agent = ctx.config.agent(choice.agent or ctx.config.default_agent)
    return await store.create(host.folder, State(agent.name))
