"""Sets one value in JSON-with-comments text, and leaves every other character as it is."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kodine.config.jsonc import LINE_COMMENT, parse_jsonc
from kodine.errors import ConfigError

_TOKEN = re.compile(
    rf"""(?P<skip>{LINE_COMMENT}|/\*.*?\*/|\s+|\ufeff)"""
    r"""|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[{}\[\]:,]|[^\s{}\[\]:,/]+""",
    re.DOTALL,
)


@dataclass(frozen=True)
class _Member:
    key: str
    first: int
    """The token that starts its value."""
    last: int


def set_value(text: str, keys: Sequence[str], value: Any, path: Path) -> str:
    """Objects on the way to `keys` are made where missing. `path` is for errors."""
    parse_jsonc(text.removeprefix("\ufeff"), path, [])
    tokens = [token for token in _TOKEN.finditer(text) if not token["skip"]]
    newline = "\r\n" if "\r\n" in text else "\n"
    if not tokens:
        start = text.rstrip() + newline * bool(text.strip("\ufeff \t\r\n"))
        return set_value(start + "{}" + newline, keys, value, path)
    step = indented[1] if (indented := re.search(r'(?m)^([ \t]+)"', text)) else "  "

    def written(value: Any, depth: int) -> str:
        lines = json.dumps(value, indent=step, ensure_ascii=False).split("\n")
        return (newline + step * depth).join(lines)

    opening = 0
    for depth, key in enumerate(keys, 1):
        if tokens[opening][0] != "{":
            where = ".".join(keys[: depth - 1])
            raise ConfigError(f"{path}: {where} is not an object. Mend it, then try again.")
        members, closing = _members(tokens, opening, path)
        member = next((member for member in members[::-1] if member.key == key), None)
        if member is None:
            for inner in keys[: depth - 1 : -1]:
                value = {inner: value}
            entry = f"{newline}{step * depth}{json.dumps(key)}: {written(value, depth)}"
            end, brace = tokens[closing - 1].end(), tokens[closing].start()
            comma = "," * (tokens[closing - 1][0] not in "{,")
            comments = text[end:brace].rstrip()
            return (
                f"{text[:end]}{comma}{comments}{entry}{newline}{step * (depth - 1)}{text[brace:]}"
            )
        opening = member.first
    assert member is not None
    begin, end = tokens[member.first].start(), tokens[member.last].end()
    # The comments inside the old value move to the lines above the new one.
    inside = (token["skip"] or "" for token in _TOKEN.finditer(text, begin, end))
    line_break = newline + step * len(keys)
    comments = "".join(part + line_break for part in inside if part.startswith("/"))
    return text[:begin] + comments + written(value, len(keys)) + text[end:]


def _members(tokens: list[re.Match[str]], opening: int, path: Path) -> tuple[list[_Member], int]:
    """An object's members, and the token that closes it."""
    members, at = [], opening + 1
    while tokens[at][0] != "}":
        last, depth = at + 2, 0
        while depth := depth + (tokens[last][0] in "{[") - (tokens[last][0] in "}]"):
            last += 1
        (key,) = parse_jsonc(f"{{{tokens[at][0]}: 0}}", path, [])
        members.append(_Member(key, at + 2, last))
        at = last + 1 + (tokens[last + 1][0] == ",")
    return members, at
