"""What an agent has yet to hear: the user's messages, and the end of its jobs."""

from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

import anyio

from kodine.events import Prompt
from kodine.workspace.jobs import Job


class Inbox:
    """Holds the news for one agent until its next step."""

    def __init__(self, parent: "Inbox | None" = None) -> None:
        self.parent = parent
        self.messages: list[Prompt] = list(parent.messages) if parent else []
        """What the user sent during the turn. Each running sub-agent gets a copy."""
        self.jobs: list[Job] = []
        """The jobs whose end the agent has not heard of."""
        self._children: WeakSet[Inbox] = WeakSet()
        self._waits: set[anyio.CancelScope] = set()
        if parent:
            parent._children.add(self)

    def put(self, message: Prompt) -> None:
        self.messages.append(message)
        for scope in self._waits:
            scope.cancel()
        for child in self._children:
            child.put(message)

    @contextmanager
    def interrupting(self, scope: anyio.CancelScope) -> Iterator[None]:
        """Cancels `scope` if a message waits now, or arrives during the block."""
        if self.messages:
            scope.cancel()
        self._waits.add(scope)
        try:
            yield
        finally:
            self._waits.discard(scope)
