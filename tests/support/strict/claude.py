"""What Claude refuses. Gateways and Bedrock translate to the Messages API and pass these on."""

import hashlib
import json
import re

from support.strict.rules import Refusal, Rules, is_json_schema, parts_of, picture

RULES = Rules()
MEDIA_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
BINDING_BETA = "thinking-binding-controls-2026-08-01"

# These families are from pydantic-ai's `profiles/anthropic.py`.
_BINDS_THINKING = r"claude-\w+-5[-.]5|claude-(fable|mythos)-5[-.][12]"
_ADAPTIVE_ONLY = r"claude-opus-4[-.][78]|claude-[a-z]+-5"
_BUDGET_ONLY = r"claude-\w+-4[-.]5"
_LACKS_XHIGH = r"claude-\w+-4[-.]6"


def error_body(refusal):
    kind = refusal.code or "invalid_request_error"
    return {"type": "error", "error": {"type": kind, "message": refusal.message}}


def thinks(sent):
    """Whether the reply starts with a signed thinking block."""
    default = "adaptive" if re.search(_BINDS_THINKING, sent.model) else "disabled"
    return _thinking(sent).get("type", default) in ("adaptive", "enabled")


def conversation(body, end=None):
    """A digest of what a thinking block is bound to: system prompt, tools and earlier messages.

    Cache marks and other thinking blocks do not count. No source says whether the service counts
    the latter, so this takes the lenient reading.
    """
    earlier = [
        (message["role"], _bare(block))
        for message in body["messages"][:end]
        for block in parts_of(message["content"])
        if block["type"] not in ("thinking", "redacted_thinking")
    ]
    system = [block["text"] for block in parts_of(body.get("system"))]
    bound = [system, [_bare(tool) for tool in body.get("tools", ())], earlier]
    return hashlib.sha256(json.dumps(bound, sort_keys=True).encode()).hexdigest()


def stale_blocks(sent):
    """The place of each thinking block that was made in another conversation."""
    if not re.search(_BINDS_THINKING, sent.model):
        return
    for number, message in enumerate(sent.body["messages"]):
        for place, block in enumerate(parts_of(message["content"])):
            made_in = block["type"] == "thinking" and sent.signed.get(block.get("signature"))
            if made_in and conversation(sent.body, number) not in made_in:
                yield f"messages.{number}.content.{place}"


def _bare(block):
    bare = {key: value for key, value in block.items() if key != "cache_control"}
    if block.get("type") == "tool_result":
        bare["content"] = [_bare(inner) for inner in parts_of(block.get("content"))]
    return bare


def _thinking(sent):
    return sent.body.get("thinking") or {}


def _blocks(sent, kind):
    """Each block of a type with its place, those inside results included."""
    for number, message in enumerate(sent.body["messages"]):
        for place, block in enumerate(parts_of(message["content"])):
            path = f"messages.{number}.content.{place}"
            if block["type"] == kind:
                yield path, block
            elif block["type"] == "tool_result" and isinstance(block.get("content"), list):
                for depth, inner in enumerate(block["content"]):
                    if inner["type"] == kind:
                        yield f"{path}.tool_result.content.{depth}", inner


def _images(sent):
    return [
        (f"{path}.image.source.base64", block["source"]) for path, block in _blocks(sent, "image")
    ]


def _turns(sent):
    """The messages as (number, role, blocks). The service joins neighbours of one role."""
    turns = []
    for number, message in enumerate(sent.body["messages"]):
        if not turns or turns[-1][1] != message["role"]:
            turns.append((number, message["role"], []))
        turns[-1][2].extend(parts_of(message["content"]))
    return turns


def _schemas(sent):
    for number, tool in enumerate(sent.body.get("tools", ())):
        yield f"tools.{number}.custom.input_schema", tool["input_schema"]


@RULES.add
def request_too_large(sent):
    """Source: 32 MB, in pi-mono's `image-limits.test.ts`. Wording unverified."""
    if sum(len(source["data"]) for _, source in _images(sent)) > 32 * 2**20:
        yield Refusal("Request exceeds the maximum size", 413, "request_too_large")


@RULES.add
def image_format(sent):
    """Source: the SDK's `Base64ImageSourceParam`; anthropics/claude-code#400."""
    for path, source in _images(sent):
        if source["media_type"] not in MEDIA_TYPES:
            yield (
                f"{path}.media_type: Input should be "
                "'image/jpeg', 'image/png', 'image/gif' or 'image/webp'"
            )


@RULES.add
def image_bytes(sent):
    """Source: pi-mono's `image-limits.test.ts`. The words are those that Bedrock passes on.

    can1357/oh-my-pi#10633 reports 10 MB on Anthropic's own API. This keeps the lower figure.
    """
    for path, source in _images(sent):
        if (size := len(source["data"])) > 5 * 2**20:
            yield f"{path}: image exceeds 5 MB maximum: {size} bytes > 5242880 bytes"


@RULES.add
def image_count(sent):
    """Source: anthropics/claude-code#19822."""
    if (count := len(_images(sent))) > 100:
        yield f"Too much media: 0 document pages + {count} images > 100"


