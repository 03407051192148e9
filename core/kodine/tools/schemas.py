"""JSON Schemas plain enough for every provider, and arguments coerced to fit them."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel

_KEPT = ("type", "description", "enum", "required", "minimum", "maximum", "minItems", "maxItems")


@cache
def plain_schema(model: type[BaseModel]) -> dict[str, Any]:
    """No references, unions, titles or exclusive bounds. Optional fields are just not required."""
    schema = model.model_json_schema()
    plain = _flatten(schema, schema.get("$defs", {}))
    plain.pop("description", None)
    return plain


def _flatten(node: dict[str, Any], definitions: dict[str, Any]) -> dict[str, Any]:
    if "anyOf" in node:
        node = {**next(form for form in node["anyOf"] if form.get("type") != "null"), **node}
    if "$ref" in node:
        node = {**definitions[node["$ref"].rpartition("/")[2]], **node}
    plain = {key: node[key] for key in _KEPT if key in node}
    if "items" in node:
        plain["items"] = _flatten(node["items"], definitions)
    if "properties" in node:
        fields = node["properties"].items()
        plain["properties"] = {name: _flatten(field, definitions) for name, field in fields}
    return plain


def coerce(arguments: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    """Undo what models and command lines do to values: null for absent, JSON inside a string."""
    coerced = {}
    for name, value in arguments.items():
        wanted = schema.get("properties", {}).get(name, {}).get("type")
        if isinstance(value, str) and wanted not in ("string", None):
            with suppress(ValueError):
                value = json.loads(value)
        elif type(value) in (int, float) and wanted == "string":
            value = str(value)
        if value is not None:
            coerced[name] = value
    return coerced
