"""The model services that are built in: their ids, addresses, variables and suggested models.

Addresses and key variables are pydantic-ai's. They are copied, because importing it takes seconds,
and `tests/providers/test_services.py` holds them equal. The further ids and variables are those of
OpenCode (`provider/provider.ts`), whose files should load as they are.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from urllib.parse import urlsplit

from kodine.config.provider_settings import ProviderApi, ProviderOptions, ProviderSettings


@dataclass(frozen=True)
class Service:
    """A provider that needs no `baseURL`."""

    ids: tuple[str, ...]
    url: str
    """Empty where it follows from other settings, such as a region."""
    key_variables: tuple[str, ...]
    url_variable: str
    models: tuple[str, ...] = ()
    """Offered once the service is set up. The first is the default."""
    api: ProviderApi = "chat"
    kind: Literal["hosted", "cloud", "local"] = "hosted"
    """A hosted service needs a key, a cloud can also sign in, and a local server needs nothing."""
    price_id: str | None = None
    """Its id in the genai-prices table, where that is not its first id."""

    @property
    def id(self) -> str:
        return self.ids[0]


SERVICES = (
    Service(
        ("anthropic",),
        "https://api.anthropic.com",
        ("ANTHROPIC_API_KEY",),
        "ANTHROPIC_BASE_URL",
        ("claude-sonnet-5-5", "claude-opus-5-5", "claude-haiku-5-5"),
        api="anthropic",
    ),
    Service(
        ("openai",),
        "https://api.openai.com/v1",
        ("OPENAI_API_KEY",),
        "OPENAI_BASE_URL",
        ("gpt-6.2-sol", "gpt-6.1-terra", "gpt-6-luna"),
        api="responses",
    ),
    Service(
        ("google", "gemini"),
        "https://generativelanguage.googleapis.com",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        ("gemini-3.8-flash", "gemini-3.1-pro-preview", "gemini-3.5-flash-lite"),
        api="google",
    ),
    Service(
        ("openrouter",),
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_API_KEY",),
        "OPENROUTER_BASE_URL",
        ("anthropic/claude-sonnet-5.5", "openai/gpt-6.1-sol", "google/gemini-3.8-flash"),
        api="openrouter",
    ),
    Service(
        ("deepseek",),
        "https://api.deepseek.com",
        ("DEEPSEEK_API_KEY",),
        "DEEPSEEK_BASE_URL",
        ("deepseek-v4-pro", "deepseek-flash"),
    ),
    Service(
        ("xai",),
        "https://api.x.ai/v1",
        ("XAI_API_KEY",),
        "XAI_BASE_URL",
        ("grok-4.7", "grok-build-0.1"),
        price_id="x-ai",
    ),
    Service(
        ("mistral",),
        "https://api.mistral.ai/v1",
        ("MISTRAL_API_KEY",),
        "MISTRAL_BASE_URL",
        ("mistral-medium-latest", "mistral-large-latest"),
    ),
    Service(
        ("moonshotai", "moonshot"),
        "https://api.moonshot.ai/v1",
        ("MOONSHOTAI_API_KEY", "MOONSHOT_API_KEY"),
        "MOONSHOTAI_BASE_URL",
        ("kimi-k3", "kimi-k2.7-code"),
    ),
    Service(
        ("zai",),
        "https://api.z.ai/api/paas/v4",
        ("ZAI_API_KEY", "ZHIPU_API_KEY"),
        "ZAI_BASE_URL",
        ("glm-5.3", "glm-5.3-flash"),
    ),
    Service(
        ("groq",),
        "https://api.groq.com/openai/v1",
        ("GROQ_API_KEY",),
        "GROQ_BASE_URL",
        ("openai/gpt-oss-120b", "openai/gpt-oss-20b"),
    ),
    Service(
        ("cerebras",),
        "https://api.cerebras.ai/v1",
        ("CEREBRAS_API_KEY",),
        "CEREBRAS_BASE_URL",
        ("gpt-oss-120b", "qwen-3.8-27b"),
    ),
    Service(
        ("together", "togetherai"),
        "https://api.together.xyz/v1",
        ("TOGETHER_API_KEY",),
        "TOGETHER_BASE_URL",
        ("zai-org/GLM-5.3", "zai-org/GLM-5.3-Flash"),
    ),
    Service(
        ("fireworks", "fireworks-ai"),
        "https://api.fireworks.ai/inference/v1",
        ("FIREWORKS_API_KEY",),
        "FIREWORKS_BASE_URL",
        ("accounts/fireworks/models/kimi-k3", "accounts/fireworks/models/gpt-oss-120b"),
    ),
    Service(
        ("alibaba",),
        "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
        ("ALIBABA_API_KEY", "DASHSCOPE_API_KEY"),
        "ALIBABA_BASE_URL",
    ),
    Service(
        ("nebius",), "https://api.studio.nebius.com/v1", ("NEBIUS_API_KEY",), "NEBIUS_BASE_URL"
    ),
    Service(
        ("ovhcloud",),
        "https://oai.endpoints.kepler.ai.cloud.ovh.net/v1",
        ("OVHCLOUD_API_KEY",),
        "OVHCLOUD_BASE_URL",
    ),
    Service(
        ("sambanova",), "https://api.sambanova.ai/v1", ("SAMBANOVA_API_KEY",), "SAMBANOVA_BASE_URL"
    ),
    Service(
        ("azure", "azure-openai"),
        "",
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        "AZURE_OPENAI_ENDPOINT",
        api="responses",
        kind="cloud",
    ),
    Service(
        ("bedrock", "amazon-bedrock"),
        "",
        ("AWS_BEARER_TOKEN_BEDROCK",),
        "AWS_ENDPOINT_URL_BEDROCK_RUNTIME",
        tuple(f"global.anthropic.claude-{size}-5-5" for size in ("sonnet", "opus", "haiku")),
        api="bedrock",
        kind="cloud",
        price_id="aws",
    ),
    Service(
        ("vertex", "google-vertex", "google-vertex-anthropic", "google-cloud"),
        "",
        (),
        "GOOGLE_VERTEX_BASE_URL",
        ("gemini-3.8-flash", "gemini-3.1-pro-preview", "claude-sonnet-5-5"),
        api="google",
        kind="cloud",
        price_id="google",
    ),
    Service(
        ("lmstudio", "lm-studio"),
        "http://127.0.0.1:1234/v1",
        ("LMSTUDIO_API_KEY",),
        "LMSTUDIO_BASE_URL",
        kind="local",
    ),
    Service(
        ("llamacpp", "llama.cpp", "llama-cpp"),
        "http://127.0.0.1:8080/v1",
        ("LLAMA_API_KEY",),
        "LLAMACPP_BASE_URL",
        kind="local",
    ),
    Service(
        ("vllm",), "http://127.0.0.1:8000/v1", ("VLLM_API_KEY",), "VLLM_BASE_URL", kind="local"
    ),
)
SERVICE_BY_ID = {name: service for service in SERVICES for name in service.ids}

MAIN_PROVIDERS = ("anthropic", "openai", "google", "gemini", "openrouter", "ollama")
"""The ids that count as the user's without being named, and keep their key under any `baseURL`."""

