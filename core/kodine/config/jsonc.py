"""Parses JSON with comments and trailing commas."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from kodine.config.plain_data import plain_data, too_deep
from kodine.errors import ConfigError

LINE_COMMENT = r"//[^\n\r\u2028\u2029]*"
# A string or a comment that never ends is matched too, or each later opening would be tried.
_STRING = r'"(?:[^"\\]|\\.)*+"?'
_COMMENT = re.compile(rf"{_STRING}|(?P<blank>{LINE_COMMENT}|/\*.*?\*/)|/\*.*", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"{_STRING}|(?P<blank>,)(?=\s*[\]}}])", re.DOTALL)
_MAX_JSON5_CHARACTERS = 100_000


def parse_jsonc(text: str, path: Path, warnings: list[str]) -> dict[str, Any]:
    repeated: set[str] = set()

    def in_order(pairs: Any) -> dict[str, Any]:
        # Order decides between rules, so a repeated key takes its later place.
        result: dict[str, Any] = {}
        for key, value in pairs:
            if key in result:
                repeated.add(key)
                del result[key]
            result[key] = value
        return result

    try:
        content = _load(text, in_order)
    except RecursionError as error:
        raise too_deep(path) from error
    except ValueError as error:
        place = re.sub(r"^<string>:(\d+) ", r"\1: ", str(error))
        if isinstance(error, json.JSONDecodeError):
            place = f"{error.lineno}: {error.msg}, at column {error.colno}"
        raise ConfigError(
            f"{path}:{place}. Look there, and on the line before, "
            "for a missing comma, quote or bracket."
        ) from error
    if not isinstance(content, dict):
        raise ConfigError(f"{path}:1: the file must hold one JSON object, such as {{}}.")
    warnings += (
        f'{path}: "{key}" appears twice in one object, and only the later one counts. Merge them.'
        for key in sorted(repeated)
    )
    return dict(plain_data(content, path))


def without_extensions(text: str) -> str:
    """Plain JSON, with spaces in place of the comments and the trailing commas."""
    return _TRAILING_COMMA.sub(_blanked, _COMMENT.sub(_blanked, text))


def _load(text: str, hook: Callable[[Any], Any]) -> Any:
    strict = without_extensions(text)
    try:
        return json.loads(strict if strict.strip() else "{}", object_pairs_hook=hook)
    except ValueError:
        # json5 also takes bare keys and single quotes, but needs ten seconds for a megabyte.
        if len(text) > _MAX_JSON5_CHARACTERS:
            raise
        import json5

        return json5.loads(text, object_pairs_hook=hook)


def _blanked(match: re.Match[str]) -> str:
    """Keeps lines and columns where they were, for errors."""
    return re.sub(".", " ", match[0]) if match["blank"] else match[0]
