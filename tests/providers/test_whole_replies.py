"""Servers that answer a request for a stream with one whole reply."""

import json

import pytest

from kodine.errors import ModelError
from kodine.events import TextDelta
from support.scripted_model import Failure, Raw

pytestmark = pytest.mark.anyio

ARGUMENTS = {"path": "a.py"}
FUNCTION = {"name": "read_file", "arguments": json.dumps(ARGUMENTS)}
COMPLETION = {
    "choices": [
        {
            "message": {"content": "Hi", "tool_calls": [{"id": "c1", "function": FUNCTION}]},
            "finish_reason": "tool_calls",
        }
    ],
    "usage": {"prompt_tokens": 7, "completion_tokens": 3},
}
WHOLE_REPLIES = {
    "chat": COMPLETION,
    "responses": {
        "id": "resp_1",
        "object": "response",
        "created_at": 1,
        "model": "gpt-5",
        "status": "completed",
        "output": [
            {
                "type": "message",
                "id": "msg_1",
                "role": "assistant",
                "status": "completed",
                "content": [{"type": "output_text", "text": "Hi", "annotations": []}],
            },
            {"type": "function_call", "id": "fc_1", "call_id": "c1", **FUNCTION},
        ],
        "usage": {"input_tokens": 7, "output_tokens": 3, "total_tokens": 10},
    },
    "anthropic": {
        "id": "msg_1",
        "type": "message",
        "role": "assistant",
        "model": "claude-haiku-4-5",
        "content": [
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "c1", "name": "read_file", "input": ARGUMENTS},
        ],
        "stop_reason": "tool_use",
        "usage": {"input_tokens": 7, "output_tokens": 3},
    },
    "google": {
        "candidates": [
            {
                "content": {
                    "role": "model",
                    "parts": [
                        {"text": "Hi"},
                        {"functionCall": {"name": "read_file", "args": ARGUMENTS}},
                    ],
                },
                "finishReason": "STOP",
            }
        ],
        "usageMetadata": {"promptTokenCount": 7, "candidatesTokenCount": 3},
    },
    "ollama": {
        "message": {"content": "Hi", "tool_calls": [{"function": FUNCTION}]},
        "done": True,
        "prompt_eval_count": 7,
    },
}


def whole(body):
    """The scripted server sends a `Failure` as one JSON body, whatever its status."""
    return Failure(200, body)


@pytest.mark.parametrize("wire", WHOLE_REPLIES)
async def test_a_whole_reply_is_accepted(serve, wire):
    served = serve(wire, whole(WHOLE_REPLIES[wire]))
    reply = await served.ask()
    assert (reply.text, reply.usage.input_tokens, served.notices) == ("Hi", 7, [])
    assert [(call.name, call.arguments) for call in reply.calls] == [("read_file", ARGUMENTS)]
    assert [event.text for event in served.events if isinstance(event, TextDelta)] == ["Hi"]
    # Two of the SDKs need a second request the first time, and never again.
    first = len(served.server.requests)
    assert first == (2 if wire in ("responses", "anthropic") else 1)
    await served.ask()
    assert len(served.server.requests) == first + 1


async def test_a_whole_completion_may_be_indented_and_mislabelled(serve):
    calls = [{"function": FUNCTION}, {"function": {"name": "read_file", "arguments": ""}}]
    message = {"content": "<think>Hm</think>Hi", "tool_calls": calls}
    text = "\ufeff" + json.dumps({"choices": [{"message": message}]}, indent=2)
    served = serve("chat", Raw([text]))
    served.server.frame = lambda request, event: event
    reply = await served.ask()
    assert (reply.reasoning, reply.text, len(reply.calls)) == ("Hm", "Hi", 2)


async def test_a_whole_reply_keeps_its_finish_reason_and_its_errors(serve):
    too_long = {"choices": [{"message": {"content": "Half"}, "finish_reason": "length"}]}
    spent = {"error": {"code": "insufficient_quota", "message": "Pay"}}
    served = serve("chat", whole({"choices": []}), whole(too_long), whole(spent))
    assert (await served.ask()).finish == "length"
    assert "malformed" in served.notices[0]
    with pytest.raises(ModelError, match="used up"):
        await served.ask()
