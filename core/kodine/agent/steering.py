"""Messages that the user sends during a turn, from their arrival until the model reads them."""

from collections.abc import Awaitable, Callable, Sequence

import anyio

from kodine.agent.history import History
from kodine.agent.records import Entry, State
from kodine.agent.store import Store
from kodine.events import MessageJoined, Prompt
from kodine.providers.messages import UserMessage
from kodine.tools.base import Context
from kodine.workspace.inbox import Inbox
from kodine.workspace.text import one_line, scrub, shorten

ToMessage = Callable[[Prompt, Context], Awaitable[UserMessage | None]]
"""Turns a prompt into what the model reads. None drops it."""

_FOR_SUB_AGENT = (
    "While you worked, the user wrote this to the main agent, which will read it once you have "
    "reported:\n<message>\n{text}\n</message>\n"
    "Keep to any limit or correction in it that concerns your task, and leave new work to the "
    "main agent. If it makes your task pointless, stop and report now."
)


class Steering:
    """The waiting messages of one conversation. They are stored, so that a kill loses none."""

    def __init__(
        self, store: Store, conversation: str, inbox: Inbox, to_message: ToMessage
    ) -> None:
        self._store, self._conversation = store, conversation
        self._inbox, self._to_message = inbox, to_message
        self._changing = anyio.Lock(fast_acquire=True)
        self.is_open = False
        """Whether a turn runs that will read a new message."""

    @property
    def waiting(self) -> tuple[Prompt, ...]:
        return tuple(self._inbox.messages)

    async def begin(self, is_open: bool) -> State:
        """Begins a turn with the messages that an earlier one left unread, in any process."""
        async with self._changing:
            state = (await self._store.get(self._conversation)).state
            self._inbox.messages[:] = state.waiting
            self.is_open = is_open
            return state

    async def send(self, prompt: Prompt) -> bool:
        """Whether a running turn has taken the message."""
        async with self._changing:
            if not self.is_open:
                return False
            self._inbox.put(prompt)
            await self._save()
            return True

    async def withdraw(self) -> tuple[Prompt, ...]:
        async with self._changing:
            taken = self.waiting
            self._inbox.messages.clear()
            await self._save()
            return taken

    async def join(self, prompts: Sequence[Prompt], history: History, ctx: Context) -> None:
        """Moves these waiting messages into the conversation."""
        for prompt in prompts:
            message = await self._to_message(prompt, ctx)
            with anyio.CancelScope(shield=True):
                async with self._changing:
                    # The user may have taken it back while its attachments were read.
                    if prompt not in self._inbox.messages:
                        continue
                    if message:
                        await history.add(Entry(message, shown=prompt.text))
                    self._inbox.messages.remove(prompt)
                    await self._save()
                if message:
                    text = f"The agent has your message: {shorten(one_line(prompt.text), 80)}"
                    await ctx.emit(MessageJoined(text, prompt))

    async def join_all(self, history: History, ctx: Context) -> None:
        while self.waiting:
            await self.join(self.waiting, history, ctx)

    async def _save(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._store.change(self._conversation, waiting=self.waiting)


async def tell_sub_agent(history: History, ctx: Context) -> None:
    """Shows a sub-agent what the user has written to the main agent since its last step."""
    messages = ctx.caller.inbox.messages
    while messages:
        text = _FOR_SUB_AGENT.format(text=messages.pop(0).text)
        await history.add(Entry(UserMessage(scrub(text))))
