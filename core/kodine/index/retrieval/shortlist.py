"""The first stage of a search: picks the files that are worth reading."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import islice

from kodine.index.languages import language_of
from kodine.index.lookup import is_test_path
from kodine.index.retrieval.files import FileScores
from kodine.index.retrieval.passages import Passage
from kodine.index.retrieval.pointers import Pointers
from kodine.index.retrieval.weights import SHORTLIST, SHORTLIST_SCALE, Category, Preferences

_EXAMINED_PER_PICK = 15
_TELLING_TESTS = 2
_LEAST_SHARE_OF_BEST = 0.5
_OTHER_TESTS = re.compile(r"(?:^|/)(?:e2e|cypress)/|^testing/")
_EXAMPLES = re.compile(r"^(?:docs?|examples?|samples|tutorials|galleries)/")
_COPIED = re.compile(r"(?:^|/)(?:_?vendor(?:ed)?|third_party|node_modules)/|-\d+\.\d[\d.]*\.js$")


@dataclass(eq=False)
class Candidate:
    """A file on the shortlist, with the evidence that it answers the query."""

    path: str
    category: Category
    evidence: dict[str, float]
    passages: list[Passage] = field(default_factory=list)
    score: float = 0


def categorize(path: str, paths: Container[str], generated: Container[str]) -> Category:
    if path in generated or _COPIED.search(path):
        return "foreign"
    # A Python package may offer helpers for its users' tests, as `django/test/client.py` does.
    package, _, inside = path.partition("/test/")
    is_in_package = f"{package}/__init__.py" in paths
    if is_test_path(inside if is_in_package else path) or _OTHER_TESTS.search(path):
        return "test"
    return "code" if language_of(path) and not _EXAMPLES.search(path) else "text"


def scale_of(best_code: float, best_of_all: float) -> float:
    """What to divide BM25 scores by: the best in the code, unless no code matches well."""
    return max(best_code, _LEAST_SHARE_OF_BEST * best_of_all) or 1


def shortlist(
    scores: FileScores,
    pointers: Pointers,
    count: int,
    preferences: Preferences,
    category_of: Callable[[str], Category],
    admits: Callable[[str], bool],
) -> list[Candidate]:
    """The `count` likeliest files among those that `admits` passes, and a few tests."""
    category_of, admits = cache(category_of), cache(admits)

    def scale(by_path: Mapping[str, float]) -> float:
        ranked = sorted(by_path, key=by_path.__getitem__, reverse=True)
        best = next((by_path[path] for path in ranked if admits(path)), 0)
        code = (p for p in ranked if category_of(p) == "code" and admits(p))
        return scale_of(by_path.get(next(code, ""), 0), best)

    evidence: dict[str, Mapping[str, float]] = {
        "text": scores.text,
        "names": scores.names,
        "path": scores.path,
        "named": {path: max(named.values()) for path, named in pointers.definitions.items()},
        "module": pointers.modules,
        "frame": pointers.framed_files(),
        "has_frame": dict.fromkeys(pointers.frames, 1),
        "quoted": {path: max(q.strength for q in own) for path, own in pointers.quotes.items()},
    }
    scales = dict.fromkeys(evidence, 1.0)
    scales.update({kind: scale(evidence[kind]) for kind in ("text", "names", "path")})
    totals: dict[str, float] = defaultdict(float)
    for kind, by_path in evidence.items():
        weight = SHORTLIST.get(kind, 0) / scales[kind]
        for path, value in by_path.items():
            totals[path] += weight * value
    candidates = []
    for path in _pick(totals, count, preferences, category_of, admits):
        own = {kind: by_path.get(path, 0) / scales[kind] for kind, by_path in evidence.items()}
        candidates.append(Candidate(path, category_of(path), own))
    return candidates


def _pick(
    totals: Mapping[str, float],
    count: int,
    preferences: Preferences,
    category_of: Callable[[str], Category],
    admits: Callable[[str], bool],
) -> list[str]:
    """The best files, and the best few tests, which show what code they are about."""
    ranked = filter(admits, sorted(sorted(totals), key=totals.__getitem__, reverse=True))
    examined = list(islice(ranked, _EXAMINED_PER_PICK * count))

    def preferred_total(path: str) -> float:
        return totals[path] + preferences.categories[category_of(path)] / SHORTLIST_SCALE

    best = sorted(examined, key=preferred_total, reverse=True)[:count]
    tests = [path for path in examined if category_of(path) == "test"][:_TELLING_TESTS]
    return list(dict.fromkeys([*best, *tests]))
