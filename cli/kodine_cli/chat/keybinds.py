"""Reads `keybinds`, which are spelt as in OpenCode, into prompt_toolkit's key sequences."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

from prompt_toolkit.keys import ALL_KEYS

DEFAULTS = {
    "leader": "ctrl+x",
    "switch_agent": "tab",
    "switch_agent_reverse": "shift+tab",
    "session_child_first": "<leader>down",
    "session_child_cycle": "right",
    "session_child_cycle_reverse": "left",
    "session_parent": "up",
    "session_interrupt": "escape",
    "session_new": "<leader>n",
    "session_list": "<leader>l",
    "model_list": "<leader>m",
    "tool_details": "ctrl+o",
    "messages_page_up": "pageup",
    "messages_page_down": "pagedown",
    "input_submit": "enter",
    "input_queue": "ctrl+q,<leader>enter",
    "input_take_back": "up",
    "input_newline": "ctrl+j,alt+enter",
    "input_clear": "ctrl+c",
    "history_search": "ctrl+r",
    "editor_open": "<leader>e,<leader>ctrl+e",
    "messages_copy": "<leader>y",
    "terminal_suspend": "ctrl+z",
    "app_exit": "ctrl+d,<leader>q",
}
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
