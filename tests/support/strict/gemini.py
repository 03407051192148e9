"""What Gemini refuses, on the Gemini API and on Vertex AI."""

import re

from support.strict.rules import Rules, decoded, picture

RULES = Rules()
_STAND_IN = "skip_thought_signature_validator"
_INVALID = "The GenerateContentRequest proto is invalid:\n  * tools[0].function_declarations"


def error_body(refusal):
    error = {"code": refusal.status, "message": refusal.message, "status": "INVALID_ARGUMENT"}
    return {"error": error}


def signs(sent):
    """Whether the model signs its calls, and demands the signatures back."""
    return bool(re.search(r"gemini-[3-9]", sent.model))


def field(node, name, default=None):
    """A field by its camel-case name. The service also takes the name in snake case."""
    snake_case = re.sub("([A-Z])", r"_\1", name).lower()
    found = node.get(name, node.get(snake_case))
    return default if found is None else found


def declarations(body):
    tools = body.get("tools", ())
    return [found for tool in tools for found in field(tool, "functionDeclarations", ())]


def images_in(part):
    """The inline data of a part, or of the result that it holds."""
    inner = field(part, "functionResponse", {}).get("parts", ())
    return [data for holder in (part, *inner) if (data := field(holder, "inlineData"))]


def _parts(sent):
    return [part for content in sent.body["contents"] for part in content.get("parts", ())]


def _images(sent):
    return [data for part in _parts(sent) for data in images_in(part)]


def _count(content, kind):
    return sum(bool(field(part, kind)) for part in content.get("parts", ()))


def _thinking(sent):
    return field(field(sent.body, "generationConfig", {}), "thinkingConfig", {})


@RULES.add
def image_format(sent):
    """Source: Google's list of formats, as microsoft/vscode#286628 cites it. It lacks GIF."""
    for data in _images(sent):
        if not re.fullmatch(r"image/(png|jpeg|webp|heic|heif)", field(data, "mimeType")):
            yield f"Unsupported MIME type: {field(data, 'mimeType')}"


@RULES.add
def image_corrupt(sent):
    """Source: google-gemini/gemini-cli#5882."""
    if not all(picture(data["data"]) for data in _images(sent)):
        yield "Provided image is not valid."


@RULES.add
def image_size(sent):
    """Source: pi-mono's `image-limits.test.ts`. The words are from google-gemini/gemini-cli#5064.

    That the two belong together is unverified.
    """
    if any(picture(data["data"]).longest_side > 8000 for data in _images(sent)):
        yield (
            "Unable to process input image. Please retry or report in "
            "https://developers.generativeai.google/guide/troubleshooting"
        )


@RULES.add
def tool_count(sent):
    """Source: google-gemini/gemini-cli#25440."""
    if len(declarations(sent.body)) > 512:
        yield f"{_INVALID}: [FIELD_INVALID] At most 512 function declarations can be specified."


@RULES.add
def tool_name(sent):
    """Source: the SDK's `FunctionDeclaration.name`; kaitranntt/ccs#25 has the words."""
    for number, declared in enumerate(declarations(sent.body)):
        if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,127}", declared["name"]):
            yield (
                f"{_INVALID}[{number}].name: [FIELD_INVALID] Invalid function name. Must start "
                "with a letter or an underscore. Must be a-z, A-Z, 0-9, or contain underscores "
                "(_), dots (.), colons (:), or dashes (-), with a maximum length of 128."
            )


@RULES.add
def argument_name(sent):
    """Source: the SDK's `FunctionDeclaration.parameters`. Wording unverified.

    The SDK sets no such limit for `parametersJsonSchema`.
    """
    for number, declared in enumerate(declarations(sent.body)):
        for name in declared.get("parameters", {}).get("properties", ()):
            if not re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_]{0,63}", name):
                yield f"{_INVALID}[{number}].parameters.properties[{name}]: Invalid parameter name."


@RULES.add
def schema_top_level(sent):
    """Source: the SDK's `FunctionDeclaration.parameters_json_schema`. Wording unverified."""
    for number, declared in enumerate(declarations(sent.body)):
        if field(declared, "parametersJsonSchema", {"type": "object"}).get("type") != "object":
            yield f"{_INVALID}[{number}].parameters: the schema must be of type OBJECT."


@RULES.add
def empty_content(sent):
    """Source: `_needs_leading_user_turn` in pydantic-ai's `google.py`. Wording unverified."""
    if not sent.body["contents"]:
        yield "* GenerateContentRequest.contents: contents is not specified"


@RULES.add
def call_order(sent):
    """Source: `_needs_leading_user_turn` in pydantic-ai's `google.py`. Wording unverified."""
    contents = sent.body["contents"]
    for before, content in zip([{"role": "model"}, *contents], contents, strict=False):
        if _count(content, "functionCall") and before["role"] != "user":
            yield (
                "Please ensure that function call turn comes immediately after a user turn or "
                "after a function response turn."
            )


@RULES.add
def result_count(sent):
    """Source: google-gemini/gemini-cli#3814."""
    contents = sent.body["contents"]
    for before, content in zip([{}, *contents], [*contents, {}], strict=True):
        if _count(before, "functionCall") != _count(content, "functionResponse"):
            yield (
                "Please ensure that the number of function response parts is equal to the number "
                "of function call parts of the function call turn."
            )


@RULES.add
def signature_invalid(sent):
    """Source: OpenRouterTeam/ai-sdk-provider#418. The stand-in is in pydantic-ai's `google.py`."""
    known = {_STAND_IN.encode(), decoded(_STAND_IN), *map(decoded, sent.signed)}
    for part in _parts(sent):
        if (signature := field(part, "thoughtSignature")) and decoded(signature) not in known:
            yield "Corrupted thought signature."


@RULES.add
def signature_missing(sent):
    """Source: end-4/dots-hyprland#3596. Each step of the current turn signs its first call."""
    unsigned = []
    for position, content in enumerate(sent.body["contents"], 1):
        calls = [part for part in content["parts"] if field(part, "functionCall")]
        if content["role"] == "user" and not _count(content, "functionResponse"):
            unsigned = []
        elif calls and not field(calls[0], "thoughtSignature"):
            unsigned.append((field(calls[0], "functionCall")["name"], position))
    for name, position in unsigned if signs(sent) else ():
        yield (
            "Function call is missing a thought_signature in functionCall parts. This is required "
            "for tools to work correctly, and missing thought_signature may lead to degraded model "
            f"performance. Additional data, function call `default_api:{name}` , position "
            f"{position}. Please refer to https://ai.google.dev/gemini-api/docs/thought-signatures "
            "for more details."
        )


@RULES.add
def effort(sent):
    """Source: pydantic-ai's `profiles/google.py`."""
    thinking = _thinking(sent)
    level = field(thinking, "thinkingLevel", "").upper()
    lacks_minimal = re.search(r"gemini-3(\.\d)?-pro|gemini-3\.8-flash", sent.model)
    if level and re.search(r"gemini-2", sent.model):
        yield "Thinking level is not supported for this model."
    if (level == "MINIMAL" and lacks_minimal) or (level == "XHIGH" and "gemini-3" in sent.model):
        yield f"Thinking level {level} is not supported for this model."
    if "-pro" in sent.model and field(thinking, "thinkingBudget") == 0:
        yield "Budget 0 is invalid. This model only works in thinking mode."
