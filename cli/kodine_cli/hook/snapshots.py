"""Carries the content of files from the event before an edit to the event after it."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from kodine.tools.access import path_needs
from kodine.workspace.storage import cache_home
from kodine_cli.hook.events import Event
from kodine_cli.hook.private_files import remove_old, write_private
from kodine_cli.hook.project_rules import ProjectRules

MAX_FILE_BYTES = 2 << 20
_LIFETIME_SECONDS = 3600
"""A snapshot waits this long for an edit that the user may yet approve."""
_MISSING, _PRESENT = b"-", b"+"


def keep_snapshots(event: Event, paths: Iterable[Path], rules: ProjectRules) -> None:
    """Leaves out what cannot be kept. The check after the edit then says so."""
    for path in paths:
        with suppress(OSError):
            _place(event, path).unlink(missing_ok=True)
            # A copy would lie where the rules on the file do not reach.
            if may_read(path, rules):
                content = content_of(path)
                data = _MISSING if content is None else _PRESENT + content
                write_private(_place(event, path), data)
    with suppress(OSError):
        remove_old(_folder(), _LIFETIME_SECONDS)


def take_snapshots(event: Event, paths: Iterable[Path]) -> dict[Path, bytes | None]:
    """What those of the files that were kept held before. None stands for no file."""
    contents = {}
    for path in paths:
        with suppress(OSError):
            data = _place(event, path).read_bytes()
            contents[path] = data[1:] if data.startswith(_PRESENT) else None
            _place(event, path).unlink()
    return contents


def may_read(path: Path, rules: ProjectRules) -> bool:
    """Whether no rule or guard singles the file out. A blanket question is about every file."""
    decision = rules.policy.decide(path_needs(rules, "read", str(path)), rules.grants())
    return decision.action != "deny" and all(r.rule.is_blanket for r in decision.questions)


def content_of(path: Path) -> bytes | None:
    """None if the file does not exist. Raises OSError if it is special or too large."""
    if not path.exists():
        return None
    if not path.is_file():
        raise OSError(0, "it is not a regular file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise OSError(0, f"it is over {MAX_FILE_BYTES >> 20} MB")
    return path.read_bytes()


def _folder() -> Path:
    return cache_home() / "before-edit"


def _place(event: Event, path: Path) -> Path:
    name = ascii((event.session, event.call_id, str(path)))
    return _folder() / hashlib.sha256(name.encode()).hexdigest()
