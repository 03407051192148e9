"""The editor at the other end: what it can do, and messages to it."""

from typing import Any

from acp.connection import Connection
from acp.exceptions import RequestError

Json = dict[str, Any]


class EditorError(Exception):
    """A request that the editor failed, or could not be sent."""


class Editor:
    def __init__(self, connection: Connection, name: str, capabilities: Json) -> None:
        self._connection, self.name, self._capabilities = connection, name, capabilities

    def offers(self, *path: str) -> bool:
        """A capability is offered by `true` or by any object, an empty one too."""
        value: Any = self._capabilities
        for key in path:
            value = value.get(key) if isinstance(value, dict) else None
        return value is True or isinstance(value, dict)

    async def request(self, method: str, session: str, **params: Any) -> Json:
        try:
            reply = await self._connection.send_request(method, {"sessionId": session, **params})
        except (RequestError, ConnectionError) as error:
            raise EditorError(f"{method} failed in the editor: {error}") from error
        return reply if isinstance(reply, dict) else {}

    async def update(self, session: str, update: str, /, **fields: Any) -> None:
        params = {"sessionId": session, "update": {"sessionUpdate": update, **fields}}
        try:
            await self._connection.send_notification("session/update", params)
        except ConnectionError:
            # The editor is gone, and the turn is being cancelled.
            return
