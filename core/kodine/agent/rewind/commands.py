"""`/rewind` and `/fork`: their arguments, and what they tell the user."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kodine.agent.history import History
from kodine.agent.hooking import SessionHooks
from kodine.agent.rewind.jobs import settle_jobs
from kodine.agent.rewind.rewinding import BlockedError, Rewinder, Scope, Target
from kodine.agent.rewind.turns import PastTurn, chosen_turn, past_turns, state_before
from kodine.agent.turn_values import Outcome
from kodine.errors import UsageError
from kodine.events import Notice, TodosChanged
from kodine.tools.base import Context
from kodine.workspace.text import fenced

if TYPE_CHECKING:
    from kodine.agent.session import Session

_USAGE = (
    "Write `/rewind [N]`, `/rewind [N] conversation`, `/rewind [N] partial`, "
    "`/rewind list` or `/rewind undo [partial]`."
)
_SCOPES: dict[str, Scope] = {"conversation": "conversation", "partial": "partial"}
_LINES_SHOWN = 40
_SUMMARY_WAIT_SECONDS = 3


@dataclass(frozen=True, kw_only=True)
class Switched(Outcome):
    """The outcome of a command after which a face has other messages to show."""

    conversation: str
    """The one to show from now on. After `/fork` it is a new one."""
    summary: str
    """What to tell a user whose face shows that conversation and the draft itself."""
    draft: str = ""
    """The text of the message that was taken back."""


async def rewind(arguments: str, session: "Session", history: History) -> Outcome:
    words = arguments.lower().split()
    if words == ["list"]:
        return Outcome("done", _listing(past_turns(history.entries)))
    scope = _SCOPES[words.pop()] if words and words[-1] in _SCOPES else "all"
    which = words[0] if words else None
    is_known = which is None or which.isdigit() or (which == "undo" and scope != "conversation")
    if len(words) > 1 or not is_known:
        raise UsageError(_USAGE)
    # The summary of a turn that is set aside must not arrive after the rewind.
    await session.naming.wait(_SUMMARY_WAIT_SECONDS)
    rewinder = Rewinder(session.runtime.store, session.id, await session.ctx.refreshed())
    try:
        if which == "undo":
            outcome = await _take_back(rewinder, session, history, scope)
        else:
            outcome = await _go_back(rewinder, session, history, which, scope)
    except BlockedError as error:
        return Outcome("error", _refusal(error.obstacles, which))
    # What the SessionStart hooks told the model may be among the messages that were set aside.
    session.hooks = SessionHooks()
    await session.change()
    await session.ctx.emit(TodosChanged(session.state.todos))
    return outcome


async def recover_rewind(session: "Session") -> None:
    """Settles a rewind that a kill interrupted, and tells the user. It precedes every prompt."""
    rewinder = Rewinder(session.runtime.store, session.id, session.ctx)
    if text := await rewinder.recover():
        await session.ctx.emit(Notice(text))


async def fork(number: str, session: "Session", history: History) -> Switched:
    """Copies the whole conversation, or the part before a message, to a new one."""
    store, turns = session.runtime.store, past_turns(history.entries)
    turn = chosen_turn(turns, number or None)
    if number:
        state = state_before(turn, history.entries, (await store.get(session.id)).state)
        made = await store.fork(session.id, turn.position, state)
    else:
        made = await store.fork(session.id)
    where = f" before message {turn.number}" if number else ""
    summary = (
        f"Forked conversation {session.id}{where} as {made.id}. "
        "No file was changed, and both conversations work on the same files."
    )
    opening = (
        "An editor stays with the original. Open the fork from its list of sessions, with "
        f"`kodine chat --session {made.id}`, or with `kodine run --session {made.id} PROMPT`."
    )
    draft = turn.text if number else ""
    text = _with_draft(f"{summary}\n\n{opening}", draft)
    return Switched("done", text, conversation=made.id, summary=summary, draft=draft)


async def _go_back(
    rewinder: Rewinder, session: "Session", history: History, number: str | None, scope: Scope
) -> Switched:
    turns = past_turns(history.entries)
    turn = chosen_turn(turns, number)
    target = Target(turn.position, state_before(turn, history.entries, session.state))
    report = await _go_to(target, scope, rewinder, history, session.ctx)
    which = f"message {turn.number}" + f" of {len(turns)}" * (turn is not turns[-1])
    heading = f"Rewound to before {which}. `/rewind undo` takes this back."
    summary = f"{heading}\n\n{report}"
    text = _with_draft(summary, turn.text)
    return Switched("done", text, conversation=session.id, summary=summary, draft=turn.text)


async def _take_back(
    rewinder: Rewinder, session: "Session", history: History, scope: Scope
) -> Switched:
    if (earlier := await rewinder.log.latest_to_take_back()) is None:
        raise UsageError("This conversation has no rewind to take back.")
    scope = scope if earlier.rewind.has_files else "conversation"
    target = Target(earlier.rewind.position, earlier.rewind.state, earlier)
    report = await _go_to(target, scope, rewinder, history, session.ctx)
    heading = "The rewind is taken back."
    if any(turn.position >= target.position for turn in past_turns(history.entries)):
        heading += " The turns since then are set aside, and `/rewind undo` returns to them."
    summary = f"{heading}\n\n{report}"
    return Switched("done", summary, conversation=session.id, summary=summary)


def _listing(turns: Sequence[PastTurn]) -> str:
    if not turns:
        return "This conversation has no message to go back to."
    rows = "\n".join(f"{turn.number:>3}  {turn.label}" for turn in turns)
    return f"`/rewind N` and `/fork N` go to before one of these messages:\n\n{fenced(rows)}"


async def _go_to(
    target: Target, scope: Scope, rewinder: Rewinder, history: History, ctx: Context
) -> str:
    """Rewinds, and says what became of the files and the jobs."""
    plan = await rewinder.go_to(target, history.entries, scope)
    parts = []
    if scope == "conversation":
        parts.append("The files stay as they are.")
    elif plan.changes:
        lines = [
            f"{'Removed' if change.after is None else 'Restored'} {ctx.workspace.display(path)}"
            for path, change in sorted(plan.changes.items())
        ]
        parts.append(_block(lines))
    else:
        parts.append("No file was changed.")
    if left := [*plan.obstacles, *plan.remarks]:
        parts += ["Not taken back:", _block(left)]
    parts += await settle_jobs(history.entries, target.position, scope != "conversation", ctx)
    return "\n\n".join(parts)


def _refusal(obstacles: Sequence[str], which: str | None) -> str:
    command = f"/rewind {which}" if which else "/rewind"
    ways = f"`{command} partial` leaves these as they are and takes back the rest."
    if which != "undo":
        ways += f" `{command} conversation` leaves every file."
    return (
        f"Nothing was changed, because not every file can go back:\n\n{_block(obstacles)}\n\n{ways}"
    )


def _block(lines: Sequence[str]) -> str:
    more = len(lines) - _LINES_SHOWN
    return fenced("\n".join([*lines[:_LINES_SHOWN], *[f"and {more:,} more"] * (more > 0)]))


def _with_draft(text: str, draft: str) -> str:
    return f"{text}\n\nYour message was:\n\n{fenced(draft)}" if draft else text
