"""Changes a settings file that a person also edits, keeping the rest of it."""

from collections.abc import Callable
from pathlib import Path

from kodine.errors import ConfigError
from kodine.workspace.atomic import write_atomically
from kodine.workspace.text import Encoding


def rewrite(path: Path, change: Callable[[str], str]) -> None:
    try:
        old = path.read_bytes() if path.exists() else b""
        encoding = Encoding.of(old)
        write_atomically(path.resolve(), encoding.encode(change(encoding.decode(old))))
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be changed: {error.strerror}. It is as it was."
        ) from error
