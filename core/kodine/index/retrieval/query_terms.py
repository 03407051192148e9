"""Decides how much each term of a query counts, from where and how the query uses it."""

import math
import re
from collections import Counter

from kodine.index.retrieval.synonyms import synonyms_by_term
from kodine.index.terms import split_words, terms_of

_GRAMMAR = """
    a about above actually after again against all also although always am an and another any are
    aren as at be because been before being below between both but by can cannot could couldn did
    didn do does doesn doing don done during each either else etc even ever every for from further
    had has have having he her here him his how however i if in instead into is isn it its itself
    just ll may maybe me might more most much must my no nor not now of off often on once one only
    or other our out over perhaps quite rather re really same shall she should shouldn since so some
    something still such than that the their them then there these they this those though through
    thus to too under until up us ve very via was wasn we well were what whatever when where whether
    which while who whom whose why will with within without won would wouldn yet you your
"""
_REPORTING = """
    able actual apparently appear appears behavior behaviour believe bug cause caused causes
    consider correct correctly currently describe description example expect expected fine fix fixed
    following found given go guess happen happens happy hello hi hope idea incorrect incorrectly
    issue know like look looks make makes need needs nice noticed please possible pr probably
    problem properly propose reproduce see seem seems steps suggest sure thank thanks thing things
    think ticket traceback tried try trying use used uses using want way work worked working works
    wrong
"""

STOP_WORDS = frozenset((_GRAMMAR + _REPORTING).encode().split())
"""Words that say nothing of a subject. Code seldom holds them, so they would weigh the most."""

_TITLE_GAIN = 3.0
"""What a term gains from standing in the first line."""
_REPETITION_GAIN = 0.7
_EARLY_TERMS = 15
"""A report says what is wrong before the details, so about this many first terms count more."""
_IN_CODE_SHARE = 0.35
"""For a term that stands only in pasted code or output, most of which is beside the point."""
_PART_SHARE = 0.75
"""For a term that is only a part of an identifier."""
_SYNONYM_SHARE = 0.4
_PAIR_SHARE = 0.5
"""For two words in a row, which code may join: "foreign key" finds `ForeignKey`."""

_CODE_LINE = re.compile(
    r"""^\s|^>>>|^(?:class|def|from|import) |^File "|^[^=(){}\[\]]*+..*[=(){}\[\]:,;]\s*+$"""
)
_PAIR = re.compile(r"\b(?=([A-Za-z]{2,30})[ -]([A-Za-z]{2,30})\b)")


def weigh_terms(text: str, title: str) -> dict[str, float]:
    """The weight of each term of a query. `title` is the start of `text`, or is empty."""
    # A query of nothing but common words, such as `where`, can only mean them.
    stop_words = STOP_WORDS if _count_terms(text, STOP_WORDS) else frozenset()
    prose = "\n".join(line for line in text.splitlines() if not _CODE_LINE.search(line))
    in_prose, in_title = _count_terms(prose, stop_words), _count_terms(title, stop_words)
    whole_words = {terms[-1] for terms in map(terms_of, split_words(text.encode())) if terms}
    weights = {}
    for position, (term, count) in enumerate(_count_terms(text, stop_words).items()):
        weight = _for_count(count) * (1 + _EARLY_TERMS / (_EARLY_TERMS + position))
        if term not in in_prose:
            weight *= _IN_CODE_SHARE
        if term in in_title:
            weight += _TITLE_GAIN
        weights[term] = weight if term in whole_words else weight * _PART_SHARE
    title_pairs = _count_pairs(title)
    for term, count in _count_pairs(prose).items():
        weight = _PAIR_SHARE * (_for_count(count) + _TITLE_GAIN * (term in title_pairs))
        weights[term] = max(weight, weights.get(term, 0))
    return weights


def with_synonyms(weights: dict[str, float]) -> dict[str, float]:
    """Adds the synonyms of each term. Only a short query needs them: a long one has its own."""
    widened = dict(weights)
    for term, weight in weights.items():
        for synonym in synonyms_by_term().get(term, ()):
            widened[synonym] = max(weight * _SYNONYM_SHARE, widened.get(synonym, 0))
    return widened


def _for_count(count: int) -> float:
    return 1 + _REPETITION_GAIN * math.log(count)


def _count_terms(text: str, stop_words: frozenset[bytes]) -> Counter[str]:
    words = (word for word in split_words(text.encode()) if word.lower() not in stop_words)
    return Counter(term for word in words for term in terms_of(word))


def _count_pairs(text: str) -> Counter[str]:
    """The terms that each two words in a row would have as one word."""
    pairs = ([word.lower().encode() for word in pair] for pair in _PAIR.findall(text))
    joined = (b"".join(pair) for pair in pairs if not STOP_WORDS.issuperset(pair))
    return Counter(term for word in joined for term in terms_of(word))
