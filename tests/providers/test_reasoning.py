"""Readable reasoning and effort, as they reach the strict servers."""

import re

import pytest

from kodine.errors import ModelError
from kodine.providers.model_levels import LEVELS
from providers.conftest import Served
from support.bedrock_server import BedrockServer
from support.scripted_model import Failure, Reply, in_turn

pytestmark = pytest.mark.anyio

UNVERIFIED = "Your organization must be verified to generate reasoning summaries."
ASKS_FOR_REASONING = (
    r'"(display": "summarized"|include_?[tT]houghts": true|summary": "|think": true)'
)
REASONING_MODELS = [
    ("anthropic", "anthropic/claude-sonnet-5-5"),
    ("google", "google/gemini-3.8-flash"),
    ("responses", "openai/gpt-6.2-sol"),
    ("ollama", "ollama/qwen3:8b"),
]


def asks_for_reasoning(served):
    return bool(re.search(ASKS_FOR_REASONING, served.sent_text))


def sent_level(served):
    found = re.search(r'(?i)(?:effort|thinking_?level|"think)": "(\w+)', served.sent_text)
    return found and found[1].lower()


@pytest.mark.parametrize(("wire", "model"), REASONING_MODELS)
async def test_readable_reasoning_is_asked_for_unless_the_user_declines(serve, wire, model):
    served = serve(wire, Reply("Hi", reasoning="Let me see."), model=model)
    assert (await served.ask()).reasoning == "Let me see."
    assert asks_for_reasoning(served)
    await served.ask(options={"reasoningSummary": False})
    assert not asks_for_reasoning(served)
    assert "reasoningSummary" not in served.sent_text
    assert served.notices == []


@pytest.mark.parametrize(
    ("wire", "model"),
    [
        ("anthropic", "anthropic/claude-haiku-4-5"),
        ("google", "google/gemini-2.0-flash"),
        ("responses", "openai/gpt-4.1"),
    ],
)
async def test_asking_does_not_make_a_model_reason(serve, wire, model):
    served = serve(wire, "Hi", model=model)
    await served.ask()
    assert not re.search("thinking|reasoning", served.sent_text)


async def test_the_users_own_fields_win(serve):
    claude = serve("anthropic", "Hi", model="anthropic/claude-sonnet-5-5")
    await claude.ask(options={"thinking": {"type": "adaptive", "display": "omitted"}})
    assert claude.sent["thinking"]["display"] == "omitted"
    gemini = serve("google", "Hi")
    await gemini.ask(options={"thinkingConfig": {"includeThoughts": False}})
    assert gemini.sent["generationConfig"]["thinkingConfig"] == {"includeThoughts": False}
    gpt = serve("responses", "Hi")
    await gpt.ask(options={"reasoningSummary": "detailed"})
    assert gpt.sent["reasoning"]["summary"] == "detailed"
    gateway = serve("openrouter", "Hi")
    await gateway.ask(options={"reasoningSummary": False})
    assert gateway.sent["reasoning"] == {"exclude": True}


@pytest.mark.parametrize("options", [{}, {"reasoningEffort": "high"}])
@pytest.mark.parametrize(
    ("wire", "refusal"),
    [
        ("responses", UNVERIFIED),
        ("anthropic", "thinking.adaptive.display: Extra inputs are not permitted"),
        ("google", "Thinking_config.include_thoughts is only enabled when thinking is enabled."),
    ],
)
async def test_a_refusal_to_show_reasoning_costs_no_turn(serve, wire, refusal, options):
    served = serve(wire, Failure(400, refusal), "Hi", model=dict(REASONING_MODELS)[wire])
    for _ in range(2):
        assert (await served.ask(options=options)).text == "Hi"
        assert not asks_for_reasoning(served)
        assert sent_level(served) == options.get("reasoningEffort")
    assert (len(served.server.requests), len(served.notices)) == (3, 1)


async def test_a_gateway_that_knows_no_adaptive_thinking_still_answers(serve):
    refusal = Failure(400, "thinking: Input tag 'adaptive' does not match any of the expected tags")
    served = serve("anthropic", refusal, "Hi", model="own/claude-sonnet-5-5", api="anthropic")
    await served.ask()
    assert ["thinking" in body for body in served.server.requests] == [True, False]


