"""Parses JSON with comments and trailing commas."""

import json
import re
from pathlib import Path
from typing import Any

from kodine.errors import ConfigError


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
        content = json.loads(text if text.strip() else "{}", object_pairs_hook=in_order)
    except (ValueError, RecursionError):
        # json5 is slow to import and to run, so plain JSON never pays for it.
        import json5

        try:
            content = json5.loads(text, object_pairs_hook=in_order)
        except (ValueError, RecursionError) as error:
            place = re.sub(r"^<string>:(\d+) ", r"\1: ", str(error))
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
    return content
