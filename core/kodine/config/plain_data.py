"""Narrows what a parser returned to values that can be walked, shown and sent on as JSON."""

import sys
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError

MAX_DEPTH = 50


def plain_data(value: Any, path: Path, depth: int = 0) -> Any:
    if depth > MAX_DEPTH:
        raise too_deep(path)
    if isinstance(value, dict):
        return {
            str(plain_data(key, path, depth + 1)): plain_data(item, path, depth + 1)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple | set):
        return [plain_data(item, path, depth + 1) for item in value]
    if isinstance(value, int | float) and not abs(value) <= sys.float_info.max:
        raise ConfigError(f"{path}: a number is too large, or is NaN. Quote it, or remove it.")
    if value is None or isinstance(value, int | float):
        return value
    # An escape can spell half of a character, which could be neither printed nor sent.
    return str(value).encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def too_deep(path: Path) -> ConfigError:
    return ConfigError(f"{path}: values are nested over {MAX_DEPTH} deep. Check the brackets.")
