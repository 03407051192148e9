"""Runs a search, and turns its best passages into results with their callers."""

import posixpath
from typing import NamedTuple

from kodine.index.facts import Definition, Symbol
from kodine.index.languages import LANGUAGES, language_of
from kodine.index.navigation.navigator import Navigator
from kodine.index.retrieval.graph import Callers, callers_of
from kodine.index.retrieval.matching import Matcher
from kodine.index.retrieval.passages import Passage
from kodine.index.retrieval.query import Query
from kodine.index.retrieval.query_terms import STOP_WORDS
from kodine.index.retrieval.search import Retrieval, SearchScope
from kodine.index.state.corpus import Corpus
from kodine.index.terms import split_words, terms_in, terms_of

_RESULTS_WITH_CALLERS = 3


class Result(NamedTuple):
    """One passage that answers a query."""

    passage: Passage
    symbol: Symbol
    """Its definition. Text outside any definition has one that stands for its lines."""
    callers: Callers | None = None
    """None if they were not sought."""

    @property
    def kind(self) -> str:
        if self.passage.definition:
            return self.passage.definition.kind
        if language_of(self.passage.path):
            return "code"
        return "section" if self.passage.title else "text"


class Results(NamedTuple):
    """The answer to one query."""

    best: list[Result]
    total: int
    """How many passages match in the files that were read."""
    absent_words: list[str]
    """The words of a short query that none of the best results holds."""
    is_resolved: bool
    """Whether there was time for all the references that bear on the order and the callers."""
    matcher: Matcher


def find_results(
    query: Query, corpus: Corpus, navigator: Navigator, scope: SearchScope, limit: int
) -> Results:
    search = Retrieval(query, corpus, navigator, scope)
    ranked = search.rank(limit)
    best = [Result(p, Symbol(p.path, p.definition or _stand_in(p))) for p in ranked[:limit]]

    def add_callers() -> None:
        for rank, (passage, symbol, _) in enumerate(best[:_RESULTS_WITH_CALLERS]):
            if passage.definition and not LANGUAGES.is_read_by_name(passage.path):
                callers = callers_of(navigator, symbol, search.file_scores.text, scope.may_read)
                best[rank] = Result(passage, symbol, callers)

    is_resolved = navigator.attempt(add_callers, scope.resolving_seconds) and search.is_resolved
    absent = [] if query.is_report else _absent_words(query, ranked[:limit])
    return Results(best, len(ranked), absent, is_resolved, search.matcher)


def _stand_in(passage: Passage) -> Definition:
    name = passage.title or posixpath.basename(passage.path)
    first, last = passage.first_line, passage.last_line
    return Definition(name, "", "module", first, 1, first, last, "")


def _absent_words(query: Query, passages: list[Passage]) -> list[str]:
    held: set[str] = set()
    for passage in passages:
        held.update(term for word in set(split_words(passage.text())) for term in terms_of(word))
        container = passage.definition.container if passage.definition else ""
        held.update(terms_in(f"{passage.path} {container}"))
    words = (word for word in dict.fromkeys(query.words) if word not in STOP_WORDS)
    return [word.decode() for word in words if terms_of(word) and held.isdisjoint(terms_of(word))]
