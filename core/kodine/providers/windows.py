"""The size of a model's context window."""

import anyio

from kodine.providers.discovery import Discovery
from kodine.providers.endpoints import (
    Endpoint,
    split_model,
)
from kodine.providers.prices import (
    listed_context_window,
)

CAUTIOUS_WINDOW = 32_768


class ContextWindows:
    def __init__(self, discovery: Discovery, loading: anyio.Lock) -> None:
        self._discovery = discovery
        self._loading = loading
        self._windows: dict[tuple[Endpoint, str], int | None] = {}

    async def find(self, endpoint: Endpoint, name: str) -> int | None:
        if endpoint.api == "ollama" and (
            described := await self._discovery.ollama_model(endpoint, name)
        ):
            return described.window
        if (endpoint, name) not in self._windows:
            self._windows[endpoint, name] = await self._look_up_window(endpoint, name)
        return self._windows[endpoint, name]

    async def _look_up_window(self, endpoint: Endpoint, name: str) -> int | None:
        served = await self._discovery.served_models(endpoint)
        # llama.cpp serves its one model under any name.
        if window := served.get(name, next(iter(served.values())) if len(served) == 1 else None):
            return window
        async with self._loading:
            return await anyio.to_thread.run_sync(
                listed_context_window, endpoint, name, abandon_on_cancel=True
            )


def window_guess_note(model: str) -> str:
    """What to tell a user whose model's context window is a guess."""
    provider, name = split_model(model)
    return (
        f"The context window of {model} is unknown, so {CAUTIOUS_WINDOW:,} tokens is a guess. "
        f"Set `limit.context` in provider.{provider}.models.{name}."
    )
