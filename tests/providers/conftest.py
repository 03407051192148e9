import json
import threading
from contextlib import ExitStack

import pytest

from kodine.config.schema import Settings
from kodine.events import Notice
from kodine.providers.messages import ModelRequest, ToolSchema, UserMessage
from kodine.providers.models import Models
from support import wire_server
from support.scripted_model import ScriptedModel, in_turn

WIRES = {
    "chat": (ScriptedModel, "local/scripted"),
    "responses": (wire_server.ResponsesServer, "openai/gpt-5"),
    "anthropic": (wire_server.AnthropicServer, "anthropic/claude-haiku-4-5"),
    "google": (wire_server.GeminiServer, "google/gemini-2.5-flash"),
    "openrouter": (wire_server.OpenRouterServer, "openrouter/anthropic/claude-haiku-4.5"),
    "ollama": (wire_server.OllamaServer, "ollama/llama3.2"),
}

READ_FILE = ToolSchema(
    "read_file",
    "Reads a file.",
    {
        "type": "object",
        "properties": {
            "path": {"type": "string", "description": "The file."},
            "limit": {"type": "integer", "description": "The most lines."},
        },
        "required": ["path"],
    },
)


class Served:
    """A model on a scripted server, and the events of the requests made to it."""

    def __init__(self, models, server, model, provider):
        self.models, self.server, self.model = models, server, model
        self.config = {"provider": {model.partition("/")[0]: provider}}
        self.events = []

    @property
    def settings(self):
        return Settings.model_validate(self.config)

    @property
    def notices(self):
        """Leaves out retirements, which change with each release of the model library."""
        texts = [event.text for event in self.events if isinstance(event, Notice)]
        return [text for text in texts if "is deprecated by" not in text]

    @property
    def sent(self):
        return self.server.requests[-1]

    @property
    def sent_text(self):
        return json.dumps(self.sent)

    async def emit(self, event):
        self.events.append(event)

    async def ask(self, *messages, tools=(READ_FILE,), **fields):
        history = messages or [UserMessage("Hello")]
        request = ModelRequest(self.model, "Be brief.", history, tools, **fields)
        return await self.models.reply(self.settings, request, self.emit)


@pytest.fixture(params=WIRES)
def wire(request):
    return request.param


@pytest.fixture
def stall():
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
async def models():
    models = Models()
    yield models
    await models.aclose()


@pytest.fixture
def serve(models):
    """serve(wire, *answers) starts a server that gives the answers in turn."""
    with ExitStack() as servers:

        def start(wire, *answers, model=None, options=(), **provider):
            server_class, usual_model = WIRES[wire]
            model = model or usual_model
            server = server_class(in_turn(*answers), models=[model.partition("/")[2]])
            servers.enter_context(server)
            provider["options"] = {"baseURL": server.base_url, **dict(options)}
            return Served(models, server, model, provider)

        yield start
