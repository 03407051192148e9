"""What each key does."""

from collections.abc import Callable
from functools import partial

from prompt_toolkit import search
from prompt_toolkit.application import get_app
from prompt_toolkit.filters import Condition, FilterOrBool, is_searching
from prompt_toolkit.key_binding import KeyBindings

from kodine.workspace.system import IS_WINDOWS
from kodine_cli.chat.commands import cycle_agent, run_command, submit
from kodine_cli.chat.editor import edit_draft
from kodine_cli.chat.screen import Screen


def key_bindings(screen: Screen) -> KeyBindings:
    chat, draft, bindings = screen.chat, screen.draft, KeyBindings()
    is_free = Condition(lambda: chat.dialogs.shown is None)
    is_in_child = is_free & Condition(lambda: chat.viewed.parent is not None)
    is_writing = is_free & ~is_in_child & ~is_searching
    is_answering = Condition(lambda: screen.listener is not None)
    is_completing = is_writing & Condition(
        lambda: bool(draft.complete_state and draft.complete_state.completions)
    )
    is_empty = Condition(lambda: not (draft.text or screen.answer.text))
    has_waiting = Condition(lambda: bool(chat.session.waiting or chat.turns.queued))
    # Alt sends Escape and a key together. An Escape with nothing behind it is the key itself.
    is_last_key = Condition(lambda: not get_app().key_processor.input_queue)

    def bind(keys: tuple[str, ...], handle: Callable[[], object], when: FilterOrBool) -> None:
        eager = is_last_key if keys == ("escape",) else True

        @bindings.add(*keys, filter=when, eager=eager)
        def _(event: object) -> None:
            handle()

    def later(name: str) -> Callable[[], None]:
        return partial(chat.do, partial(run_command, chat, name))

    def suspend() -> None:
        if IS_WINDOWS:
            chat.note("Windows cannot suspend a program. Start a line with ! to run a command.")
        else:
            get_app().suspend_to_background()

    actions: dict[str, tuple[Callable[[], object], FilterOrBool]] = {
        "switch_agent": (partial(chat.do, partial(cycle_agent, chat, 1)), is_writing),
        "switch_agent_reverse": (partial(chat.do, partial(cycle_agent, chat, -1)), is_writing),
        "session_child_first": (chat.view_first_child, True),
        "session_child_cycle": (partial(chat.view_sibling, 1), is_in_child),
        "session_child_cycle_reverse": (partial(chat.view_sibling, -1), is_in_child),
        "session_parent": (chat.view_parent, is_in_child),
        "session_interrupt": (partial(_interrupt, screen), True),
        "session_new": (later("new"), is_free),
        "session_list": (later("resume"), is_free),
        "model_list": (later("model"), is_free),
        "tool_details": (partial(_toggle_details, screen), True),
        "messages_page_up": (partial(_page, screen, -1), True),
        "messages_page_down": (partial(_page, screen, 1), True),
        "input_submit": (partial(_send, screen), is_writing),
        "input_queue": (partial(_send, screen, queues=True), is_writing),
        "input_take_back": (partial(chat.do, chat.take_back), is_writing & is_empty & has_waiting),
        "input_newline": (partial(draft.insert_text, "\n"), is_writing),
        "input_clear": (partial(_clear, screen), True),
        "history_search": (_search_history, is_writing | is_searching),
        "editor_open": (lambda: get_app().create_background_task(edit_draft(draft)), is_writing),
        "messages_copy": (later("copy"), is_free),
        "terminal_suspend": (suspend, True),
        "app_exit": (chat.left.set, is_empty & ~is_searching),
    }
    bind(("enter",), lambda: None, ~is_writing & ~is_searching)
    # prompt_toolkit gives these keys a meaning of its own, which `keybinds` must be able to remove.
    for key in ("c-q", "c-r", "c-s", "c-z"):
        bindings.add(key, filter=~is_searching)(lambda event: None)
    for action, sequences in chat.keys.sequences.items():
        for keys in sequences if action in actions else ():
            bind(keys, *actions[action])
    for key in ("tab", "enter"):
        bind((key,), partial(_complete, screen), is_completing)
    for key, step in (("up", -1), ("down", 1)):
        bind((key,), partial(_move, screen, step), is_answering)
    bind(("enter",), partial(_answer, screen), is_answering)
    return bindings


def _send(screen: Screen, queues: bool = False) -> None:
    draft = screen.draft
    if draft.document.text_before_cursor.endswith("\\"):
        draft.delete_before_cursor()
        draft.insert_text("\n")
    elif draft.text.strip():
        screen.chat.do(partial(submit, screen.chat, draft.text, queues=queues))
        screen.history.save(draft.text)
        draft.reset(append_to_history=True)
        screen.messages.rewind()


def _search_history() -> None:
    if is_searching():
        search.do_incremental_search(search.SearchDirection.BACKWARD)
    else:
        search.start_search(direction=search.SearchDirection.BACKWARD)


def _complete(screen: Screen) -> None:
    if state := screen.draft.complete_state:
        screen.draft.apply_completion(state.current_completion or state.completions[0])


def _move(screen: Screen, step: int) -> None:
    if screen.listener:
        screen.listener.move(step, screen.answer.text)


def _answer(screen: Screen) -> None:
    if screen.listener:
        screen.listener.submit(screen.answer.text)


def _interrupt(screen: Screen) -> None:
    chat, dialog = screen.chat, screen.chat.dialogs.shown
    if is_searching():
        search.stop_search()
    elif dialog and (dialog.is_picker or not chat.turns.is_running):
        dialog.close(None)
    elif screen.draft.complete_state and not dialog:
        screen.draft.cancel_completion()
    elif chat.turns.is_running:
        chat.interrupt()
    else:
        chat.view_parent()


def _clear(screen: Screen) -> None:
    """Each press gives up one thing: the text, then the turn, then the chat."""
    if screen.chat.dialogs.shown or is_searching():
        _interrupt(screen)
    elif screen.draft.text:
        screen.draft.reset(append_to_history=True)
    elif screen.chat.turns.is_running:
        screen.chat.interrupt()
    else:
        screen.chat.left.set()


def _page(screen: Screen, direction: int) -> None:
    dialog = screen.chat.dialogs.shown
    is_cut = dialog and not dialog.is_picker and screen.question.total > screen.question.height
    (screen.question if is_cut else screen.messages).page(direction)


def _toggle_details(screen: Screen) -> None:
    screen.in_detail = not screen.in_detail
    screen.messages.rewind()
