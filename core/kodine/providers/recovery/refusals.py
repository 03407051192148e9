"""Reads the words of a refusal for the changes that would meet it."""

import re
from collections.abc import Iterator, Sequence

from kodine.providers.failures import RequestFailure
from kodine.providers.messages import ModelRequest, ToolSchema
from kodine.providers.recovery.changes import Change, ChangeKind, Changes, digest
from kodine.providers.recovery.fitting_images import images_of
from kodine.providers.recovery.suspects import IMAGE_KINDS, Suspects

SAMPLING_SETTINGS = ("temperature", "top_p")
_MOST_IMAGES_TRIED_ALONE = 3

# What some servers demand of a wire. Others would refuse the remedy, so it waits for these words.
_DEMANDS = {
    "no usage": r"stream_options",
    # OpenAI's words are in issue 12031 of continuedev/continue.
    "no summary": (
        r"reasoning.summar|thinking\S*\.display|include_?thoughts"
        # Asking adds the whole `thinking` field, which an older gateway may not know.
        r"|thinking.{0,30}adaptive|thinking is not supported|thinking_?config"
    ),
    "no levels": r"think value",
    # See `openai_chat_function_tools_require_reasoning_off` in pydantic-ai's `profiles/openai.py`.
    "no reasoning": r"function tools with reasoning_effort are not supported",
    "reasoning": r"missing\W+reasoning_content|reasoning_content.{0,40}(missing|passed back)",
    "signatures": r"missing a .?thought_signature",
}
_UNSUPPORTED = r"support|deprecated|not allowed|only|cannot|may not|unknown|unrecognized"
_BLIND = (
    r"image input is not supported|not a multimodal|unknown variant .image_url"
    r"|image_url is only supported"
    # A model that does not support "images larger than" a size can see the others.
    r"|support (image input|images|vision)(?!s? (\w+er|over|above|of|with|that)\b)"
)
# The first is from `models/anthropic/_thinking_binding.py` in pydantic-ai.
_STALE_REASONING = (
    r"bound to a different conversation|signature|encrypted.content|thinking.{0,3} block"
    r"|of type .reasoning|\brs_\w+"
)
_LARGE_IMAGE = r"image\b(?!\().{0,60}(exceed|too (large|big))"
_LARGE_BODY = r"http 413|(entity|payload|content|body).{0,9}too large|exceeds the maximum size"
# The last two are Ollama's, on its routes for OpenAI's APIs.
_EFFORT = r"effort|thinking[_ ]?level|does not support thinking|invalid reasoning value"
_NO_TOOLS = r"does not support tools|no endpoints found that support tool use"
# Three of these are in openai/openai-python issue 331, QwenLM/qwen-code issue 2905 and
# deepseek-ai/DeepSeek-V2 issue 30. The others are unverified.
_POLICY = (
    r"content management policy|usage polic|safety system|was flagged|content[ _](filter|policy)"
    r"|inappropriate content|content exists risk"
)
_TOO_MANY = r"too (many|long)|at most|up to|more than|maximum|exceed|limit"
_LIMIT = r"(?:maximum|max|at most|up to|more than|limit)\D{0,40}?(\d{1,4})\b(?! ?(?:char|pi?x|mb))"
_REQUEST_ID = r"(?i)req(uest)?[ _-]?id\W+[\w-]+|\breq_\w+"
_TOOL_INDEXES = (r"function_?declarations\[(\d+)", r"\btools[.\[](\d+)")


def is_refusal(failure: RequestFailure) -> bool:
    """Whether something in the request may be at fault, so that sending it again cannot help."""
    if failure.kind == "rejected":
        return not lacks_tools(failure)
    # Compaction cannot make room for one image in a body that a gateway finds too large.
    if failure.kind == "overflow":
        return bool(re.search(_LARGE_BODY, failure.detail.lower()))
    # llama.cpp and Ollama answer with 500 for an image that they cannot read.
    return failure.kind == "server" and bool(re.search(r"(?i)\bimages?\b", failure.detail))


