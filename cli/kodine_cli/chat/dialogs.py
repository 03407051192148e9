"""Questions that wait for the user, one on screen at a time."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

import anyio

from kodine_cli.chat.lines import Line
from kodine_cli.typed_answers import is_reason, letter_of

QUIET_SECONDS = 0.5


@dataclass(eq=False)
class Dialog:
    title: str
    options: dict[str, str]
    """Labels, by the answer that each stands for."""
    hint: str
    body: Callable[[int], list[Line]] = lambda width: []
    is_picker: bool = False
    """The user opened it. Typing narrows its options, and Escape closes it."""
    takes_any_text: bool = False
    takes_reason: bool = False
    """Typed words choose the option `n`, and are kept as `reason`."""
    reason: str = ""
    selected: int | None = None
    answer: str | None = None
    closed: anyio.Event = field(default_factory=anyio.Event)
    is_listening: bool = False
    _quiet_since: float | None = None

    @cached_property
    def draw_body(self) -> Callable[[int], list[Line]]:
        return lru_cache(maxsize=1)(self.body)

    def note_key(self) -> None:
        self._quiet_since = None

    def note_drawn(self) -> None:
        """It listens only after a pause, so keys meant for something else cannot answer it."""
        self._quiet_since = self._quiet_since or time.monotonic()
        self.is_listening |= time.monotonic() - self._quiet_since >= QUIET_SECONDS

    def offered(self, typed: str) -> list[str]:
        words = typed.lower().split() if self.is_picker else []
        return [k for k, label in self.options.items() if all(w in label.lower() for w in words)]

    def move(self, step: int, typed: str) -> None:
        if offered := self.offered(typed):
            start = -(step > 0) if self.selected is None else self.selected
            self.selected = (start + step) % len(offered)

    def hint_for(self, typed: str) -> str:
        if self.takes_reason and typed.strip() and self.selected is None:
            return "type one letter alone or why not, then enter"
        return self.hint

    def note_typed(self, typed: str) -> None:
        keys, key = list(self.options), letter_of(typed)
        self.reason = typed.strip() if self.takes_reason and is_reason(typed) else ""
        if self.reason:
            key = "n"
        self.selected = 0 if self.is_picker else keys.index(key) if key in keys else None

    def submit(self, typed: str) -> None:
        if self.selected is not None and (offered := self.offered(typed)):
            self.close(offered[self.selected])
        elif self.takes_any_text:
            self.close(typed.strip())

    def close(self, answer: str | None) -> None:
        self.answer = answer
        self.closed.set()


class Dialogs:
    def __init__(self) -> None:
        self._asked: list[Dialog] = []
        self.on_change: Callable[[], None] = lambda: None

    @property
    def waiting(self) -> list[Dialog]:
        return [dialog for dialog in self._asked if not dialog.closed.is_set()]

    @property
    def shown(self) -> Dialog | None:
        return next(iter(self.waiting), None)

    async def ask(self, dialog: Dialog) -> str | None:
        """None if it was dismissed."""
        dialog.is_listening = dialog.is_picker
        self._asked.append(dialog)
        self.on_change()
        try:
            await dialog.closed.wait()
        finally:
            self._asked.remove(dialog)
            self.on_change()
        return dialog.answer
