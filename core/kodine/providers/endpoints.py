"""Where a provider id leads: its wire format, address and credentials."""

import os
import re
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

from kodine.config.provider_settings import ModelSettings, ProviderApi, ProviderSettings
from kodine.config.schema import Settings
from kodine.config.services import (
    COMPATIBLE_PACKAGE,
    SERVICE_BY_ID,
    SERVICES,
    Service,
    ids_of,
    packaged_service,
    service_meant,
)
from kodine.errors import NoModelError
from kodine.network.proxies import hide_proxy_passwords, is_loopback
from kodine.providers.clouds import CLOUD_ROUTES, Cloud, Route, first_variable, sign_in_advice

OLLAMA_PORT = 11434
_SECRET_PARAMETER = r"(?i)(?:^|&)[^=&]*(?:key|token|secret|sig|code)[^=&]*=([^&]*)"

# The tokens of a sign-in: AWS's, which a refused signature quotes, Google's and Entra ID's.
_CLOUD_TOKEN = r"(?<=x-amz-security-token:)\S+|\bya29\.[\w.-]+|\beyJ[\w-]+\.[\w.-]+"


@dataclass(frozen=True)
class Endpoint:
    """Everything that a client is built from, so equal endpoints can share one."""

    provider: str
    api: ProviderApi
    url: str = field(repr=False)
    """Without its query, so that a route can be appended."""
    key: str | None = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    idle_timeout: float
    require_finish_reason: bool
    query: str = field(default="", repr=False)
    service: str | None = None
    """The first id of the built-in service, if it is one."""
    cloud: Cloud | None = None

    @property
    def address(self) -> str:
        """The host and port, which are safe to show."""
        return urlsplit(self.url).netloc.rpartition("@")[2]

    @property
    def is_local(self) -> bool:
        return is_loopback(urlsplit(self.url).hostname or "")

    @property
    def root(self) -> str:
        """The URL without an API version, which users write or leave out as they please."""
        return self.url.removesuffix("/v1").removesuffix("/v1beta")

    @property
    def openai_url(self) -> str:
        """Where OpenAI's routes are. Ollama's address is usually written without them."""
        return f"{self.root}/v1" if "ollama" in (self.provider, self.api) else self.url

    @property
    def credentials_advice(self) -> str:
        """What to do when the server refuses the credentials."""
        option = f"provider.{self.provider}.options.apiKey"
        if self.cloud and self.cloud.needs_sign_in:
            return sign_in_advice(self.cloud)
        named = SERVICE_BY_ID.get(self.provider)
        if named and named.key_variables and not (self.service or self.key):
            reference = f"{{env:{named.key_variables[0]}}}"
            return f'Your own baseURL gets no key unasked. Set {option}, as to "{reference}".'
        return f"Check the API key, in the environment or in {option}."

    @property
    def not_found_advice(self) -> str:
        """What to do when the server does not know the model."""
        option = f"provider.{self.provider}.options.baseURL"
        if self.api == "ollama":
            return (
                "Check the name with `kodine models`, download the model with `ollama pull`, "
                f"or check {option}."
            )
        if self.cloud is None:
            return f"Check the name with `kodine models`, and check {option}."
        if self.cloud.name == "azure":
            return "Use the name of a deployment of that resource, and check the API version."
        place = "region" if self.cloud.name == "bedrock" else "location"
        return (
            f"Check the model's id, and that your account has it in that {place} "
            f"(provider.{self.provider}.options.{place})."
        )

    def with_query(self, url: str) -> str:
        """The URL of a request, with the query of the provider's address."""
        base, _, own = url.partition("?")
        present = [pair for pair in own.split("&") if pair]
        added = [pair for pair in self.query.split("&") if pair and pair not in present]
        return f"{base}?{'&'.join(present + added)}" if added else url

    def signature_mark(self, name: str) -> str:
        """Starts the native form of the replies whose signatures this model can read."""
        # One gateway serves several makers, who cannot read each other's signatures.
        return f"{self.provider} {self.api} {name.rpartition('/')[0]}\n"

    def request_headers(self) -> dict[str, str]:
        """The headers of a request that no SDK makes. Names are in lower case."""
        headers = {"anthropic-version": "2023-06-01"} if self.api == "anthropic" else {}
        if self.key and self.api == "anthropic":
            headers["x-api-key"] = self.key
        if self.key and self.api == "google":
            headers["x-goog-api-key"] = self.key
        elif self.key and self.address != "api.anthropic.com":
            # Of the servers that imitate Anthropic's, some read one header and some the other.
            headers["authorization"] = f"Bearer {self.key}"
        return headers | dict(self.headers)

    def quotable(self, text: str) -> str:
        """A server's words as one printable line, with no key or proxy password in it."""
        words = hide_proxy_passwords(self.redact(text)).split()
        return "".join(filter(str.isprintable, " ".join(words)))

    def redact(self, text: str) -> str:
        """Servers quote credentials back in their errors."""
        password = urlsplit(self.url).password or ""
        values = [value for _, value in self.headers]
        tokens = [value.partition(" ")[2] for value in values]  # as in "Bearer TOKEN"
        secrets = {self.key or "", password, unquote(password), *values, *tokens}
        for value in re.findall(_SECRET_PARAMETER, self.query):
            secrets |= {value, unquote(value)}
        for secret in sorted(secrets, key=len, reverse=True):
            if len(secret) > 3:  # hiding a value such as "1" would garble the message
                text = text.replace(secret, "[hidden]")
        return re.sub(_CLOUD_TOKEN, "[hidden]", text)


