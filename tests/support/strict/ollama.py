"""What Ollama's own chat route refuses. Most of it is what its Go types cannot hold."""

from support.strict.rules import Refusal, Rules, picture, subschemas

RULES = Rules()


def error_body(refusal):
    return {"error": refusal.message}


def _cannot_hold(value, field, go_type):
    kinds = {bool: "bool", str: "string", list: "array", dict: "object"}
    kind = kinds.get(type(value), "number")
    return f"json: cannot unmarshal {kind} into Go struct field {field} of type {go_type}"


@RULES.add
def content_type(sent):
    """Source: `Message` in Ollama's `api/types.go`; ollama/ollama#6451."""
    for message in sent.body["messages"]:
        if not isinstance(content := message.get("content") or "", str):
            yield _cannot_hold(content, "ChatRequest.messages.content", "string")


@RULES.add
def arguments_type(sent):
    """Source: `ToolCallFunction` in Ollama's `api/types.go`; aliasrobotics/cai#76."""
    field = "ChatRequest.messages.tool_calls.function.arguments"
    for message in sent.body["messages"]:
        for call in message.get("tool_calls", ()):
            if not isinstance(arguments := call["function"]["arguments"], dict):
                yield _cannot_hold(arguments, field, "api.ToolCallFunctionArguments")


@RULES.add
def schema_invalid(sent):
    """Source: `ToolProperty` in Ollama's `api/types.go`. Wording unverified."""
    field = "ChatRequest.tools.function.parameters.properties"
    go_types = {"required": (list, "[]string"), "enum": (list, "[]interface {}")}
    go_types["description"] = (str, "string")
    for tool in sent.body.get("tools", ()):
        for keys, schema in subschemas(tool["function"].get("parameters")):
            if not set(keys[::2]) <= {"properties", "anyOf"}:
                continue  # Ollama takes any value elsewhere.
            for keyword, (expected, go_type) in go_types.items():
                if not isinstance(schema.get(keyword, expected()), expected):
                    yield _cannot_hold(schema[keyword], f"{field}.{keyword}", go_type)
            for inner in schema.get("properties", {}).values():
                if not isinstance(inner, dict):
                    yield _cannot_hold(inner, field, "api.ToolProperty")


@RULES.add
def effort(sent):
    """Source: `ThinkValue` in Ollama's `api/types.go`; Ollama 0.24.0 answers so."""
    level = sent.body.get("think", True)
    if level not in (True, False, "low", "medium", "high", "max"):
        yield (
            f'invalid think value: "{level}" (must be "high", "medium", "low", "max", true, or '
            "false)"
        )


@RULES.add
def capability(sent):
    """Source: Ollama 0.24.0 answers so. A model named `no-tools` stands for one that has none."""
    if "no-tools" in sent.model and sent.body.get("think"):
        yield f'"{sent.model}" does not support thinking'
    if "no-tools" in sent.model and sent.body.get("tools"):
        yield f"registry.ollama.ai/library/{sent.model}:latest does not support tools"


@RULES.add
def image_corrupt(sent):
    """Source: ollama/ollama#11320. The status is unverified."""
    for message in sent.body["messages"]:
        if not all(map(picture, message.get("images", ()))):
            yield Refusal("failed to process inputs: image: unknown format", 500)
