"""Lays the chat out, and decides which part has the keyboard."""

from functools import partial

from prompt_toolkit import search
from prompt_toolkit.application import get_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.document import Document
from prompt_toolkit.filters import Condition
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    CompletionsMenu,
    ConditionalContainer,
    Dimension,
    Float,
    FloatContainer,
    HSplit,
    Layout,
    VSplit,
    Window,
)
from prompt_toolkit.widgets import SearchToolbar

from kodine_cli.chat import bars
from kodine_cli.chat.completion import Completions
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.dialogs import Dialog
from kodine_cli.chat.lines import WARNING, Line
from kodine_cli.chat.panes import Pane, ScrollingPane
from kodine_cli.chat.prompt_history import PromptHistory


class Screen:
    def __init__(self, chat: Chat) -> None:
        self.chat, self.in_detail = chat, False
        self.history = PromptHistory(chat.host.root)
        self.draft = Buffer(Completions(chat), history=self.history, complete_while_typing=True)
        self.answer = Buffer(multiline=False, on_text_changed=self._note_typed)
        self.messages = ScrollingPane(self._messages, follows_end=True)
        self.question = ScrollingPane(self._question, follows_end=False)
        self._dialog: Dialog | None = None
        self._viewed = chat.viewed
        self._search = SearchToolbar(
            forward_search_prompt="Search newer: ",
            backward_search_prompt="Search history: ",
            ignore_case=True,
        )
        draft = BufferControl(
            self.draft, search_buffer_control=self._search.control, preview_search=True
        )
        self._draft_window = self._input(draft, 8)
        self._answer_window = self._input(BufferControl(self.answer), 3)
        self._messages_window = Window(self.messages, height=self._messages_height)
        self.layout = Layout(self._arrange(), self._draft_window)

    @property
    def listener(self) -> Dialog | None:
        dialog = self.chat.dialogs.shown
        return dialog if dialog and dialog.is_listening else None

    def settle(self, *_: object) -> None:
        """Runs before each frame and around each key."""
        chat = self.chat
        if chat.dialogs.shown is not self._dialog:
            self._dialog = chat.dialogs.shown
            self.answer.reset()
            self.question.rewind()
        if chat.viewed is not self._viewed:
            self._viewed = chat.viewed
            self.messages.rewind()
        if chat.returned:
            self.draft.document = Document(
                "\n".join(filter(None, [*chat.returned, self.draft.text]))
            )
            chat.returned.clear()
        if self.layout.is_searching and (self.listener or chat.viewed.parent):
            search.stop_search()
        if self.listener:
            self.layout.focus(self._answer_window)
        elif not self.layout.is_searching:
            self.layout.focus(self._messages_window if chat.viewed.parent else self._draft_window)

    def _arrange(self) -> FloatContainer:
        chat = self.chat
        is_asking = Condition(lambda: chat.dialogs.shown is not None)
        is_listening = Condition(lambda: self.listener is not None)
        is_in_child = Condition(lambda: chat.viewed.parent is not None)
        dialog = [
            _fixed(Pane(self._dialog_title)),
            Window(self.question, height=self._question_height, dont_extend_height=True),
            _fixed(Pane(self._options)),
        ]
        todos = Pane(lambda width: bars.todos(chat.viewed, max(_rows() // 7, 2), width))
        column: list[AnyContainer] = [
            _fixed(Pane(partial(bars.header, chat))),
            self._messages_window,
            ConditionalContainer(_fixed(todos), ~is_asking),
            ConditionalContainer(_fixed(Pane(partial(bars.waiting, chat))), ~is_in_child),
            ConditionalContainer(HSplit(dialog), is_asking),
            ConditionalContainer(_fixed(Pane(self._top_rule)), ~is_asking),
            ConditionalContainer(self._answer_window, is_listening),
            ConditionalContainer(self._draft_window, ~is_listening & ~is_in_child),
            self._search,
            _fixed(Pane(lambda width: bars.status(chat, self.answer.text, width))),
        ]
        menu = Float(CompletionsMenu(max_height=8), xcursor=True, ycursor=True)
        return FloatContainer(VSplit([Window(width=1), HSplit(column), Window(width=1)]), [menu])

    def _input(self, control: BufferControl, most_lines: int) -> Window:
        def prefix(line: int, wraps: int) -> Line:
            return [(f"bold {self.chat.color}", "  " if line or wraps else "> ")]

        return Window(
            control,
            height=Dimension(min=1, max=most_lines),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=prefix,
        )

    def _messages(self, width: int, at_least: int) -> list[Line]:
        drawn = self.chat.viewed.draw(width, self.in_detail, at_least)
        return drawn or bars.welcome(self.chat, width)

    def _messages_height(self) -> Dimension:
        return Dimension(min=0 if self._dialog else 1, preferred=1)

    def _question(self, width: int, at_least: int) -> list[Line]:
        return self._dialog.draw_body(width) if self._dialog else []

    def _question_height(self) -> Dimension:
        is_picker = self._dialog is None or self._dialog.is_picker
        return Dimension(max=0) if is_picker else Dimension(min=1, max=max(_rows() - 11, 1))

    def _dialog_title(self, width: int) -> list[Line]:
        if self._dialog is None:
            return []
        others = len(self.chat.dialogs.waiting) - 1
        style = self.chat.color if self._dialog.is_picker else WARNING
        return [
            [],
            *bars.rule(style, self._dialog.title, f"{others} more waiting" * (others > 0), width),
        ]

    def _options(self, width: int) -> list[Line]:
        if (dialog := self._dialog) is None:
            return []
        shown = bars.options(dialog, self.answer.text, max(_rows() // 3, 4), width)
        if dialog.is_picker:
            return shown
        # The body is drawn first, so these figures are this frame's.
        top, total = self.question.top or 0, self.question.total
        end = min(top + self.question.height, total)
        keys = self.chat.keys.hints(messages_page_down="for more")
        place = f"lines {top + 1:,}-{end:,} of {total:,}" + f" · {keys}" * (end < total)
        return bars.rule(WARNING, "", place * (end - top < total), width) + shown

    def _top_rule(self, width: int) -> list[Line]:
        back = self.chat.keys.hints(messages_page_down="for newer")
        return bars.rule(self.chat.color, "", back * (self.messages.top is not None), width)

    def _note_typed(self, buffer: Buffer) -> None:
        if self.listener:
            self.listener.note_typed(buffer.text)


def _fixed(pane: Pane) -> Window:
    def height() -> Dimension:
        return Dimension.exact(pane.preferred_height(get_app().output.get_size().columns - 2))

    return Window(pane, height=height)


def _rows() -> int:
    return get_app().output.get_size().rows
