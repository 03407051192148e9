"""The four model APIs that the clients speak: how to read a request, and how to stream a reply."""

import json
import uuid
from dataclasses import dataclass

FINAL_TEXT = "Finished."


@dataclass(frozen=True)
class ToolCall:
    """A call for the model to make. Text in place of arguments is a script for Codex."""

    name: str
    arguments: dict | str


def results_in(value):
    """Every tool result in a request, in any of the formats."""
    if isinstance(value, list):
        for item in value:
            yield from results_in(item)
    elif isinstance(value, dict):
        kind = str(value.get("type"))
        is_result = kind == "tool_result" or kind.endswith("_call_output")
        if is_result or value.get("role") == "tool" or "functionResponse" in value:
            yield value
        else:
            yield from results_in(list(value.values()))


def text_of(value):
    """All the strings in a part of a request, one a line."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(text_of, value))
    return value if isinstance(value, str) else ""


def messages_in(body):
    """The conversation in a request."""
    return body.get("messages") or body.get("input") or body.get("contents") or []


def reply_to(path, body, call):
    """The events of a reply that makes `call`, or else ends the turn. None for an unknown route."""
    if path.endswith("/messages"):
        return _anthropic(body, call)
    if path.endswith("/responses"):
        return _openai_responses(body, call)
    if path.endswith("/chat/completions"):
        return _openai_chat(body, call)
    if path.endswith(":streamGenerateContent"):
        return _gemini(call)
    return None


def _anthropic(body, call):
    if call:
        block = {"type": "tool_use", "id": _new_id("toolu"), "name": call.name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": FINAL_TEXT}
    usage = {"input_tokens": 10, "output_tokens": 1}
    message = {"id": _new_id("msg"), "type": "message", "role": "assistant", "content": []}
    stop = {"stop_reason": "tool_use" if call else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"model": body["model"], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def _openai_responses(body, call):
    item = {"id": _new_id("item"), "status": "completed"}
    if call:
        item |= {"type": "custom_tool_call", "call_id": _new_id("call")}
        item |= {"name": call.name, "input": call.arguments}
    else:
        content = [{"type": "output_text", "text": FINAL_TEXT, "annotations": []}]
        item |= {"type": "message", "role": "assistant", "content": content}
    usage = {"input_tokens": 10, "output_tokens": 1, "total_tokens": 11}
    response = {"id": _new_id("resp"), "model": body["model"], "output": [item], "usage": usage}
    return [
        {"type": "response.created", "response": {"id": response["id"]}},
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": response},
    ]


def _openai_chat(body, call):
    message = {"role": "assistant", "content": None if call else FINAL_TEXT}
    if call:
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        tool_call = {"index": 0, "id": _new_id("call"), "type": "function", "function": function}
        message["tool_calls"] = [tool_call]
    choice = {"index": 0, "delta": message, "finish_reason": "tool_calls" if call else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 1, "total_tokens": 11}
    chunk = {"id": _new_id("chat"), "object": "chat.completion.chunk", "created": 1}
    return [chunk | {"model": body["model"], "choices": [choice], "usage": usage}]


def _gemini(call):
    part = {"text": FINAL_TEXT}
    if call:
        part = {"functionCall": {"name": call.name, "args": call.arguments}}
    candidate = {"index": 0, "finishReason": "STOP", "content": {"role": "model", "parts": [part]}}
    usage = {"promptTokenCount": 10, "candidatesTokenCount": 1, "totalTokenCount": 11}
    return [{"candidates": [candidate], "usageMetadata": usage}]


def _new_id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:20]}"
