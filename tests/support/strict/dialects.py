"""What Mistral, DeepSeek and Kimi refuse, where their chat completions differ from OpenAI's."""

import re
from itertools import pairwise

from support.strict import openai
from support.strict.rules import Refusal, Rules, parts_of

_SHARED = (openai.tool_name, openai.result_without_call, openai.call_without_result)
MISTRAL, DEEPSEEK, KIMI = Rules(_SHARED), Rules(_SHARED), Rules(_SHARED)


def mistral_error_body(refusal):
    message = refusal.message
    if refusal.status == 422:
        fault = {"type": "extra_forbidden", "loc": refusal.param.split("."), "msg": message}
        message = {"detail": [fault]}
    kinds = {"3230": "invalid_request_message_order", "3280": "invalid_function_call"}
    kind = kinds.get(refusal.code, "invalid_request_error")
    return {"object": "error", "message": message, "type": kind, "code": refusal.code}


def _calls_without_reasoning(sent):
    """The number of each message that makes calls in thinking mode and shows no reasoning."""
    if sent.body.get("thinking", {}).get("type") == "disabled":
        return
    for number, message in enumerate(sent.body["messages"]):
        if message.get("tool_calls") and not message.get("reasoning_content"):
            yield number


@MISTRAL.add
def extra_field(sent):
    """Source: charmbracelet/crush#1590; editor-code-assistant/eca#231."""
    places = ["body.max_completion_tokens"] if "max_completion_tokens" in sent.body else []
    for number, message in enumerate(sent.body["messages"]):
        extra = message.keys() - {"role", "content", "tool_calls", "tool_call_id", "name", "prefix"}
        places += [f"body.messages.{number}.{message['role']}.{name}" for name in sorted(extra)]
    for place in places:
        yield Refusal("Extra inputs are not permitted", 422, param=place)


@MISTRAL.add
def call_id(sent):
    """Source: nearai/ironclaw#1241."""
    for _, call in openai.calls_of(sent):
        if not re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]):
            text = f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9."
            yield Refusal(text, code="3280")


@MISTRAL.add
def message_order(sent):
    """Source: datapizza-labs/datapizza-ai#98; 0xPlaygrounds/rig#1130.

    pydantic-ai's `mistral.py` says that only self-hosted servers still refuse the first.
    """
    roles = [message["role"] for message in sent.body["messages"]]
    if ("tool", "user") in pairwise(roles):
        yield Refusal("Unexpected role 'user' after role 'tool'", code="3230")
    if roles[-1] == "assistant":
        text = (
            "Expected last role User or Tool (or Assistant with prefix True) for serving but got "
            "assistant"
        )
        yield Refusal(text, code="3230")


@MISTRAL.add
def empty_content(sent):
    """Source: pydantic-ai's `mistral.py`. Wording unverified."""
    for message in sent.body["messages"]:
        is_empty = not message.get("content") and not message.get("tool_calls")
        if is_empty and message["role"] == "assistant":
            yield "Assistant message must have either content or tool_calls, but not none."


@MISTRAL.add
def effort_level(sent):
    """Source: pydantic-ai's `providers/mistral.py`. Wording unverified."""
    level = sent.body.get("reasoning_effort", "none")
    if re.fullmatch(r"mistral-(small|medium)-latest", sent.model) and level not in ("none", "high"):
        yield f"reasoning_effort '{level}' is not supported for this model"


@MISTRAL.add
def image_count(sent):
    """Source: earendil-works/pi#120. Some newer models take 20."""
    if len(list(openai.image_urls(sent))) > 8:
        yield Refusal("Total number of images exceeds the maximum allowed of 8.", code="3051")


@DEEPSEEK.add
def image_any(sent):
    """Source: nesquena/hermes-webui#2297."""
    for number, message in enumerate(sent.body["messages"]):
        if any(part["type"] == "image_url" for part in parts_of(message.get("content"))):
            yield (
                f"Failed to deserialize the JSON body into the target type: messages[{number}]: "
                "unknown variant `image_url`, expected `text`"
            )


@DEEPSEEK.add
def reasoning_missing(sent):
    """Source: pydantic-ai's `providers/deepseek.py`; mnfst/modelparams.dev#29 has the words."""
    if sent.model != "deepseek-chat" and list(_calls_without_reasoning(sent)):
        yield "The `reasoning_content` in the thinking mode must be passed back to the API."


@KIMI.add
def reasoning_empty(sent):
    """Source: charmbracelet/crush#2696."""
    for number in _calls_without_reasoning(sent):
        yield (
            "thinking is enabled but reasoning_content is missing in assistant tool call message "
            f"at index {number}"
        )


@KIMI.add
def effort(sent):
    """Source: pydantic-ai's `providers/moonshotai.py`. Wording unverified."""
    if sent.body.get("reasoning_effort") == "none":
        yield "Invalid request: reasoning_effort 'none' is not supported for this model"
