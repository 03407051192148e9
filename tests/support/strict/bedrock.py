"""What Bedrock's Converse API refuses before the model sees the request."""

import re

from support.strict.rules import Rules

RULES = Rules()


def _blocks(sent, kind):
    for number, message in enumerate(sent.body["messages"]):
        for place, block in enumerate(message["content"]):
            if kind in block:
                yield f"messages.{number}.content.{place}", block[kind]


def _images(message):
    for block in message["content"]:
        inner = block.get("toolResult", {}).get("content", ())
        yield from (holder["image"] for holder in (block, *inner) if "image" in holder)


def _unless_matching(value, field, pattern):
    if len(value) > 64 or not re.fullmatch(pattern, value):
        yield (
            f"1 validation error detected: Value '{value}' at '{field}' failed to satisfy "
            f"constraint: Member must satisfy regular expression pattern: {pattern} and have "
            "length less than or equal to 64"
        )


@RULES.add
def tool_name(sent):
    """Source: `ToolName` in botocore's service model. Wording unverified."""
    for number, tool in enumerate(sent.body.get("toolConfig", {}).get("tools", ()), 1):
        if "toolSpec" in tool:
            field = f"toolConfig.tools.{number}.member.toolSpec.name"
            yield from _unless_matching(tool["toolSpec"]["name"], field, "[a-zA-Z0-9_-]+")
    for path, call in _blocks(sent, "toolUse"):
        yield from _unless_matching(call["name"], f"{path}.toolUse.name", "[a-zA-Z0-9_-]+")


@RULES.add
def call_id(sent):
    """Source: `ToolUseId` in botocore's service model. Wording unverified."""
    for path, call in _blocks(sent, "toolUse"):
        field = f"{path}.toolUse.toolUseId"
        yield from _unless_matching(call["toolUseId"], field, "[a-zA-Z0-9_.:-]+")


@RULES.add
def tools_missing(sent):
    """Source: langgenius/dify#17545."""
    if list(_blocks(sent, "toolUse")) and not sent.body.get("toolConfig"):
        yield (
            "The toolConfig field must be defined when using toolUse and toolResult content blocks."
        )


@RULES.add
def empty_content(sent):
    """Source: NousResearch/hermes-agent#55092; pydantic-ai's `bedrock.py` for white space."""
    for path, text in _blocks(sent, "text"):
        if not text.strip():
            yield f"The text field in the ContentBlock object at {path} is blank."


@RULES.add
def empty_error(sent):
    """Source: aws-samples/sample-multi-agent-orchestration-chat-on-agentcore#15."""
    for path, result in _blocks(sent, "toolResult"):
        if result.get("status") == "error" and not result["content"]:
            yield (
                f"The content field at {path}.toolResult cannot be empty when status value is "
                "error."
            )


@RULES.add
def image_count(sent):
    """Source: `Message.content` in botocore's service model. cline/cline#1844 has the words.

    That report counts the whole request. Some newer models take 100.
    """
    count = sum(len(list(_images(message))) for message in sent.body["messages"])
    if count > 20:
        yield f"too many images and documents: {count} + 0 > 20"