def split_model(model: str) -> tuple[str, str]:
    provider, _, name = model.partition("/")
    if not provider or not name:
        raise NoModelError(
            f"{model!r} is not a model id. Write it as provider/model; `kodine models` lists them."
        )
    return provider, name


def provider_settings(settings: Settings, provider: str) -> ProviderSettings:
    """The provider's entry, which may stand under another id of the same service."""
    entries = (settings.provider[name] for name in ids_of(provider) if name in settings.provider)
    return next(entries, None) or ProviderSettings()


def model_settings(settings: Settings, model: str) -> ModelSettings:
    provider, name = split_model(model)
    return provider_settings(settings, provider).models.get(name) or ModelSettings()


def locate(settings: Settings, model: str) -> tuple[Endpoint, str]:
    """A model's endpoint, and the name by which the server knows the model."""
    provider, name = split_model(model)
    name = model_settings(settings, model).id or name
    return find_endpoint(settings, provider, name), name


def find_endpoint(settings: Settings, provider: str, name: str = "") -> Endpoint:
    """The provider's endpoint. On Azure and Vertex it also depends on the model's `name`."""
    entry = provider_settings(settings, provider)
    options = entry.options
    provider = "google" if provider == "gemini" else provider
    service = service_meant(provider, entry)
    if service:
        route = _service_route(provider, service, entry, name)
    elif provider == "ollama":
        route = Route("ollama", options.base_url or _ollama_url(), options.api_key)
    elif options.base_url:
        route = _own_server_route(options.base_url, entry)
    else:
        known = {*(service.id for service in SERVICES), "ollama", *settings.provider} - {provider}
        raise NoModelError(
            f"The provider {provider} is unknown. Set provider.{provider}.options.baseURL "
            f"in kodine.json, or use one of: {', '.join(sorted(known))}."
        )
    url, _, query = route.url.strip().partition("#")[0].partition("?")
    headers = {name.lower(): value.strip() for name, value in options.headers.items()}
    endpoint = Endpoint(
        provider=provider,
        api=entry.api or route.api,
        url=url.rstrip("/"),
        key=(route.key or "").strip() or None,
        headers=tuple((route.headers | headers).items()),
        idle_timeout=options.idle_timeout,
        require_finish_reason=options.require_finish_reason,
        query=query,
        service=service.id if service else None,
        cloud=route.cloud,
    )
    _check(endpoint)
    return endpoint


def _own_server_route(url: str, entry: ProviderSettings) -> Route:
    packaged, key = packaged_service(entry.npm), entry.options.api_key
    # Azure reads a key from a header of its own, under whatever id it is configured.
    headers = {"api-key": key.strip()} if key and "api-version=" in url else {}
    return Route(packaged.api if packaged else "chat", url, key, headers)


def _service_route(provider: str, service: Service, entry: ProviderSettings, name: str) -> Route:
    options = entry.options
    url, key = options.base_url, (options.api_key or "").strip() or None
    # Another id that only borrows the service's package does not get its variables.
    is_its_id = provider in service.ids
    if is_its_id:
        url = url or _address_in_environment(service)
        key = key or first_variable(*service.key_variables)
    if service.kind == "cloud":
        try:
            return CLOUD_ROUTES[service.id](provider, options, options.endpoint or url, key, name)
        except ValueError:
            raise _bad_address(provider) from None
    url = url or service.url
    needs_key = service.kind == "hosted" and url.rstrip("/") == service.url
    if needs_key and not key and not options.headers:
        variable = f"{service.key_variables[0]}, or " if is_its_id else ""
        raise NoModelError(
            f"The provider {provider} has no API key. Set {variable}"
            f"provider.{provider}.options.apiKey in kodine.json."
        )
    is_compatible = entry.npm == COMPATIBLE_PACKAGE
    packaged = packaged_service(entry.npm) or service
    return Route("chat" if is_compatible else packaged.api, url, key)


def _address_in_environment(service: Service) -> str | None:
    url = first_variable(service.url_variable)
    if url and service.kind == "local":
        url = f"127.0.0.1:{url.removeprefix(':')}" if re.fullmatch(r":?\d+", url) else url
        url = url if "://" in url else f"http://{url}"
    # Groq's own SDK reads this variable too, and adds the path itself.
    may_lack_path = service.kind == "local" or service.id == "groq"
    if url and may_lack_path and re.fullmatch(r"\w+://[^/?]+/?", url):
        return url.rstrip("/") + urlsplit(service.url).path
    return url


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
    if not valid or not (endpoint.url + endpoint.query).isprintable():
        raise _bad_address(endpoint.provider)
    for name, value in endpoint.request_headers().items():
        if not ((name + value).isascii() and (name + value).isprintable()):
            raise NoModelError(
                f"The {name!r} header for {endpoint.provider} holds a line break or a character "
                f"outside ASCII. Check the API key and {options}.headers."
            )


def _bad_address(provider: str) -> NoModelError:
    return NoModelError(
        f"The address of {provider} is not an http:// or https:// URL. "
        f"Set provider.{provider}.options.baseURL to one, such as http://127.0.0.1:8080/v1."
    )
