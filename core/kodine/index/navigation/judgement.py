"""The one judgement of whether an occurrence of a name is a use of a symbol.

References, dead code, call chains, impact, rename and delete all ask here, in every language. An
occurrence is ruled out only by proof: see `doubts.py`.
"""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal

from kodine.index.navigation.answers import Anchor, Certainty
from kodine.index.navigation.doubts import MayBe
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.occurrences import Occurrence, occurrences_in
from kodine.index.navigation.reading import Reading
from kodine.index.navigation.shapes import fitted_members
from kodine.index.syntax.declarations import (
    ABSTRACT,
    ASSIGNED,
    CLASS_KINDS,
    PRIVATE,
    PUBLIC,
    STATIC,
    Declaration,
)
from kodine.index.syntax.unit import Unit

Verdict = Certainty | Literal["other", "text"]
"""`other` is proven to be something else, and `text` is not read as code."""
_CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]")


class Judge:
    """Gives the verdict on each occurrence of one symbol's names."""

    def __init__(
        self, navigator: Navigator, symbol: Declaration, holders: Collection[Declaration] = ()
    ) -> None:
        """`holders` are fields that hold the symbol under its own name, whose uses may reach it."""
        self.symbol, self._holders, self._navigator = symbol, holders, navigator
        self._classes = navigator.resolver(symbol.unit).classes
        self.owner = self._classes.owner_of(symbol)
        self.is_constructor = symbol.kind == "constructor" or (
            self.owner is not None and symbol.name == symbol.unit.rules.constructor_name
        )
        self._overridden = self._classes.overridden(symbol)
        self._sort = self._sort_of_symbol() | (MayBe.MEMBER if holders else MayBe.NOTHING)
        self.is_local = is_local(symbol) and not holders
        self.derived_names = _derived_names(navigator, symbol)
        """The words that a language or a framework makes of its name, with the files to search."""

    @property
    def is_private_to_file(self) -> bool:
        """Whether the language keeps the code of every other file from naming the symbol."""
        symbol, rules = self.symbol, self.symbol.unit.rules
        # Where objects are open, a cast gets past `private`, but nothing gets past `#`.
        is_enforced = not rules.open_classes or symbol.name.startswith("#")
        is_private = bool(symbol.traits & PRIVATE) and not self.is_constructor
        # A generated member, such as a builder's method, may be public under the very same name.
        has_twin = symbol.name in self.derived_names
        return is_private and rules.private_to_file and is_enforced and not has_twin

    def verdict(self, unit: Unit, word: str, occurrence: Occurrence) -> Verdict:
        """`word` is how the occurrence is spelled, which may be an alias or a derived name."""
        if (reading := occurrence.reading) is None:
            return "other" if occurrence.form == "syntax" else "text"
        symbol = self.symbol
        if symbol in reading.constructors:
            is_ambiguous = len(reading.constructors) > 1 and symbol.unit.rules.has_overloads
            return "possible" if is_ambiguous else "exact"
        if symbol in reading.symbols:
            return "possible" if reading.is_ambiguous else "exact"
        if any(holder in reading.symbols for holder in self._holders):
            return "possible"
        if not self.is_constructor and any(map(self._is_related, reading.symbols)):
            return "possible" if reading.is_ambiguous else "override"
        if self.is_constructor:
            return "possible" if self._may_construct(unit, word, reading) else "other"
        if reading.role != "declaration" and any(map(self._may_serve, reading.symbols)):
            return "possible"
        return "possible" if self._may_be(unit, word, reading) else "other"

    def _is_related(self, other: Declaration) -> bool:
        """Whether one of the two members overrides the other."""
        if self.owner is None or other.unit.is_library:
            return False
        return other in self._overridden or self.symbol in self._classes.overridden(other)

    def _may_serve(self, other: Declaration) -> bool:
        """Whether a use of an unrelated type's member can reach this one."""
        shape = other.owner
        if self.owner is None or shape is None or other.unit.is_library:
            return False
        # An object literal has a shape too, but no other object can take its place.
        is_type = bool(shape.name) or _is_type_literal(shape)
        # Plain data fits too many other types by chance.
        is_class = self.owner.kind == "class" and not _is_type_literal(self.owner)
        if is_type and is_class and fitted_members(self._navigator, self.symbol, other):
            return True
        is_abstract = shape.kind == "interface" or bool(other.traits & ABSTRACT)
        may_be_joined = is_abstract or other.unit.rules.open_classes
        return may_be_joined and anchor_of(other) in self._served_by_heirs

    @cached_property
    def _served_by_heirs(self) -> set[Anchor]:
        """The members of other bases whose place this one takes in some subclass."""
        symbol, classes = self.symbol, self._classes
        if self.owner is None or classes.implementers(symbol) is not None:
            return set()
        return {
            anchor_of(served)
            for heir in subtypes(self._navigator, self.owner)
            for served in classes.matching(symbol, classes.lineage(heir), heir)
        }

    def _may_be(self, unit: Unit, word: str, reading: Reading) -> bool:
        symbol = self.symbol
        if self.is_local:
            # Scopes decide these, so only code that could not be parsed is in doubt.
            return reading.may_be == MayBe.ANYTHING
        if word == symbol.name and unit is not symbol.unit and self.is_private_to_file:
            return False
        if self._is_across_languages(unit) and not reading.symbols:
            return True
        if symbol.kind == "module":
            return reading.role == "import" and not reading.symbols and bool(reading.may_be)
        if word in self.derived_names and reading.may_be & (MayBe.MEMBER | MayBe.ARGUMENT):
            return True
        return bool(reading.may_be & self._sort) and not self._is_on_another_class(reading)

    def _may_construct(self, unit: Unit, word: str, reading: Reading) -> bool:
        if reading.constructors or reading.role == "declaration":
            return False
        if self._is_across_languages(unit):
            return reading.role == "call" and set(reading.symbols) <= {self.owner}
        if word == self.symbol.name and self.owner is not None and word != self.owner.name:
            return bool(reading.may_be & MayBe.MEMBER)
        is_class_name = self.owner is not None and word == self.owner.name
        return is_class_name and reading.role == "call" and bool(reading.may_be & MayBe.TOP_LEVEL)

    def _is_across_languages(self, unit: Unit) -> bool:
        """One language sees only part of what another declares, so a miss there proves nothing."""
        return type(unit.rules) is not type(self.symbol.unit.rules)

    def _is_on_another_class(self, reading: Reading) -> bool:
        """A static member is reached through its class, so `Other.make` is not `Own.make`."""
        receiver, symbol = reading.library_receiver, self.symbol
        if receiver is None or self.owner is None or not _CLASS_NAME.match(receiver.name):
            return False
        is_static = bool(symbol.traits & STATIC) and not symbol.unit.rules.open_classes
        is_extension = symbol.opened().this_type is not None
        return is_static and not is_extension and receiver.name != self.owner.name

    def _sort_of_symbol(self) -> MayBe:
        symbol, owner = self.symbol, self.owner
        if symbol.kind == "parameter":
            return MayBe.ARGUMENT
        if owner is None:
            is_extension = symbol.receiver is not None or symbol.opened().this_type is not None
            is_nameless_member = symbol.owner is not None
            if is_extension or is_nameless_member:
                return MayBe.TOP_LEVEL | MayBe.MEMBER
            return MayBe.TOP_LEVEL
        sort = MayBe.MEMBER
        if symbol.kind in CLASS_KINDS or not owner.name:
            # A nested class can be imported, and so can the members of an exported object.
            sort |= MayBe.TOP_LEVEL
        if symbol.kind == "field" and not symbol.traits & ASSIGNED:
            sort |= MayBe.ARGUMENT
        if symbol.kind == "field" or symbol.unit.rules.conventions().is_shape(owner):
            sort |= MayBe.KEY
        return sort


