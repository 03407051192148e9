"""Closes connections that send no request, so that they cannot use up the limit on connections."""

import asyncio

from uvicorn.protocols.http.h11_impl import H11Protocol

_SECONDS_TO_SEND = {"headers": 5, "body": 60}


class TimedConnection(H11Protocol):
    """An HTTP connection with a time limit on each part of a request.

    Uvicorn's own limit covers only the silence between a response and the next request.
    """

    _awaited: str | None = None
    _timer: asyncio.TimerHandle | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._wait_for("headers")

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.cycle is None or self.cycle.response_complete:
            self._wait_for("headers")
        else:
            self._wait_for("body" if self.cycle.more_body else None)

    def connection_lost(self, exc: Exception | None) -> None:
        self._wait_for(None)
        super().connection_lost(exc)

    def _wait_for(self, part: str | None) -> None:
        # More bytes of the same part win no more time.
        if part == self._awaited:
            return
        if self._timer:
            self._timer.cancel()
        self._awaited = part
        if part:
            self._timer = self.loop.call_later(_SECONDS_TO_SEND[part], self.transport.close)
