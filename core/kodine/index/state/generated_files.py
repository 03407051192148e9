"""Which of a checkout's files are generated."""

import re
from functools import cached_property, lru_cache

from kodine.index.facts import GENERATED, MAX_FILE_BYTES
from kodine.index.state.file_state import FileState
from kodine.workspace.system import pathnames

_Rules = list[tuple[re.Pattern[str], bool | None]]


class GeneratedFiles:
    """The answer for one query. A file's header counts once the file is stored. It blocks."""

    def __init__(self, root: str, file_state: FileState) -> None:
        self._root, self._file_state = root, file_state

    def __contains__(self, path: object) -> bool:
        matching = (is_set for pattern, is_set in self._rules if pattern.fullmatch(str(path)))
        said = next(matching, None)
        return path in self._file_state.paths_marked(GENERATED) if said is None else said

    @cached_property
    def _rules(self) -> _Rules:
        """The one that wins comes first: that of the deepest file, and there of the last line."""
        stamps = self._file_state.attribute_files()
        files = sorted(stamps, key=len)
        return [rule for path in files for rule in _read(self._root, path, stamps[path])][::-1]


@lru_cache(maxsize=256)
def _read(root: str, path: str, stamp: str) -> _Rules:
    """The stamp only keeps the rules of an earlier version from being reused."""
    from kodine.index.syntax.generated import attribute_rules

    try:
        with open(pathnames.join(root, path), encoding="utf-8-sig", errors="replace") as stream:
            text = stream.read(MAX_FILE_BYTES)
    except OSError:
        return []
    return list(attribute_rules(path.removesuffix(".gitattributes"), text))
