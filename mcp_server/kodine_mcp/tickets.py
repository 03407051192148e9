"""The state of a question put to a stateless client: sealed, and good for one answer.

Processes that serve one project share the key and the record of used tickets.
"""

import json
import secrets
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

from mcp.server.request_state import AESGCMRequestStateCodec

from kodine.workspace.storage import Record, make_private_folder, project_data

LIFETIME_SECONDS = 3600
FORMAT_VERSION = 1


@dataclass(frozen=True)
class Ticket:
    about: Literal["roots", "trust", "approval", "running call"]
    subject: str
    """A fingerprint of what was shown, or the id of the call that waits."""
    folder: str = ""
    """The working folder of the call that asked."""
    nonce: str = field(default_factory=lambda: secrets.token_hex(16))
    screening: str = ""
    """What the hooks said in the first round, so that they run once a call."""

    @classmethod
    def parse(cls, state: str) -> "Ticket":
        return cls(**json.loads(state))

    def __str__(self) -> str:
        return json.dumps(asdict(self))


class Tickets:
    """Also the SDK's codec for request state. The key is read at the first question."""

    def __init__(self, root: Path) -> None:
        self._folder = project_data(root)

    def seal(self, payload: bytes) -> str:
        return self._codec.seal(payload)

    def unseal(self, token: str) -> bytes:
        return self._codec.unseal(token)

    def redeem(self, state: str) -> Ticket | None:
        """None if it has been answered before."""
        ticket = Ticket.parse(state)
        used = make_private_folder(self._folder / "answered")
        try:
            (used / ticket.nonce).touch(mode=0o600, exist_ok=False)
        except FileExistsError:
            return None
        if ticket.nonce.startswith("0"):  # now and then
            for old in used.iterdir():
                with suppress(FileNotFoundError):
                    if time.time() - old.stat().st_mtime > 2 * LIFETIME_SECONDS:
                        old.unlink()
        return ticket

    @cached_property
    def _codec(self) -> AESGCMRequestStateCodec:
        record = Record(self._folder / "sealing-key.json", FORMAT_VERSION)
        record.update(lambda kept: kept or {"key": secrets.token_hex(32)})
        return AESGCMRequestStateCodec([record.read()["key"]])
