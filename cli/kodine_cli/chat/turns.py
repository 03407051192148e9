"""Runs the chat's turns one after another, and holds the messages that are queued behind them."""

from collections import deque
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup


class Turns:
    """`take` runs one message. `on_cancel` follows a turn that the user has cancelled."""

    def __init__(
        self, take: Callable[[str], Awaitable[None]], on_cancel: Callable[[], None]
    ) -> None:
        self.queued = deque[str]()
        self._take, self._on_cancel = take, on_cancel
        self._scope: anyio.CancelScope | None = None

    @property
    def is_running(self) -> bool:
        return self._scope is not None

    def add(self, text: str, tasks: TaskGroup) -> None:
        self.queued.append(text)
        if self._scope is None:
            self._scope = anyio.CancelScope()
            tasks.start_soon(self._take_all, self._scope)

    def withdraw(self) -> list[str]:
        """Empties the queue, and gives what was in it."""
        unsent = list(self.queued)
        self.queued.clear()
        return unsent

    def cancel(self) -> None:
        if self._scope:
            self._scope.cancel()

    async def _take_all(self, scope: anyio.CancelScope) -> None:
        while self.queued:
            with scope:
                await self._take(self.queued.popleft())
            if scope.cancel_called:
                self._on_cancel()
            self._scope = scope = anyio.CancelScope()
        self._scope = None
