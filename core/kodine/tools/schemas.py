"""JSON Schemas plain enough for every provider, and arguments coerced to fit them."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from typing import Any

from pydantic import BaseModel

from kodine.errors import UsageError

_KEPT = ("type", "description", "enum", "required", "minimum", "maximum", "minItems", "maxItems")
_SYNONYMS = {"file": "path", "path": "file", "name": "symbol", "symbol": "name"}
_POSITIONS = ("line", "column")
_MAY_BE_EMPTY = ("new_string", "replacement", "content")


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
    """Undoes what models and command lines do to arguments.

    They use a sibling tool's name for one, fill in those that they do not need, and put JSON
    inside a string.
    """
    properties, required = schema.get("properties", {}), schema.get("required", ())
    named, coerced = _with_listed_names(arguments, properties), {}
    if named.get("file") == "" and (named.get("symbol") or not named.get("path")):
        # A strict schema makes a model fill in a position even where it names no file.
        named = {name: value for name, value in named.items() if name not in _POSITIONS}
    for name, given in named.items():
        wanted = properties.get(name, {})
        value = _as_type(given, wanted)
        if value is not None and (name in required or not _is_blank(name, value, wanted)):
            coerced[name] = value
    return coerced


def _with_listed_names(arguments: Mapping[str, Any], listed: Collection[str]) -> dict[str, Any]:
    renamed = dict(arguments)
    for name, synonym in _SYNONYMS.items():
        if name not in arguments or name in listed or synonym not in listed:
            continue
        value = renamed.pop(name)
        if renamed.get(synonym) in (None, ""):
            renamed[synonym] = value
        elif value not in (None, "", renamed[synonym]):
            raise UsageError(f"`{name}` and `{synonym}` are one argument. Give only one of them.")
    return renamed


def _as_type(value: Any, schema: Mapping[str, Any]) -> Any:
    wanted = schema.get("type")
    if isinstance(value, str) and wanted not in ("string", None):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    elif type(value) in (int, float) and wanted == "string":
        value = str(value)
    item_schema = schema.get("items", {})
    if isinstance(value, list) and "properties" in item_schema:
        return [coerce(item, item_schema) if isinstance(item, dict) else item for item in value]
    return value


def _is_blank(name: str, value: Any, schema: Mapping[str, Any]) -> bool:
    """Whether the value of an optional argument stands for "not given"."""
    if value == 0 and (name in _POSITIONS or schema.get("minimum", 0) > 0):
        return True
    return value == "" and name not in _MAY_BE_EMPTY
