"""The size of a model's context window."""

import math
import time
from dataclasses import dataclass

from kodine.providers.discovery import LOOKUP_TIMEOUT, Discovery
from kodine.providers.endpoints import Endpoint, split_model
from kodine.providers.prices import listed_context_window
from kodine.workspace.loading import load

CAUTIOUS_WINDOW = 32_768
_SECONDS_BETWEEN_LOOKUPS = 60


@dataclass(frozen=True)
class _Finding:
    window: int | None
    expiry: float
    """When the server is to be asked again, on the monotonic clock."""
    is_provisional: bool = False
    """Whether the server left it open, and answered soon enough to be asked at each prompt."""


class ContextWindows:
    """Finds windows from what the server says, or else from the table of prices."""

    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery
        self._findings: dict[tuple[Endpoint, str], _Finding] = {}

    def forget_guesses(self) -> None:
        """Has the next `find` ask again where a server did not tell, as while it was loading."""
        for key, finding in self._findings.items():
            if finding.is_provisional:
                self._findings[key] = _Finding(finding.window, -math.inf)

    async def find(self, endpoint: Endpoint, name: str) -> int | None:
        """None if nothing tells it."""
        if endpoint.api == "ollama" and (
            described := await self._discovery.ollama_model(endpoint, name)
        ):
            return described.window
        finding = self._findings.get((endpoint, name))
        if finding is None or time.monotonic() >= finding.expiry:
            finding = await self._look_up(endpoint, name, finding.window if finding else None)
            self._findings[endpoint, name] = finding
        return finding.window

    async def _look_up(self, endpoint: Endpoint, name: str, earlier: int | None) -> _Finding:
        start = time.monotonic()
        served = await self._discovery.served_models(endpoint)
        was_in_time = time.monotonic() - start < LOOKUP_TIMEOUT
        # llama.cpp serves its one model under any name.
        only = next(iter(served.values())) if len(served) == 1 else None
        window = served.get(name, only) or earlier
        window = window or await load(listed_context_window, endpoint, name)
        is_settled = bool(window and served)
        if is_settled and not endpoint.is_local:
            return _Finding(window, math.inf)
        # A local server may be started again with another window.
        expiry = time.monotonic() + _SECONDS_BETWEEN_LOOKUPS
        return _Finding(window, expiry, is_provisional=was_in_time and not is_settled)


def window_guess_note(model: str) -> str:
    """What to tell a user whose model's context window is a guess."""
    provider, name = split_model(model)
    return (
        f"The context window of {model} is unknown, so {CAUTIOUS_WINDOW:,} tokens is a guess. "
        f"Set `limit.context` in provider.{provider}.models.{name}."
    )
