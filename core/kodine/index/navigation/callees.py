"""What a function calls."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kodine.index.facts import indexed_word
from kodine.index.languages import language_of
from kodine.index.navigation.answers import CERTAINTIES, Certainty, Place
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.references.records import IS_AMBIGUOUS, Key, Usage
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration

_MAX_GUESSES = 3
_MAX_LINES = 5
WORD = re.compile(rb"#?[\w$\x80-\xff]+")


class Callees(NamedTuple):
    """The calls of one function."""

    places: list[Place]
    unplaced: list[str]
    """The names of the calls that lead outside the project, or to no known definition."""


class CallSite(NamedTuple):
    """One name that is called."""

    offset: int
    line: int
    name: str
    usage: Usage


def callees(navigator: Navigator, function: Declaration) -> Callees:
    lines: dict[tuple[Declaration, Certainty], list[int]] = {}
    unknown: dict[str, list[int]] = {}
    unplaced = []
    for _, line, name, usage in calls_in(navigator, function):
        if navigator.is_out_of_time:
            break
        targets = targets_of(navigator, usage)
        for target in targets:
            lines.setdefault(target, []).append(line)
        if not usage.targets and usage.may_be:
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
            and language.can_use(function.unit.syntax.language)
        ]
        if 0 < len(guesses) <= _MAX_GUESSES:
            places += [Place(g, "possible", _called_at(at)) for g in guesses if g not in known]
        else:
            unplaced.append(f"{name} ({len(guesses)} candidates)" if guesses else name)
    places.sort(key=lambda place: CERTAINTIES.index(place.certainty))
    return Callees(places, list(dict.fromkeys(unplaced)))


def calls_in(navigator: Navigator, function: Declaration) -> list[CallSite]:
    """The calls in a function's text, in their order."""
    path = function.unit.path
    data = support_of(function.unit).unescaped(function.unit.source.data)
    stored = navigator.references.all_words(path)
    calls: list[CallSite] = []
    namesakes = function.parent.names.get(function.name, ())
    for part in [found for found in namesakes if found.symbol is function] or [function]:
        for name in {word.decode() for word in WORD.findall(data, part.offset, part.end)}:
            groups = stored.get(name, [])
            if indexed_word(name) not in ("", name):
                # A name such as `$emit` or `#load` is resolved only when it is asked for.
                groups = dict(navigator.records([path], name)).get(path, [])
            for usage, places in groups:
                for offset, line in zip(places[::2], places[1::2], strict=True):
                    # The role of a local is not stored.
                    is_local_call = usage.form == "local" and data.startswith(
                        f"{name}(".encode(), offset
                    )
                    if part.offset < offset < part.end and (usage.role == "call" or is_local_call):
                        calls.append(CallSite(offset, line, name, usage))
    return sorted(calls, key=lambda call: call.offset)


def targets_of(navigator: Navigator, call: Usage) -> list[tuple[Declaration, Certainty]]:
    """The project's symbols that a call runs. That of a class runs its constructor, if any."""
    certainty: Certainty = "possible" if call.flags & IS_AMBIGUOUS else "exact"
    found: list[tuple[Declaration, Certainty]] = []
    for symbol in _listed(navigator, call.keys):
        made = _listed(navigator, call.constructors) if symbol.kind in CLASS_KINDS else ()
        own = [c for c in made if c.owner is symbol or c.name == symbol.name]
        found.append((own[0] if len(own) == 1 else symbol, certainty))
    return found


def _listed(navigator: Navigator, keys: Iterable[Key]) -> Iterator[Declaration]:
    # A negative number stands for a local, or for a declaration of a stub.
    own = (key for key in keys if key[1] >= 0 and not navigator.files.is_installed(key[0]))
    found = map(navigator.declaration_of, own)
    return (symbol for symbol in found if symbol and symbol.is_listed)


def _called_at(lines: list[int]) -> str:
    distinct = list(dict.fromkeys(lines))
    more = ", …" if len(distinct) > _MAX_LINES else ""
    return f"called at {', '.join(map(str, distinct[:_MAX_LINES]))}{more}"
