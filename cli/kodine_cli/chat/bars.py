"""The lines around the conversation: title, todos, waiting text, options, status and hints."""

import time

from prompt_toolkit.application import get_app
from prompt_toolkit.filters import is_searching
from prompt_toolkit.formatted_text import fragment_list_width

from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.dialogs import Dialog
from kodine_cli.chat.lines import ACCENT, DIM, GOOD, Line, clipped, prose
from kodine_cli.chat.transcript import Transcript

_SPINNER = "◐◓◑◒"
_MOST_WAITING = 3
_TODO_MARKS = {
    "pending": ("", "☐"),
    "in_progress": (f"bold {ACCENT}", "▸"),
    "completed": (GOOD, "✓"),
    "cancelled": (f"strike {DIM}", "✗"),
}


def header(chat: Chat, width: int) -> list[Line]:
    viewed, name, side = chat.viewed, "kodine", chat.host.root.name
    if viewed.parent:
        siblings = list(viewed.parent.children.values())
        name = f"Sub-agent {siblings.index(viewed) + 1} of {len(siblings)}"
        side = viewed.stop or "running"
    side = clipped(side, width // 4)
    title = clipped(viewed.title, width - len(name) - len(side) - 4)
    return [_spread([(f"bold {chat.color}", name), ("", f"  {title}")], [(DIM, side)], width), []]


def welcome(chat: Chat, width: int) -> list[Line]:
    keys = chat.keys.hints(
        input_newline="adds a line",
        history_search="history",
        session_list="resumes",
        app_exit="leaves",
    )
    text = f"@ names a file or a sub-agent, / starts a command, and ! runs a shell line.\n{keys}"
    return [*prose("What shall we work on?", width, "bold"), *prose(text, width, DIM)]


def todos(transcript: Transcript, most: int, width: int) -> list[Line]:
    items = transcript.todos
    left = [n for n, todo in enumerate(items) if todo.status in ("pending", "in_progress")]
    if not items:
        return []
    heading: Line = [("bold", "Todos"), (DIM, f"  {len(items) - len(left)} of {len(items)} done")]
    start = max(min(left[0] - 1, len(items) - most), 0) if left else len(items)
    shown: list[Line] = [[], heading]
    for todo in items[start : start + most]:
        style, mark = _TODO_MARKS[todo.status]
        shown.append([(style, f"{mark} {clipped(todo.content, width - 2)}")])
    return shown


def waiting(chat: Chat, width: int) -> list[Line]:
    """The messages that the model has not read yet, with when it will."""
    soonest = "Next step" if chat.turns.is_running else "With your next message"
    texts = [(soonest, prompt.text) for prompt in chat.session.waiting]
    texts += [("After this turn", text) for text in chat.turns.queued]
    if not texts:
        return []
    shown: list[Line] = [[]]
    for when, text in texts[:_MOST_WAITING]:
        words = clipped(" ".join(text[: 4 * width].split()), width - len(when) - 4)
        shown.append([(chat.color, "┆ "), (DIM, f"{when}: "), ("", words)])
    if (more := len(texts) - _MOST_WAITING) > 0:
        shown.append([(chat.color, "┆ "), (DIM, f"… {more} more")])
    return shown


def rule(style: str, label: str, side: str, width: int) -> list[Line]:
    left: Line = [(style, "─"), (f"bold {style}", f" {label} " * bool(label))]
    return [
        _spread(left, [(f"bold {style}", f" {side} " * bool(side)), (style, "─")], width, style)
    ]


def options(dialog: Dialog, typed: str, most: int, width: int) -> list[Line]:
    offered, shown = dialog.offered(typed), list[Line]()
    start = max((dialog.selected or 0) - most + 1, 0)
    for place, key in enumerate(offered[start : start + most], start):
        is_selected = place == dialog.selected
        style = "reverse" if is_selected else "" if dialog.is_listening else DIM
        label = dialog.options[key] if dialog.is_picker else f"{key}  {dialog.options[key]}"
        shown.append([("", "▸" if is_selected else " "), (style, f" {clipped(label, width - 3)} ")])
    if (more := len(offered) - start - most) > 0:
        shown.append([(DIM, f"  … {more} more")])
    return shown


def status(chat: Chat, typed: str, width: int) -> list[Line]:
    """`typed` is what stands in the answer to a dialog."""
    viewed, facts = chat.viewed, []
    if viewed.tokens:
        count = f"{viewed.tokens / 1000:.1f}k" if viewed.tokens >= 1000 else str(viewed.tokens)
        mark = "~" if chat.is_window_guessed and viewed is chat.main else ""
        share = f" ({mark}{viewed.tokens / viewed.window:.0%})" if viewed.window else ""
        facts.append(f"{count} tokens{share}")
    if viewed.cost is not None:
        facts.append(f"${viewed.cost:.{2 if viewed.cost >= 1 else 4}f}")
    state = "ready"
    if chat.turns.is_running:
        spinner = _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]
        state = "waiting" if chat.dialogs.shown else f"{spinner} working"
    right: Line = [(DIM, "".join(f"{fact} · " for fact in facts)), (chat.color, state)]
    agent = clipped(viewed.agent or chat.session.state.agent, 24)
    room = width - fragment_list_width(right) - len(agent) - 4
    model = "" if viewed.parent else clipped(chat.model, room)
    left: Line = [(f"bold reverse {chat.color}", f" {agent} "), ("", f" {model}")]
    return [_spread(left, right, width), [(DIM, clipped(_hints(chat, typed), width))]]


def _hints(chat: Chat, typed: str) -> str:
    is_running = chat.turns.is_running
    meanings = {"session_interrupt": "cancels"} if is_running else {}
    if is_searching():
        keys = chat.keys.hints(history_search="older", session_interrupt="closes")
        return f"{'enter takes the match' if _has_match() else 'no match'} · {keys}"
    if dialog := chat.dialogs.shown:
        how = (
            dialog.hint_for(typed) if dialog.is_listening else "stop typing for a moment to answer"
        )
        leaving = "cancels the turn" if is_running and not dialog.is_picker else "closes"
        return f"{how} · {chat.keys.hints(session_interrupt=leaving)}"
    if chat.viewed.children:
        meanings["session_child_first"] = "sub-agents"
    if chat.viewed.parent:
        moves = {"session_child_cycle_reverse": "previous", "session_child_cycle": "next"}
        return chat.keys.hints(session_parent="parent", **moves, **meanings)
    if is_running:
        sending = {"input_submit": "steers", "input_queue": "queues"}
        if chat.session.waiting or chat.turns.queued:
            meanings["input_take_back"] = "takes back"
        elif not chat.viewed.children:
            meanings["tool_details"] = "details"
        return chat.keys.hints(**sending, **meanings)
    meanings |= {"switch_agent": "agent", "tool_details": "details"}
    if chat.main.blocks:
        meanings["messages_copy"] = "copies"
    return chat.keys.hints(**meanings) + " · /help"


def _has_match() -> bool:
    """Whether the history search that is open finds anything."""
    app = get_app()
    control, wanted = app.layout.search_target_buffer_control, app.current_buffer.text.lower()
    texts = [control.buffer.text, *control.buffer.history.get_strings()] if control else []
    return any(wanted in text.lower() for text in texts)


def _spread(left: Line, right: Line, width: int, rule_style: str = "") -> Line:
    gap = max(width - fragment_list_width(left + right), 1)
    return [*left, (rule_style, ("─" if rule_style else " ") * gap), *right]
