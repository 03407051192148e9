"""The turns of a conversation that a user can go back to, and the journal's runs for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pydantic import ValidationError

from kodine.agent.naming import as_title
from kodine.agent.records import Checkpoint, Entry, State, adapter
from kodine.errors import UsageError
from kodine.events import Todo, ToolKind
from kodine.providers.messages import AssistantMessage, ToolMessage
from kodine.workspace.journal.records import RunRecord
from kodine.workspace.journal.store import Journal
from kodine.workspace.text import one_line, shorten


@dataclass(frozen=True)
class PastTurn:
    """A message of the user's, and all that followed until the next turn began."""

    number: int
    """Counted from 1, as the user names it."""
    position: int
    entries: Sequence[Entry]

    @property
    def text(self) -> str:
        return self.entries[0].shown or ""

    @property
    def checkpoint(self) -> Checkpoint | None:
        return self.entries[0].checkpoint

    @property
    def label(self) -> str:
        return shorten(one_line(" ".join(self.text.split())), 70) or "(no text)"

    @property
    def call_kinds(self) -> set[ToolKind]:
        return {entry.kind for entry in self.entries if isinstance(entry.message, ToolMessage)}

    @property
    def has_edited(self) -> bool:
        return any(
            isinstance(entry.message, ToolMessage)
            and entry.kind == "edit"
            and not entry.message.is_error
            for entry in self.entries
        )


def past_turns(entries: Sequence[Entry]) -> list[PastTurn]:
    """The turns in order. A message that joined a running turn is a part of that turn."""
    starts: list[int] = []
    is_format_1 = True
    for position, entry in enumerate(entries):
        is_format_1 = is_format_1 and entry.checkpoint is None
        is_typed = entry.message.role == "user" and entry.shown is not None
        if entry.checkpoint or (is_format_1 and is_typed):
            starts.append(position)
    ends = [*starts[1:], len(entries)]
    return [
        PastTurn(index + 1, start, entries[start : ends[index]])
        for index, start in enumerate(starts)
    ]


def chosen_turn(turns: Sequence[PastTurn], number: str | None) -> PastTurn:
    """The turn with this number, or the last one."""
    if not turns:
        raise UsageError(
            "This conversation has no message to go back to. "
            "To reach an earlier conversation, open it first, as with `--continue`."
        )
    if number is None:
        return turns[-1]
    for turn in turns:
        if str(turn.number) == number:
            return turn
    raise UsageError(
        f"There is no message {shorten(number, 40)!r}. The last one is {len(turns)}, "
        "and `/rewind list` shows them all."
    )


def state_before(turn: PastTurn, entries: Sequence[Entry], current: State) -> State:
    """The state with what the model had seen, planned and done before the turn.

    The user's own choices, such as the agent, the model and approvals, stay as they are.
    """
    if turn.checkpoint:
        return with_progress_of(turn.checkpoint.state, current)
    return replace(current, todos=_last_todos(entries[: turn.position]), seen={}, summary="")


def with_progress_of(source: State, current: State) -> State:
    return replace(current, todos=source.todos, seen=source.seen, summary=source.summary)


def _last_todos(entries: Sequence[Entry]) -> tuple[Todo, ...]:
    """The list that the last successful `todowrite` saved, since format 1 kept no earlier ones."""
    messages = [entry.message for entry in entries]
    saved = {m.call_id for m in messages if isinstance(m, ToolMessage) and not m.is_error}
    calls = [call for m in messages if isinstance(m, AssistantMessage) for call in m.calls]
    for call in reversed(calls):
        if call.name == "todowrite" and call.id in saved and not isinstance(call.arguments, str):
            try:
                return tuple(adapter(list[Todo]).validate_python(call.arguments.get("todos")))
            except ValidationError:
                break
    return ()


@dataclass(frozen=True)
class LaterRuns:
    """The journal's runs from some point of a conversation on."""

    runs: list[RunRecord]
    unplaced: list[RunRecord]
    """Those that may have come before that point or after it."""
    unrecorded: list[PastTurn]
    """The turns that edited files, and of which the journal knows nothing."""
    has_old_commands: bool = False
    """Whether a turn of format 1 ran commands, which were recorded only in a git repository."""


async def runs_from(
    position: int, turns: Sequence[PastTurn], journal: Journal, conversation: str
) -> LaterRuns:
    """Finds the runs of the turns at or after `position`.

    They include the runs of turns that have since been rewound without their files.
    """
    later = [turn for turn in turns if turn.position >= position]
    if not later:
        return LaterRuns([], [], [])
    by_key = {turn.checkpoint.run: turn for turn in turns if turn.checkpoint}
    known = await journal.all_runs(conversation, by_key)
    runs = [run for run in known if run.key in by_key and by_key[run.key].position >= position]
    others = [run for run in known if run.key not in by_key]
    unplaced = []
    if first := later[0].checkpoint:
        runs += [run for run in others if run.updated >= first.time]
    else:
        for run in others:
            positions = [turn.position for turn in _possible_turns(run, others, turns)]
            if all(start >= position for start in positions):
                runs.append(run)
            elif any(start >= position for start in positions):
                unplaced.append(run)
    keys, titles = {run.key for run in known}, {run.title for run in known}
    unrecorded = [
        turn
        for turn in later
        if turn.has_edited
        and not (turn.checkpoint.run in keys if turn.checkpoint else as_title(turn.text) in titles)
    ]
    has_old_commands = any(t.checkpoint is None and "execute" in t.call_kinds for t in later)
    return LaterRuns(runs, unplaced, unrecorded, has_old_commands)


def _possible_turns(
    run: RunRecord, runs: Sequence[RunRecord], turns: Sequence[PastTurn]
) -> list[PastTurn]:
    """The turns of format 1 that may have made the run. Only the title ties the two together."""
    named = [t for t in turns if t.checkpoint is None and as_title(t.text) == run.title]
    # A mention or a command can start a sub-agent, whose calls are not among the turn's entries.
    writing = [
        turn
        for turn in named
        if turn.call_kinds - {"read", "search", "fetch"} or "@" in turn.text or turn.text[:1] == "/"
    ]
    namesakes = [other for other in runs if other.title == run.title]
    if len(writing) == len(namesakes):
        return [writing[namesakes.index(run)]]
    return writing or named
