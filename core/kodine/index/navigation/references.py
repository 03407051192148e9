"""Lists and ranks the uses of a symbol."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, cached_property
from operator import attrgetter
from pathlib import PurePosixPath

from kodine.index.fuzzy_match import fold
from kodine.index.lookup import is_test_path
from kodine.index.navigation.answers import CERTAINTIES, JudgedUses, Reference
from kodine.index.navigation.judgement import Judge, fields_holding
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.search import Judged, Search
from kodine.index.references.records import Role
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.text import shorten

_MAX_CODE = 160
_Rank = tuple[int, bool, int, bool, str]


def judge_uses(navigator: Navigator, symbol: Declaration) -> JudgedUses:
    """Judges every occurrence of the symbol's names in the code that can be parsed."""
    search = Search(navigator, symbol, fields_holding(navigator, symbol))
    ranking = _Ranking(navigator, search.judge)
    ranked: dict[_Rank, list[Reference]] = {}
    for found in search.run():
        if found.verdict != "other":
            ranked.setdefault(ranking.rank(found), []).extend(_references(found))
    by_offset = attrgetter("offset")
    ordered = [use for rank in sorted(ranked) for use in sorted(ranked[rank], key=by_offset)]
    return JudgedUses(ordered, search.coverage())


def references(navigator: Navigator, symbol: Declaration) -> list[Reference]:
    """Its declarations, its uses and the strings that hold its name, the surest first."""
    return [use for use in judge_uses(navigator, symbol).references if use.role != "comment"]


def any_reference(
    navigator: Navigator,
    symbol: Declaration,
    counts: Callable[[Reference], bool],
    among: set[str] | None = None,
) -> bool:
    """Whether one of its references counts. It stops at the first, which is mostly in its file."""
    with closing(Search(navigator, symbol).run(among)) as search:
        named = (found for found in search if found.verdict != "other")
        return any(counts(use) for found in named for use in _references(found))


def located(navigator: Navigator, uses: Iterable[Reference]) -> list[Reference]:
    """The same, with their columns, their code and the symbols around them."""
    found, spans_of = [], cache(navigator.files.spans)
    for use in uses:
        source, spans = navigator.files.source(use.path), spans_of(use.path)
        code = shorten(source.line_around(use.offset), _MAX_CODE)
        within = spans.name_at(use.offset) if spans else ""
        found.append(use._replace(column=source.position(use.offset)[1], code=code, within=within))
    return found


def _references(found: Judged) -> Iterator[Reference]:
    path, word, usage, _, verdict = found
    certainty = "possible" if verdict == "text" or verdict == "other" else verdict
    role, is_prose = _role(found), verdict == "text" and usage.form != "string"
    for offset, line in found.offsets_and_lines():
        yield Reference(path, offset, line, word, role, certainty, is_prose, usage)


def _role(found: Judged) -> Role:
    usage, is_possible = found.usage, found.verdict == "possible"
    if usage.form != "name":
        return "import" if is_possible else usage.role
    # A key of a literal declares a member of its own, and may fill the one that is sought.
    return "use" if usage.role == "declaration" and is_possible and usage.may_be else usage.role


class _Ranking:
    """Orders uses by certainty, then generated ones last, by likelihood, and code before tests."""

    def __init__(self, navigator: Navigator, judge: Judge) -> None:
        self._navigator, self._home = navigator, judge.symbol.unit.path
        self._owner = judge.owner.name if judge.owner else PurePosixPath(self._home).stem
        self._is_named_alike = cache(self._resembles_owner)

    def rank(self, found: Judged) -> _Rank:
        certainty = CERTAINTIES.index("possible" if found.verdict == "text" else found.verdict)
        distance = self._distance(found) if found.verdict == "possible" else 0
        is_generated = found.path in self._navigator.generated
        return certainty, is_generated, distance, is_test_path(found.path), found.path

    def _distance(self, found: Judged) -> int:
        """How unlikely a possible use is: least for a receiver that is named like the class."""
        if self._is_named_alike(found.usage.receiver_word):
            return 0
        library_class, is_instance = found.usage.library_receiver or ("", False)
        if is_instance:
            return 0 if library_class == self._owner else 3
        return 1 if found.path in self._files_naming_owner else 2

    def _resembles_owner(self, receiver: str) -> bool:
        word, owner = fold(receiver), fold(self._owner)
        return len(word) > 1 and (word in owner or owner in word)

    @cached_property
    def _files_naming_owner(self) -> set[str]:
        return {self._home, *self._navigator.finder.mentioning(self._owner)}
