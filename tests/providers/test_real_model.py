"""Checks against llama.cpp and a real model. docs/models.md says how to start the server."""

import os

import pytest

from kodine.config.schema import Settings
from kodine.errors import ContextOverflowError
from kodine.events import Image, Notice, TextDelta
from kodine.providers.messages import ModelRequest, ToolMessage, ToolSchema, UserMessage
from support.command import configure, kodine, write

pytestmark = [pytest.mark.real_model, pytest.mark.anyio]

MODEL = "local/smol"
QUESTION = UserMessage("In which file is ChatService defined?")
FIND_SYMBOLS = ToolSchema(
    "find_symbols",
    "Finds where a name is defined.",
    {"type": "object", "properties": {"name": {"type": "string"}}, "required": ["name"]},
)
APIS = ["chat", "responses", "anthropic"]


def config(api="chat"):
    url = os.environ.get("KODINE_TEST_MODEL_URL")
    if not url:
        pytest.fail("Set KODINE_TEST_MODEL_URL to a llama.cpp server; see docs/models.md.")
    provider = {"api": api, "options": {"baseURL": url}}
    return {"provider": {"local": provider | {"models": {"smol": {"limit": {"output": 64}}}}}}


async def ask(models, api, *messages, **options):
    events = []

    async def emit(event):
        events.append(event)

    request = ModelRequest(MODEL, "Be brief.", messages, [FIND_SYMBOLS], options=options)
    reply = await models.reply(Settings.model_validate(config(api)), request, emit)
    assert "".join(event.text for event in events if isinstance(event, TextDelta)) == reply.text
    return reply, [event.text for event in events if isinstance(event, Notice)]


@pytest.mark.parametrize("api", APIS)
async def test_a_call_and_its_result(models, api):
    reply, notices = await ask(models, api, QUESTION)
    [call] = reply.calls
    assert (call.name, call.arguments) == ("find_symbols", {"name": "ChatService"})
    result = ToolMessage(call.id, call.name, "src/talk/rooms.py:3 class ChatService")
    answer, more_notices = await ask(models, api, QUESTION, reply, result)
    assert "src/talk/rooms.py" in answer.text
    assert answer.usage.input_tokens > reply.usage.input_tokens > 0
    assert answer.usage.cache_read_tokens > 0
    assert notices + more_notices == []


@pytest.mark.parametrize("api", APIS)
async def test_a_prompt_past_the_servers_window_is_an_overflow(models, api):
    window = await models.context_window(Settings.model_validate(config(api)), MODEL)
    with pytest.raises(ContextOverflowError, match=str(window)):
        await ask(models, api, UserMessage("word " * window))


async def test_a_reply_at_the_output_limit_says_so(models):
    reply, _ = await ask(models, "chat", QUESTION, maxOutputTokens=3)
    assert reply.finish == "length"


async def test_an_image_is_left_out_for_a_text_model(models):
    _, notices = await ask(models, "chat", UserMessage("Hi", (Image("image/png", "aGVsbG8h"),)))
    assert notices == [f"{MODEL} does not take images here, so that was left out."]


def test_an_agent_completes_a_tool_task(root):
    configure(config() | {"model": MODEL, "agent": {"build": {"steps": 3}}})
    write(root, {"src/talk/rooms.py": "\n\nclass ChatService: ...\n"})
    done = kodine(root, "run", QUESTION.text)
    assert done.returncode == 0, done.stderr
    assert "find_symbols name=ChatService" in done.stderr
    assert "src/talk/rooms.py" in done.stdout
