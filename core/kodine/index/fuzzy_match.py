"""Which names count as near a wanted one, and how near."""

import re
from collections.abc import Iterable

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^A-Z_]+")
_SHORTEST_WITH_TYPO = 4
_LONGEST_WITH_TYPO = 60


def fold(name: str) -> str:
    return name.lower().replace("_", "").replace("$", "")


class FuzzyMatcher:
    """Letter case and underscores aside: the name's words in order, or the name with one typo.

    The same rule is given three ways. `distance` decides; `fragments` narrows the stored names,
    and `pattern` the files that are not parsed yet.
    """

    def __init__(self, name: str) -> None:
        self._folded = fold(name)
        self._words = [word.lower() for word in _WORDS.findall(name.replace("$", ""))]
        self._typos = _typos(self._folded)
        self._typo = re.compile("|".join(self._typos))

    def distance(self, name: str) -> int | None:
        """Smaller is nearer. None if it is not near at all."""
        folded = fold(name)
        if folded == self._folded:
            return 0
        if not self._folded:
            return None
        if folded.startswith(self._folded):
            return 1
        if self._folded in folded:
            return 2
        if self._typos and self._typo.fullmatch(folded):
            return 3
        return 4 if self._has_words(folded) else None

    @property
    def fragments(self) -> list[str]:
        """Every near name, once folded, holds one of these."""
        middle = len(self._folded) // 2
        halves = [self._folded[:middle], self._folded[middle + 1 :]] if self._typos else []
        return [max(self._words, key=len, default=""), *halves]

    @property
    def pattern(self) -> str:
        """A ripgrep regex for whole names."""
        in_order = r"\w*".join(["", *("_*".join(word) for word in self._words), ""])
        typos = ["_*".join(["", *typo, ""]).replace(".", r"\w") for typo in self._typos]
        return "(?i:" + "|".join([in_order if self._folded else "_+", *typos]) + ")"

    def _has_words(self, folded: str) -> bool:
        start = 0
        for word in self._words:
            if (found := folded.find(word, start)) < 0:
                return False
            start = found + len(word)
        return True


class Vocabulary:
    """Many names in one string, which is small to keep and quick to search."""

    def __init__(self, names: Iterable[str]) -> None:
        self._lines = "".join(f"{fold(name)} {name}\n" for name in names)

    def near(self, matcher: FuzzyMatcher) -> list[str]:
        lines, names = self._lines, set()
        for fragment in matcher.fragments:
            end = -1
            while 0 <= (start := lines.find(fragment, end + 1)) < len(lines):
                end = lines.index("\n", start)
                names.add(lines[lines.rindex(" ", 0, end) + 1 : end])
        return [name for name in names if matcher.distance(name) is not None]


def _typos(word: str) -> list[str]:
    """With one letter added, changed, dropped or swapped. A dot stands for any letter."""
    if not _SHORTEST_WITH_TYPO <= len(word) <= _LONGEST_WITH_TYPO:
        return []
    typos = {f"{word}."}
    for at, letter in enumerate(word):
        before, after = word[:at], word[at + 1 :]
        typos |= {f"{before}.{letter}{after}", f"{before}.{after}", before + after}
        typos.add(before + after[:1] + letter + after[1:])
    return sorted(typos)
