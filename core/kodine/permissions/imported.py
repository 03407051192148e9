"""Rules taken from another program's settings, which match as they do in that program."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from urllib.parse import urlsplit

from kodine.permissions.folding import folded
from kodine.permissions.keys import KNOWN_NAMES
from kodine.permissions.patterns import matches
from kodine.permissions.rules import Need, Rule


@dataclass(frozen=True)
class ImportedRule(Rule):
    """A rule that is shown as its own file spells it."""

    entry: str = ""

    def __str__(self) -> str:
        return f'"{self.action}": [{json.dumps(self.entry, ensure_ascii=False)}]'


@dataclass(frozen=True)
class PathRule(ImportedRule):
    """Matches as a line of `.gitignore` does, in any letter case.

    A glob is absolute. Its `*` stays within one name, `**` crosses folders, and a final slash
    matches only a folder. A match of a folder covers all that is below it.
    """

    globs: tuple[str, ...] = ()
    exceptions: tuple[str, ...] = ()
    """Globs that take a match back. None of them reopens a file in a folder that is covered."""

    @property
    def is_blanket(self) -> bool:
        return False

    def covers(self, need: Need) -> bool:
        if need.absolute is None:
            return False
        path = folded(need.absolute)
        matched = _matched_depths(self.globs, path)
        return bool(matched and matched - _matched_depths(self.exceptions, path))


@dataclass(frozen=True)
class DomainRule(ImportedRule):
    """Matches a URL by its host. A leading `*.` is any subdomain, and another `*` one label."""

    def covers(self, need: Need) -> bool:
        try:
            host = (urlsplit(need.target).hostname or "").rstrip(".")
        except ValueError:
            return False
        labels, wanted = host.split("."), self.pattern.split(".")
        if wanted[0] == "*":
            labels = labels[-len(wanted) :]
        return len(labels) == len(wanted) and all(map(matches, wanted, labels))


@dataclass(frozen=True)
class ServerRule(ImportedRule):
    """Governs only other MCP servers' tools, so that a server named `web` spares `web_search`."""

    def governs(self, names: Iterable[str]) -> bool:
        return super().governs(name for name in names if name not in KNOWN_NAMES)


def _matched_depths(globs: Sequence[str], path: str) -> set[int]:
    """How many of the path's first names each match takes up."""
    found: set[int] = set()
    for glob in globs:
        parts, plain_texts = _parsed(glob)
        # A search asks about every file, and this turns nearly all of them away.
        if not all(text in path for text in plain_texts):
            continue
        names = path.strip("/").split("/")
        depths = _follow(parts, names)
        if glob.endswith("/") and not path.endswith("/"):
            depths.discard(len(names))
        found |= depths
    return found


def _follow(parts: Sequence[str], names: Sequence[str]) -> set[int]:
    depths = {0}
    for part in parts:
        if part == "**":
            depths = set(range(min(depths), len(names) + 1))
        else:
            depths = {d + 1 for d in depths if d < len(names) and fnmatchcase(names[d], part)}
        if not depths:
            break
    return depths


@lru_cache(maxsize=4096)
def _parsed(glob: str) -> tuple[list[str], list[str]]:
    """The glob's names, and pieces of text that every match holds, the last one first."""
    parts = [part for part in folded(glob).split("/") if part]
    pieces = (piece for part in parts for piece in re.split(r"\[.*\]|[*?]", part))
    return parts, [piece for piece in pieces if piece][::-1]
