"""Reads the activity log while other processes write and rotate it."""

import json
import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from kodine.errors import StoreError
from kodine.workspace.activity import FORMAT_VERSION, UNDER_WAY
from kodine.workspace.system.process_tree import is_running

Entry = dict[str, Any]


class ActivityReader:
    def __init__(self, path: Path) -> None:
        self._paths = (path.with_suffix(".old.jsonl"), path)
        self._read: dict[tuple[int, bytes], int] = {}
        """How far each file has been read. Inodes are reused, so its first line names it too."""

    def new_entries(self) -> Iterator[Entry]:
        """Those since the last call, oldest first. A line that is damaged is passed over."""
        for path in self._paths:
            for line in self._new_lines(path):
                try:
                    entry = json.loads(line)
                    datetime.fromisoformat(entry["time"])
                except (ValueError, TypeError, KeyError):
                    continue
                if entry.get("format") != FORMAT_VERSION:
                    raise StoreError(
                        f"{path} is from another version of Kodine. Read it with that."
                    )
                yield entry

    def _new_lines(self, path: Path) -> Iterator[bytes]:
        try:
            with path.open("rb") as stream:
                identity = os.fstat(stream.fileno()).st_ino, stream.readline()
                stream.seek(self._read.get(identity, 0))
                while (line := stream.readline()).endswith(b"\n"):
                    self._read[identity] = stream.tell()
                    yield line
        except FileNotFoundError:
            return
        except OSError as error:
            raise StoreError(f"{path} cannot be read: {error.strerror}.") from error


def latest_of_each(entries: Iterable[Entry]) -> Iterator[Entry]:
    """The calls that have ended, then those still under way, or lost with their process."""
    under_way: dict[str, Entry] = {}
    for entry in entries:
        call = ascii([entry.get(name) for name in ("pid", "conversation", "id")])
        under_way.pop(call, None)
        if entry.get("decision") in UNDER_WAY:
            under_way[call] = entry
        else:
            yield entry
    for entry in under_way.values():
        is_alive = isinstance(pid := entry.get("pid"), int) and is_running(pid)
        yield entry if is_alive else entry | {"decision": "lost", "error": True}
