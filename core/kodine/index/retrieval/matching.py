"""Compares the words of passages with those of a query: by BM25, by name and by phrase."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from kodine.index.retrieval.files import SATURATION, rarity
from kodine.index.retrieval.passages import Passage
from kodine.index.retrieval.query import Query
from kodine.index.terms import split_words, terms_in, terms_of

_USUAL_WORDS = 90
"""The length of a passage that BM25 neither favours nor holds back."""
_LENGTH_EFFECT = 0.5
_PHRASE_WORDS = 4


class _WantedTerms(dict[bytes, tuple[str, ...]]):
    """For any word, those of its terms that the query has. Each word is worked out once."""

    def __init__(self, wanted: Iterable[str]) -> None:
        self._is_wanted = frozenset(wanted).__contains__

    def __missing__(self, word: bytes) -> tuple[str, ...]:
        terms = self[word] = tuple(filter(self._is_wanted, terms_of(word)))
        return terms


class Matcher:
    """Scores text against one query."""

    def __init__(self, query: Query, term_weights: Mapping[str, float]) -> None:
        self._query, self._weights = query, term_weights
        self._wanted = _WantedTerms(term_weights)
        self._phrases = set(_phrases(query.words))

    def term_counts(self, words: Iterable[bytes]) -> Counter[str]:
        """How often each of the query's terms occurs among these words."""
        return Counter(chain.from_iterable(filter(None, map(self._wanted.__getitem__, words))))

    def score_texts(self, passages: Sequence[Passage]) -> None:
        """Gives each passage two BM25 scores.

        One takes a term's rarity from the whole project. The other takes it from these passages,
        and so favours what tells them apart.
        """
        lengths, counted = [], []
        for passage in passages:
            words = split_words(passage.text())
            lengths.append(len(words))
            counted.append(self.term_counts(words))
        holders = Counter(chain.from_iterable(counted))
        weights = self._weights
        local = {t: self._query.terms[t] * rarity(n, len(passages)) for t, n in holders.items()}
        for passage, length, counts in zip(passages, lengths, counted, strict=True):
            damping = SATURATION * (1 - _LENGTH_EFFECT + _LENGTH_EFFECT * length / _USUAL_WORDS)
            text = rare_text = 0.0
            for term, count in counts.items():
                share = count / (count + damping)
                text += weights[term] * share
                rare_text += local[term] * share
            passage.evidence.update(text=text, rare_text=rare_text)

    def weight_of(self, terms: Iterable[str]) -> float:
        return sum(self._weights[term] for term in terms)

    def name_score(self, name: str) -> float:
        """The weight of a name's terms, lessened by the share of them that the query lacks."""
        terms = dict.fromkeys(terms_in(name))
        wanted = [term for term in terms if term in self._weights]
        return self.weight_of(wanted) * (len(wanted) / len(terms)) ** 0.5 if wanted else 0

    def shared_phrases(self, passage: Passage) -> int:
        """How many runs of words it shares with the query, as a quoted message or code does."""
        return len(self._phrases.intersection(_phrases(split_words(passage.text().lower()))))


def _phrases(words: Sequence[bytes]) -> Iterable[tuple[bytes, ...]]:
    return zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False)
