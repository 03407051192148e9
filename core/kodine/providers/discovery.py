"""Asks servers what they serve. A server that does not answer simply has nothing to say."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import anyio

from kodine.errors import NetworkError
from kodine.providers.endpoints import Endpoint
from kodine.providers.pool import HttpPool

DETECTION_TIMEOUT = 0.5
LOOKUP_TIMEOUT = 3.0
DETECTION_LIFETIME = 5.0
PICKER_TIMEOUT = 1.0
PICKER_LIFETIME = 60.0

# A model's full window can need far more memory than its weights, so more is the user's choice.
OLLAMA_WINDOW = 32_768

_WINDOW_FIELDS = (
    "n_ctx",  # llama.cpp
    "max_model_len",  # vLLM
    "loaded_context_length",  # LM Studio
    "context_length",  # OpenRouter, Together
    "context_window",  # Groq
    "max_context_length",  # Mistral
    "max_input_tokens",  # Anthropic, LiteLLM
    "inputTokenLimit",  # Gemini
)
_NOT_FOR_CHAT = r"embed|rerank|whisper|\btts\b|dall-e|moderation|transcribe|imagen|\bveo\b"


@dataclass(frozen=True)
class OllamaModel:
    window: int
    capabilities: tuple[str, ...] | None
    """None from a release that does not report them."""

    def can(self, capability: str) -> bool:
        return self.capabilities is None or capability in self.capabilities


class Discovery:
    def __init__(self, pool: HttpPool) -> None:
        self._pool = pool
        self._detected: dict[Endpoint, tuple[float, list[str]]] = {}
        self._served: dict[Endpoint, tuple[float, list[str]]] = {}
        self._described: dict[tuple[Endpoint, str], OllamaModel] = {}
        self.network_errors: dict[str, NetworkError] = {}
        """By provider, the proxy or certificate fault that stopped its latest look-up."""

    async def ollama_models(self, endpoint: Endpoint) -> list[str]:
        """Quick, and remembered for a few seconds, since every new conversation asks."""
        expiry, names = self._detected.get(endpoint, (0.0, []))
        if time.monotonic() >= expiry:
            tags = await self._ask(endpoint, f"{endpoint.root}/api/tags", DETECTION_TIMEOUT)
            listed = (entry.get("name") for entry in _entries(tags, "models"))
            names = [name for name in listed if isinstance(name, str) and _is_for_chat(name)]
            self._detected[endpoint] = time.monotonic() + DETECTION_LIFETIME, names
        return names

    async def ollama_model(self, endpoint: Endpoint, name: str) -> OllamaModel | None:
        """None if the server lacks the model or Ollama's own routes."""
        if (endpoint, name) not in self._described:
            url = f"{endpoint.root}/api/show"
            shown = await self._ask(endpoint, url, LOOKUP_TIMEOUT, {"model": name})
            if not shown:
                return None
            self._described[endpoint, name] = _describe(shown)
        return self._described[endpoint, name]

    async def quickly_served_models(self, endpoint: Endpoint) -> list[str]:
        """The names for a model picker, which must not wait for a slow server again and again."""
        expiry, names = self._served.get(endpoint, (0.0, []))
        if time.monotonic() >= expiry:
            names = list(await self.served_models(endpoint, PICKER_TIMEOUT)) or names
            self._served[endpoint] = time.monotonic() + PICKER_LIFETIME, names
        return names

    async def served_models(
        self, endpoint: Endpoint, timeout: float = LOOKUP_TIMEOUT
    ) -> dict[str, int | None]:
        """Each model's context window, where the server tells it."""
        if endpoint.cloud:
            return {}  # A cloud lists its catalogue, not what the account can use.
        url = {
            "anthropic": f"{endpoint.root}/v1/models?limit=1000",
            "google": f"{endpoint.root}/v1beta/models?pageSize=1000",
        }.get(endpoint.api, f"{endpoint.openai_url}/models")
        listing = await self._ask(endpoint, url, timeout)
        served: dict[str, int | None] = {}
        for entry in _entries(listing, "data") or _entries(listing, "models"):
            name = entry.get("id") or str(entry.get("name", "")).removeprefix("models/")
            if name and isinstance(name, str) and _is_for_chat(name):
                served[name] = _window(entry.get("meta")) or _window(entry)
        return served

    async def _ask(
        self, endpoint: Endpoint, url: str, timeout: float, body: object = None
    ) -> Mapping[str, Any]:
        http = await self._pool.client(endpoint)
        import httpx2

        from kodine.network.clients import network_error

        self.network_errors.pop(endpoint.provider, None)
        method = "GET" if body is None else "POST"
        with anyio.move_on_after(timeout):
            try:
                response = await http.request(
                    method, url, json=body, headers=endpoint.request_headers()
                )
                answer = response.raise_for_status().json()
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                if explained := network_error(error):
                    self.network_errors[endpoint.provider] = explained
                return {}
            return answer if isinstance(answer, dict) else {"data": answer}
        return {}


def _entries(listing: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    entries = listing.get(key)
    return [item for item in entries if isinstance(item, dict)] if isinstance(entries, list) else []


def _is_for_chat(name: str) -> bool:
    return not re.search(_NOT_FOR_CHAT, name, re.IGNORECASE)


def _window(entry: object) -> int | None:
    values = map(entry.get, _WINDOW_FIELDS) if isinstance(entry, dict) else ()
    return next((value for value in values if isinstance(value, int) and value > 0), None)


def _describe(shown: Mapping[str, Any]) -> OllamaModel:
    facts = shown.get("model_info") or {}
    trained = facts.get(f"{facts.get('general.architecture')}.context_length")
    chosen = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.MULTILINE)
    window = int(chosen[1]) if chosen else OLLAMA_WINDOW
    capabilities = shown.get("capabilities")
    return OllamaModel(
        window=min(window, trained) if isinstance(trained, int) else window,
        capabilities=tuple(capabilities) if isinstance(capabilities, list) else None,
    )
