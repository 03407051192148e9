"""Changes a settings file that a person also edits, keeping the rest of it."""

from collections.abc import Callable
from pathlib import Path

from kodine.errors import ConfigError
from kodine.workspace.atomic import write_atomically
from kodine.workspace.text import Encoding


def rewrite(path: Path, change: Callable[[str], str], new_mode: int | None = None) -> None:
    """Replaces the file's text by `change` of it. `new_mode` is for a file that has to be made."""
    try:
        exists = path.exists()
        old = path.read_bytes() if exists else b""
        encoding = Encoding.of(old)
        new = encoding.encode(change(encoding.decode(old)))
        if exists and path.read_bytes() != old:
            raise ConfigError(f"Another program has just changed {path}. Close it, and try again.")
        write_atomically(path.resolve(), new, None if exists else new_mode)
    except OSError as error:
        raise ConfigError(
            f"{path} cannot be changed: {error.strerror}. It is as it was."
        ) from error
