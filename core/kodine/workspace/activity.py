"""The calls of every process on a project, in one shared log."""

import errno
import json
import logging
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Protocol

from kodine.events import Origin, ToolCall, ToolResult
from kodine.workspace.storage import make_private_folder, project_data
from kodine.workspace.system.opening import open_for_appending
from kodine.workspace.text import shorten

FORMAT_VERSION = 1
MAX_LOG_BYTES = 10 << 20
UNDER_WAY = ("asking", "running")
"""The decisions of a call that has not ended. The audit trail has one line a call, without them."""

_SHORT_VALUE = 120
_SHORTEST_SECRET = 8
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)

log = logging.getLogger(__name__)
audit = logging.getLogger("kodine.audit")


class LoggedSettings(Protocol):
    """What the log needs to know of the configuration."""

    @property
    def logs_in_full(self) -> bool: ...

    def secrets(self) -> Iterator[str]: ...


class ActivityLog:
    """One project's log. In its methods, None stands for settings with no keys and no `debug`."""

    def __init__(self, root: Path) -> None:
        self.path = project_data(root) / "activity.jsonl"
        self._secrets = {v for name, v in os.environ.items() if _SECRET_NAME.search(name)}
        self._has_failed = False

    def record(
        self,
        settings: LoggedSettings | None,
        origin: Origin,
        call: ToolCall,
        result: ToolResult,
        facts: Mapping[str, Any],
    ) -> None:
        entry = {
            "format": FORMAT_VERSION,
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "label": origin.label,
            "client": origin.client,
            "agent": origin.agent,
            "conversation": origin.conversation,
            "tool": call.name,
            "arguments": self.arguments_text(settings, call),
            **facts,
            "error": result.is_error,
        }
        if settings and settings.logs_in_full:
            entry["result"] = self.without_keys(settings, result.text)
        self._append((line := json.dumps(entry)) + "\n")
        if facts["decision"] not in UNDER_WAY:
            audit.info("%s", line)

    def arguments_text(self, settings: LoggedSettings | None, call: ToolCall) -> str:
        """Free of keys, and short unless `log.debug` is on."""

        def shown(value: object) -> str:
            text = value if isinstance(value, str) else json.dumps(value, default=str)
            text = self.without_keys(settings, text)
            return text if settings and settings.logs_in_full else shorten(text, _SHORT_VALUE)

        if isinstance(call.arguments, str):
            return shown(call.arguments)
        pairs = ((name, shown(value)) for name, value in call.arguments.items())
        return " ".join(f"{name}={_quoted(text)}" for name, text in pairs)

    def without_keys(self, settings: LoggedSettings | None, text: str) -> str:
        return self.without_secrets(text, settings.secrets() if settings else ())

    def hide(self, secrets: Iterable[str]) -> None:
        self._secrets = self._secrets.union(secrets)

    def without_secrets(self, text: str, more: Iterable[str] = ()) -> str:
        for secret in sorted(self._secrets.union(more), key=len, reverse=True):
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[redacted]")
        return text

    def _append(self, line: str) -> None:
        try:
            make_private_folder(self.path.parent)
            with open_for_appending(self.path) as stream:
                if (written := stream.write(data := line.encode())) < len(data):
                    # Half a line would spoil the next one too.
                    stream.truncate(stream.tell() - written)
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                is_full = os.fstat(stream.fileno()).st_size > MAX_LOG_BYTES
            if is_full:
                # Windows renames no file that a reader has open, so a later call tries again.
                with suppress(PermissionError):
                    self.path.replace(self.path.with_suffix(".old.jsonl"))
        except OSError as error:
            if not self._has_failed:
                log.warning("Activity is not logged: %s: %s.", self.path, error.strerror)
            self._has_failed = True


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if re.search(r"\s|^$", text) else text