def _is_type_literal(owner: Declaration) -> bool:
    return owner.node.type.endswith("type")


def _derived_names(navigator: Navigator, symbol: Declaration) -> dict[str, set[str]]:
    project, own = navigator.project, symbol.unit.rules.language
    names: dict[str, set[str]] = {}
    for language in (own, *project.siblings(own)):
        for name, paths in language.rules.other_names(symbol, project):
            names.setdefault(name, set()).update(paths)
    return names


def fields_holding(navigator: Navigator, symbol: Declaration) -> set[Declaration]:
    """The fields that a shorthand such as `return { load }` fills with a function of its file."""
    fields: set[Declaration] = set()
    if symbol.kind != "function":
        return fields
    for occurrence in occurrences_in(navigator, symbol.unit, symbol.name):
        declared, reading = symbol.unit.declaration_at(occurrence.offset), occurrence.reading
        is_member = declared is not None and declared.owner is not None
        if is_member and reading is not None and symbol in reading.symbols:
            fields.update(other for other in reading.symbols if other is not symbol)
    return fields


def is_local(symbol: Declaration) -> bool:
    """Whether only the function or the class that declares the symbol can name it."""
    if symbol.kind == "parameter":
        return not symbol.unit.rules.named_arguments
    if symbol.kind in ("local", "type_parameter"):
        return True
    is_member = symbol.owner is not None or symbol.receiver is not None
    is_in_function = symbol.parent.nearest("function") is not None
    return is_in_function and not is_member and not symbol.traits & PUBLIC
