"""What OpenAI and Azure OpenAI refuse, over chat completions and over Responses."""

import re

from support.strict.rules import Refusal, Rules, parts_of, picture, split_data_url, subschemas

CHAT = Rules()
RESPONSES = Rules()

# These levels are from pydantic-ai's `profiles/openai.py`. The first match holds.
_EFFORTS = {
    r"o\d": ("low", "medium", "high"),
    r"gpt-5(-mini|-nano)?$": ("minimal", "low", "medium", "high"),
    r"gpt-6\.\d-sol": ("low", "medium", "high", "xhigh", "max"),
    r"gpt-(5\.|6)": ("none", "low", "medium", "high", "xhigh", "max"),
}


def error_body(refusal):
    error = {"message": refusal.message, "type": "invalid_request_error"}
    return {"error": error | {"param": refusal.param, "code": refusal.code}}


def reasons(sent):
    """Whether the model reasons in this request."""
    default = "none" if re.match(r"gpt-5\.[1-4]", sent.model) else "medium"
    return bool(_levels(sent)) and (_effort(sent) or default) != "none"


def image_urls(sent):
    for item in sent.body.get("messages") or sent.body.get("input", ()):
        for part in parts_of(item.get("content") or item.get("output")):
            if part["type"] == "image_url":
                yield part["image_url"]["url"]
            elif part["type"] == "input_image":
                yield part["image_url"]


def calls_of(sent):
    """Each call of a chat request, with its place."""
    for number, message in enumerate(sent.body["messages"]):
        for place, call in enumerate(message.get("tool_calls") or ()):
            yield f"messages[{number}].tool_calls[{place}]", call


def _both(rule):
    return CHAT.add(RESPONSES.add(rule))


def _levels(sent):
    return next((levels for name, levels in _EFFORTS.items() if re.match(name, sent.model)), ())


def _effort(sent):
    return sent.body.get("reasoning_effort") or (sent.body.get("reasoning") or {}).get("effort")


def _functions(sent):
    for number, tool in enumerate(sent.body.get("tools", ())):
        if "function" in tool:
            yield f"tools[{number}].function", tool["function"]
        else:
            yield f"tools[{number}]", tool


def _items(sent, kind):
    return [item for item in sent.body["input"] if item.get("type") == kind]


def _too_long(param, text, limit):
    message = (
        f"Invalid '{param}': string too long. Expected a string with maximum length {limit}, "
        f"but got a string with length {len(text)} instead."
    )
    return Refusal(message, code="string_above_max_length", param=param)


def _invalid_schema(path, function, fault):
    message = f"Invalid schema for function '{function['name']}': {fault}"
    return Refusal(message, code="invalid_function_parameters", param=f"{path}.parameters")


@_both
def image_unsupported(sent):
    """Source: CosmosShadow/gptpdf#6. It covers the format, the bytes and corrupt data."""
    formats = ["png", "jpeg", "gif", "webp"]
    for url in image_urls(sent):
        _, data = split_data_url(url)
        found = len(data) * 3 // 4 <= 20 * 2**20 and picture(data)
        if not found or found.media_type.removeprefix("image/") not in formats:
            yield (
                "You uploaded an unsupported image. Please make sure your image is below 20 MB in "
                f"size and is of one the following formats: {formats}."
            )


@_both
def image_count(sent):
    """Source: pi-mono's `image-limits.test.ts`. Wording unverified."""
    if len(list(image_urls(sent))) > 500:
        yield "Exceeded maximum number of images (500) allowed in the request."


@CHAT.add
def image_role(sent):
    """Source: openai/openai-node#1030."""
    for number, message in enumerate(sent.body["messages"]):
        kinds = [part["type"] for part in parts_of(message.get("content"))]
        if "image_url" in kinds and message["role"] != "user":
            yield (
                f"Invalid 'messages[{number}]'. Image URLs are only allowed for messages with role "
                f"'user', but this message with role '{message['role']}' contains an image URL."
            )


@CHAT.add
def tool_count(sent):
    """Source: vishalmysore/Tools4AI#16. No source gives a limit for Responses."""
    if (count := len(sent.body.get("tools", ()))) > 128:
        message = (
            "Invalid 'tools': array too long. Expected an array with maximum length 128, "
            f"but got an array with length {count} instead."
        )
        yield Refusal(message, code="array_above_max_length", param="tools")


@_both
def tool_name(sent):
    """Source: the SDK's `FunctionDefinition.name`. Wording unverified."""
    for path, function in _functions(sent):
        if len(function["name"]) > 64:
            yield _too_long(f"{path}.name", function["name"], 64)
        if not re.fullmatch(r"[a-zA-Z0-9_-]+", function["name"]):
            message = (
                f"Invalid '{path}.name': string does not match pattern. "
                "Expected a string that matches the pattern '^[a-zA-Z0-9_-]+$'."
            )
            yield Refusal(message, code="invalid_value", param=f"{path}.name")


@_both
def schema_top_level(sent):
    """Source: nspady/google-calendar-mcp#39."""
    for path, function in _functions(sent):
        schema = function.get("parameters") or {"type": "object"}
        is_union = schema.keys() & {"oneOf", "anyOf", "allOf", "enum", "not"}
        if is_union or schema.get("type") != "object":
            fault = (
                "schema must have type 'object' and not have "
                "'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level."
            )
            yield _invalid_schema(path, function, fault)


@_both
def schema_array_items(sent):
    """Source: streamnative/streamnative-mcp-server#26; PrefectHQ/fastmcp#2464."""
    for path, function in _functions(sent):
        for keys, schema in subschemas(function.get("parameters")):
            if "array" in str(schema.get("type")) and "items" not in schema:
                fault = f"In context={keys}, array schema missing items."
                yield _invalid_schema(path, function, fault)


