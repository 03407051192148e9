"""Runs the chat on the terminal until the user leaves."""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import anyio
from prompt_toolkit.application import Application
from prompt_toolkit.key_binding import DynamicKeyBindings, KeyBindings
from prompt_toolkit.output import ColorDepth
from prompt_toolkit.styles import Style

from kodine.host import Host
from kodine_cli.chat.attention import Attention
from kodine_cli.chat.bindings import key_bindings
from kodine_cli.chat.commands import check_selectable, submit
from kodine_cli.chat.conversation import Chat
from kodine_cli.chat.lines import WARNING
from kodine_cli.chat.screen import Screen
from kodine_cli.headless import Choice
from kodine_cli.output import say

_TICK_SECONDS = 0.1
_MENU_STYLES = {
    "completion-menu": "bg:#303030 #e4e4e4",
    "completion-menu.meta.completion": "bg:#303030 #a8a8a8",
    "completion-menu.completion.current": "bg:#303030 #e4e4e4 reverse",
    "completion-menu.meta.completion.current": "bg:#303030 #e4e4e4 reverse",
}


async def run_chat(host: Host, choice: Choice, prompt: str = "") -> None:
    """Raises NoModelError before it takes the screen."""
    if choice.agent:
        check_selectable(await host.config.current(), choice.agent)
    chat = Chat(host)
    await chat.open(choice)
    if chat.config.trust_request is None:
        await chat.session.model()
    screen = Screen(chat)
    app = _application(screen)
    attention = Attention(chat, app.output)
    app.before_render += lambda _: attention.update()
    chat.dialogs.on_change = app.invalidate
    has_started = anyio.Event()

    async def tick() -> None:
        await has_started.wait()
        if prompt.strip():
            screen.history.save(prompt)
            chat.do(partial(submit, chat, prompt))
        host.background.start_soon(chat.session.warm_up)
        while not chat.left.is_set():
            with anyio.move_on_after(_TICK_SECONDS):
                await chat.left.wait()
            dialog = chat.dialogs.shown
            if not dialog.is_listening if dialog else chat.turns.is_running:
                app.invalidate()
        app.exit()

    with _logging_to(chat), attention.owning_title():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(chat.serve)
            tasks.start_soon(tick)
            with suppress(EOFError):
                await app.run_async(
                    pre_run=has_started.set,
                    handle_sigint=False,
                    set_exception_handler=False,
                )
            tasks.cancel_scope.cancel()
    if chat.main.title:
        say(f"To go on: kodine chat --session {chat.session.id}")


def _application(screen: Screen) -> Application[None]:
    chat, bound = screen.chat, (screen.chat.keys, key_bindings(screen))

    def current_bindings() -> KeyBindings:
        nonlocal bound
        if bound[0] != chat.keys:
            bound = chat.keys, key_bindings(screen)
        return bound[1]

    def before_frame(_: object) -> None:
        if dialog := chat.dialogs.shown:
            dialog.note_drawn()
        screen.settle()

    def after_key(_: object) -> None:
        if dialog := chat.dialogs.shown:
            dialog.note_key()
        screen.settle()

    has_true_color = os.environ.get("COLORTERM") in ("truecolor", "24bit")
    app = Application[None](
        screen.layout,
        Style.from_dict(_MENU_STYLES),
        key_bindings=DynamicKeyBindings(current_bindings),
        full_screen=True,
        mouse_support=True,
        enable_page_navigation_bindings=False,
        color_depth=ColorDepth.from_env() or (ColorDepth.TRUE_COLOR if has_true_color else None),
        min_redraw_interval=0.03,
        before_render=before_frame,
    )
    app.ttimeoutlen, app.timeoutlen = 0.05, 2
    app.key_processor.before_key_press += screen.settle
    app.key_processor.after_key_press += after_key
    return app


@contextmanager
def _logging_to(chat: Chat) -> Iterator[None]:
    """A line on stderr would tear the screen."""
    loop, root = asyncio.get_running_loop(), logging.getLogger()

    class Notes(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            loop.call_soon_threadsafe(chat.note, self.format(record), WARNING)

    handlers, root.handlers = root.handlers, [Notes(logging.WARNING)]
    try:
        yield
    finally:
        root.handlers = handlers
