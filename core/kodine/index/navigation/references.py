"""Finds the uses of a symbol: every whole-word match of its names, judged by the resolver."""

import re
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from pathlib import PurePosixPath

from tree_sitter import Node

from kodine.index.likeness import fold
from kodine.index.lookup import is_test_path
from kodine.index.navigation.aliases import spellings
from kodine.index.navigation.answers import CERTAINTIES, Certainty, Reference, Role
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.reading import Reading
from kodine.index.syntax.declarations import CLASS_KINDS, PRIVATE, PUBLIC, Declaration
from kodine.index.syntax.unit import Unit
from kodine.workspace.text import shorten

_MAX_CODE = 160
_RECEIVER = re.compile(r"(\w+)\W*$")

_Hit = tuple[tuple[int, int, bool, str, int], Reference]
"""With its rank in front."""


def references(navigator: Navigator, symbol: Declaration) -> list[Reference]:
    """Sure ones first, then the possible ones with the likeliest first. All roles are included."""
    key = "references", anchor_of(symbol), symbol.kind
    return navigator.remembered(key, lambda: _Search(navigator, symbol).run())


def any_reference(
    navigator: Navigator, symbol: Declaration, counts: Callable[[Reference], bool]
) -> bool:
    """It stops at the first, which is nearly always in the symbol's own file."""
    with closing(_Search(navigator, symbol).hits()) as hits:
        return any(counts(reference) for _, reference in hits)


