"""Scores every file of the project by BM25, from the store alone."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from kodine.index.retrieval.query import Query
from kodine.index.state.corpus import Corpus
from kodine.index.terms import COUNT_OF_LEVEL, IN_NAME, IN_PATH

SATURATION = 1.5
"""BM25's k1: how soon further occurrences of a term stop counting."""
_LENGTH_EFFECT = 0.3
"""BM25's b: how much a long file is held back."""
_MAX_TERMS = 300
_MAX_POSTINGS = 15_000
"""The terms that weigh least are left to the second stage, once so many files were counted."""


@dataclass
class FileScores:
    """BM25 scores by path, for three parts of a file, and the weight that each term had."""

    text: dict[str, float] = field(default_factory=dict)
    names: dict[str, float] = field(default_factory=dict)
    path: dict[str, float] = field(default_factory=dict)
    term_weights: dict[str, float] = field(default_factory=dict)
    """A term's weight in the query times its rarity. Terms that no file holds are left out."""


def score_files(query: Query, corpus: Corpus) -> FileScores:
    scores = FileScores()
    if not (sizes := corpus.sizes):
        return scores
    average = sum(sizes.values()) / len(sizes) or 1
    damping = {
        number: SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * sizes[path] / average)
        for number, path in corpus.paths.items()
    }
    known, postings = set(damping), {}
    for term in sorted(query.terms, key=lambda term: -query.terms[term])[:_MAX_TERMS]:
        stored = corpus.postings(term)
        # Most lists hold only this checkout's files, and checking that is quicker than filtering.
        postings[term] = {
            ending: numbers if known.issuperset(numbers) else known.intersection(numbers)
            for ending, numbers in stored.items()
        }
        in_text = sum(len(postings[term].get(level, ())) for level in COUNT_OF_LEVEL)
        if holders := max(in_text, len(postings[term].get(IN_PATH, ()))):
            scores.term_weights[term] = query.terms[term] * rarity(holders, len(sizes))

    text: dict[int, float] = defaultdict(float)
    names: dict[int, float] = defaultdict(float)
    path: dict[int, float] = defaultdict(float)
    counted = 0
    for term, weight in sorted(scores.term_weights.items(), key=lambda entry: -entry[1]):
        for ending, numbers in postings[term].items():
            if ending == IN_PATH:
                for number in numbers:
                    path[number] += weight
            elif counted < _MAX_POSTINGS:
                totals, count = (names, 1) if ending == IN_NAME else (text, COUNT_OF_LEVEL[ending])
                for number in numbers:
                    totals[number] += weight * count / (count + damping[number])
        counted += sum(map(len, postings[term].values()))
    paths = corpus.paths
    for totals, by_path in ((text, scores.text), (names, scores.names), (path, scores.path)):
        by_path.update(zip(map(paths.__getitem__, totals), totals.values(), strict=True))
    return scores


def rarity(holders: int, total: int) -> float:
    """BM25's inverse document frequency."""
    return math.log(1 + (total - holders + 0.5) / (holders + 0.5))
