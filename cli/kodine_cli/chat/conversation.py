"""What the chat does: it holds a session, and sends the user's messages to it."""

import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import anyio

from kodine.agent.rewind.commands import Switched
from kodine.agent.session import Session
from kodine.config.model import Config
from kodine.errors import KodineError, NoModelError
from kodine.events import Attachment, Event, Origin, Prompt
from kodine.host import Host
from kodine.providers.windows import window_guess_note
from kodine.workspace.ripgrep import Ripgrep
from kodine_cli.chat.blocks import Note, Reply, Said, agent_color
from kodine_cli.chat.dialogs import Dialogs
from kodine_cli.chat.dropped_images import dropped_images
from kodine_cli.chat.keybinds import Keybinds
from kodine_cli.chat.lines import BAD, DIM
from kodine_cli.chat.replay import replay
from kodine_cli.chat.transcript import Transcript
from kodine_cli.chat.turns import Turns
from kodine_cli.chat.user import ChatUser
from kodine_cli.headless import Choice, open_session

# A user who waits longer than this for a command may be looking elsewhere when it ends.
_UNWATCHED_SECONDS = 5

Action = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Chat:
    """The state behind the screen. Keys change it through `do`."""

    session: Session
    config: Config
    keys: Keybinds

    def __init__(self, host: Host) -> None:
        self.host, self.dialogs = host, Dialogs()
        self.main = self.viewed = Transcript()
        self.model = ""
        self.is_window_guessed = False
        self.ripgrep = Ripgrep(host.root)
        self.turns = Turns(self._take_turn, partial(self.note, "Cancelled."))
        self.turns_ended = 0
        """How many turns have ended in a way that the user should be told of."""
        self.returned: list[str] = []
        """Texts that the screen will put back into the draft."""
        self.session_commands: dict[str, str] = {}
        self.left = anyio.Event()
        self._user = ChatUser(self.dialogs, host.workspace)
        self._told = set[str]()
        self._was_asked_about_trust = False
        self._measured: tuple[Transcript, str] | None = None
        """The transcript and the model whose context window was last looked up."""
        self._to_do, self._actions = anyio.create_memory_object_stream[Action](math.inf)

    @property
    def color(self) -> str:
        agents = self.config.agents
        agent = agents.get(self.viewed.agent or self.session.state.agent)
        return agent_color(agent, list(agents.values())) if agent else DIM

    async def open(self, choice: Choice) -> None:
        transcript = Transcript()

        async def emit(event: Event) -> None:
            transcript.apply(event)
            self.dialogs.on_change()

        host, origin = self.host, Origin("kodine chat")
        ctx = await host.context(origin, host.new_caller(), self._user, emit)
        session = await open_session(host, choice, ctx)
        session.told = self._told
        await replay(host.runtime.store, session.id, transcript)
        self.session, self.main, self.viewed = session, transcript, transcript
        await self._refresh()

    def do(self, action: Action) -> None:
        """Actions run in order, so a message goes to the agent that was chosen just before it."""
        self._to_do.send_nowait(action)

    async def serve(self) -> None:
        with self._to_do, self._actions:
            async with anyio.create_task_group() as self._tasks:
                await self._reporting(self.settle_configuration)
                async for action in self._actions:
                    await self._reporting(action)

    async def send(self, text: str, *, queues: bool) -> None:
        """Hands the text to the running turn if that takes it, or else to a turn of its own."""
        is_steering = self.turns.is_running and not queues and not _is_shell_line(text)
        if not (is_steering and await self.session.steer(_prompt(text))):
            self.turns.add(text, self._tasks)

    def interrupt(self) -> None:
        """Cancels the turn, ahead of any slow action. What waited for it returns to the draft."""

        async def cancel() -> None:
            try:
                await self.take_back()
            finally:
                self.turns.cancel()

        self._tasks.start_soon(self._reporting, cancel)

    async def take_back(self) -> None:
        """Returns every message that the model has not read to the draft."""
        queued = self.turns.withdraw()
        steering = await self.session.withdraw() if self.session.waiting else ()
        self.returned += [*(prompt.text for prompt in steering), *queued]

    def view_first_child(self) -> None:
        """The first that still runs, if any does."""
        children = list(self.viewed.children.values())
        running = [child for child in children if child.stop is None]
        self.viewed = next(iter(running or children), self.viewed)

    def view_sibling(self, step: int) -> None:
        if self.viewed.parent:
            siblings = list(self.viewed.parent.children.values())
            self.viewed = siblings[(siblings.index(self.viewed) + step) % len(siblings)]

    def view_parent(self) -> None:
        self.viewed = self.viewed.parent or self.viewed

    def note(self, text: str, style: str = DIM) -> None:
        self.main.blocks.append(Note(text, style))
        self.dialogs.on_change()

    async def _take_turn(self, text: str) -> None:
        started = time.monotonic()
        await self._reporting(partial(self._answer, text))
        is_command = text.lstrip().startswith("/") or _is_shell_line(text)
        if not is_command or time.monotonic() - started > _UNWATCHED_SECONDS:
            self.turns_ended += 1

    async def _answer(self, text: str) -> None:
        self.main.color, self.main.runs_users_command = self.color, _is_shell_line(text)
        self.main.blocks.append(Said(text, self.color))
        self.host.keep_index_fresh()
        if self.main.runs_users_command:
            await self.session.run_command(text.removeprefix("!"))
            return
        outcome = await self.session.prompt(_prompt(text))
        if isinstance(outcome, Switched):
            # The store has changed, so the screen must follow even if the user cancels now.
            with anyio.CancelScope(shield=True):
                await self._follow(outcome)

    async def _follow(self, switched: Switched) -> None:
        if switched.conversation == self.session.id:
            # The session is kept, and with it the jobs and sub-agents that run in the background.
            self.main.clear()
            self.viewed = self.main
            await replay(self.host.runtime.store, self.session.id, self.main)
        else:
            await self.open(Choice(session=switched.conversation))
        self.main.blocks.append(Reply(switched.summary))
        self.returned.append(switched.draft)

    async def _reporting(self, action: Action) -> None:
        """No failure ends the chat."""
        try:
            try:
                await action()
            finally:
                await self._refresh()
        except NoModelError as error:
            self.note(f"{error}\nChoose another with /model, or run `kodine chat --setup`.", BAD)
        except KodineError as error:
            self.note(str(error), BAD)
        except Exception:
            log.exception("Kodine failed. The conversation is saved.")
        if self.model and (self.is_window_guessed or self._measured != (self.main, self.model)):
            self._measured = self.main, self.model
            # A server may be slow to answer, and the user's keys must not wait for it.
            self._tasks.start_soon(self._look_up_window, self.model)
        self.dialogs.on_change()

    async def _look_up_window(self, model: str) -> None:
        models, settings = self.host.runtime.models, self.config.settings
        with suppress(KodineError):
            window = await models.context_window(settings, model)
            is_guessed = await models.is_window_guessed(settings, model)
            if model == self.model:
                self.main.window, self.is_window_guessed = window, is_guessed
            if is_guessed:
                self._warn_once(window_guess_note(model))
        self.dialogs.on_change()

    def _warn_once(self, warning: str) -> None:
        if warning not in self._told:
            self._told.add(warning)
            self.main.blocks.append(Note(warning))

    async def _refresh(self) -> None:
        self.config = await self.session.config()
        self.session_commands = await self.session.commands()
        self.keys = Keybinds.of(self.config.settings.keybinds)
        stored = await self.host.runtime.store.get(self.session.id)
        self.main.title, self.main.cost = stored.state.title, stored.cost
        with suppress(KodineError):
            self.model = await self.session.model()

    async def settle_configuration(self) -> None:
        """Asks about trust if that is due, and shows the warnings that are new."""
        request = (await self.session.config()).trust_request
        if request and not self._was_asked_about_trust:
            self._was_asked_about_trust = True
            if (answer := await self._user.trust(request)) != "no":
                await self.host.config.trust(request, keep=answer == "project")
        await self._refresh()
        for warning in (*self.config.warnings, *self.keys.warnings):
            self._warn_once(warning)


def _is_shell_line(text: str) -> bool:
    """Markdown's `![image](address)` is text, and so is a `!` after a space."""
    return text.startswith("!") and not text.startswith("![")


def _prompt(text: str) -> Prompt:
    images = [Attachment(path, is_file=True, is_chosen=True) for path in dropped_images(text)]
    return Prompt(text, attachments=tuple(images))
