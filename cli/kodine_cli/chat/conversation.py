"""What the chat does: it holds a session, runs its turns, and follows the user's commands."""

import logging
import math
import os
from collections import deque
from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import datetime

import anyio

from kodine.agent.mentions import Prompt
from kodine.agent.session import Session
from kodine.config.model import Config
from kodine.errors import KodineError, NoModelError, UsageError
from kodine.events import Event, Origin
from kodine.host import Host
from kodine.workspace.ripgrep import Ripgrep
from kodine_cli.chat.blocks import Note, Said, agent_color
from kodine_cli.chat.dialogs import Dialog, Dialogs
from kodine_cli.chat.keybinds import DEFAULTS, Keybinds
from kodine_cli.chat.lines import BAD, DIM
from kodine_cli.chat.replay import replay
from kodine_cli.chat.transcript import Transcript
from kodine_cli.chat.user import ChatUser
from kodine_cli.headless import Choice, open_session

CHAT_COMMANDS = {
    "new": "Start a new conversation",
    "resume": "Go on with an earlier conversation",
    "model": "Switch model",
    "agent": "Switch agent",
    "help": "List the commands and keys",
    "exit": "Leave",
}
_OTHER_NAMES = {"sessions": "resume", "models": "model", "agents": "agent", "quit": "exit"}
_MOST_RESUMABLE = 200

Action = Callable[[], Awaitable[None]]

log = logging.getLogger(__name__)


class Chat:
    session: Session
    config: Config
    keys: Keybinds

    def __init__(self, host: Host) -> None:
        self.host, self.dialogs = host, Dialogs()
        self.main = self.viewed = Transcript()
        self.model = ""
        self.ripgrep = Ripgrep(host.root)
        self.turn: anyio.CancelScope | None = None
        self.queued = deque[str]()
        self.left = anyio.Event()
        self._user = ChatUser(self.dialogs, host.workspace)
        self._told = set[str]()
        self._session_commands: dict[str, str] = {}
        self._was_asked_about_trust = False
        self._to_do, self._actions = anyio.create_memory_object_stream[Action](math.inf)

    @property
    def color(self) -> str:
        agents = self.config.agents
        agent = agents.get(self.viewed.agent or self.session.state.agent)
        return agent_color(agent, list(agents.values())) if agent else DIM

    @property
    def commands(self) -> dict[str, str]:
        return CHAT_COMMANDS | self._session_commands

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
            async with anyio.create_task_group() as self._turns:
                await self._reporting(self._settle_configuration)
                async for action in self._actions:
                    await self._reporting(action)

    async def send(self, text: str) -> None:
        await self._settle_configuration()
        first, *rest = text.split(maxsplit=1)
        name = first[1:] if first.startswith("/") and first[1:] not in self.config.commands else ""
        if (name := _OTHER_NAMES.get(name, name)) in CHAT_COMMANDS:
            await self.command(name, "".join(rest).strip())
            return
        if name.isalpha() and name not in self.commands and not os.path.exists(first):
            raise UsageError(f"There is no command {first}. /help lists them.")
        self.queued.append(text)
        if self.turn is None:
            self.turn = anyio.CancelScope()
            self._turns.start_soon(self._take_turns, self.turn)

    def interrupt(self) -> None:
        if self.turn:
            self.turn.cancel()
            if self.queued:
                self.note(f"{len(self.queued)} queued, not sent. Up brings a message back.")
            self.queued.clear()

    async def command(self, name: str, argument: str = "") -> None:
        if name in ("new", "resume") and self.turn:
            raise UsageError("A turn is running. Wait for it, or cancel it.")
        if name == "exit":
            self.left.set()
        elif name == "help":
            self._session_commands = await self.session.commands(wait=True)
            self.note(self._help(), "")
        elif name == "new":
            state = self.session.state
            await self.open(Choice(state.agent, self.model if state.models else None))
        elif chosen := argument or await self._pick(name):
            if name == "resume":
                await self.open(Choice(session=chosen))
            else:
                await (self.session.set_model if name == "model" else self.session.set_agent)(
                    chosen
                )

    async def cycle_agent(self, step: int) -> None:
        agents = (await self.session.config()).agents.values()
        if names := [agent.name for agent in agents if agent.is_selectable]:
            current = self.session.state.agent
            place = names.index(current) + step if current in names else 0
            await self.session.set_agent(names[place % len(names)])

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

    async def _take_turns(self, scope: anyio.CancelScope) -> None:
        while self.queued:
            with scope:
                await self._reporting(self._take_turn)
            if scope.cancel_called:
                self.note("Cancelled.")
            self.turn = scope = anyio.CancelScope()
        self.turn = None
        self.dialogs.on_change()

    async def _take_turn(self) -> None:
        text = self.queued.popleft()
        self.main.blocks.append(Said(text, self.color))
        self.host.keep_index_fresh()
        await self.session.prompt(Prompt(text))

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
        self.dialogs.on_change()

    async def _refresh(self) -> None:
        self.config = await self.session.config()
        self._session_commands = await self.session.commands()
        self.keys = Keybinds.of(self.config.settings.keybinds)
        stored = await self.host.runtime.store.get(self.session.id)
        self.main.title, self.main.cost = stored.state.title, stored.cost
        with suppress(KodineError):
            self.model = await self.session.model()

    async def _settle_configuration(self) -> None:
        request = (await self.session.config()).trust_request
        if request and not self._was_asked_about_trust:
            self._was_asked_about_trust = True
            if (answer := await self._user.trust(request)) != "no":
                await self.host.config.trust(request, keep=answer == "project")
        await self._refresh()
        for warning in (*self.config.warnings, *self.keys.warnings):
            if warning not in self._told:
                self._told.add(warning)
                self.main.blocks.append(Note(warning))

    async def _pick(self, what: str) -> str | None:
        runtime = self.host.runtime
        if what == "model":
            usable = await runtime.models.usable(self.config.settings)
            options = {
                model: model for model in filter(None, [self.model, *(m.id for m in usable)])
            }
        elif what == "agent":
            agents = (agent for agent in self.config.agents.values() if agent.is_selectable)
            options = {agent.name: f"{agent.name}  {agent.description}" for agent in agents}
        else:
            options = {
                c.id: f"{_local_time(c.updated)}  {c.state.title}"
                for c in await runtime.store.recent(self.host.folder, _MOST_RESUMABLE)
            }
            if not options:
                raise UsageError("This project has no earlier conversation.")
        hint = "type to narrow, ↑↓, then enter"
        return await self.dialogs.ask(
            Dialog(
                CHAT_COMMANDS[what],
                options,
                hint,
                is_picker=True,
                takes_any_text=what == "model",
                selected=0,
            )
        )

    def _help(self) -> str:
        commands = (f"  /{name:28}{text}" for name, text in self.commands.items())
        keys = (f"  {action:29}{self.keys.labels(action)}" for action in DEFAULTS)
        return "\n".join(
            ["Keys, which `keybinds` in kodine.json changes", *keys, "Commands", *commands]
        )


def _local_time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%b %d %H:%M}"
