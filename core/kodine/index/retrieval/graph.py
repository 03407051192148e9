"""What the stored references add to a search: what the best matches use, and who uses a result."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache
from itertools import islice
from typing import NamedTuple

from kodine.index.facts import Symbol, indexed_word
from kodine.index.languages import LANGUAGES
from kodine.index.lookup import is_test_path
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.search import Search
from kodine.index.navigation.targets import declaration_of
from kodine.index.retrieval.passages import Passage
from kodine.index.retrieval.shortlist import Candidate
from kodine.index.state.corpus import Corpus
from kodine.index.terms import split_words

_SEED_DECAY = 0.85
"""Each match passes on so much of what the match before it does."""
_CALLER_FILES = 6
_USES = ("call", "use")


class Caller(NamedTuple):
    """A place that surely uses a definition."""

    path: str
    line: int
    within: str
    """The qualified name of the definition around it, if any."""


class Callers(NamedTuple):
    """The uses of a definition in the files that were likeliest to have any."""

    found: list[Caller]
    is_partial: bool
    """More files hold its name than were looked at."""


class Links:
    """Which passages a few seeds use. A name that is not resolved links to all that it may mean."""

    def __init__(self, seeds: Sequence[Passage], passages: Sequence[Passage]) -> None:
        by_name: dict[bytes, list[Passage]] = defaultdict(list)
        for passage in passages:
            if passage.definition and indexed_word(passage.name) == passage.name:
                by_name[passage.name.encode()].append(passage)
        self._seeds = seeds
        self._targets: dict[tuple[Passage, str], list[Passage]] = {}
        for seed in seeds:
            for word in sorted(by_name.keys() & split_words(seed.text())):
                if others := [passage for passage in by_name[word] if passage is not seed]:
                    self._targets[seed, word.decode()] = others

    def resolve(self, navigator: Navigator) -> None:
        """Keeps the links that the references confirm. What it has done stays if it is stopped."""
        for (seed, word), targets in self._targets.items():
            if LANGUAGES.is_read_by_name(seed.path):
                continue
            for _, groups in navigator.records([seed.path], word):
                homes = {
                    path
                    for usage, places in groups
                    if usage.role in _USES and any(map(seed.holds, places[1::2]))
                    for path, _ in usage.keys
                }
                targets[:] = [passage for passage in targets if passage.path in homes]

    def strengths(self, corpus: Corpus) -> dict[Passage, float]:
        """A name that many files hold counts for less, since nearly any seed would use it."""
        holders = cache(corpus.holders)
        strengths: dict[Passage, float] = defaultdict(float)
        for (seed, word), targets in self._targets.items():
            for target in targets:
                share = _SEED_DECAY ** self._seeds.index(seed) / len(targets)
                strengths[target] += share / math.sqrt(len(holders(word)) or 1)
        return strengths


def named_by(seeds: Sequence[Candidate], files: Sequence[Candidate]) -> dict[Candidate, float]:
    """How strongly the seeds, the best first, name anything at the top level of each file."""
    words = {seed: set(split_words(b" ".join(seed.passages[0].file_lines))) for seed in seeds}
    strengths: dict[Candidate, float] = defaultdict(float)
    for file in files:
        definitions = (passage.definition for passage in file.passages)
        names = {found.name.encode() for found in definitions if found and not found.container}
        for rank, seed in enumerate(seeds):
            if seed is not file and not names.isdisjoint(words[seed]):
                strengths[file] += _SEED_DECAY**rank
    return strengths


def callers_of(
    navigator: Navigator,
    symbol: Symbol,
    relevance: Mapping[str, float],
    admits: Callable[[str], bool],
) -> Callers:
    """One use from each caller. Code comes before tests, and then what is nearer to the query."""
    path, definition = symbol
    if (declaration := declaration_of(navigator, symbol)) is None:
        return Callers([], is_partial=True)

    def order(path: str) -> tuple[bool, float, str]:
        return is_test_path(path), -relevance.get(path, 0), path

    search = Search(navigator, declaration)
    # Listing a constructor's callers would take a search for the subclasses that inherit it.
    if search.judge.is_constructor and search.judge.owner is not None:
        search = Search(navigator, search.judge.owner)
    # Protected files must not count, or the answer would tell whether they hold the name.
    readable = filter(admits, sorted(set(search.paths()) - {path}, key=order))
    others = list(islice(readable, _CALLER_FILES + 1))
    among = set(others[:_CALLER_FILES])
    callers: dict[tuple[str, str], Caller] = {}
    with closing(search.run(among)) as uses:
        for use in uses:
            is_sure = use.verdict in ("exact", "override") and use.usage.role in _USES
            if not (is_sure and admits(use.path)):
                continue
            spans = navigator.files.spans(use.path)
            for offset, line in use.offsets_and_lines():
                if use.path != path or not definition.start_line <= line <= definition.end_line:
                    within = spans.name_at(offset) if spans else ""
                    callers.setdefault((use.path, within), Caller(use.path, line, within))
    found = sorted(callers.values(), key=lambda caller: (order(caller.path), caller.line))
    return Callers(found, is_partial=len(others) > len(among))
