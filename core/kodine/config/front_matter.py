"""Splits a markdown file into YAML front matter and body, forgiving the usual slips."""

import json
import re
from pathlib import Path
from typing import Any

from kodine.config.plain_data import MAX_DEPTH, plain_data, too_deep
from kodine.errors import ConfigError

MAX_CHARACTERS = 50_000

_OPENING = re.compile(r"\s*---[ \t]*\n")
_CLOSING = re.compile(r"^---[ \t]*$", re.MULTILINE)
# YAML reads `#ff6b6b` as a comment, and `*` as the start of an alias.
_BARE_COLOR = re.compile(r"^(color:[ \t]*)(#[0-9a-f]{3,8})[ \t]*$", re.MULTILINE | re.IGNORECASE)
_BARE_STAR_KEY = re.compile(r"^([ \t]*)(\*[^\n]*?):(?=\s)", re.MULTILINE)
_BARE_STAR_VALUE = re.compile(r"^([ \t]*(?:-|[\w-]+:)[ \t]+)(\*[^\n:]*?)[ \t]*$", re.MULTILINE)
_BARE_GLOBS = re.compile(r"^(paths:[ \t]+)(\{[^\n]*?)[ \t]*$", re.MULTILINE)
_PLAIN_STRING = re.compile(
    r"(?P<key>[A-Za-z][\w-]{0,99}): +"
    r'(?:(?P<bare>[A-Za-z][-\w ,./()]*)|(?P<quoted>"(?:[^"\\]|\\["\\n])*"))'
)
_PROSE = re.compile(
    r"^(description|name|argument-hint):[ \t]*([^\s|>].*(?:\n[ \t]+\S.*)*)",
    re.MULTILINE | re.IGNORECASE,
)


def split_front_matter(text: str, path: Path) -> tuple[dict[str, Any], str]:
    opening = _OPENING.match(text)
    if opening is None:
        return {}, text.strip()
    first_line = opening[0].count("\n")
    closing = _CLOSING.search(text, opening.end())
    if closing is None:
        raise ConfigError(f"{path}:{first_line}: the front matter never ends. Add a `---` line.")
    fields = _load(text[opening.end() : closing.start()], path, first_line)
    if not isinstance(fields, dict):
        raise ConfigError(f"{path}:{first_line + 1}: front matter must be `key: value` lines.")
    present = {key: value for key, value in plain_data(fields, path).items() if value is not None}
    return present, text[closing.end() :].strip()


def _load(source: str, path: Path, first_line: int) -> Any:
    if len(source) > MAX_CHARACTERS:
        raise ConfigError(
            f"{path}: the front matter is over {MAX_CHARACTERS:,} characters. "
            "Move long text below it."
        )
    source = _BARE_COLOR.sub(r'\1"\2"', source)
    source = _BARE_STAR_KEY.sub(lambda match: f"{match[1]}{json.dumps(match[2])}:", source)
    for bare_value in (_BARE_STAR_VALUE, _BARE_GLOBS):
        source = bare_value.sub(lambda match: match[1] + json.dumps(match[2]), source)
    source = _PROSE.sub(_quote_prose, source)
    if (fields := _plain_strings(source)) is not None:
        return fields
    from ruamel.yaml import YAML

    try:
        _check_structure(source, path)
        return YAML(typ="safe", pure=True).load(source) or {}
    except ConfigError:
        raise
    # Bad tags and versions reach us as KeyError, IndexError, AssertionError and more.
    except Exception as error:
        mark = getattr(error, "problem_mark", None)
        line = first_line + 1 + (mark.line if mark else 0)
        problem = getattr(error, "problem", None) or error
        raise ConfigError(
            f"{path}:{line}: the front matter is not valid YAML ({problem}). "
            "Indent with spaces, and quote values that hold `:`, `#` or brackets."
        ) from error


def _plain_strings(source: str) -> dict[str, str] | None:
    """The fields if each line is `key: text`, or else None.

    Most front matter is that plain. A team may have hundreds of such files, which are all read at
    start-up, and the YAML parser takes about 2 ms for each.
    """
    fields = {}
    for line in filter(None, source.split("\n")):
        found = _PLAIN_STRING.fullmatch(line.rstrip(" "))
        if found is None or found["key"] in fields or not line.isprintable():
            return None
        if {found["key"].lower(), str(found["bare"]).lower()} & {"true", "false", "null"}:
            return None
        fields[found["key"]] = found["bare"] or json.loads(found["quoted"])
    return fields


def _check_structure(source: str, path: Path) -> None:
    """A few anchors can stand for gigabytes, and deep brackets take quadratic time."""
    from ruamel.yaml import YAML, events

    if "&" not in source and source.count("[") + source.count("{") <= MAX_DEPTH:
        return
    depth = 0
    for event in YAML(typ="safe", pure=True).parse(source):
        if getattr(event, "anchor", None) and not isinstance(event, events.AliasEvent):
            raise ConfigError(f"{path}: YAML anchors are not supported. Write the values out.")
        depth += isinstance(event, events.CollectionStartEvent)
        depth -= isinstance(event, events.CollectionEndEvent)
        if depth > MAX_DEPTH:
            raise too_deep(path)


def _quote_prose(match: re.Match[str]) -> str:
    """Prose is text, whatever colons and brackets it holds. The line count stays the same."""
    key, value = match[1], match[2].strip()
    if value[0] in "\"'" and (value[-1] == value[0] or " #" in value):
        return match[0]
    text = " ".join(line.strip() for line in value.split("\n"))
    return f"{key}: {json.dumps(text, ensure_ascii=False)}" + "\n" * value.count("\n")
