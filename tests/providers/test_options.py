"""Settings and credentials, as they reach the wire."""

import pytest

from kodine.errors import ModelError, NoModelError
from kodine.providers.messages import UserMessage
from support.scripted_model import Failure, Reply

pytestmark = [pytest.mark.anyio, pytest.mark.filterwarnings("error:Sampling")]


def sampling(body):
    place = body.get("generationConfig") or body.get("options") or body
    return place.get("temperature"), place.get("top_p", place.get("topP"))


@pytest.mark.parametrize(
    ("wire", "model", "temperature"),
    [
        ("chat", "local/llama-3.3", 0),
        ("chat", "local/Qwen/Qwen3-Coder", 0.55),
        ("chat", "local/gpt-oss-20b", 0),
        ("chat", "local/openai/o3", None),
        ("responses", "openai/gpt-4.1", 0),
        ("responses", "openai/gpt-5", None),
        ("anthropic", "anthropic/claude-haiku-4-5", 0),
        ("anthropic", "anthropic/claude-opus-5-5", None),
        ("google", "gemini/gemini-2.5-flash", 0),
        ("google", "google/gemini-3.8-flash", None),
        ("ollama", "ollama/qwen3:8b", 0.55),
    ],
)
async def test_default_temperature(serve, wire, model, temperature):
    served = serve(wire, "Hi", model=model)
    await served.ask()
    assert (sampling(served.sent), served.notices) == ((temperature, None), [])


async def test_sampling_reaches_any_server(serve, wire):
    served = serve(wire, "Hi", model="own/maker/model", api=wire)
    await served.ask(temperature=0.3, top_p=0.9)
    assert sampling(served.sent) == (0.3, 0.9)


async def test_a_chosen_top_p_is_not_lost_to_the_default_temperature(serve):
    served = serve("anthropic", "Hi")  # this model takes one or the other
    await served.ask(top_p=0.9)
    assert (sampling(served.sent), served.notices) == ((None, 0.9), [])


@pytest.mark.parametrize(
    ("wire", "model"),
    [
        ("responses", "openai/gpt-5"),
        ("anthropic", "anthropic/claude-opus-5-5"),
    ],
)
async def test_a_dropped_setting_is_reported_once(serve, wire, model):
    served = serve(wire, "Hi", model=model)
    for _ in range(2):
        await served.ask(temperature=0.3)
    assert sampling(served.sent) == (None, None)
    assert served.notices == [f"{model} does not take temperature here, so that was left out."]


async def test_a_deprecated_model_is_reported_once(serve):
    served = serve("responses", "Hi", model="openai/gpt-5")
    for _ in range(2):
        await served.ask()
    assert sum("gpt-5 is deprecated" in event.text for event in served.events) == 1


async def test_a_server_that_refuses_temperature_is_not_sent_it_again(serve):
    served = serve("chat", Failure(400, "Unsupported parameter: 'temperature'"), "Hi")
    for _ in range(2):
        await served.ask()
    assert ["temperature" in body for body in served.server.requests] == [True, False, False]


@pytest.mark.parametrize(
    ("wire", "model", "expected"),
    [
        ("chat", "kodine/kodine-max", {"reasoning_effort": "high", "verbosity": "low", "seed": 7}),
        (
            "responses",
            "kodine/kodine-max",
            {
                "reasoning": {"effort": "high", "summary": "auto"},
                "text": {"verbosity": "low"},
                "seed": 7,
            },
        ),
        ("openrouter", None, {"reasoning": {"effort": "high"}, "verbosity": "low", "seed": 7}),
        (
            "anthropic",
            "anthropic/claude-opus-5-5",
            {"output_config": {"effort": "high"}, "seed": 7},
        ),
        ("anthropic", "kodine/kodine-max", {"output_config": {"effort": "high"}, "seed": 7}),
        (
            "ollama",
            None,
            {"think": "high", "options": {"num_ctx": 32768, "temperature": 0, "seed": 7}},
        ),
    ],
)
async def test_extra_options_reach_the_wire(serve, wire, model, expected):
    served = serve(wire, "Hi", model=model, api=wire)
    await served.ask(options={"reasoningEffort": "high", "textVerbosity": "low", "seed": 7})
    assert {key: served.sent.get(key) for key in expected} == expected
    assert len(served.notices) == (wire in ("anthropic", "ollama"))  # which have no verbosity


