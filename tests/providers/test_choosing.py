"""The default model, the list of models and context windows."""

import os
import socket
import subprocess
import sys

import pytest

from kodine.config.schema import Settings
from kodine.errors import NoModelError
from kodine.providers.endpoints import find_endpoint
from kodine.providers.models import ModelChoice
from kodine.providers.windows import CAUTIOUS_WINDOW

pytestmark = pytest.mark.anyio


@pytest.fixture
def ollama(serve, monkeypatch):
    server = serve("ollama", "Hi").server
    server.models = ["nomic-embed-text", "no-tools", "qwen3:8b"]
    monkeypatch.setenv("OLLAMA_HOST", server.base_url.removeprefix("http://"))
    return server


async def test_with_nothing_set_the_error_says_how(models):
    with pytest.raises(NoModelError, match=r"kodine\.json.*Ollama.*ANTHROPIC_API_KEY"):
        await models.default_model(Settings())
    assert await models.usable(Settings()) == []


async def test_the_configured_model_comes_before_ollama(models, ollama):
    assert await models.default_model(Settings(model="a/b")) == "a/b"
    assert ollama.lookups == []


async def test_an_ollama_model_with_tools_comes_before_keys(models, ollama, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    assert await models.default_model(Settings()) == "ollama/qwen3:8b"


@pytest.mark.parametrize(
    ("variable", "provider"),
    [
        ("ANTHROPIC_API_KEY", "anthropic"),
        ("OPENAI_API_KEY", "openai"),
        ("GEMINI_API_KEY", "google"),
        ("GOOGLE_API_KEY", "google"),
        ("OPENROUTER_API_KEY", "openrouter"),
    ],
)
async def test_a_key_chooses_its_provider(models, monkeypatch, variable, provider):
    monkeypatch.setenv(variable, "key")
    choices = [choice.id for choice in await models.usable(Settings())]
    assert {choice.partition("/")[0] for choice in choices} == {provider}
    assert await models.default_model(Settings()) == choices[0]


async def test_an_ollama_that_does_not_answer_is_passed_over(models, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "key")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        monkeypatch.setenv("OLLAMA_HOST", f"127.0.0.1:{mute.getsockname()[1]}")
        assert (await models.default_model(Settings())).startswith("openai/")


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("box", "http://box:11434"),
        ("box:99", "http://box:99"),
        (":99", "http://127.0.0.1:99"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/ollama/", "https://box/ollama"),
    ],
)
def test_forms_of_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_endpoint(Settings(), "ollama").url == url


@pytest.mark.parametrize(
    ("provider", "url", "words"),
    [
        ("nowhere", None, "provider.nowhere.options.baseURL"),
        ("openai", None, "OPENAI_API_KEY"),
        ("gemini", None, "GEMINI_API_KEY"),
        ("ollama", None, "OLLAMA_HOST is empty"),
        ("local", "box:8080/v1", "not an http"),
        ("local", "http://box:port", "not an http"),
    ],
)
def test_unusable_providers_are_explained(provider, url, words):
    settings = Settings.model_validate({"provider": {provider: {"options": {"baseURL": url}}}})
    with pytest.raises(NoModelError, match=words):
        find_endpoint(settings, provider)


async def test_usable_models(serve, models, ollama):
    served = serve("chat", "Hi", name="Desk", models={"big": {"name": "Big one"}})
    served.config |= {
        "model": "local/big",
        "small_model": "local/small",
        "fallback_models": ["anthropic/has-no-key"],
        "agent": {"review": {"model": "local/careful"}},
    }
    choices = await models.usable(served.settings)
    assert choices[0] == ModelChoice("local/big", "Desk/Big one")
    expected = ["local/big", "local/small", "local/careful", "ollama/no-tools", "ollama/qwen3:8b"]
    assert [choice.id for choice in choices] == [*expected, "local/scripted"]
    assert (await models.usable(served.settings), len(served.server.lookups)) == (choices, 1)
    asked = await models.usable(served.settings, ask_servers=True)
    assert [choice.id for choice in asked] == [*expected, "local/scripted"]


@pytest.mark.parametrize(
    ("model", "configured", "reported", "window"),
    [
        ("openai/gpt-4o", 1000, 2000, 1000),
        ("openai/gpt-4o", None, 2000, 2000),
        ("openai/gpt-4o", None, None, 128_000),
        ("gateway/gpt-4o", None, None, 128_000),
        ("local/deepseek-r1", None, None, CAUTIOUS_WINDOW),
        ("local/unheard-of", None, None, CAUTIOUS_WINDOW),
    ],
)
async def test_context_window_sources(serve, models, model, configured, reported, window):
    served = serve("chat", "Hi", model=model, models={"gpt-4o": {"limit": {"context": configured}}})
    served.server.context_window = reported
    assert [await models.context_window(served.settings, model) for _ in "12"] == [window] * 2
    assert len(served.server.lookups) == (0 if configured else 1)
    # Only a guess is looked up again, since the server may tell once its model is loaded.
    models.forget_window_guesses()
    await models.context_window(served.settings, model)
    assert len(served.server.lookups) == (0 if configured else 1 + (window == CAUTIOUS_WINDOW))


async def test_every_api_can_report_its_window(serve, models, wire):
    served = serve(wire, "Hi")
    served.server.context_window = 12_345
    assert await models.context_window(served.settings, served.model) == 12_345


async def test_ollama_keeps_a_models_own_num_ctx(serve, models):
    served = serve("ollama", "Hi")
    served.server.parameters = 'stop "x"\nnum_ctx     65536'
    assert await models.context_window(served.settings, served.model) == 65_536


async def test_a_local_chat_server_needs_no_model_library(serve):
    served = serve("chat", "Hi")
    program = f"""
import sys, anyio
from kodine.config.schema import Settings
from kodine.providers.messages import ModelRequest, UserMessage
from kodine.providers.models import Models

async def ask():
    models, settings = Models(), Settings.model_validate({served.config})
    await models.context_window(settings, "local/scripted")
    request = ModelRequest("local/scripted", "", [UserMessage("Hello")])
    await models.reply(settings, request, lambda event: anyio.sleep(0))

anyio.run(ask)
print(sorted({{"pydantic_ai", "openai", "genai_prices"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"
    assert len(served.server.requests) == 1


def test_choosing_a_model_loads_no_model_library():
    program = """
import sys, anyio
from kodine.config.schema import Settings
from kodine.providers.models import Models

async def choose():
    models = Models()
    assert await models.default_model(Settings()) == (await models.usable(Settings()))[0].id

anyio.run(choose)
print(sorted({"pydantic_ai", "openai", "anthropic", "httpx2", "genai_prices"} & set(sys.modules)))
"""
    environment = os.environ | {"ANTHROPIC_API_KEY": "key"}
    argv = [sys.executable, "-c", program]
    assert subprocess.check_output(argv, env=environment, text=True) == "[]\n"
