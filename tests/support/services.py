"""Each model service that has a strict server, and how Kodine is pointed at that server."""

from dataclasses import dataclass, field

from support import wire_server
from support.bedrock_server import BedrockServer
from support.scripted_model import ScriptedModel

KEY = "key-1234567"


@dataclass(frozen=True)
class Service:
    server: type[ScriptedModel]
    provider: str
    api: str | None
    """None for a cloud that has several, where the options and the model choose one."""
    models: tuple[str, str]
    """A current model, then an older or smaller one."""
    options: dict = field(default_factory=dict)

    def entry(self, server):
        """The provider's entry in the configuration."""
        if self.api is None:
            address = {"endpoint": server.base_url.removesuffix("/v1")}
            return {"options": address | {"apiKey": KEY} | self.options}
        address = {"baseURL": server.base_url}
        return {"api": self.api, "options": address | {"apiKey": KEY} | self.options}


_GPT = ("gpt-6.2-sol", "gpt-5")
# Later models cannot both reason and call tools over chat completions.
_GPT_ON_CHAT = ("gpt-5.5", "gpt-5")
_CLAUDE = ("claude-sonnet-5-5", "claude-haiku-4-5")
_GEMINI = ("gemini-3.8-flash", "gemini-2.5-flash")
_ON_VERTEX = {"project": "made-up", "location": "us-east5"}

APIS = {
    "chat": Service(ScriptedModel, "openai", "chat", _GPT_ON_CHAT),
    "responses": Service(wire_server.ResponsesServer, "openai", "responses", _GPT),
    "anthropic": Service(wire_server.AnthropicServer, "anthropic", "anthropic", _CLAUDE),
    "google": Service(wire_server.GeminiServer, "google", "google", _GEMINI),
    "openrouter-claude": Service(
        wire_server.OpenRouterServer,
        "openrouter",
        "openrouter",
        ("anthropic/claude-sonnet-5.5", "anthropic/claude-haiku-4.5"),
    ),
    "openrouter-gemini": Service(
        wire_server.OpenRouterServer,
        "openrouter",
        "openrouter",
        ("google/gemini-3.8-flash", "google/gemini-2.5-flash"),
    ),
    "ollama": Service(wire_server.OllamaServer, "ollama", "ollama", ("gemma4", "llama3.2")),
    "bedrock": Service(
        BedrockServer,
        "amazon-bedrock",
        "bedrock",
        ("us.anthropic.claude-sonnet-5-5", "us.anthropic.claude-haiku-4-5-20251001-v1:0"),
        {"region": "us-east-1"},
    ),
    "mistral": Service(
        wire_server.MistralServer, "mistral", "chat", ("mistral-medium-latest", "devstral-latest")
    ),
    "deepseek": Service(
        wire_server.DeepSeekServer, "deepseek", "chat", ("deepseek-v4-pro", "deepseek-v4-flash")
    ),
    "kimi": Service(wire_server.KimiServer, "moonshotai", "chat", ("kimi-k3", "kimi-k2.6")),
}
"""The choices of `--api`."""

SERVICES = APIS | {
    "azure-chat": Service(ScriptedModel, "azure", None, _GPT_ON_CHAT, {"apiVersion": "2024-10-21"}),
    "azure-responses": Service(wire_server.ResponsesServer, "azure", None, _GPT),
    "vertex-claude": Service(wire_server.AnthropicServer, "vertex", None, _CLAUDE, _ON_VERTEX),
    "vertex-gemini": Service(wire_server.GeminiServer, "vertex", None, _GEMINI, _ON_VERTEX),
}
