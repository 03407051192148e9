"""What a function calls."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.languages import language_of
from kodine.index.navigation.answers import CERTAINTIES, Certainty, Place
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.references.reading import Reading
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_MAX_GUESSES = 3
_MAX_LINES = 5
WORD = re.compile(rb"#?[\w$\x80-\xff]+")


class Callees(NamedTuple):
    places: list[Place]
    unplaced: list[str]
    """The names of the calls that lead outside the project, or to no known definition."""


def callees(navigator: Navigator, function: Declaration) -> Callees:
    lines: dict[tuple[Declaration, Certainty], list[int]] = {}
    unknown: dict[str, list[int]] = {}
    unplaced = []
    for node, reading in calls_in(navigator, function):
        line, name = node.start_point[0] + 1, function.unit.source.text(node)
        targets = targets_of(reading)
        for target in targets:
            lines.setdefault(target, []).append(line)
        if not reading.symbols and reading.may_be:
            unknown.setdefault(name, []).append(line)
        elif not targets:
            unplaced.append(name)
    places = [Place(symbol_of(to), how, _called_at(at)) for (to, how), at in lines.items()]
    known = {place.symbol for place in places}
    for name, at in unknown.items():
        guesses = [
            symbol
            for symbol in navigator.finder.definitions(name)
            if symbol.definition.kind in CALLABLE_KINDS
            and (language := language_of(symbol.path))
            and language.can_use(function.unit.rules.language)
        ]
        if 0 < len(guesses) <= _MAX_GUESSES:
            places += [Place(g, "possible", _called_at(at)) for g in guesses if g not in known]
        else:
            unplaced.append(f"{name} ({len(guesses)} candidates)" if guesses else name)
    places.sort(key=lambda place: CERTAINTIES.index(place.certainty))
    return Callees(places, list(dict.fromkeys(unplaced)))


def calls_in(navigator: Navigator, function: Declaration) -> Iterator[tuple[Node, Reading]]:
    unit = navigator.files.parsed(function.unit.path)
    for part in function.parent.names.get(function.name) or [function]:
        if part.symbol is not function:
            continue
        for word in WORD.finditer(unit.source.data, part.token.end_byte, part.end):
            _, node, _, reading = navigator.occurrence(unit, *word.span())
            if reading and reading.role == "call":
                yield node, reading


def targets_of(call: Reading) -> list[tuple[Declaration, Certainty]]:
    """A call of a class leads to its own constructor, or to the class if it has none."""
    found: list[tuple[Declaration, Certainty]] = []
    for symbol in call.symbols:
        made = call.constructors if symbol.kind in CLASS_KINDS else ()
        own = [c for c in made if c.owner is symbol or c.name == symbol.name]
        if symbol.is_listed and not symbol.unit.is_library:
            is_sure = not call.is_ambiguous
            targets = own if len(own) == 1 else [symbol]
            found += [(target, "exact" if is_sure else "possible") for target in targets]
    return found


def _called_at(lines: list[int]) -> str:
    distinct = list(dict.fromkeys(lines))
    more = ", …" if len(distinct) > _MAX_LINES else ""
    return f"called at {', '.join(map(str, distinct[:_MAX_LINES]))}{more}"
