"""Checks against a real model on llama.cpp or Ollama, which real_model/run starts."""

import os
import subprocess

import pytest

from kodine.config.schema import Settings
from kodine.errors import ContextOverflowError, ModelError
from kodine.events import Image, Notice, TextDelta
from kodine.providers.messages import ModelRequest, ToolMessage, ToolSchema, UserMessage
from support.command import KODINE, configure, write

pytestmark = [pytest.mark.real_model, pytest.mark.anyio]

MODEL = "local/smol"
QUESTION = UserMessage("In which file is ChatService defined?")
FIND_SYMBOLS = ToolSchema(
    "find_symbols",
    "Finds where a name is defined.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)
IS_OLLAMA = os.environ.get("KODINE_TEST_MODEL_SERVER") == "ollama"
OWN_API = "ollama" if IS_OLLAMA else "chat"
APIS = list(dict.fromkeys([OWN_API, "chat", "responses", "anthropic"]))
ONE_PIXEL = Image("image/gif", "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7")

only_ollama = pytest.mark.skipif(not IS_OLLAMA, reason="llama.cpp serves one model")


def config(api=OWN_API):
    url = os.environ.get("KODINE_TEST_MODEL_URL")
    if not url:
        pytest.fail("Start these tests with tests/providers/real_model/run.")
    limits = {name: {"limit": {"output": 64}} for name in ("smol", "smol-thinking")}
    return {"provider": {"local": {"api": api, "options": {"baseURL": url}, "models": limits}}}


async def ask(models, api, *messages, model=MODEL, **options):
    events = []

    async def emit(event):
        events.append(event)

    request = ModelRequest(model, "Be brief.", messages, [FIND_SYMBOLS], options=options)
    reply = await models.reply(Settings.model_validate(config(api)), request, emit)
    assert "".join(event.text for event in events if isinstance(event, TextDelta)) == reply.text
    return reply, [event.text for event in events if isinstance(event, Notice)]


def test_an_agent_completes_a_tool_task(root):
    agents = {"build": {"steps": 3}, "title": {"disable": True}, "summary": {"disable": True}}
    configure(config() | {"model": MODEL, "agent": agents})
    write(root, {"src/talk/rooms.py": "\n\nclass ChatService: ...\n"})
    command = [KODINE, "run", QUESTION.text]
    done = subprocess.run(command, cwd=root, input="", capture_output=True, text=True, timeout=900)
    assert done.returncode == 0, done.stderr
    assert "find_symbols name=ChatService" in done.stderr
    assert "src/talk/rooms.py" in done.stdout


@pytest.mark.parametrize("api", APIS)
async def test_a_call_and_its_result(models, api):
    reply, notices = await ask(models, api, QUESTION)
    [call] = reply.calls
    assert (call.name, call.arguments) == ("find_symbols", {"name": "ChatService"})
    result = ToolMessage(call.id, call.name, "src/talk/rooms.py:3 class ChatService")
    answer, more_notices = await ask(models, api, QUESTION, reply, result)
    assert "src/talk/rooms.py" in answer.text
    assert answer.usage.input_tokens > reply.usage.input_tokens > 0
    assert IS_OLLAMA or answer.usage.cache_read_tokens > 0  # Ollama 0.24 does not count them.
    assert notices + more_notices == []


# Ollama's other routes cut a long prompt, and have no setting against that.
@pytest.mark.parametrize("api", [OWN_API] if IS_OLLAMA else APIS)
async def test_a_prompt_past_the_servers_window_is_an_overflow(models, api):
    window = await models.context_window(Settings.model_validate(config(api)), MODEL)
    assert window == 8192
    with pytest.raises(ContextOverflowError):
        await ask(models, api, UserMessage("word " * window))


async def test_a_reply_at_the_output_limit_says_so(models):
    reply, _ = await ask(models, OWN_API, QUESTION, maxOutputTokens=3)
    assert reply.finish == "length"


async def test_an_image_is_left_out_for_a_text_model(models):
    _, notices = await ask(models, OWN_API, UserMessage("Hi", (ONE_PIXEL,)), maxOutputTokens=3)
    assert notices == [f"{MODEL} does not take images here, so that was left out."]


@pytest.mark.parametrize("api", APIS)
async def test_an_effort_costs_no_turn_on_a_model_that_cannot_reason(models, api):
    reply, notices = await ask(models, api, QUESTION, reasoningEffort="xhigh", maxOutputTokens=2)
    assert reply.usage.output_tokens > 0
    # llama.cpp takes any level without a word, and so does Ollama's route for Anthropic's API.
    assert len(notices) == (IS_OLLAMA and api != "anthropic"), notices


@only_ollama
async def test_a_model_that_reasons_gets_a_level_that_ollama_takes(models):
    model = "local/smol-thinking"
    options = {"reasoningEffort": "minimal", "maxOutputTokens": 2}
    reply, [notice] = await ask(models, "ollama", QUESTION, model=model, **options)
    assert reply.usage.output_tokens > 0
    assert "so it gets low" in notice


@only_ollama
@pytest.mark.parametrize(
    ("name", "advice"), [("smol-no-tools", "does not support tools"), ("absent", "ollama pull")]
)
async def test_an_unusable_model_is_explained(models, name, advice):
    with pytest.raises(ModelError, match=advice):
        await ask(models, "ollama", QUESTION, model=f"local/{name}")