CLOUD_OPTIONS = {
    "endpoint": ("azure", "bedrock", "vertex"),
    "region": ("bedrock", "vertex"),
    **dict.fromkeys(("resource_name", "api_version"), ("azure",)),
    **dict.fromkeys(("use_deployment_urls", "use_completion_urls"), ("azure",)),
    **dict.fromkeys(("profile", "access_key_id", "secret_access_key"), ("bedrock",)),
    **dict.fromkeys(("project", "location", "key_file"), ("vertex",)),
}
"""The options that only a cloud has, and the clouds that have each."""

_AZURE_HOST = r".*\.(openai|cognitiveservices|services\.ai)\.azure\.(com|us|cn)"

COMPATIBLE_PACKAGE = "@ai-sdk/openai-compatible"
# OpenCode's packages that are not named `@ai-sdk/` and an id.
_PACKAGES = {
    "@ai-sdk/google-vertex/anthropic": "vertex",
    "@openrouter/ai-sdk-provider": "openrouter",
}


def packaged_service(package: str | None) -> Service | None:
    """The service whose API an OpenCode `npm` package speaks."""
    name = package or ""
    return SERVICE_BY_ID.get(_PACKAGES.get(name, name.removeprefix("@ai-sdk/")))


def _named_service(provider: str, entry: ProviderSettings) -> Service | None:
    """The service that a provider's id names, or else its package or its API."""
    by_api = SERVICE_BY_ID["bedrock"] if entry.api == "bedrock" else None
    return by_api or SERVICE_BY_ID.get(provider) or packaged_service(entry.npm)


