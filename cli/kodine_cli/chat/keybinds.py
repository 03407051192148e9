"""Reads `keybinds`, which are spelt as in OpenCode, into prompt_toolkit's key sequences."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from prompt_toolkit.keys import ALL_KEYS

ACTIONS = {
    "leader": ("ctrl+x", "The first key of a pair"),
    "switch_agent": ("tab", "Next agent"),
    "switch_agent_reverse": ("shift+tab", "Previous agent"),
    "session_child_first": ("<leader>down", "Look at a sub-agent"),
    "session_child_cycle": ("right", "Next sub-agent"),
    "session_child_cycle_reverse": ("left", "Previous sub-agent"),
    "session_parent": ("up", "Leave a sub-agent"),
    "session_interrupt": ("escape", "Cancel the turn"),
    "session_new": ("<leader>n", "New conversation"),
    "session_list": ("<leader>l", "Earlier conversations"),
    "model_list": ("<leader>m", "Switch model"),
    "tool_details": ("ctrl+o", "Show reasoning and results"),
    "messages_page_up": ("pageup", "Scroll up"),
    "messages_page_down": ("pagedown", "Scroll down"),
    "messages_copy": ("<leader>y", "Copy the last reply"),
    "input_submit": ("enter", "Send, or steer a running turn"),
    "input_queue": ("ctrl+q,<leader>enter", "Send after the running turn"),
    "input_take_back": ("up", "Take waiting messages back"),
    "input_newline": ("ctrl+j,alt+enter", "Add a line"),
    "input_clear": ("ctrl+c", "Clear the draft, cancel or leave"),
    "history_search": ("ctrl+r", "Search earlier messages"),
    "editor_open": ("<leader>e,<leader>ctrl+e", "Write in your editor"),
    "terminal_suspend": ("ctrl+z", "Suspend"),
    "app_exit": ("ctrl+d,<leader>q", "Leave"),
}
"""Each action's default keys, and what /help says that it does."""
DEFAULTS = {action: keys for action, (keys, _) in ACTIONS.items()}
_OTHER_NAMES = {"agent_cycle": "switch_agent", "agent_cycle_reverse": "switch_agent_reverse"}
_LEADER = "<leader>"
_NAMED_KEYS = {
    "enter": "c-m",
    "return": "c-m",
    "tab": "c-i",
    "backspace": "c-h",
    "esc": "escape",
    "space": " ",
    "comma": ",",
    "pgup": "pageup",
    "pgdown": "pagedown",
    "del": "delete",
}

Sequence = tuple[str, ...]


@dataclass
class Keybinds:
    warnings: list[str] = field(default_factory=list)
    sequences: dict[str, list[Sequence]] = field(default_factory=dict)
    """The user's own come last, so they win over a default that has the same key."""
    _labels: dict[str, list[str]] = field(default_factory=dict)

    @classmethod
    def of(cls, configured: Mapping[str, str]) -> "Keybinds":
        binds, chosen = cls(), {}
        for written, text in configured.items():
            if (action := _OTHER_NAMES.get(written, written)) in DEFAULTS:
                chosen[action] = text
                continue
            hint = "".join(f' Did you mean "{n}"?' for n in get_close_matches(action, DEFAULTS, 1))
            binds.warnings.append(
                f'keybinds: there is no action "{written}", so it is ignored.'
                + (hint or " /help lists the actions.")
            )
        for action in sorted(DEFAULTS, key=lambda name: (name != "leader", name in chosen)):
            try:
                binds._bind(action, chosen.get(action, DEFAULTS[action]))
            except ValueError as error:
                binds.warnings.append(
                    f'keybinds.{action}: "{error}" is not a key that a terminal sends, so '
                    f'"{DEFAULTS[action]}" stays. Write keys like ctrl+g, <leader>down, f2 or none.'
                )
                binds._bind(action, DEFAULTS[action])
        return binds

    def labels(self, action: str) -> str:
        return ", ".join(self._labels[action]) or "none"

    def hints(self, **meanings: str) -> str:
        """The first key of each action that has one, with its meaning."""
        bound = (action for action in meanings if self._labels[action])
        return " · ".join(f"{self._labels[action][0]} {meanings[action]}" for action in bound)

    def _bind(self, action: str, text: str) -> None:
        bound: dict[Sequence, str] = {}
        for key in (part.strip().lower() for part in text.split(",")):
            if key.startswith(_LEADER) and action != "leader":
                rest = key.removeprefix(_LEADER).lstrip("+ ")
                leaders = zip(self.sequences["leader"], self._labels["leader"], strict=True)
                bound |= {keys + _chord(rest): f"{label} {rest}" for keys, label in leaders}
            elif key != "none":
                bound[_chord(key)] = key
        self.sequences[action], self._labels[action] = list(bound), list(bound.values())


def _chord(text: str) -> Sequence:
    *held, name = text.split("+")
    key, modifiers = _NAMED_KEYS.get(name, name), set(held)
    prefix = ("escape",) if modifiers & {"alt", "meta"} else ()
    modifiers -= {"alt", "meta"}
    if modifiers == {"shift"} and len(key) == 1 and key.isalpha():
        key = key.upper()
    elif (name, modifiers) == ("space", {"ctrl"}):
        key = "c-@"
    elif modifiers:
        key = "c-" * ("ctrl" in modifiers) + "s-" * ("shift" in modifiers) + name
    if modifiers - {"ctrl", "shift"} or (len(key) != 1 and key not in ALL_KEYS):
        raise ValueError(text)
    return (*prefix, key)
