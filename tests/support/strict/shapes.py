"""Turns each API's request into a chat-completions request, the one shape that scripts read.

In that shape a message's content is text, unless it holds an image. Signatures and cache marks
are left out.
"""

import json

from support.strict.gemini import declarations, field, images_in
from support.strict.rules import parts_of


def from_chat(body):
    messages = [
        message | {"content": _content(parts_of(message.get("content")))}
        for message in body["messages"]
    ]
    tools = [{"type": "function", "function": tool["function"]} for tool in body.get("tools", ())]
    effort = body.get("reasoning_effort") or body.get("reasoning", {}).get("effort")
    return _request(messages, tools, body | {"reasoning_effort": effort})


def from_messages(body):
    messages = _system([block["text"] for block in parts_of(body.get("system"))])
    for message in body["messages"]:
        blocks = parts_of(message["content"])
        for result in (block for block in blocks if block["type"] == "tool_result"):
            parts = _claude_parts(parts_of(result.get("content")))
            messages.append(_result(result["tool_use_id"], parts, result.get("is_error")))
        calls = [_call(b["id"], b["name"], b["input"]) for b in blocks if b["type"] == "tool_use"]
        messages += _message(message["role"], _claude_parts(blocks), calls)
    tools = [
        _tool(tool["name"], tool.get("description"), tool["input_schema"])
        for tool in body.get("tools", ())
    ]
    settings = {name: body.get(name) for name in ("temperature", "top_p", "max_tokens")}
    settings["tool_choice"] = body.get("tool_choice", {}).get("type")
    settings["reasoning_effort"] = body.get("output_config", {}).get("effort")
    return _request(messages, tools, settings)


def from_responses(body):
    messages = _system([body["instructions"]] if body.get("instructions") else [])
    for item in body["input"]:
        kind = item.get("type", "message")
        if kind == "message":
            messages += _message(item["role"], _responses_parts(item["content"]))
        elif kind == "function_call_output":
            messages.append(_result(item["call_id"], _responses_parts(item["output"])))
        elif kind == "function_call":
            if not messages or messages[-1]["role"] != "assistant":
                messages.append({"role": "assistant", "content": None})
            call = _call(item["call_id"], item["name"], json.loads(item["arguments"]))
            messages[-1].setdefault("tool_calls", []).append(call)
    tools = [
        _tool(tool["name"], tool.get("description"), tool["parameters"])
        for tool in body.get("tools", ())
    ]
    settings = {name: body.get(name) for name in ("temperature", "top_p", "tool_choice")}
    settings["max_tokens"] = body.get("max_output_tokens")
    settings["reasoning_effort"] = body.get("reasoning", {}).get("effort")
    return _request(messages, tools, settings)


def from_gemini(body):
    instructions = field(body, "systemInstruction", {}).get("parts", ())
    messages = _system([part["text"] for part in instructions])
    for content in body["contents"]:
        parts, calls = [], []
        for part in content["parts"]:
            images = [_image(field(data, "mimeType"), data["data"]) for data in images_in(part)]
            if result := field(part, "functionResponse"):
                response = result["response"]
                said = [_text(value) for value in response.values()]
                messages.append(_result(result.get("id"), said + images, "error" in response))
            elif call := field(part, "functionCall"):
                calls.append(_call(call.get("id"), call["name"], call.get("args", {})))
            elif not part.get("thought"):
                parts += [_text(part["text"])] if part.get("text") else images
        messages += _message("assistant" if content["role"] == "model" else "user", parts, calls)
    tools = [
        _tool(tool["name"], tool.get("description"), field(tool, "parametersJsonSchema"))
        for tool in declarations(body)
    ]
    config = field(body, "generationConfig", {})
    mode = field(field(body, "toolConfig", {}), "functionCallingConfig", {}).get("mode")
    level = field(field(config, "thinkingConfig", {}), "thinkingLevel")
    settings = {
        "reasoning_effort": level and level.lower(),
        "temperature": config.get("temperature"),
        "top_p": field(config, "topP"),
        "max_tokens": field(config, "maxOutputTokens"),
        "tool_choice": "none" if mode == "NONE" else None,
    }
    return _request(messages, tools, settings)


def from_ollama(body):
    messages = []
    for message in body["messages"]:
        parts = [_text(message["content"])] if message.get("content") else []
        parts += [_image("image/*", data) for data in message.get("images", ())]
        calls = [
            _call(call.get("id"), call["function"]["name"], call["function"]["arguments"])
            for call in message.get("tool_calls", ())
        ]
        if message["role"] == "tool":
            messages.append(_result(message.get("tool_call_id"), parts))
        else:
            messages += _message(message["role"], parts, calls)
    options = body.get("options", {})
    settings = {name: options.get(name) for name in ("temperature", "top_p")}
    settings["max_tokens"] = options.get("num_predict")
    if isinstance(body.get("think"), str):
        settings["reasoning_effort"] = body["think"]
    return _request(messages, body.get("tools"), settings)


def _claude_parts(blocks):
    parts = []
    for block in blocks:
        if block["type"] == "text":
            parts.append(_text(block["text"]))
        elif block["type"] == "image":
            parts.append(_image(block["source"]["media_type"], block["source"]["data"]))
    return parts


def _responses_parts(content):
    return [
        {"type": "image_url", "image_url": {"url": part["image_url"]}}
        if part["type"] == "input_image"
        else _text(part["text"])
        for part in parts_of(content)
    ]


def _request(messages, tools, settings):
    request = settings | {"messages": messages, "tools": tools or None}
    if request.get("tool_choice") == "auto":
        del request["tool_choice"]
    return {name: value for name, value in request.items() if value is not None}


def _system(texts):
    return [{"role": "system", "content": "\n\n".join(texts)}] if texts else []


def _message(role, parts, calls=()):
    if not parts and not calls:
        return []
    return [{"role": role, "content": _content(parts)} | ({"tool_calls": calls} if calls else {})]


def _result(call_id, parts, is_error=False):
    if is_error and parts:
        parts = [_text(f"Error: {parts[0].get('text', '')}"), *parts[1:]]
    return {"role": "tool", "tool_call_id": call_id, "content": _content(parts) or ""}


def _content(parts):
    if any(part["type"] != "text" for part in parts):
        return parts
    return "\n\n".join(part["text"] for part in parts) or None


def _text(value):
    return {"type": "text", "text": value if isinstance(value, str) else json.dumps(value)}


def _image(media_type, data):
    data = data.replace("-", "+").replace("_", "/")
    return {"type": "image_url", "image_url": {"url": f"data:{media_type};base64,{data}"}}


def _call(call_id, name, arguments):
    function = {"name": name, "arguments": json.dumps(arguments, ensure_ascii=False)}
    return {"id": call_id, "type": "function", "function": function}


def _tool(name, description, schema):
    function = {"name": name, "description": description, "parameters": schema}
    return {"type": "function", "function": function}