@pytest.mark.parametrize("model", ["google/gemini-3.8-flash", "kodine/kodine-max"])
async def test_extra_options_reach_gemini(serve, model):
    served = serve("google", "Hi", model=model, api="google")
    safety = [{"category": "HARM_CATEGORY_HARASSMENT", "threshold": "OFF"}]
    options = {"reasoningEffort": "high", "topK": 7, "safetySettings": safety}
    await served.ask(temperature=0.5, options=options)
    config = served.sent["generationConfig"]
    assert "HIGH" in config["thinkingConfig"].values()
    assert (config["topK"], config["temperature"]) == (7, 0.5)
    assert served.sent["safetySettings"] == safety


async def test_an_anthropic_thinking_budget(serve):
    served = serve("anthropic", "Hi")
    await served.ask(options={"thinking": {"type": "enabled", "budgetTokens": 2000}})
    assert served.sent["thinking"] == {
        "type": "enabled",
        "budget_tokens": 2000,
        "display": "summarized",
    }
    assert (sampling(served.sent), served.notices) == ((None, None), [])


async def test_an_unknown_effort_is_explained(serve):
    with pytest.raises(ModelError, match="reasoningEffort must be one of"):
        await serve("anthropic", "Hi").ask(options={"reasoningEffort": "heroic"})


async def test_the_output_limit_is_sent(serve, wire):
    limit = {"maker/model": {"limit": {"output": 4321}}}
    served = serve(wire, "Hi", model="own/maker/model", api=wire, models=limit)
    await served.ask()
    field = {"responses": "max_output_tokens", "google": "maxOutputTokens", "ollama": "num_predict"}
    assert f'"{field.get(wire, "max_tokens")}": 4321' in served.sent_text


async def test_openai_speaks_chat_when_told_to(serve):
    served = serve("chat", "Hi", model="openai/gpt-4.1", api="chat")
    assert (await served.ask()).text == "Hi"


async def test_the_key_and_headers_are_sent(serve, wire):
    served = serve(wire, "Hi", options={"apiKey": "my-key\n", "headers": {"X-Team": "blue"}})
    await served.ask()
    [headers] = served.server.headers
    assert headers["x-team"] == "blue"
    assert {"my-key", "Bearer my-key"} & set(headers.values())


async def test_another_providers_credentials_are_never_sent(serve, wire, monkeypatch):
    for maker in ("OPENAI", "ANTHROPIC", "GEMINI", "GOOGLE", "OPENROUTER"):
        for name in ("API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID"):
            monkeypatch.setenv(f"{maker}_{name}", "secret")
        monkeypatch.setenv(f"{maker}_CUSTOM_HEADERS", "X-Private: secret")
    served = serve(wire, "Hi", model="own/maker/model", api=wire)
    await served.ask()
    await served.models.context_window(served.settings, served.model)
    assert "secret" not in str([served.server.headers, served.server.lookups])
    assert not {"authorization", "x-api-key", "x-goog-api-key"} & served.server.headers[0].keys()


async def test_a_changed_key_applies_to_the_next_request(serve, monkeypatch):
    served = serve("responses", "Hi")
    for key in ("first", "second"):
        monkeypatch.setenv("OPENAI_API_KEY", key)
        await served.ask()
    assert [h["authorization"] for h in served.server.headers] == ["Bearer first", "Bearer second"]


async def test_a_key_that_cannot_be_a_header_is_refused_unquoted(serve):
    served = serve("chat", "Hi", options={"apiKey": "secret\nkey"})
    with pytest.raises(NoModelError, match="line break") as caught:
        await served.ask()
    assert "secret" not in str(caught.value)


async def test_ollama_is_told_the_window_and_not_to_cut(serve):
    served = serve("ollama", "Hi", models={"llama3.2": {"limit": {"context": 50_000}}})
    await served.ask()
    assert (served.sent["options"]["num_ctx"], served.sent["truncate"]) == (50_000, False)


@pytest.mark.parametrize("api", [None, "chat"])
@pytest.mark.parametrize(("tokens_read", "warnings"), [(4096, 1), (8000, 0)])
async def test_a_cut_prompt_on_ollamas_other_route_is_reported(serve, api, tokens_read, warnings):
    served = serve("chat", Reply("Hi", prompt_tokens=tokens_read), model="ollama/llama", api=api)
    for _ in range(2):
        await served.ask(UserMessage("word" * 9000))
    assert ["only 4,096 of about 9," in notice for notice in served.notices] == [True] * warnings
