"""Rewrites other people's tool schemas into the subset that a provider accepts."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from kodine.providers.messages import ToolSchema

Schema = dict[str, Any]

# References can multiply a small schema into a huge one.
MOST_EXPANSIONS = 200

_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_COUNT_KEYWORDS = ("minLength", "maxLength", "minItems", "maxItems")
_DEEPEST = 24


def function_tools(tools: Sequence[ToolSchema], *, unions: bool) -> list[Schema]:
    """The tools as chat completions and Ollama take them."""
    return [
        {
            "type": "function",
            "function": {
                "name": tool.name,
                "description": tool.description,
                "parameters": clean_schema(tool.parameters, unions=unions),
            },
        }
        for tool in tools
    ]


def clean_schema(schema: Mapping[str, Any], *, unions: bool) -> Schema:
    """The result has no references. Without `unions`, each value has one type and enums are text.

    A constraint that cannot be kept is dropped: the tool still checks its own arguments.
    Every request needs the same schemas again, so the result is shared and must not be changed.
    """
    return _clean_json(json.dumps(dict(schema)), unions)


def plain_schema(schema: Mapping[str, Any]) -> Schema:
    """The least that describes the arguments, for a service that has refused the whole schema."""
    return _plain(clean_schema(schema, unions=False))


def _plain(schema: Schema) -> Schema:
    kept = ("type", "description", "required")
    plain = {key: value for key, value in schema.items() if key in kept}
    if "enum" in schema:
        choices = f"One of: {', '.join(schema['enum'])}."
        plain["description"] = f"{plain.get('description', '')} {choices}".lstrip()
    if "properties" in schema:
        plain["properties"] = {key: _plain(value) for key, value in schema["properties"].items()}
    if "items" in schema:
        plain["items"] = _plain(schema["items"])
    return plain


def resolve_reference(root: Mapping[str, Any], reference: str) -> Mapping[str, Any] | None:
    """The part of a schema that a `$ref` names. Other documents are never fetched."""
    target: Any = root
    for step in reference.split("/")[1:]:
        key = step.replace("~1", "/").replace("~0", "~")
        if isinstance(target, list):
            target = {str(index): item for index, item in enumerate(target)}
        target = target.get(key) if isinstance(target, Mapping) else None
    is_local = reference == "#" or reference.startswith("#/")
    return target if is_local and isinstance(target, Mapping) else None


@lru_cache(maxsize=1024)
def _clean_json(text: str, unions: bool) -> Schema:
    schema = json.loads(text)
    cleaned = _Cleaner(schema, unions).clean(schema, ("#",))
    # No API takes a union at the top, so the alternatives' properties are offered together.
    if alternatives := [part for part in cleaned.pop("anyOf", ()) if "properties" in part]:
        cleaned = _merge([_any_object(alternatives), cleaned])
    object_keywords = ("description", "required", "additionalProperties")
    kept = {key: value for key, value in cleaned.items() if key in object_keywords}
    return {"type": "object", "properties": cleaned.get("properties", {}), **kept}


class _Cleaner:
    def __init__(self, root: Mapping[str, Any], unions: bool) -> None:
        self._root = root
        self._unions = unions
        self._expansions = 0
        self._depth = 0

    def clean(self, node: object, path: tuple[str, ...]) -> Schema:
        """`path` holds the references being expanded, to stop at a cycle."""
        if not isinstance(node, Mapping) or self._depth == _DEEPEST:
            return self._finish({})
        self._depth += 1
        gathered = self._gather(node, path)
        self._depth -= 1
        return self._finish(gathered)

    def _gather(self, node: Mapping[str, Any], path: tuple[str, ...]) -> Schema:
        own = {key: value for key, value in node.items() if _is_kept(key, value)}
        if "const" in node:
            own["enum"] = [node["const"]]
        if "required" in own:
            own["required"] = [name for name in own["required"] if isinstance(name, str)]
        if isinstance(properties := node.get("properties"), Mapping):
            own["properties"] = {key: self.clean(value, path) for key, value in properties.items()}
        if "items" in node:
            own["items"] = self.clean(node["items"], path)
        extra = node.get("additionalProperties")
        if self._unions and extra is not None:
            own["additionalProperties"] = (
                extra if isinstance(extra, bool) else self.clean(extra, path)
            )
        parts = [self._gather(part, path) for part in _subschemas(node.get("allOf"))]
        if isinstance(reference := node.get("$ref"), str):
            parts.append(self._expand(reference, path))
        alternatives = _subschemas(node.get("anyOf") or node.get("oneOf"))
        if isinstance(own.get("type"), list):
            types = own.pop("type")
            alternatives = alternatives or [{"type": name} for name in types]
        parts.append(self._choose([self._gather(part, path) for part in alternatives], own))
        return _merge([*parts, own])

    def _expand(self, reference: str, path: tuple[str, ...]) -> Schema:
        self._expansions += 1
        if reference in path or self._expansions > MOST_EXPANSIONS:
            return {"type": "object"}
        target = resolve_reference(self._root, reference)
        return self._gather(target, (*path, reference)) if target else {}

    def _choose(self, alternatives: list[Schema], shared: Schema) -> Schema:
        options = [option for option in alternatives if option.get("type") != "null"]
        if len(options) < 2:
            return options[0] if options else {}
        if all("enum" in option for option in options):
            return {"enum": [value for option in options for value in option["enum"]]}
        if all(option.keys() <= {"required"} for option in options):
            return {}
        if self._unions:
            items = {"items": shared["items"]} if "items" in shared else {}
            return {
                "anyOf": [
                    self._finish(items | option if option.get("type") == "array" else option)
                    for option in options
                ]
            }
        objects = [option for option in options if "properties" in option]
        return _any_object(objects) if "properties" in options[0] else options[0]

    def _finish(self, schema: Schema) -> Schema:
        values = _distinct([value for value in schema.pop("enum", ()) if value is not None])
        if "type" not in schema and "anyOf" not in schema:
            implied = _implied_type(schema, values)
            if implied or not self._unions:
                schema["type"] = implied or "string"
        if values and (self._unions or all(value and isinstance(value, str) for value in values)):
            schema["enum"] = values
        elif values:
            choices = f"One of: {', '.join(map(str, values))}."
            schema["description"] = f"{schema.get('description', '')} {choices}".lstrip()
        if schema.get("type") == "array" and "items" not in schema:
            schema["items"] = self._finish({})
        if schema.get("default", "") is None:
            del schema["default"]
        if "required" in schema:
            known = schema.get("properties", {})
            schema["required"] = [name for name in schema["required"] if name in known]
        return schema


def _is_kept(keyword: str, value: object) -> bool:
    """Whether every service knows the keyword, and its value is one that JSON Schema allows."""
    match keyword:
        case "type":
            names = value if isinstance(value, list) else [value]
            return all(name in _TYPES for name in names)
        case "description" | "pattern":
            return isinstance(value, str)
        case "enum" | "required":
            return isinstance(value, list)
        case "minimum" | "maximum":
            return type(value) is int or (type(value) is float and math.isfinite(value))
        case "default":
            return True
    return keyword in _COUNT_KEYWORDS and type(value) is int and value >= 0


def _distinct(values: list[Any]) -> list[Any]:
    return list({json.dumps(value): value for value in values}.values())


def _subschemas(value: object) -> list[Mapping[str, Any]]:
    return [item for item in value if isinstance(item, Mapping)] if isinstance(value, list) else []


def _merge(parts: list[Schema]) -> Schema:
    """A schema that asks for all that the parts do."""
    merged: Schema = {}
    for part in parts:
        joined: Schema = {}
        if "properties" in part:
            joined["properties"] = merged.get("properties", {}) | part["properties"]
        if "required" in part:
            joined["required"] = list(dict.fromkeys(merged.get("required", []) + part["required"]))
        merged |= part | joined
    return merged


def _any_object(options: list[Schema]) -> Schema:
    """One object that each of the options fits."""
    merged = _merge(options)
    for name, schema in merged["properties"].items():
        variants = [
            option["properties"][name] for option in options if name in option["properties"]
        ]
        if all("enum" in variant for variant in variants):
            schema["enum"] = _distinct([value for variant in variants for value in variant["enum"]])
        else:
            schema.pop("enum", None)
    merged["required"] = [
        name
        for name in merged.get("required", [])
        if all(name in option.get("required", []) for option in options)
    ]
    return merged


def _implied_type(schema: Schema, values: list[Any]) -> str | None:
    if "properties" in schema:
        return "object"
    if "items" in schema:
        return "array"
    names = {str: "string", bool: "boolean", int: "integer", float: "number"}
    kinds = {names.get(type(value)) for value in values}
    return kinds.pop() if len(kinds) == 1 else None