@RULES.add
def image_corrupt(sent):
    """Source: anthropics/claude-code#44735."""
    if not all(picture(source["data"]) for _, source in _images(sent)):
        yield "Could not process image"


@RULES.add
def image_media_type(sent):
    """Source: anthropics/claude-code#12041."""
    for path, source in _images(sent):
        if picture(source["data"]).media_type != (declared := source["media_type"]):
            yield f"{path}.data: Image does not match the provided media type {declared}"


@RULES.add
def image_size(sent):
    """Source: anthropics/claude-code#4778."""
    for path, source in _images(sent):
        if picture(source["data"]).longest_side > 8000:
            yield (
                f"{path}.data: At least one of the image dimensions exceed max allowed size: "
                "8000 pixels"
            )


@RULES.add
def image_size_among_many(sent):
    """Source: Anthropic's vision guide, as charmbracelet/crush#3810 quotes it."""
    images = _images(sent)
    for path, source in images:
        if len(images) > 20 and picture(source["data"]).longest_side > 2000:
            yield (
                f"{path}.data: At least one of the image dimensions exceed max allowed size for "
                "many-image requests: 2000 pixels"
            )


@RULES.add
def tool_name(sent):
    """Source: home-assistant/core#147760."""
    for number, tool in enumerate(sent.body.get("tools", ())):
        if not re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]):
            pattern = "^[a-zA-Z0-9_-]{1,128}$"
            yield f"tools.{number}.custom.name: String should match pattern '{pattern}'"


@RULES.add
def tool_name_twice(sent):
    """Source: eclipse-theia/theia#16122."""
    names = [tool["name"] for tool in sent.body.get("tools", ())]
    if len(set(names)) < len(names):
        yield "tools: Tool names must be unique."


@RULES.add
def schema_invalid(sent):
    """Source: anthropics/claude-code#63673."""
    for path, schema in _schemas(sent):
        if not is_json_schema(schema):
            yield (
                f"{path}: JSON schema is invalid. It must match JSON Schema draft 2020-12 "
                "(https://json-schema.org/draft/2020-12)."
            )


@RULES.add
def schema_top_level(sent):
    """Source: nspady/google-calendar-mcp#39."""
    for path, schema in _schemas(sent):
        if schema.keys() & {"oneOf", "allOf", "anyOf"}:
            yield f"{path}: input_schema does not support oneOf, allOf, or anyOf at the top level"


@RULES.add
def argument_name(sent):
    """Source: anthropics/claude-code#4668. No source says that nested names are checked."""
    pattern = "^[a-zA-Z0-9_.-]{1,64}$"
    for path, schema in _schemas(sent):
        if not all(re.fullmatch(pattern, name) for name in schema.get("properties", ())):
            yield f"{path}.properties: Property keys should match pattern '{pattern}'"


@RULES.add
def empty_content(sent):
    """Source: anthropics/claude-code#62396."""
    has_empty_message = not all(message["content"] for message in sent.body["messages"])
    if has_empty_message or not all(block["text"] for _, block in _blocks(sent, "text")):
        yield "messages: text content blocks must be non-empty"


@RULES.add
def call_id(sent):
    """Source: continuedev/continue#10416."""
    for path, block in _blocks(sent, "tool_use"):
        if not re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]):
            yield f"{path}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'"


@RULES.add
def call_id_twice(sent):
    """Source: anomalyco/opencode#1150."""
    seen = set()
    for path, block in _blocks(sent, "tool_use"):
        if block["id"] in seen:
            yield f"{path}: `tool_use` ids must be unique"
        seen.add(block["id"])


@RULES.add
def result_without_call(sent):
    """Source: anthropics/claude-code#18947."""
    called = []
    for number, _, blocks in _turns(sent):
        for place, block in enumerate(blocks):
            if block["type"] == "tool_result" and block["tool_use_id"] not in called:
                yield (
                    f"messages.{number}.content.{place}: unexpected `tool_use_id` found in "
                    f"`tool_result` blocks: {block['tool_use_id']}. Each `tool_result` block must "
                    "have a corresponding `tool_use` block in the previous message."
                )
        called = [block["id"] for block in blocks if block["type"] == "tool_use"]


@RULES.add
def call_without_result(sent):
    """Source: anthropics/claude-code#8210."""
    turns = _turns(sent)
    for (number, _, blocks), (_, _, after) in zip(turns, [*turns[1:], (0, "", [])], strict=True):
        called = [block["id"] for block in blocks if block["type"] == "tool_use"]
        answered = [block.get("tool_use_id") for block in after[: len(called)]]
        if missing := [id for id in called if id not in answered]:
            yield (
                f"messages.{number}: `tool_use` ids were found without `tool_result` blocks "
                f"immediately after: {', '.join(missing)}. Each `tool_use` block must have a "
                "corresponding `tool_result` block in the next message."
            )


