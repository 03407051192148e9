"""Respells the names of tools and arguments that a service would refuse, and reads them back.

Only the model sees these spellings. Rules, MCP clients and the store keep the real names.
"""

import copy
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any, cast

from kodine.events import ToolCall
from kodine.providers.calls import parse_arguments
from kodine.providers.messages import (
    AssistantMessage,
    Message,
    ModelRequest,
    ToolMessage,
    ToolSchema,
)
from kodine.providers.schemas import Schema, clean_schema, resolve_reference

_LONGEST_NAME = 64
# The characters are those of `FunctionDefinition.name` in the openai SDK. Gemini also refuses a
# digit or a dash in front (`FunctionDeclaration.name` in google-genai).
_TOOL_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,63}")
# Claude quotes this pattern when it refuses a name (twilio-labs/mcp issue 49).
_ARGUMENT_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
# From `FunctionDeclaration.parameters` in google-genai.
_GEMINI_ARGUMENT_NAME = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,63}")


class Spelling:
    """How one request's tools and arguments are spelled for the model."""

    def __init__(self, tools: Sequence[ToolSchema], *, is_gemini: bool) -> None:
        self._tools = {tool.name: tool for tool in tools}
        self._sent_names = _spellings(self._tools, _TOOL_NAME, "mcp_")
        self._real_names = {sent: real for real, sent in self._sent_names.items()}
        self._respelled: dict[str, tuple[dict[str, str], Schema]] = {}
        """The new names and the schema of each tool that has a respelled argument."""
        for tool in tools:
            names, schema = _respelled_schema(json.dumps(dict(tool.parameters)), is_gemini)
            if names:
                self._respelled[tool.name] = names, schema

    def tool_name(self, name: str) -> str:
        """The name that the model sees, also of a tool that it only called in the past."""
        if _TOOL_NAME.fullmatch(name):
            return name
        return self._sent_names.get(name) or _spellings([name], _TOOL_NAME, "mcp_")[name]

    def for_model(self, request: ModelRequest) -> ModelRequest:
        tools = [self._sent_tool(tool) for tool in request.tools]
        messages = [self._sent_message(message) for message in request.messages]
        return replace(request, tools=tools, messages=messages)

    def from_model(self, reply: AssistantMessage) -> AssistantMessage:
        calls = []
        for call in reply.calls:
            call = replace(call, name=self._real_names.get(call.name, call.name))
            calls.append(self._with_arguments_renamed(call, to_model=False))
        return replace(reply, calls=tuple(calls))

    def _sent_tool(self, tool: ToolSchema) -> ToolSchema:
        if not self._is_respelled(tool.name):
            return tool
        _, parameters = self._respelled.get(tool.name, (None, tool.parameters))
        return replace(tool, name=self.tool_name(tool.name), parameters=parameters)

    def _sent_message(self, message: Message) -> Message:
        if isinstance(message, ToolMessage) and self._is_respelled(message.name):
            return replace(message, name=self.tool_name(message.name))
        if isinstance(message, AssistantMessage) and any(
            self._is_respelled(call.name) for call in message.calls
        ):
            calls = (self._with_arguments_renamed(call, to_model=True) for call in message.calls)
            named = tuple(replace(call, name=self.tool_name(call.name)) for call in calls)
            return replace(message, calls=named)
        return message

    def _is_respelled(self, name: str) -> bool:
        """Whether the tool's name or one of its arguments differs for the model."""
        return name in self._respelled or not _TOOL_NAME.fullmatch(name)

    def _with_arguments_renamed(self, call: ToolCall, *, to_model: bool) -> ToolCall:
        if call.name not in self._respelled:
            return call
        tool, (names, _) = self._tools[call.name], self._respelled[call.name]
        renamer = _Renamer(tool.parameters, names, to_model)
        arguments = renamer.rename(parse_arguments(call.arguments), [tool.parameters])
        return replace(call, arguments=arguments)


