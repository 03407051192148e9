"""Navigation in the languages that are read by name, where nothing is more than `possible`."""

from collections.abc import Iterator

from kodine.index.facts import EXTENDS
from kodine.index.navigation.answers import Place
from kodine.index.navigation.callees import WORD, Callees
from kodine.index.navigation.navigator import Navigator, symbol_of
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration
from kodine.index.syntax.language import Language

_MAX_GUESSES = 5
_MAX_LINES = 5
_TYPE_KINDS = CLASS_KINDS | {"namespace", "type"}


def callees(navigator: Navigator, function: Declaration) -> Callees:
    """The definitions of the names that it calls."""
    unit = navigator.files.parsed(function.unit.path)
    lines: dict[str, dict[int, None]] = {}
    for word in WORD.finditer(unit.source.data, function.offset, function.end):
        node = unit.root.descendant_for_byte_range(*word.span())
        if node and node.type in unit.binder.identifiers and node.start_byte not in unit.declared:
            use = unit.binder.use(node)
            if use is not None and use.call is not None:
                lines.setdefault(unit.source.text(node), {})[node.start_point[0] + 1] = None
    places, unplaced = [], []
    for name, at in lines.items():
        guesses = navigator.namesakes(name, unit)
        # A class stands for its constructors and its extensions.
        guesses = [found for found in guesses if found.kind in CLASS_KINDS] or guesses
        if 0 < len(guesses) <= _MAX_GUESSES:
            shown = [*map(str, list(at)[:_MAX_LINES]), *["…"] * (len(at) > _MAX_LINES)]
            remark = f"called at {', '.join(shown)}"
            places += [Place(symbol_of(found), "possible", remark) for found in guesses]
        else:
            unplaced.append(f"{name} ({len(guesses)} candidates)" if guesses else name)
    return Callees(places, unplaced)


def implementations(navigator: Navigator, symbol: Declaration) -> list[Place]:
    """The types below one of its name, or their members of its name. The nearest come first."""
    language = symbol.unit.syntax.language
    if symbol.kind in _TYPE_KINDS:
        return heirs(navigator, symbol.name, language)
    owner = symbol.container.rpartition(".")[2]
    ranks = {heir.name: at for at, heir in enumerate(_below(navigator, owner, language))}
    members = [
        (rank, found)
        for found in navigator.namesakes(symbol.name, symbol.unit)
        if (rank := ranks.get(found.container.rpartition(".")[2])) is not None
        if found is not symbol
    ]
    members.sort(key=lambda entry: entry[0])
    return [Place(symbol_of(found), "possible") for _, found in members]


def heirs(navigator: Navigator, name: str, language: Language) -> list[Place]:
    """The types that extend or mix in a type of this name, at any depth."""
    return [Place(symbol_of(found), "possible") for found in _below(navigator, name, language)]


def _below(navigator: Navigator, name: str, language: Language) -> Iterator[Declaration]:
    waiting = [name] if name else []
    seen: set[tuple[str, int]] = set()
    for base in waiting:
        for path in navigator.finder.mentioning(base, EXTENDS):
            if navigator.is_out_of_time:
                navigator.unsearched.add(path)
            elif navigator.files.languages.of(path) is language and (unit := navigator.unit(path)):
                for heir in unit.classes_extending({base}):
                    if (path, heir.offset) not in seen:
                        seen.add((path, heir.offset))
                        waiting += [heir.name] if heir.name not in waiting else []
                        yield heir
