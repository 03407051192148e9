"""Reads a task's YAML fields, and rewrites single ones without touching the rest."""

import json
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from kodine.errors import ToolError

_FRONT_MATTER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.DOTALL | re.MULTILINE)
# Backlog.md once wrote `assignee: @name`, which YAML does not allow.
_BARE_HANDLE = re.compile(
    r"^((?:assignee|reporter):[ \t]*(?:\[[^\n]*\]|@.*)|[ \t]*- @[\w.-]+[ \t]*)$", re.MULTILINE
)
_HANDLE = re.compile(r"(?<![\w'\"])@[\w.-]+")
_TITLE = re.compile(r"^title:[ \t]*(\S.*(?:\n[ \t]+[^\s#].*)*)", re.MULTILINE)
_MARKED_AS_TEXT = re.compile(
    r"""[|>][-+\d]{0,2}[ \t]*(#.*)?(\n[\s\S]*)?|('([^']|'')*+'|"([^"\\]|\\[\s\S])*+")(\s+#.*|\s*)"""
)
_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9 ._-]*(?<! )")
_YAML_WORDS = ("true", "false", "null", "yes", "no", "on", "off", "y", "n")

Value = str | int | Sequence[str]


def split_task(text: str) -> tuple[str, str, str]:
    """The opening line, the fields, and all from the closing line on. `text` has plain feeds."""
    match = _FRONT_MATTER.match(text)
    if match is None:
        raise ToolError("it has no front matter between two `---` lines")
    return text[: match.start(1)], match[1], text[match.end(1) :]


@lru_cache(maxsize=4096)
def read_fields(source: str) -> Mapping[str, Any]:
    """Every scalar is text, so that the id 1.10 is not the number 1.1."""
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    source = _BARE_HANDLE.sub(lambda line: _HANDLE.sub(r"'\g<0>'", line[0]), source)
    source = _TITLE.sub(_quoted_title, source)
    try:
        fields = YAML(typ="base", pure=True).load(source) or {}
    except (YAMLError, ValueError, TypeError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        where = f" near line {mark.line + 1}" if mark else ""
        raise ToolError(f"its YAML is not valid{where}") from error
    if not isinstance(fields, dict):
        raise ToolError("its YAML is not `key: value` lines")
    return fields


def _quoted_title(entry: re.Match[str]) -> str:
    """A title is text, whatever colons, brackets and `#` it holds. The line count is kept."""
    if _MARKED_AS_TEXT.fullmatch(entry[1]):
        return entry[0]
    return "title: '" + entry[1].replace("'", "''") + "'"


def text_field(fields: Mapping[str, Any], key: str) -> str:
    value = fields.get(key)
    return " ".join(value.split()) if isinstance(value, str) and value not in ("null", "~") else ""


def list_field(fields: Mapping[str, Any], key: str) -> tuple[str, ...]:
    value = fields.get(key)
    items = value if isinstance(value, list) else text_field(fields, key).split(",")
    return tuple(item.strip() for item in items if isinstance(item, str) and item.strip())


def with_field(source: str, key: str, value: Value) -> str:
    if isinstance(value, str | int):
        entry = f"{key}: {_scalar(value)}\n"
    else:
        entry = key + (":\n" if value else ": []\n") + "".join(f"  - {_scalar(v)}\n" for v in value)
    # An entry runs on through indented lines, and through list items in the first column.
    old = re.search(rf"(?m)^(['\"]?){key}\1[ \t]*:.*\n(?:(?:(?:#.*)?\n)*[ \t\]-].*\n)*", source)
    return source[: old.start()] + entry + source[old.end() :] if old else source + entry


def _scalar(value: str | int) -> str:
    if isinstance(value, int) or (_PLAIN.fullmatch(value) and value.lower() not in _YAML_WORDS):
        return str(value)
    return "'" + value.replace("'", "''") + "'" if value.isprintable() else json.dumps(value)
