"""Each rule of the strict servers refuses a request with its fault, and takes one without."""

import json
from copy import deepcopy
from functools import reduce
from operator import getitem

import httpx2
import pytest

from support.pictures import attached, picture
from support.scripted_model import Reply, ScriptedModel, in_turn
from support.services import APIS
from support.strict import bedrock, claude, dialects, gemini, ollama, openai
from support.strict.rules import Sent

PNG = attached(picture()).base64
CUT = PNG[:60]
TALL = attached(picture((1, 8001))).base64
WIDE = attached(picture((2001, 1))).base64
BMP = attached(picture(kind="BMP")).base64
SIGNATURE, FORGED = "c2lnbmVk", "Zm9yZ2Vk"
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
FUNCTION = {"name": "read", "parameters": SCHEMA}
MARK = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
ID = "call00001"
GONE = object()


def changed(body, changes):
    """A copy with new values at dotted paths. A callable stands for a value that is large."""
    body = json.loads(json.dumps(body))
    for path, value in changes.items():
        *way, last = (int(key) if key.isdigit() else key for key in path.split("."))
        holder = reduce(getitem, way, body)
        if value is GONE:
            del holder[last]
        else:
            holder[last] = value() if callable(value) else deepcopy(value)
    return body


def url(data):
    return f"data:image/png;base64,{data}"


def chat_image(data=PNG):
    return {"type": "image_url", "image_url": {"url": url(data)}}


def claude_image(data=PNG, media_type="image/png"):
    return {"type": "image", "source": {"media_type": media_type, "data": data}}


