"""What OpenRouter and Bedrock send on to a model's maker, whose rules then apply.

Neither publishes its translation, so these change as little as they can. OpenRouter is known to
drop settings that a model lacks, so none is passed on.
"""

import json

from support.strict.rules import parts_of, split_data_url

_CACHE_MARK = {"type": "ephemeral"}


def chat_to_messages(body):
    system, messages = [], []
    for message in body["messages"]:
        blocks = [_claude_block(part) for part in parts_of(message.get("content"))]
        if message["role"] == "system":
            system += blocks
        elif message["role"] == "tool":
            result = {"type": "tool_result", "tool_use_id": message["tool_call_id"]}
            messages.append({"role": "user", "content": [result | {"content": blocks}]})
        else:
            thoughts = [
                {"type": "thinking", "signature": detail.get("signature")}
                for detail in message.get("reasoning_details", ())
            ]
            calls = [
                {"type": "tool_use", "id": call["id"], "name": name, "input": arguments}
                for call, name, arguments in _calls(message)
            ]
            messages.append({"role": message["role"], "content": thoughts + blocks + calls})
    tools = [
        {
            "name": tool["function"]["name"],
            "description": tool["function"].get("description"),
            "input_schema": tool["function"]["parameters"],
            "cache_control": tool.get("cache_control"),
        }
        for tool in body.get("tools", ())
    ]
    return {"system": system, "messages": messages, "tools": tools}


def chat_to_gemini(body):
    contents, role_before = [], None
    for message in body["messages"]:
        parts = [_gemini_part(part) for part in parts_of(message.get("content"))]
        if message["role"] == "tool":
            if role_before != "tool":
                contents.append({"role": "user", "parts": []})
            contents[-1]["parts"].append({"functionResponse": {"id": message["tool_call_id"]}})
        elif message["role"] != "system":
            signed = {d.get("id"): d.get("data") for d in message.get("reasoning_details", ())}
            for call, name, arguments in _calls(message):
                own = call.get("extra_content", {}).get("google", {}).get("thought_signature")
                made = {"functionCall": {"name": name, "args": arguments}}
                parts.append(made | {"thoughtSignature": signed.get(call["id"], own)})
            role = "model" if message["role"] == "assistant" else "user"
            contents.append({"role": role, "parts": parts})
        role_before = message["role"]
    declared = [
        {"name": tool["function"]["name"], "parametersJsonSchema": tool["function"]["parameters"]}
        for tool in body.get("tools", ())
    ]
    return {"contents": contents, "tools": [{"functionDeclarations": declared}]}


def converse_to_messages(body):
    messages = [
        {"role": message["role"], "content": _converse_blocks(message["content"])}
        for message in body["messages"]
    ]
    tools = _converse_blocks(body.get("toolConfig", {}).get("tools", ()))
    config = body.get("inferenceConfig", {})
    names = {"temperature": "temperature", "topP": "top_p", "maxTokens": "max_tokens"}
    settings = {names[name]: value for name, value in config.items() if name in names}
    settings |= body.get("additionalModelRequestFields", {})
    system = _converse_blocks(body.get("system", ()))
    return {"system": system, "messages": messages, "tools": tools, **settings}


def _calls(message):
    for call in message.get("tool_calls") or ():
        yield call, call["function"]["name"], json.loads(call["function"]["arguments"])


def _claude_block(part):
    if part["type"] != "image_url":
        return part
    media_type, data = split_data_url(part["image_url"]["url"])
    source = {"media_type": media_type, "data": data}
    return {"type": "image", "source": source, "cache_control": part.get("cache_control")}


def _gemini_part(part):
    if part["type"] != "image_url":
        return {"text": part["text"]}
    media_type, data = split_data_url(part["image_url"]["url"])
    return {"inlineData": {"mimeType": media_type, "data": data}}


def _converse_blocks(blocks):
    converted = []
    for block in blocks:
        [(kind, value)] = block.items()
        if kind == "cachePoint":
            converted[-1]["cache_control"] = _CACHE_MARK
        else:
            converted.append(_converse_block(kind, value))
    return converted


def _converse_block(kind, value):
    match kind:
        case "image":
            source = {"media_type": f"image/{value['format']}", "data": value["source"]["bytes"]}
            return {"type": "image", "source": source}
        case "reasoningContent":
            return {"type": "thinking", "signature": value["reasoningText"].get("signature")}
        case "toolUse":
            call = {"id": value["toolUseId"], "name": value["name"], "input": value["input"]}
            return {"type": "tool_use", **call}
        case "toolResult":
            result = {"type": "tool_result", "tool_use_id": value["toolUseId"]}
            result["is_error"] = value.get("status") == "error"
            return result | {"content": _converse_blocks(value["content"])}
        case "toolSpec":
            tool = {"name": value["name"], "description": value.get("description")}
            return tool | {"input_schema": value["inputSchema"]["json"]}
    return {"type": "text", "text": value if kind == "text" else json.dumps(value)}
