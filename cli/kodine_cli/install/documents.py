"""Reads and changes a client's JSON or TOML settings, and keeps the rest of the text."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from kodine.config.jsonc import parse_jsonc
from kodine.config.jsonc_edit import set_value
from kodine.errors import ConfigError
from kodine.workspace.text import Encoding

Changes = Mapping[tuple[str, ...], Any]
"""New values, each by the keys that lead to it."""


def read_text(path: Path) -> str:
    """The file's text without a byte order mark. A missing file is empty."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return ""
    except OSError as error:
        raise ConfigError(f"{path} cannot be read: {error.strerror}.") from error
    return Encoding.of(data).decode(data)


def parse(text: str, path: Path) -> dict[str, Any]:
    """The settings in a text, whose format is told by `path`."""
    if path.suffix != ".toml":
        return parse_jsonc(text, path, [])
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ConfigError(f"{path}: {error}. Mend it, then try again.") from error


def value_at(settings: object, keys: tuple[str, ...]) -> Any:
    """The value that `keys` lead to, or None."""
    for key in keys:
        settings = settings.get(key) if isinstance(settings, dict) else None
    return settings


def with_changes(text: str, changes: Changes, path: Path) -> str:
    """The text with these values set. A value that is right already keeps its spelling."""
    settings = parse(text, path)
    for keys, value in changes.items():
        if value_at(settings, keys) == value:
            continue
        if path.suffix == ".toml":
            text = _with_toml_value(text, keys, value, path)
        else:
            text = set_value(text, keys, value, path)
    return text


def _with_toml_value(text: str, keys: tuple[str, ...], value: Any, path: Path) -> str:
    """Sets one value, and proves that the text means nothing else than before."""
    import tomlkit
    from tomlkit.exceptions import TOMLKitError

    is_crlf = 0 < text.count("\r\n") == text.count("\n")
    text = text.replace("\r\n", "\n") if is_crlf else text
    wanted = table = tomllib.loads(text)
    for key in keys[:-1]:
        table = table.setdefault(key, {})
        if not isinstance(table, dict):
            raise ConfigError(f"{path}: {key} is not a table. Mend it, then try again.")
    table[keys[-1]] = value

    # After a dotted key, tomlkit opens a new table in mid-file, which would take in the lines
    # below it. The second attempt adds the table at the end instead.
    for before, edited in (("", text), (text + "\n", "")):
        with suppress(TOMLKitError, ValueError):
            document = tomlkit.parse(edited)
            _set_toml_value(document, keys, value)
            changed = before + tomlkit.dumps(document)
            if tomllib.loads(changed) == wanted:
                return changed.replace("\n", "\r\n") if is_crlf else changed
    raise ConfigError(
        f"{path}: {'.'.join(keys)} cannot be set without changing other settings. "
        "Leave out --write, and add the entry by hand."
    )


def _set_toml_value(table: Any, keys: tuple[str, ...], value: Any) -> None:
    key, *inner_keys = keys
    if key not in table:
        for inner in reversed(inner_keys):
            value = {inner: value}
        table[key] = value
    elif inner_keys:
        _set_toml_value(table[key], tuple(inner_keys), value)
    elif isinstance(value, list) and isinstance(table[key], list):
        # The array is changed item by item, so that the comments in it stay.
        array = table[key]
        for index, item in enumerate(value[: len(array)]):
            if array[index] != item:
                array[index] = item
        array.extend(value[len(array) :])
        del array[len(value) :]
    elif isinstance(value, dict) and isinstance(table[key], dict):
        for name in table[key].keys() - value.keys():
            del table[key][name]
        table[key].update({name: new for name, new in value.items() if name not in table[key]})
    else:
        table[key] = value
