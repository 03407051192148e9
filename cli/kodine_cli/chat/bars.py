"""The lines around the conversation: title, todos, a dialog's options, status and hints."""

import time

from prompt_toolkit.formatted_text import fragment_list_width

from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.dialogs import Dialog
from kodine_cli.chat.lines import ACCENT, DIM, GOOD, Line, clipped, prose
from kodine_cli.chat.transcript import Transcript

_SPINNER = "◐◓◑◒"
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
    keys = chat.keys.hints(input_newline="adds a line", session_list="resumes", app_exit="leaves")
    text = f"@ names a file or a sub-agent, and / starts a command.\n{keys}"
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


def status(chat: Chat, width: int) -> list[Line]:
    viewed, facts = chat.viewed, []
    if viewed.tokens:
        count = f"{viewed.tokens / 1000:.1f}k" if viewed.tokens >= 1000 else str(viewed.tokens)
        share = f" ({viewed.tokens / viewed.window:.0%})" if viewed.window else ""
        facts.append(f"{count} tokens{share}")
    if viewed.cost is not None:
        facts.append(f"${viewed.cost:.{2 if viewed.cost >= 1 else 4}f}")
    state = "ready"
    if chat.turn:
        spinner = _SPINNER[int(time.monotonic() * 5) % len(_SPINNER)]
        state = "waiting" if chat.dialogs.shown else f"{spinner} working"
        state += f", {len(chat.queued)} queued" * bool(chat.queued)
    right: Line = [(DIM, "".join(f"{fact} · " for fact in facts)), (chat.color, state)]
    agent = clipped(viewed.agent or chat.session.state.agent, 24)
    room = width - fragment_list_width(right) - len(agent) - 4
    model = "" if viewed.parent else clipped(chat.model, room)
    left: Line = [(f"bold reverse {chat.color}", f" {agent} "), ("", f" {model}")]
    return [_spread(left, right, width), [(DIM, clipped(_hints(chat), width))]]


def _hints(chat: Chat) -> str:
    meanings = {"session_interrupt": "cancels"} if chat.turn else {}
    if dialog := chat.dialogs.shown:
        how = dialog.hint if dialog.is_listening else "stop typing for a moment to answer"
        leaving = "cancels the turn" if chat.turn and not dialog.is_picker else "closes"
        return f"{how} · {chat.keys.hints(session_interrupt=leaving)}"
    if chat.viewed.children:
        meanings["session_child_first"] = "sub-agents"
    if chat.viewed.parent:
        moves = {"session_child_cycle_reverse": "previous", "session_child_cycle": "next"}
        return chat.keys.hints(session_parent="parent", **moves, **meanings)
    return chat.keys.hints(**meanings, switch_agent="agent", tool_details="details") + " · /help"


def _spread(left: Line, right: Line, width: int, rule_style: str = "") -> Line:
    gap = max(width - fragment_list_width(left + right), 1)
    return [*left, (rule_style, ("─" if rule_style else " ") * gap), *right]