class _Search:
    def __init__(self, navigator: Navigator, symbol: Declaration) -> None:
        self._navigator, self._symbol = navigator, symbol
        self._classes = navigator.resolver(symbol.unit).classes
        self._owner = self._classes.owner_of(symbol)
        self._overridden = self._classes.overridden(symbol)
        self._is_constructor = symbol.kind == "constructor" or (
            self._owner is not None and symbol.name == symbol.unit.rules.constructor_name
        )

    def run(self) -> list[Reference]:
        return [reference for _, reference in sorted(self.hits(), key=lambda hit: hit[0])]

    def hits(self) -> Generator[_Hit, None, None]:
        """Those in its own file first, before the index is asked for the others."""
        home, own_name = self._symbol.unit, self._symbol.name
        is_named_at_home = self._symbol.kind != "module" and not self._is_constructor
        if is_named_at_home:
            yield from self._in_file(home, own_name)
        names_by_file: dict[str, dict[str, None]] = {}
        for name, paths in self._places():
            for path in paths - {home.path} if is_named_at_home and name == own_name else paths:
                names_by_file.setdefault(path, {})[name] = None
        for unit in self._navigator.scan(sorted(names_by_file), home):
            for name in names_by_file[unit.path]:
                yield from self._in_file(unit, name)

    def _places(self) -> Iterator[tuple[str, set[str]]]:
        symbol, finder = self._symbol, self._navigator.project.finder
        home, rules = {symbol.unit.path}, symbol.unit.rules

        def mentioning(name: str) -> set[str]:
            return home.union(finder.mentioning(name))

        project = self._navigator.project
        for language in (rules.language, *project.siblings(rules.language)):
            for name, others in language.rules.other_names(symbol, project):
                yield name, set(others)
        if symbol.kind == "module":
            name = symbol.unit.describe(symbol).name
            yield name, mentioning(name)
        elif symbol.kind == "parameter" and rules.named_arguments and (f := symbol.parent.owner):
            called = f.owner.name if f.owner and f.name == rules.constructor_name else f.name
            yield symbol.name, mentioning(symbol.name) & mentioning(called or symbol.name)
        elif (
            symbol.kind in ("local", "parameter", "type_parameter")
            or _is_local(symbol)
            or (symbol.traits & PRIVATE and not self._is_constructor and rules.private_to_file)
        ):
            yield symbol.name, home
        elif (
            self._owner is not None and symbol.kind not in CLASS_KINDS and not self._is_constructor
        ):
            yield symbol.name, mentioning(symbol.name)
        else:
            named = self._owner if self._is_constructor and self._owner else symbol
            for name, files in spellings(self._navigator, named).items():
                yield name, mentioning(name) if files is None else files
            if self._is_constructor:
                heirs = home.union(finder.extending(named.name))
                yield from ((word, heirs) for word in rules.constructor_words)

    def _in_file(self, unit: Unit, name: str) -> Iterator[_Hit]:
        length = len(name.encode())
        for offset in unit.source.occurrences(name):
            if (node := unit.identifier_at(offset, offset + length)) is None:
                if (text := unit.string_at(offset)) is not None:
                    yield self._hit(unit, text, offset, name, "text", "possible")
            elif (reading := self._navigator.read(unit, node)) and (
                how := self._judge(reading) or self._judge_across_languages(unit, reading)
            ):
                yield self._hit(unit, node, offset, name, reading.role, how)

    def _judge_across_languages(self, unit: Unit, reading: Reading) -> Certainty | None:
        """One language sees only part of what another declares, so a miss proves nothing."""
        if type(unit.rules) is type(self._symbol.unit.rules) or reading.role == "declaration":
            return None
        if self._is_constructor:
            is_missed = not reading.constructors and set(reading.symbols) <= {self._owner}
            return "possible" if is_missed and reading.role == "call" else None
        return None if reading.symbols else "possible"

    def _judge(self, reading: Reading) -> Certainty | None:
        symbol = self._symbol
        if symbol in reading.constructors:
            is_ambiguous = len(reading.constructors) > 1 and symbol.unit.rules.has_overloads
            return "possible" if is_ambiguous else "exact"
        if symbol in reading.symbols:
            return "possible" if reading.is_ambiguous else "exact"
        if self._is_constructor:
            return None
        if self._owner is not None and any(map(self._is_related, reading.symbols)):
            return "possible" if reading.is_ambiguous else "override"
        if not reading.is_open or reading.role == "declaration":
            return None
        if self._owner is not None:
            return "possible" if reading.is_member or reading.symbols else None
        return (
            "possible" if symbol.is_listed and symbol.parent.nearest("function") is None else None
        )

    def _is_related(self, other: Declaration) -> bool:
        if other.unit.is_library:
            return False
        return other in self._overridden or self._symbol in self._classes.overridden(other)

    def _hit(
        self, unit: Unit, node: Node, offset: int, name: str, role: Role, certainty: Certainty
    ) -> _Hit:
        line, column = unit.source.position_inside(node, offset)
        around = unit.enclosing(offset)
        code = shorten(unit.source.line_around(offset), _MAX_CODE)
        within = around.qualified_name if around else ""
        caller = anchor_of(around) if around else None
        is_prose = role == "text" and not unit.is_named_by_string(
            offset, offset + len(name.encode())
        )
        found = Reference(
            unit.path, offset, line, column, name, role, certainty, code, within, caller, is_prose
        )
        doubt = self._doubt(unit, offset) if certainty == "possible" else 0
        rank = CERTAINTIES.index(certainty), doubt, is_test_path(unit.path), unit.path, offset
        return rank, found

    def _doubt(self, unit: Unit, offset: int) -> int:
        """Least for a receiver named like the class, then for a file that mentions the class."""
        owner = self._owner.name if self._owner else PurePosixPath(self._symbol.unit.path).stem
        receiver = _RECEIVER.search(unit.source.between(max(0, offset - 60), offset))
        word = fold(receiver[1]) if receiver else ""
        if len(word) > 1 and (word in fold(owner) or fold(owner) in word):
            return 0
        return 1 if unit is self._symbol.unit or owner.encode() in unit.source.data else 2


def _is_local(symbol: Declaration) -> bool:
    is_member = symbol.owner is not None or symbol.receiver is not None
    return (
        not is_member
        and not symbol.traits & PUBLIC
        and symbol.parent.nearest("function") is not None
    )
