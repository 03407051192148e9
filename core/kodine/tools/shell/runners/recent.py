"""Remembers which tests failed at which line, so that a printed `file:line` can be a target.

The source alone cannot tell: the line may be in a helper, a base class or a table of cases.
This is a cache. Without it, a line stands for the test that is written there.
"""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from kodine.tools.shell.runners.targets import is_acceptable
from kodine.tools.shell.runners.tree import Tree, start_of
from kodine.workspace.storage import cache_home, make_private_folder, project_key

_KEPT_PLACES = 200


class RecentFailures:
    """The targets of a project's latest failures, by the place at which each was printed."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._file = cache_home() / "test-failures" / f"{project_key(tree.root)}.json"

    def at(self, file: Path, line: int) -> list[str]:
        """Empty unless tests failed at this line while it had the text that it has now."""
        targets = self._load().get(self._key(file, line))
        if not isinstance(targets, list):
            return []
        return [text for text in targets if isinstance(text, str) and is_acceptable(text)]

    def save(self, failed: Mapping[tuple[Path, int], Sequence[str]]) -> None:
        latest = {self._key(*place): targets for place, targets in failed.items()}
        earlier = [item for item in self._load().items() if item[0] not in latest]
        kept = dict([*earlier, *latest.items()][-_KEPT_PLACES:])
        with suppress(OSError):
            make_private_folder(self._file.parent)
            self._file.write_text(json.dumps(kept))

    def _key(self, file: Path, line: int) -> str:
        text = "".join(self._tree.text(file).split("\n")[line - 1 : line])
        place = f"{file.as_posix()}:{line}:{text}"
        return hashlib.sha256(place.encode(errors="replace")).hexdigest()[:32]

    def _load(self) -> dict[str, object]:
        try:
            return dict(json.loads(start_of(self._file)))
        except (OSError, ValueError, TypeError):
            return {}
