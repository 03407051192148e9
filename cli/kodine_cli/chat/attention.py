"""Tells a user who looks elsewhere that the chat waits: by the bell and the window's title."""

from collections.abc import Iterator
from contextlib import contextmanager

from prompt_toolkit.output import Output

from kodine.workspace.text import one_line, shorten
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.dialogs import Dialog

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_MAX_TITLE_CHARACTERS = 60


class Attention:
    """Rings once for each question that appears, and once for each turn that ends by itself."""

    def __init__(self, chat: Chat, terminal: Output) -> None:
        self._chat, self._terminal = chat, terminal
        self._title = ""
        self._question: Dialog | None = None
        self._turns_ended = 0

    @contextmanager
    def owning_title(self) -> Iterator[None]:
        """Puts the earlier title back at the end, on terminals that can save one."""
        self._terminal.write_raw(_SAVE_TITLE)
        try:
            yield
        finally:
            self._terminal.clear_title()
            self._terminal.write_raw(_RESTORE_TITLE)
            self._terminal.flush()

    def update(self) -> None:
        """Runs before each frame."""
        chat, dialog = self._chat, self._chat.dialogs.shown
        question = dialog if dialog and not dialog.is_picker else None
        is_new_question = question is not None and question is not self._question
        if is_new_question or chat.turns_ended != self._turns_ended:
            self._terminal.bell()
        self._question, self._turns_ended = question, chat.turns_ended

        state = "working" if chat.turns.is_running else "ready"
        subject = shorten(one_line(chat.main.title or chat.host.root.name), _MAX_TITLE_CHARACTERS)
        title = f"kodine: {'needs your answer' if question else state} - {subject}"
        if title != self._title:
            self._title = title
            self._terminal.set_title(title.replace("\t", " "))