def service_meant(provider: str, entry: ProviderSettings) -> Service | None:
    """The service that an entry leads to, or None for a server of the user's own.

    Such a server gets nothing from the environment. Users gave ids such as `groq` to their own
    servers before those were built in.
    """
    if provider in MAIN_PROVIDERS:
        return SERVICE_BY_ID.get(provider)
    service, url = _named_service(provider, entry), entry.options.base_url
    if service is None or not url:
        return service
    try:
        if service.kind == "cloud":
            return service if _asks_for_cloud(service, entry) else None
        is_its_address = urlsplit(url)[:2] == urlsplit(service.url)[:2]
    except ValueError:
        return None  # The address is reported when it is used.
    has_key = entry.options.api_key or entry.options.headers
    is_keyless = service.kind == "hosted" and provider in service.ids and not has_key
    return service if is_its_address and is_keyless else None


def _asks_for_cloud(cloud: Service, entry: ProviderSettings) -> bool:
    """Whether an entry with a `baseURL` means the cloud itself, and not a plain server."""
    if entry.api == "bedrock" or cloud is packaged_service(entry.npm):
        return True
    if entry.npm == COMPATIBLE_PACKAGE:
        return False
    options = entry.options
    if any(cloud.id in CLOUD_OPTIONS.get(name, ()) for name in options.model_fields_set):
        return True
    if cloud.id != "azure" or entry.api not in (None, "chat", "responses"):
        return False
    url = urlsplit(options.base_url or "")
    if "api-version=" in url.query:
        return True
    # An address that works as it stands, with the entry's own key, is left as it is.
    is_unfinished = re.fullmatch(r"(/openai(/deployments/.*)?)?/*", url.path)
    has_key = options.api_key or options.headers
    return bool(re.fullmatch(_AZURE_HOST, url.hostname or "") and (is_unfinished or not has_key))


def provider_notes(provider: str, entry: ProviderSettings) -> Iterator[str]:
    """Warnings about the keys of an entry that do not do what they seem to."""
    if entry.npm not in (None, COMPATIBLE_PACKAGE) and not packaged_service(entry.npm):
        yield (
            f'"provider.{provider}.npm" names a package that Kodine does not know, so it has no '
            'effect. Choose the wire format with "api".'
        )
    service = _named_service(provider, entry)
    for name in sorted(entry.options.model_fields_set & CLOUD_OPTIONS.keys()):
        if service is None or service.id not in CLOUD_OPTIONS[name]:
            key = ProviderOptions.model_fields[name].alias or name
            yield (
                f'"provider.{provider}.options.{key}" has no effect, because it is only for '
                f"{', '.join(CLOUD_OPTIONS[name])}. You can remove it."
            )


def ids_of(provider: str) -> tuple[str, ...]:
    """The id, and then the other ids of the same service."""
    service = SERVICE_BY_ID.get(provider)
    return (provider, *(service.ids if service else ()))
