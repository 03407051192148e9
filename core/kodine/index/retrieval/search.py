"""Ranks in two stages: all files from the store, then the passages of the best files from disk."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

from anyio import from_thread

from kodine.index.navigation.navigator import Navigator
from kodine.index.retrieval import weights
from kodine.index.retrieval.files import score_files
from kodine.index.retrieval.graph import Links, named_by
from kodine.index.retrieval.matching import Matcher
from kodine.index.retrieval.passages import Passage, split_file
from kodine.index.retrieval.pointers import find_pointers
from kodine.index.retrieval.query import Query
from kodine.index.retrieval.shortlist import Candidate, categorize, scale_of, shortlist
from kodine.index.retrieval.weights import Preferences
from kodine.index.state.corpus import Corpus
from kodine.index.syntax.declarations import CALLABLE_KINDS

_LEAST_FILES = 15
_MOST_FILES = 500
_CLOSELY_READ = 100
"""So many of the best passages get the evidence that costs more to find."""
_CODE_SEEDS = 8
_MAX_LINKED = 200
"""Being called cannot lift a passage that so many others outrank."""
_TEST_SEEDS = 3
_FILE_SEEDS = 5


class SearchScope(NamedTuple):
    """Which files a search is about, and how far it goes."""

    includes: Callable[[str], bool]
    """Whether a file is among those that are searched."""
    may_read: Callable[[str], bool]
    working_folder: str
    """The start of the paths that are preferred, if any are."""
    resolving_seconds: float
    """How long each use of the references may spend on files that the build has not reached."""


class Retrieval:
    """One query's way from its words to ranked passages."""

    def __init__(
        self, query: Query, corpus: Corpus, navigator: Navigator, scope: SearchScope
    ) -> None:
        self._corpus, self._navigator, self._scope = corpus, navigator, scope
        self._preferences = _preferences_for(query)
        self.file_scores = score_files(query, corpus)
        self._pointers = find_pointers(query, corpus, scope.may_read)
        self.matcher = Matcher(query, self.file_scores.term_weights)
        self.files: list[Candidate] = []
        """The files that were read."""
        self.is_resolved = False
        """Whether there was time for all the references that the ranking asked for."""

    def rank(self, wanted: int) -> list[Passage]:
        """The passages that match, the best first. Files are read to find `wanted` or more."""
        # With one file more than that, a match that is left over shows that there are more.
        count = min(max(_LEAST_FILES, wanted + 1), _MOST_FILES)
        self.files = shortlist(
            self.file_scores,
            self._pointers,
            count,
            self._preferences,
            lambda path: categorize(path, self._corpus.sizes, self._navigator.generated),
            lambda path: self._scope.includes(path) and self._scope.may_read(path),
        )
        self._read_files()
        self._add_words_of(self._ranked()[: max(_CLOSELY_READ, wanted)])
        self._add_references(self._ranked())
        self._add_dependencies()
        return self._ranked()

    def _read_files(self) -> None:
        for file in self.files:
            from_thread.check_cancelled()
            if text := self._corpus.text(file.path):
                file.passages = split_file(file.path, text, self._corpus.outline(file.path))
                file.evidence["size"] = math.log(len(text))
                self._pointers.mark(file.path, file.passages)
        self.matcher.score_texts([passage for file in self.files for passage in file.passages])
        for file in self.files:
            matching = [passage for passage in file.passages if any(passage.evidence.values())]
            # A file that only its path or its name has brought here is shown by its start.
            file.passages = matching or file.passages[:1]
        self.files = [file for file in self.files if file.passages]
        self._scale("text", "rare_text")

    def _add_words_of(self, best: Sequence[Passage]) -> None:
        name_score = cache(self.matcher.name_score)
        for passage in best:
            container = passage.definition.container if passage.definition else ""
            passage.evidence.update(
                name=name_score(passage.name),
                container=name_score(container.rpartition(".")[2]),
                phrases=math.log1p(self.matcher.shared_phrases(passage)),
            )
        self._scale("name", "container")

    def _add_references(self, ranked: Sequence[Passage]) -> None:
        """The fault is often not where the words match, but in what that code or test calls."""
        tests = {file.path for file in self.files if file.category == "test"}
        definitions = [passage for passage in ranked if passage.definition]
        code = [passage for passage in definitions if passage.path not in tests]
        testing = [passage for passage in ranked if passage.path in tests]
        links = {
            "called": Links(code[:_CODE_SEEDS], code[:_MAX_LINKED]),
            "tested": Links(testing[:_TEST_SEEDS], code),
        }

        def resolve() -> None:
            for each in links.values():
                each.resolve(self._navigator)

        self.is_resolved = self._navigator.attempt(resolve, self._scope.resolving_seconds)
        for kind, each in links.items():
            for passage, strength in each.strengths(self._corpus).items():
                passage.evidence[kind] = math.log1p(strength)

    def _add_dependencies(self) -> None:
        """A file that several of the best files use is likely to bear on their subject."""
        code = [file for file in self.files if file.category == "code"]
        seeds = sorted(code, key=lambda file: -file.score)[:_FILE_SEEDS]
        for file, strength in named_by(seeds, code).items():
            file.evidence["used"] = math.log1p(strength)

    def _scale(self, *kinds: str) -> None:
        for kind in kinds:
            best = {file: _best(file.passages, kind) for file in self.files}
            best_code = max((best[file] for file in best if file.category == "code"), default=0)
            scale = scale_of(best_code, max(best.values(), default=0))
            for file in self.files:
                for passage in file.passages:
                    if kind in passage.evidence:
                        passage.evidence[kind] /= scale

    def _ranked(self) -> list[Passage]:
        """All passages by the evidence so far. A file's best passage has that file's score."""
        for file in self.files:
            scores = list(map(self._passage_score, file.passages))
            best = max(scores)
            file.evidence["best_passage"] = best
            file.evidence["tested"] = _best(file.passages, "tested")
            file.score = _total(file.evidence, weights.FILE)
            file.score += self._preferences.named * _clearly_named(file.evidence)
            # Naming a document or a configuration file is asking for it.
            if file.category != "text" or not (file.evidence["frame"] or file.evidence["module"]):
                file.score += self._preferences.categories[file.category]
            if self._scope.working_folder and file.path.startswith(self._scope.working_folder):
                file.score += weights.IN_WORKING_FOLDER
            own = sorted(zip(scores, file.passages, strict=True), key=lambda pair: -pair[0])
            for rank, (score, passage) in enumerate(own, 1):
                passage.score = file.score - (best - score) - weights.SAME_FILE * math.log(rank)
        passages = [passage for file in self.files for passage in file.passages]
        return sorted(passages, key=lambda passage: -passage.score)

    def _passage_score(self, passage: Passage) -> float:
        is_function = passage.definition is not None and passage.definition.kind in CALLABLE_KINDS
        preferred = self._preferences.function * is_function
        if self._preferences.named:
            preferred += self._preferences.named * _clearly_named(passage.evidence)
        return _total(passage.evidence, weights.PASSAGE) + preferred


def _preferences_for(query: Query) -> Preferences:
    if query.is_report:
        return weights.REPORT
    categories = dict(weights.QUESTION.categories)
    for category, words in weights.ASKS_FOR.items():
        if not words.isdisjoint(query.words):
            categories[category] = categories["code"]
    return weights.QUESTION._replace(categories=categories)


def _clearly_named(evidence: Mapping[str, float]) -> float:
    """Squaring leaves little of a plain word that merely happens to be a name."""
    return max(evidence.get("named", 0), evidence.get("quoted", 0)) ** 2


def _total(evidence: Mapping[str, float], table: Mapping[str, float]) -> float:
    total = 0.0
    for kind, value in evidence.items():
        total += table.get(kind, 0) * value
    return total


def _best(passages: Sequence[Passage], kind: str) -> float:
    return max([passage.evidence.get(kind, 0) for passage in passages])