@RULES.add
def ends_with_reply(sent):
    """Source: ericc-ch/copilot-api#261, which says that the 4.5 models still take it."""
    if sent.body["messages"][-1]["role"] == "assistant" and not re.search(_BUDGET_ONLY, sent.model):
        yield (
            "This model does not support assistant message prefill. "
            "The conversation must end with a user message."
        )


@RULES.add
def cache_marks(sent):
    """Source: hotovo/aider-desk#513."""
    blocks = [sent.body, *sent.body.get("tools", ()), *parts_of(sent.body.get("system"))]
    for kind in ("text", "image", "tool_use", "tool_result"):
        blocks += [block for _, block in _blocks(sent, kind)]
    if (count := sum(bool(block.get("cache_control")) for block in blocks)) > 4:
        yield f"A maximum of 4 blocks with cache_control may be provided. Found {count}."


@RULES.add
def signature_invalid(sent):
    """Source: anthropics/anthropic-sdk-python#1598."""
    for path, block in _blocks(sent, "thinking"):
        if block.get("signature") not in sent.signed:
            yield f"{path}: Invalid `signature` in `thinking` block"


@RULES.add
def thinking_stale(sent):
    """Source: pydantic-ai's `_thinking_binding.py`; anomalyco/opencode#48637 has the words."""
    behaviour = _thinking(sent).get("block_binding", {}).get("prefix_mismatch_behavior")
    if behaviour == "drop_block" and BINDING_BETA in sent.headers.get("anthropic-beta", ""):
        return
    for path in stale_blocks(sent):
        yield (
            f"{path}: Invalid `signature` in `thinking` block. The block is bound to a different "
            "conversation. Remove the block, or set "
            '`thinking.block_binding.prefix_mismatch_behavior` to "drop_block". That setting '
            f"requires the `{BINDING_BETA}` value in the `anthropic-beta` header."
        )


@RULES.add
def thinking_missing(sent):
    """Source: anomalyco/opencode#3077. It holds only for thinking with a budget."""
    if _thinking(sent).get("type") != "enabled":
        return
    opening = None
    for number, role, blocks in _turns(sent):
        if role == "assistant":
            opening = opening or (number, blocks[0]["type"])
        elif blocks[0]["type"] != "tool_result":
            opening = None
    if opening and "thinking" not in opening[1]:
        yield (
            f"messages.{opening[0]}.content.0.type: Expected `thinking` or `redacted_thinking`, "
            f"but found `{opening[1]}`. When `thinking` is enabled, a final `assistant` message "
            "must start with a thinking block (preceeding the lastmost set of `tool_use` and "
            "`tool_result` blocks). We recommend you include thinking blocks from previous turns. "
            "To avoid this requirement, disable `thinking`."
        )


@RULES.add
def thinking_type(sent):
    """Source: pydantic-ai's `profiles/anthropic.py`. Wording unverified."""
    lacking = {"enabled": _ADAPTIVE_ONLY, "adaptive": _BUDGET_ONLY, "disabled": "opus-5[-.]5"}
    kind = _thinking(sent).get("type")
    if kind in lacking and re.search(lacking[kind], sent.model):
        yield f'"thinking.type.{kind}" is not supported for this model.'


@RULES.add
def thinking_budget(sent):
    """Source: the SDK's `ThinkingConfigEnabledParam`. Wording unverified."""
    budget = _thinking(sent).get("budget_tokens")
    if budget is not None and budget < 1024:
        yield "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024"
    if budget is not None and budget >= sent.body.get("max_tokens", budget + 1):
        yield "`max_tokens` must be greater than `thinking.budget_tokens`."


@RULES.add
def effort(sent):
    """Source: the SDK's `OutputConfigParam`, and pydantic-ai's profiles. Wording unverified."""
    level = sent.body.get("output_config", {}).get("effort")
    if level is None:
        return
    if level not in ("low", "medium", "high", "xhigh", "max"):
        yield "output_config.effort: Input should be 'low', 'medium', 'high', 'xhigh' or 'max'"
    if re.search(r"claude-(haiku|sonnet)-4[-.]5", sent.model):
        yield "This model does not support the effort parameter."
    if level == "xhigh" and re.search(_LACKS_XHIGH, sent.model):
        yield "This model does not support effort level 'xhigh'."


@RULES.add
def sampling(sent):
    """Source: pydantic-ai's `_anthropic_sampling.py` and profiles. Wording unverified."""
    body = sent.body
    chosen = [name for name in ("temperature", "top_p", "top_k") if name in body]
    is_new_version = sent.headers.get("anthropic-version", "") >= "2026-10-21"
    if chosen and (is_new_version or re.search(_ADAPTIVE_ONLY, sent.model)):
        yield f"`{chosen[0]}` is deprecated for this model."
    if "claude" not in sent.model:
        return
    if thinks(sent) and body.get("temperature", 1) != 1:
        yield "`temperature` may only be set to 1 when thinking is enabled."
    if thinks(sent) and body.get("top_p", 1) < 0.95:
        yield "`top_p` must be greater than or equal to 0.95 or unset when thinking is enabled."
    if "temperature" in body and "top_p" in body:
        yield "`temperature` and `top_p` cannot both be specified for this model."