@pytest.mark.parametrize(
    ("wire", "model", "wanted", "sent"),
    [
        ("responses", "openai/gpt-6.2-sol", "minimal", "low"),
        ("responses", "openai/gpt-6.2-sol", "none", "low"),
        ("responses", "openai/gpt-6-luna", "minimal", "low"),
        ("responses", "openai/gpt-4.1", "high", None),
        ("chat", "local/o3", "max", "high"),
        ("chat", "local/grok-3-mini", "medium", "high"),
        ("chat", "moonshotai/kimi-k3", "none", "low"),
        ("chat", "mistral/mistral-medium-latest", "low", "high"),
        ("openrouter", "openrouter/anthropic/claude-opus-5.5", "none", "low"),
        ("anthropic", "anthropic/claude-sonnet-4-6", "xhigh", "max"),
        ("anthropic", "anthropic/claude-3-5-haiku-20241022", "high", None),
        ("openrouter", "openrouter/anthropic/claude-opus-4.1", "xhigh", "high"),
        ("google", "google/gemini-3.8-flash", "minimal", "low"),
        ("ollama", "ollama/gpt-oss:20b", "max", "high"),
        ("ollama", "ollama/no-tools", "high", None),
    ],
)
async def test_a_missing_level_becomes_the_nearest_and_is_told_once(
    serve, wire, model, wanted, sent
):
    served = serve(wire, "Hi", model=model)
    for _ in range(2):
        await served.ask(tools=(), options={"reasoningEffort": wanted})
    assert sent_level(served) == sent
    [notice] = served.notices
    assert (f"gets {sent}," if sent else "does not apply") in notice


@pytest.mark.parametrize(
    ("wire", "model", "option", "value"),
    [
        ("chat", None, "reasoning_effort", "medium"),
        ("openrouter", None, "reasoning", {"max_tokens": 2000}),
        ("responses", None, "reasoning", {"effort": "medium"}),
        ("anthropic", None, "thinking", {"type": "enabled", "budgetTokens": 2000}),
        ("google", "google/gemini-3.8-flash", "thinkingConfig", {"thinkingBudget": 2000}),
        ("ollama", None, "think", False),
    ],
)
async def test_an_option_that_wins_over_the_effort_is_named(serve, wire, model, option, value):
    served = serve(wire, "Hi", model=model)
    for _ in range(2):
        await served.ask(options={"reasoningEffort": "high", option: value})
    assert sent_level(served) != "high"
    [notice] = served.notices
    assert notice.startswith(f"The option {option} sets how")


async def test_an_effort_that_the_library_would_drop_is_named(models):
    with BedrockServer(in_turn("Hi")) as server:
        options = {"baseURL": server.base_url, "apiKey": "made-up", "region": "us-east-1"}
        model = "amazon-bedrock/us.amazon.nova-pro-v1:0"
        served = Served(models, server, model, {"options": options})
        await served.ask(options={"reasoningEffort": "high"})
    [notice] = served.notices
    assert "does not take reasoningEffort" in notice


async def test_kimi_is_told_in_its_own_way_not_to_reason(serve):
    served = serve("chat", "Hi", model="moonshotai/kimi-k2.6")
    await served.ask(options={"reasoningEffort": "none"})
    assert (served.sent["thinking"], sent_level(served)) == ({"type": "disabled"}, None)


@pytest.mark.parametrize(
    ("model", "refusal"),
    [
        ("local/gpt-9", "Unrecognized request argument supplied: reasoning_effort"),
        ("local/qwen3", "invalid reasoning value: 'minimal'"),
        ("local/llama3", '"llama3" does not support thinking'),
    ],
)
async def test_an_unknown_model_gets_the_level_until_it_refuses(serve, model, refusal):
    served = serve("chat", Failure(400, refusal), "Hi", model=model)
    await served.ask(options={"reasoningEffort": "minimal"})
    assert [body.get("reasoning_effort") for body in served.server.requests] == ["minimal", None]
    [notice] = served.notices
    assert "left out" in notice


@pytest.mark.parametrize(
    ("wire", "model"),
    [
        *REASONING_MODELS,
        ("anthropic", "anthropic/claude-opus-5-5"),
        ("anthropic", "anthropic/claude-haiku-4-5"),
        ("anthropic", "own/kimi-k2"),
        ("google", "google/gemini-2.5-pro"),
        ("responses", "openai/gpt-5"),
    ],
)
async def test_no_level_is_refused(serve, wire, model):
    served = serve(wire, "Hi", model=model, api=wire)
    for level in LEVELS:
        await served.ask(options={"reasoningEffort": level})
    assert len(served.server.requests) == len(LEVELS)


@pytest.mark.parametrize("options", [{}, {"reasoningEffort": "high"}])
async def test_reasoning_gives_way_to_tools_where_chat_completions_refuses_both(serve, options):
    served = serve("chat", "Fine.", model="gateway/gpt-6-luna")
    served.server.expect("tools_with_reasoning")
    for _ in range(2):
        assert (await served.ask(options=options)).text == "Fine."
        assert served.sent["reasoning_effort"] == "none" and served.sent["tools"]
    assert served.server.refused == ["tools_with_reasoning"]
    [notice] = served.notices
    assert "its reasoning is off. The Responses API allows both" in notice


async def test_a_model_that_always_reasons_is_sent_to_the_responses_api(serve):
    served = serve("chat", "Fine.", model="gateway/gpt-6.2-sol")
    served.server.expect("tools_with_reasoning", "effort")
    with pytest.raises(ModelError, match=r'Set provider\.gateway\.api to "responses"'):
        await served.ask()
    assert served.server.refused == ["tools_with_reasoning", "effort"]
