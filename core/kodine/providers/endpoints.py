"""Where a provider id leads: its wire format, address and credentials."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kodine.config.schema import ProviderApi, ProviderSettings, Settings
from kodine.errors import NoModelError

OLLAMA_PORT = 11434


@dataclass(frozen=True)
class HostedProvider:
    api: ProviderApi
    url: str
    key_variables: tuple[str, ...]
    url_variable: str
    models: tuple[str, ...]
    """Offered when there is a key. The first is the default."""


HOSTED = {
    "anthropic": HostedProvider(
        "anthropic",
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        ("claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"),
    ),
    "openai": HostedProvider(
        "responses",
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        ("gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna"),
    ),
    "google": HostedProvider(
        "google",
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        ("gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-3.5-flash-lite"),
    ),
    "openrouter": HostedProvider(
        "openrouter",
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        ("anthropic/claude-sonnet-5.5", "openai/gpt-6.1-sol", "google/gemini-3.8-flash"),
    ),
}


@dataclass(frozen=True)
class Endpoint:
    """Everything that a client is built from, so equal endpoints can share one."""

    provider: str
    api: ProviderApi
    url: str = field(repr=False)
    key: str | None = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    idle_timeout: float
    require_finish_reason: bool

    @property
    def address(self) -> str:
        """The host and port, which are safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        host = urlsplit(self.url).hostname or ""
        return bool(re.fullmatch(r"localhost|127(\.\d+){3}|0\.0\.0\.0|::1", host))

    @property
    def root(self) -> str:
        """The URL without an API version, which users write or leave out as they please."""
        return self.url.removesuffix("/v1").removesuffix("/v1beta")

    @property
    def openai_url(self) -> str:
        """Where OpenAI's routes are. Ollama's address is usually written without them."""
        return f"{self.root}/v1" if "ollama" in (self.provider, self.api) else self.url

    def signature_mark(self, name: str) -> str:
        """Starts the native form of the replies whose signatures this model can read."""
        # One gateway serves several makers, who cannot read each other's signatures.
        return f"{self.provider} {self.api} {name.rpartition('/')[0]}\n"

    def request_headers(self) -> dict[str, str]:
        """The headers of a request that no SDK makes. Names are in lower case."""
        headers = {"anthropic-version": "2023-06-01"} if self.api == "anthropic" else {}
        if self.key and self.api == "anthropic":
            headers["x-api-key"] = self.key
        elif self.key and self.api == "google":
            headers["x-goog-api-key"] = self.key
        elif self.key:
            headers["authorization"] = f"Bearer {self.key}"
        return headers | dict(self.headers)

    def redact(self, text: str) -> str:
        """Servers quote credentials back in their errors."""
        password = urlsplit(self.url).password or ""
        values = [value for _, value in self.headers]
        tokens = [value.partition(" ")[2] for value in values]  # as in "Bearer TOKEN"
        secrets = {self.key or "", password, unquote(password), *values, *tokens}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) > 3:  # hiding a value such as "1" would garble the message
                text = text.replace(secret, "[hidden]")
        return text


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    if not provider or not name:
        raise NoModelError(
            f"{model!r} is not a model id. Write it as provider/model; `kodine models` lists them."
        )
    return provider, name


def provider_settings(settings: Settings, provider: str) -> ProviderSettings:
    other_name = {"google": "gemini", "gemini": "google"}.get(provider, provider)
    found = settings.provider.get(provider) or settings.provider.get(other_name)
    return found or ProviderSettings()


def find_endpoint(settings: Settings, provider: str) -> Endpoint:
    configured = provider_settings(settings, provider)
    options = configured.options
    provider = "google" if provider == "gemini" else provider
    url, key = options.base_url, options.api_key
    api: ProviderApi = "chat"
    if hosted := HOSTED.get(provider):
        api = hosted.api
        url = url or os.environ.get(hosted.url_variable) or hosted.url
        key = key or next(filter(None, map(os.environ.get, hosted.key_variables)), None)
        if not key and not options.headers and url.rstrip("/") == hosted.url:
            raise NoModelError(
                f"The provider {provider} has no API key. Set {hosted.key_variables[0]}, "
                f"or provider.{provider}.options.apiKey in kodine.json."
            )
    elif provider == "ollama":
        api = "ollama"
        url = url or _ollama_url()
    elif not url:
        known = ", ".join(sorted({*HOSTED, "ollama", *settings.provider} - {provider}))
        raise NoModelError(
            f"The provider {provider} is unknown. Set provider.{provider}.options.baseURL "
            f"in kodine.json, or use one of: {known}."
        )
    endpoint = Endpoint(
        provider=provider,
        api=configured.api or api,
        url=url.strip().rstrip("/"),
        key=(key or "").strip() or None,
        headers=tuple((name.lower(), value.strip()) for name, value in options.headers.items()),
        idle_timeout=options.idle_timeout,
        require_finish_reason=options.require_finish_reason,
    )
    _check(endpoint)
    return endpoint


def _ollama_url() -> str:
    host = os.environ.get("OLLAMA_HOST", "127.0.0.1").strip()
    if not host:
        raise NoModelError(
            "Ollama is turned off, because OLLAMA_HOST is empty. Set it to the server's address, "
            "or set provider.ollama.options.baseURL in kodine.json."
        )
    if "://" in host:
        return host
    address, slash, path = host.partition("/")
    if ":" not in address.rpartition("]")[2]:
        address += f":{OLLAMA_PORT}"
    return f"http://{'127.0.0.1' if address.startswith(':') else ''}{address}{slash}{path}"


def _check(endpoint: Endpoint) -> None:
    """HTTP libraries would refuse these too, but their errors quote the secret."""
    options = f"provider.{endpoint.provider}.options"
    try:
        parts = urlsplit(endpoint.url)
        valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not endpoint.url.isprintable():
        raise NoModelError(
            f"The address of {endpoint.provider} is not an http:// or https:// URL. "
            f"Set {options}.baseURL to one, such as http://127.0.0.1:8080/v1."
        )
    for name, value in endpoint.request_headers().items():
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise NoModelError(
                f"The {name!r} header for {endpoint.provider} holds a line break or a character "
                f"outside ASCII. Check the API key and {options}.headers."
            )
