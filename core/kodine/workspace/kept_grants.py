"""Stores the approvals that outlast a conversation."""

import logging
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from kodine.errors import StoreError
from kodine.permissions.grants import Grant
from kodine.workspace.storage import Record, file_stamp, project_data
from kodine.workspace.system.sharing import delete_file

GRANTS_FORMAT_VERSION = 1

log = logging.getLogger(__name__)


class KeptGrants:
    """The approvals given "always in this project", shared with other processes."""

    def __init__(self, root: Path) -> None:
        self._record = Record(project_data(root) / "grants.json", GRANTS_FORMAT_VERSION)
        self._stamp: object = None
        self._grants: list[Grant] = []

    def all(self) -> list[Grant]:
        if (stamp := file_stamp(self._record.path)) != self._stamp:
            self._stamp, self._grants = stamp, []
            try:
                self._grants = self._parse(self._record.read())
            except StoreError as error:
                log.warning("%s Kept approvals are ignored until then.", error)
        return self._grants

    def add(self, grants: Iterable[Grant]) -> None:
        def extend(content: dict[str, Any]) -> dict[str, Any]:
            merged = dict.fromkeys([*self._parse(content), *grants])
            return {"grants": [asdict(grant) for grant in merged]}

        self._record.update(extend)

    def clear(self) -> None:
        delete_file(self._record.path)

    def _parse(self, content: dict[str, Any]) -> list[Grant]:
        try:
            return [Grant(**fields) for fields in content.get("grants", ())]
        except TypeError as error:
            raise StoreError(f"{self._record.path} is damaged. Delete it.") from error