class _Renamer:
    """Renames the keys that a schema declares. Keys of a free-form object are data, and stay."""

    def __init__(self, root: Mapping[str, Any], names: Mapping[str, str], to_model: bool) -> None:
        self._root = root
        self._names = names
        self._to_model = to_model

    def rename(self, value: Any, schemas: Sequence[object]) -> Any:
        if not isinstance(value, list | Mapping):
            return value
        forms = list(self._forms(schemas, set()))
        if isinstance(value, list):
            return [self.rename(item, [form.get("items") for form in forms]) for item in value]
        declared: dict[str, list[object]] = {}
        for form in forms:
            if isinstance(properties := form.get("properties"), Mapping):
                for name, schema in properties.items():
                    declared.setdefault(name, []).append(schema)
        sent_names = {name: self._names[name] for name in declared if name in self._names}
        real_names = {sent: real for real, sent in sent_names.items()}
        others = [form.get("additionalProperties") for form in forms]
        renamed = {}
        for key, item in cast(Mapping[str, Any], value).items():
            real = key if self._to_model else real_names.get(key, key)
            wanted = sent_names.get(key, key) if self._to_model else real
            renamed[wanted] = self.rename(item, declared.get(real, others))
        return renamed

    def _forms(self, schemas: Sequence[object], seen: set[str]) -> Iterator[Mapping[str, Any]]:
        """The schemas, with all that they refer to or are combined from."""
        for schema in schemas:
            if not isinstance(schema, Mapping):
                continue
            yield schema
            if isinstance(reference := schema.get("$ref"), str) and reference not in seen:
                seen.add(reference)
                yield from self._forms([resolve_reference(self._root, reference)], seen)
            for keyword in ("allOf", "anyOf", "oneOf"):
                if isinstance(parts := schema.get(keyword), list):
                    yield from self._forms(parts, seen)


@lru_cache(maxsize=1024)
def _respelled_schema(text: str, is_gemini: bool) -> tuple[dict[str, str], Schema]:
    """The new name of each argument that needs one, at any depth, and the schema that has them."""
    schema = copy.deepcopy(clean_schema(json.loads(text), unions=True))
    objects = [node for node in _nodes(schema) if "properties" in node]
    pattern = _GEMINI_ARGUMENT_NAME if is_gemini else _ARGUMENT_NAME
    names = _spellings((name for node in objects for name in node["properties"]), pattern, "_")
    for node in {id(node): node for node in objects}.values():
        properties = {}
        for name, value in node["properties"].items():
            if name in names:
                description = f"{value.get('description', '')} (The tool calls this `{name}`.)"
                value["description"] = description.lstrip()
            properties[names.get(name, name)] = value
        node["properties"] = properties
        if "required" in node:
            node["required"] = [names.get(name, name) for name in node["required"]]
    return names, schema


def _nodes(schema: object) -> Iterator[Schema]:
    """A cleaned schema and every schema inside it."""
    if isinstance(schema, dict):
        yield schema
        inner = [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", ())]
        for node in (*inner, *schema.get("properties", {}).values()):
            yield from _nodes(node)


def _spellings(names: Iterable[str], pattern: re.Pattern[str], prefix: str) -> dict[str, str]:
    """A new spelling, unlike every other name, for each name that does not fit the pattern."""
    taken = set(names)
    spellings = {}
    for name in sorted(name for name in taken if not pattern.fullmatch(name)):
        spelling = re.sub(r"[^A-Za-z0-9_]", "_", name)
        if not pattern.fullmatch(spelling[:_LONGEST_NAME]):
            spelling = prefix + spelling
        while spelling in taken or len(spelling) > _LONGEST_NAME:
            digest = hashlib.sha256(ascii((name, spelling)).encode()).hexdigest()[:6]
            spelling = f"{spelling[: _LONGEST_NAME - 7]}_{digest}"
        taken.add(spelling)
        spellings[name] = spelling
    return spellings
