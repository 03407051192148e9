"""Keeps the OAuth tokens of one remote server, in a private file that processes share."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

import anyio

from kodine.errors import StoreError
from kodine.workspace.storage import Record, data_home, file_stamp

FORMAT_VERSION = 1
_SECRET_FIELDS = ("access_token", "refresh_token", "id_token", "client_secret")

HideSecrets = Callable[[Iterable[str]], None]


class TokenStore:
    """The MCP SDK's `OAuthStore` for the server at one URL.

    The file goes by the whole URL and not by the server's name, which another project may give to
    another server. Every secret that passes through is handed to `hide`.
    """

    def __init__(self, url: str, hide: HideSecrets) -> None:
        digest = hashlib.sha256(url.encode(errors="replace")).hexdigest()
        self._record = Record(data_home() / "oauth" / f"{digest}.json", FORMAT_VERSION)
        self._hide = hide

    def stamp(self) -> object:
        """A value that changes whenever any process writes to the store."""
        return file_stamp(self._record.path)

    async def get(self, key: object) -> str | None:
        """The value that is stored under `key`, unless it has expired."""
        content = await anyio.to_thread.run_sync(self._record.read)
        entry = self._live_entries(content).get(str(key))
        value: str | None = entry["value"] if entry else None
        self._hide_secrets_in(value)
        return value

    async def compare_and_set(
        self, key: object, expected: str | None, value: str | None, ttl: int | None
    ) -> bool:
        """Stores `value` if `key` still holds `expected`. The SDK builds its locks on this."""
        was_stored = False

        def change(content: dict[str, Any]) -> dict[str, Any]:
            nonlocal was_stored
            entries = self._live_entries(content)
            was_stored = entries.get(str(key), {}).get("value") == expected
            if was_stored and value is None:
                entries.pop(str(key), None)
            elif was_stored:
                expires = None if ttl is None else time.time() + ttl
                entries[str(key)] = {"value": value, "expires": expires}
            return {"entries": entries}

        self._hide_secrets_in(value)
        await anyio.to_thread.run_sync(self._record.update, change)
        return was_stored

    async def clear(self) -> None:
        """Forgets everything, including sign-ins that were begun and not finished."""
        await anyio.to_thread.run_sync(self._record.path.unlink, True)

    def _live_entries(self, content: dict[str, Any]) -> dict[str, dict[str, Any]]:
        try:
            return {
                key: {"value": entry["value"], "expires": entry["expires"]}
                for key, entry in content.get("entries", {}).items()
                if entry["expires"] is None or entry["expires"] > time.time()
            }
        except (AttributeError, KeyError, TypeError) as error:
            raise StoreError(f"{self._record.path.as_posix()} is damaged. Delete it.") from error

    def _hide_secrets_in(self, value: str | None) -> None:
        with suppress(TypeError, ValueError):
            self._hide(list(_secrets_in(json.loads(value or "{}"))))


def _secrets_in(node: object) -> Iterator[str]:
    if not isinstance(node, dict):
        return
    for name, value in node.items():
        if name in _SECRET_FIELDS and isinstance(value, str):
            yield value
        else:
            yield from _secrets_in(value)
