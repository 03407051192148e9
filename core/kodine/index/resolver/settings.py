"""Picks values out of a parsed build file, in which any value may have the wrong type."""

import os
from collections.abc import Iterator
from typing import Any


def table(value: object, *keys: str) -> dict[str, Any]:
    """The table that these keys lead to, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    """The tables in a list."""
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def texts(value: object) -> list[str]:
    """All the strings in a value, at any depth."""
    if isinstance(value, dict | list):
        inner = value.values() if isinstance(value, dict) else value
        return [text for part in inner for text in texts(part)]
    return [value] if isinstance(value, str) else []


def upwards(folder: str) -> Iterator[str]:
    """The folders whose build files apply to a folder: itself, then each one up to the root."""
    yield folder
    while (parent := os.path.dirname(folder)) != folder:
        folder = parent
        yield folder
