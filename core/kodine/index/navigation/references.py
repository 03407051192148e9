"""Lists and ranks the uses of a symbol."""

import re
from collections.abc import Callable
from contextlib import closing
from pathlib import PurePosixPath

from kodine.index.likeness import fold
from kodine.index.lookup import is_test_path
from kodine.index.navigation.answers import CERTAINTIES, Account, Reference, Role
from kodine.index.navigation.judgement import Judge, fields_holding
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.search import Judged, Search
from kodine.index.syntax.declarations import Declaration
from kodine.workspace.text import shorten

_MAX_CODE = 160
_RECEIVER = re.compile(r"(\w+)\W*$")


def account_for(navigator: Navigator, symbol: Declaration) -> Account:
    """Judges every occurrence of the symbol's names in the code that can be parsed."""
    key = "references", anchor_of(symbol), symbol.kind
    return navigator.remembered(key, lambda: _account_for(navigator, symbol))


def references(navigator: Navigator, symbol: Declaration) -> list[Reference]:
    """Its declarations, its uses and the strings that hold its name, the surest first."""
    return [use for use in account_for(navigator, symbol).references if use.role != "comment"]


def any_reference(
    navigator: Navigator, symbol: Declaration, counts: Callable[[Reference], bool]
) -> bool:
    """Whether one of its references counts. It stops at the first, which is mostly in its file."""
    with closing(Search(navigator, symbol).run()) as search:
        return any(counts(_reference(found)) for found in search if found.verdict != "other")


def _account_for(navigator: Navigator, symbol: Declaration) -> Account:
    search = Search(navigator, symbol, fields_holding(navigator, symbol))
    ranks: dict[Reference, tuple[int, int, bool, str, int]] = {}
    for found in search.run():
        if found.verdict != "other":
            use = _reference(found)
            distance = _distance(search.judge, found) if found.verdict == "possible" else 0
            certainty = CERTAINTIES.index(use.certainty)
            ranks[use] = certainty, distance, is_test_path(use.path), use.path, use.offset
    return Account(sorted(ranks, key=ranks.__getitem__), search.coverage())


def _reference(found: Judged) -> Reference:
    unit, word, (offset, node, form, _), verdict = found
    line, column = unit.source.position_inside(node, offset)
    around = unit.enclosing(offset)
    return Reference(
        unit.path,
        offset,
        line,
        column,
        word,
        _role(found),
        "possible" if verdict == "text" or verdict == "other" else verdict,
        code=shorten(unit.source.line_around(offset), _MAX_CODE),
        within=around.qualified_name if around else "",
        caller=anchor_of(around) if around else None,
        is_prose=verdict == "text" and form != "string",
    )


def _role(found: Judged) -> Role:
    if (reading := found.occurrence.reading) is None:
        if found.verdict == "possible":
            return "import"
        return "comment" if found.occurrence.form == "comment" else "text"
    # A key of a literal declares a member of its own, and may fill the one that is sought.
    is_key = reading.role == "declaration" and found.verdict == "possible" and reading.may_be
    return "use" if is_key else reading.role


def _distance(judge: Judge, found: Judged) -> int:
    """How unlikely a possible use is: least for a receiver that is named like the class."""
    unit, _, (offset, _, _, reading), _ = found
    owner = judge.owner.name if judge.owner else PurePosixPath(judge.symbol.unit.path).stem
    receiver = _RECEIVER.search(unit.source.between(max(0, offset - 60), offset))
    word = fold(receiver[1]) if receiver else ""
    if len(word) > 1 and (word in fold(owner) or fold(owner) in word):
        return 0
    if reading and reading.library_receiver and reading.library_receiver.is_instance:
        return 0 if reading.library_receiver.name == owner else 3
    return 1 if unit is judge.symbol.unit or owner.encode() in unit.source.data else 2