CALL = {"id": ID, "function": {"name": "read", "arguments": "{}"}}
CHAT = {
    "model": "gpt-5.5",
    "tools": [{"type": "function", "function": FUNCTION}],
    "messages": [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": None, "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": ID, "content": "Text."},
    ],
}
THINKING_CHAT = changed(CHAT, {"messages.1.reasoning_content": "Hm."})
RESPONSES = {
    "model": "gpt-6.2-sol",
    "store": False,
    "tools": [FUNCTION],
    "input": [
        {"role": "user", "content": [{"type": "input_image", "image_url": url(PNG)}]},
        {"type": "reasoning", "id": "rs_1", "encrypted_content": SIGNATURE},
        {"type": "function_call", "call_id": ID, "name": "read", "arguments": "{}"},
        {"type": "function_call_output", "call_id": ID, "output": "Text."},
    ],
}
TOOL_USE = {"type": "tool_use", "id": ID, "name": "read", "input": {}}
CLAUDE = {
    "model": "claude-sonnet-5-5",
    "max_tokens": 2000,
    "system": "Be brief.",
    "tools": [{"name": "read", "input_schema": SCHEMA}],
    "messages": [
        {"role": "user", "content": [claude_image()]},
        {"role": "assistant", "content": [{"type": "thinking", "signature": SIGNATURE}, TOOL_USE]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": ID, "content": "A"}]},
    ],
}
GEMINI = {
    "model": "gemini-3.8-flash",
    "tools": [{"functionDeclarations": [{"name": "read", "parametersJsonSchema": SCHEMA}]}],
    "contents": [
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": PNG}}]},
        {
            "role": "model",
            "parts": [{"functionCall": {"name": "read"}, "thoughtSignature": SIGNATURE}],
        },
        {"role": "user", "parts": [{"functionResponse": {"name": "read", "response": {}}}]},
    ],
}
OLLAMA = changed(CHAT, {"messages.1.tool_calls.0.function.arguments": {}})
CONVERSE_IMAGE = {"image": {"format": "png", "source": {"bytes": PNG}}}
CONVERSE = {
    "model": "us.anthropic.claude-sonnet-5-5",
    "toolConfig": {"tools": [{"toolSpec": {"name": "read", "inputSchema": {"json": SCHEMA}}}]},
    "messages": [
        {"role": "user", "content": [{"text": "Look."}]},
        {
            "role": "assistant",
            "content": [{"toolUse": {"toolUseId": ID, "name": "read", "input": {}}}],
        },
        {"role": "user", "content": [{"toolResult": {"toolUseId": ID, "content": []}}]},
    ],
}

SERVICES = {
    "chat": (openai.CHAT, CHAT),
    "responses": (openai.RESPONSES, RESPONSES),
    "claude": (claude.RULES, CLAUDE),
    "gemini": (gemini.RULES, GEMINI),
    "mistral": (dialects.MISTRAL, CHAT),
    "deepseek": (dialects.DEEPSEEK, THINKING_CHAT),
    "kimi": (dialects.KIMI, THINKING_CHAT),
    "ollama": (ollama.RULES, OLLAMA),
    "bedrock": (bedrock.RULES, CONVERSE),
}

FIRST = "messages.0.content"
PARAMETERS = "tools.0.function.parameters"
INLINE = "contents.0.parts.0.inlineData"
DECLARED = "tools.0.functionDeclarations"
HAIKU = {"model": "claude-haiku-4-5"}
BUDGET = {"type": "enabled", "budget_tokens": 1024}
FAULTS = {
    "chat": [
        ("image_unsupported", {FIRST: [chat_image(CUT)]}),
        ("image_unsupported", {FIRST: [chat_image(BMP)]}),
        ("image_count", {FIRST: [chat_image()] * 501}),
        ("image_role", {"messages.2.content": [chat_image()]}),
        ("tool_count", {"tools": CHAT["tools"] * 129}),
        ("tool_name", {"tools.0.function.name": "a.b"}),
        ("tool_name", {"tools.0.function.name": "a" * 65}),
        ("schema_top_level", {f"{PARAMETERS}.anyOf": []}),
        ("schema_array_items", {f"{PARAMETERS}.properties.path.type": ["string", "array"]}),
        ("call_id", {"messages.1.tool_calls.0.id": "a" * 41}),
        ("result_without_call", {"messages.1": GONE}),
        ("call_without_result", {"messages.2": GONE}),
        ("empty_content", {FIRST: None}),
        ("effort", {"reasoning_effort": "minimal"}),
        ("sampling", {"temperature": 0}),
        ("tools_with_reasoning", {"model": "gpt-6-luna"}),
        ("max_tokens", {"max_tokens": 9}),
    ],
    "responses": [
        ("image_unsupported", {"input.0.content.0.image_url": url(CUT)}),
        ("schema_top_level", {"tools.0.parameters.type": "string"}),
        ("effort", {"reasoning": {"effort": "minimal"}}),
        ("item_call_id", {"input.2.call_id": "a" * 65}),
        ("output_without_call", {"input.2": GONE}),
        ("call_without_output", {"input.3": GONE}),
        ("reasoning_not_stored", {"input.1.encrypted_content": None}),
        ("signature_invalid", {"input.1.encrypted_content": FORGED}),
        ("reasoning_alone", {"input.3": GONE, "input.2": GONE}),
    ],
    "claude": [
        ("request_too_large", {FIRST: lambda: [claude_image("A" * 2**22)] * 9}),
        ("image_format", {FIRST: [claude_image(BMP, "image/bmp")]}),
        ("image_bytes", {FIRST: lambda: [claude_image("A" * 6 * 2**20)]}),
        ("image_count", {FIRST: [claude_image()] * 101}),
        ("image_corrupt", {FIRST: [claude_image(CUT)]}),
        ("image_media_type", {FIRST: [claude_image(PNG, "image/jpeg")]}),
        ("image_size", {"messages.2.content.0.content": [claude_image(TALL)]}),
        ("image_size_among_many", {FIRST: [claude_image(WIDE)] * 21}),
        ("tool_name", {"tools.0.name": "a.b"}),
        ("tool_name_twice", {"tools": CLAUDE["tools"] * 2}),
        ("schema_invalid", {"tools.0.input_schema.properties.path.required": True}),
        ("schema_top_level", {"tools.0.input_schema.oneOf": [{}]}),
        ("argument_name", {"tools.0.input_schema.properties.$top": {}}),
        ("empty_content", {FIRST: ""}),
        ("call_id", {"messages.1.content.1.id": "functions.read:0"}),
        ("call_id_twice", {"messages.1.content.0": TOOL_USE}),
        ("result_without_call", {"messages.1": GONE}),
        ("call_without_result", {"messages.2.content": "Go on."}),
        ("ends_with_reply", {"messages.2": GONE, "messages.1.content": "So"}),
        ("cache_marks", {"system": [MARK] * 5}),
        ("signature_invalid", {"messages.1.content.0.signature": FORGED}),
        ("thinking_stale", {"system": "Plan."}),
        ("thinking_stale", {"tools.0.description": "Reads."}),
        ("thinking_stale", {FIRST: "Another start."}),
        ("thinking_missing", HAIKU | {"thinking": BUDGET, "messages.1.content.0": GONE}),
        ("thinking_type", {"thinking": BUDGET}),
        ("thinking_type", HAIKU | {"thinking": {"type": "adaptive"}}),
        ("thinking_budget", HAIKU | {"thinking": BUDGET, "max_tokens": 1024}),
        ("effort", {"output_config": {"effort": "minimal"}}),
        ("effort", HAIKU | {"output_config": {"effort": "low"}}),
        ("sampling", {"temperature": 1}),
        ("sampling", HAIKU | {"temperature": 0, "thinking": BUDGET}),
        ("sampling", HAIKU | {"temperature": 0, "top_p": 1}),
    ],
    "gemini": [
        ("image_format", {f"{INLINE}.mimeType": "image/gif"}),
        ("image_corrupt", {f"{INLINE}.data": CUT}),
        ("image_size", {f"{INLINE}.data": TALL}),
        ("tool_count", {DECLARED: [{"name": "read"}] * 513}),
        ("tool_name", {f"{DECLARED}.0.name": "1password_ls"}),
        ("argument_name", {f"{DECLARED}.0.parameters": {"properties": {"$top": {}}}}),
        ("schema_top_level", {f"{DECLARED}.0.parametersJsonSchema.type": "string"}),
        ("empty_content", {"contents": []}),
        ("call_order", {"contents.0": GONE}),
        ("result_count", {"contents.2.parts": [{"text": "Go on."}]}),
        ("signature_invalid", {"contents.1.parts.0.thoughtSignature": FORGED}),
        ("signature_missing", {"contents.1.parts.0.thoughtSignature": GONE}),
        ("effort", {"generationConfig": {"thinkingConfig": {"thinking_level": "MINIMAL"}}}),
    ],
    "mistral": [
        ("extra_field", {"messages.1.reasoning_content": "Hm."}),
        ("call_id", {"messages.1.tool_calls.0.id": "a", "messages.2.tool_call_id": "a"}),
        ("message_order", {"messages": [*CHAT["messages"], CHAT["messages"][0]]}),
        ("empty_content", {"messages.2": CHAT["messages"][0], "messages.1.tool_calls": GONE}),
        ("effort_level", {"model": "mistral-medium-latest", "reasoning_effort": "low"}),
        ("image_count", {FIRST: [chat_image()] * 9}),
    ],
    "deepseek": [
        ("image_any", {FIRST: [chat_image()]}),
        ("reasoning_missing", {"messages.1.reasoning_content": GONE}),
    ],
    "kimi": [
        ("reasoning_empty", {"messages.1.reasoning_content": ""}),
        ("effort", {"reasoning_effort": "none"}),
    ],
    "ollama": [
        ("content_type", {FIRST: [chat_image()]}),
        ("arguments_type", {"messages.1.tool_calls.0.function.arguments": "{}"}),
        ("schema_invalid", {f"{PARAMETERS}.properties.path.required": True}),
        ("effort", {"think": "xhigh"}),
        ("capability", {"model": "no-tools"}),
        ("capability", {"model": "no-tools", "tools": GONE, "think": True}),
        ("image_corrupt", {"messages.0.images": [CUT]}),
    ],
    "bedrock": [
        ("tool_name", {"toolConfig.tools.0.toolSpec.name": "a.b"}),
        ("call_id", {"messages.1.content.0.toolUse.toolUseId": "a|b"}),
        ("tools_missing", {"toolConfig": GONE}),
        ("empty_content", {f"{FIRST}.0.text": " "}),
        ("empty_error", {"messages.2.content.0.toolResult.status": "error"}),
        ("image_count", {FIRST: [CONVERSE_IMAGE] * 21}),
    ],
}


def refusing_rule(service, changes, headers=()):
    rules, usual = SERVICES[service]
    body = changed(usual, changes)
    signed = {SIGNATURE: {claude.conversation(CLAUDE, 1)}}
    refusal = rules.first_refusal(Sent(body, body["model"], dict(headers), signed))
    return refusal and refusal.rule


@pytest.mark.parametrize("service", SERVICES)
def test_each_rule_refuses_its_fault(service):
    assert refusing_rule(service, {}) is None
    refused = [refusing_rule(service, changes) for _, changes in FAULTS[service]]
    assert refused == [rule for rule, _ in FAULTS[service]]


def test_each_rule_has_a_fault_here_and_names_its_source():
    every_rule = {rule for rules, _ in SERVICES.values() for rule in rules}
    tried = {
        rule
        for service, (rules, _) in SERVICES.items()
        for rule in rules
        if rule.__name__ in dict(FAULTS[service])
    }
    assert every_rule == tried
    assert [r for r in every_rule if not r.__doc__.startswith(("Source: ", "Unverified"))] == []


def test_claude_drops_a_stale_block_only_if_asked_with_the_beta():
    binding = {"type": "adaptive", "block_binding": {"prefix_mismatch_behavior": "drop_block"}}
    changes = {"system": "Plan.", "thinking": binding}
    assert refusing_rule("claude", changes) == "thinking_stale"
    assert refusing_rule("claude", changes, {"anthropic-beta": claude.BINDING_BETA}) is None
    assert refusing_rule("claude", {"system": [MARK]}) is None
    assert refusing_rule("claude", {"system": "Plan."} | HAIKU) is None


def post(server, route, body):
    with httpx2.Client(trust_env=False) as client:
        return client.post(server.base_url + route, json=body)


@pytest.mark.parametrize(
    ("api", "route", "body", "rule", "start"),
    [
        (
            "openrouter-claude",
            "/chat/completions",
            changed(CHAT, {"model": "anthropic/claude-sonnet-5.5", FIRST: [chat_image(TALL)]}),
            "image_size",
            '{"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": ',
        ),
        (
            "openrouter-gemini",
            "/chat/completions",
            changed(CHAT, {"model": "google/gemini-3.8-flash"}),
            "signature_missing",
            '{"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": ',
        ),
        (
            "bedrock",
            "/model/us.anthropic.claude-sonnet-5-5/converse-stream",
            changed(CONVERSE, {"inferenceConfig": {"temperature": 0}}),
            "sampling",
            '{"message": "The model returned the following errors: `temperature`',
        ),
    ],
)
def test_a_gateway_passes_on_the_makers_refusal(api, route, body, rule, start):
    with APIS[api].server(in_turn(Reply("Hi"))) as server:
        server.expect(rule)
        response = post(server, route, body)
    assert (response.status_code, server.refused, server.accepted) == (400, [rule], [])
    assert response.text.startswith(start)


def test_a_refusal_that_was_not_expected_fails_the_test():
    with pytest.raises(AssertionError, match="sampling"), ScriptedModel(in_turn("Hi")) as server:
        server.expect("effort")
        post(server, "/chat/completions", changed(CHAT, {"temperature": 0}))
        assert post(server, "/chat/completions", CHAT).status_code == 200