def lacks_tools(failure: RequestFailure) -> bool:
    """Whether the model takes no tools at all, in the words of Ollama or OpenRouter."""
    return bool(re.search(_NO_TOOLS, failure.detail.lower()))


def needs_responses_api(failure: RequestFailure, sent: ModelRequest) -> bool:
    """Whether the model takes tools only with its reasoning off, and refuses to turn that off."""
    return "no reasoning" in sent.demands and "'none'" in failure.detail


def is_against_policy(failure: RequestFailure) -> bool:
    """Whether the service's content policy refused the request, rather than its form."""
    return failure.kind == "rejected" and bool(re.search(_POLICY, failure.detail.lower()))


def is_same_refusal(words: str, other_words: str) -> bool:
    """Whether two refusals differ in no more than the id that a service gives each request."""
    return re.sub(_REQUEST_ID, "", words) == re.sub(_REQUEST_ID, "", other_words)


def named_remedies(
    failure: RequestFailure, sent: ModelRequest, tools: Sequence[ToolSchema], suspects: Suspects
) -> Iterator[Changes]:
    """The changes that the refusal's words point to, the most likely first.

    `tools` are those of `sent` as they were before any change or respelling.
    """
    if is_against_policy(failure):
        return
    words = failure.detail.lower()
    for demand, pattern in _DEMANDS.items():
        if re.search(pattern, words):
            yield frozenset({Change("demand", demand)})
    image_count = len(images_of(sent.messages))
    if image_count and re.search(_BLIND, words):
        yield frozenset({Change("setting", "images")})
    if not is_refusal(failure):
        return
    if re.search(_UNSUPPORTED, words):
        named = (name for name in SAMPLING_SETTINGS if name in words)
        yield frozenset(Change("setting", n) for n in named if getattr(sent, n) is not None)
    if "reasoningEffort" in sent.options and re.search(_EFFORT, words):
        # Another level may be fine, so only this one is left out.
        yield frozenset({Change("setting", f"reasoningEffort={sent.options['reasoningEffort']}")})
    if re.search(_STALE_REASONING, words):
        yield frozenset(suspects.of_kind("reasoning"))
    if re.search(_LARGE_IMAGE, words):
        yield frozenset(suspects.of_kind("smaller image"))
    if re.search(r"images|image\(s\)", words):
        yield _stated_limit("image limit", words, image_count)
    if re.search(r"\bimage", words) and image_count <= _MOST_IMAGES_TRIED_ALONE:
        # A refused request costs nothing, unlike a trial that is accepted. The oldest goes first.
        for kind in IMAGE_KINDS:
            yield from (frozenset({change}) for change in reversed(suspects.of_kind(kind)))
    if blamed := _named_tools(words, sent, tools):
        keys = set(map(digest, blamed))
        for kind in ("plain schema", "tool"):
            yield frozenset(change for change in suspects.of_kind(kind) if change.subject in keys)
    elif re.search(r"tools|function.?declarations|functions", words):
        yield _stated_limit("tool limit", words, len(sent.tools))


def _stated_limit(kind: ChangeKind, words: str, count: int) -> Changes:
    if re.search(_TOO_MANY, words):
        for number in map(int, re.findall(_LIMIT, words)):
            if 0 < number < count:
                return frozenset({Change(kind, str(number))})
    return frozenset()


def _named_tools(words: str, sent: ModelRequest, tools: Sequence[ToolSchema]) -> list[ToolSchema]:
    """The tools that a refusal gives by their place in the list, or else by their quoted name."""
    for pattern in _TOOL_INDEXES:
        if indexes := set(map(int, re.findall(pattern, words))):
            return [tool for index, tool in enumerate(tools) if index in indexes]
    quoted = set(re.findall(r"(?<=['\"`])[\w-]+(?=\\?['\"`])", words))
    pairs = zip(tools, sent.tools, strict=True)
    return [tool for tool, spelled in pairs if spelled.name.lower() in quoted]