@CHAT.add
def call_id(sent):
    """Source: earendil-works/pi#198."""
    for path, call in calls_of(sent):
        if len(call["id"]) > 40:
            yield _too_long(f"{path}.id", call["id"], 40)


@CHAT.add
def result_without_call(sent):
    """Source: FoundationAgents/OpenManus#744."""
    called = []
    for message in sent.body["messages"]:
        if message["role"] != "tool":
            called = [call["id"] for call in message.get("tool_calls") or ()]
        elif message["tool_call_id"] not in called:
            yield (
                "Messages with role 'tool' must be a response to a preceding message with "
                "'tool_calls'"
            )


@CHAT.add
def call_without_result(sent):
    """Source: BerriAI/litellm#10083."""
    waiting = []
    for message in [*sent.body["messages"], {"role": "end"}]:
        if message["role"] == "tool":
            waiting = [id for id in waiting if id != message["tool_call_id"]]
            continue
        if waiting:
            yield (
                "An assistant message with 'tool_calls' must be followed by tool messages "
                "responding to each 'tool_call_id'. The following tool_call_ids did not have "
                f"response messages: {', '.join(waiting)}"
            )
        waiting = [call["id"] for call in message.get("tool_calls") or ()]


@CHAT.add
def empty_content(sent):
    """Source: the SDK's `ChatCompletionAssistantMessageParam.content`. Wording unverified."""
    for number, message in enumerate(sent.body["messages"]):
        if message.get("content") is None and not message.get("tool_calls"):
            text = "Invalid value for 'content': expected a string, got null."
            yield Refusal(text, param=f"messages.[{number}].content")


@_both
def effort(sent):
    """Source: pydantic-ai's `profiles/openai.py`. Wording unverified."""
    level, levels = _effort(sent), _levels(sent)
    if level and levels and level not in levels:
        message = (
            f"Unsupported value: '{level}' is not supported with the '{sent.model}' model. "
            f"Supported values are: {', '.join(map(repr, levels))}."
        )
        param = "reasoning.effort" if "input" in sent.body else "reasoning_effort"
        yield Refusal(message, code="unsupported_value", param=param)


@_both
def sampling(sent):
    """Source: pydantic-ai's `profiles/openai.py`; ai-christianson/RA.Aid#70 has the words."""
    for name in ("temperature", "top_p"):
        if reasons(sent) and sent.body.get(name, 1) != 1:
            message = f"Unsupported parameter: '{name}' is not supported with this model."
            yield Refusal(message, code="unsupported_parameter", param=name)


@CHAT.add
def tools_with_reasoning(sent):
    """Source: `openai_chat_function_tools_require_reasoning_off` in pydantic-ai's profiles."""
    if sent.body.get("tools") and reasons(sent) and re.match(r"gpt-(5\.[46]|6)", sent.model):
        message = (
            f"Function tools with reasoning_effort are not supported for {sent.model} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'."
        )
        yield Refusal(message, param="reasoning_effort")


@CHAT.add
def max_tokens(sent):
    """Source: the SDK's note on `max_tokens`, which names the o-series. Wording unverified."""
    if "max_tokens" in sent.body and _levels(sent):
        message = (
            "Unsupported parameter: 'max_tokens' is not supported with this model. "
            "Use 'max_completion_tokens' instead."
        )
        yield Refusal(message, code="unsupported_parameter", param="max_tokens")


@RESPONSES.add
def item_call_id(sent):
    """Source: router-for-me/CLIProxyAPIPlus#430."""
    for number, item in enumerate(sent.body["input"]):
        if len(item.get("call_id", "")) > 64:
            yield _too_long(f"input[{number}].call_id", item["call_id"], 64)


@RESPONSES.add
def output_without_call(sent):
    """Source: continuedev/continue#10092."""
    called = {item["call_id"] for item in _items(sent, "function_call")}
    for item in _items(sent, "function_call_output"):
        if item["call_id"] not in called:
            message = f"No tool call found for function call output with call_id {item['call_id']}."
            yield Refusal(message, param="input")


@RESPONSES.add
def call_without_output(sent):
    """Source: lace-ai/gai#49."""
    answered = {item["call_id"] for item in _items(sent, "function_call_output")}
    for item in _items(sent, "function_call"):
        if item["call_id"] not in answered:
            message = f"No tool output found for function call {item['call_id']}."
            yield Refusal(message, param="input")


@RESPONSES.add
def reasoning_not_stored(sent):
    """Source: vercel/ai#7543; can1357/oh-my-pi#41 has the status."""
    for item in _items(sent, "reasoning"):
        if sent.body.get("store") is False and not item.get("encrypted_content"):
            message = (
                f"Item with id '{item.get('id')}' not found. Items are not persisted when `store` "
                "is set to false. Try again with `store` set to true, or remove this item from "
                "your input."
            )
            yield Refusal(message, 404, param="input")


@RESPONSES.add
def signature_invalid(sent):
    """Source: openai/codex#8145."""
    for item in _items(sent, "reasoning"):
        if (content := item.get("encrypted_content")) and content not in sent.signed:
            message = f"The encrypted content {content[:4]}...{content[-4:]} could not be verified."
            yield Refusal(message, code="invalid_encrypted_content")


@RESPONSES.add
def reasoning_alone(sent):
    """Source: openai/openai-agents-python#1611."""
    items = sent.body["input"]
    for item, following in zip(items, [*items[1:], {"role": "user"}], strict=True):
        if item.get("type") == "reasoning" and following.get("role") == "user":
            message = (
                f"Item '{item.get('id')}' of type 'reasoning' was provided without its required "
                "following item."
            )
            yield Refusal(message, param="input")
