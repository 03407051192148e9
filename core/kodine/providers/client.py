"""What `Models` asks of the client of one model."""

from typing import Protocol

from kodine.events import EventSink
from kodine.providers.messages import AssistantMessage, ModelRequest


class Client(Protocol):
    warning: str | None
    """What the user should know about this model, such as its retirement."""

    async def stream(self, request: ModelRequest, emit: EventSink) -> AssistantMessage:
        """Makes one attempt, and raises `RequestFailure` if it fails.

        The request's temperature is the one to send: None sends none.
        """

    def unsupported(self, request: ModelRequest) -> frozenset[str]:
        """Which of `temperature`, `top_p`, `images` and the options it is known to refuse."""
