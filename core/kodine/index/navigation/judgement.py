"""The one judgement of whether an occurrence of a name is a use of a symbol.

References, dead code, call chains, impact, rename and delete all ask here, in every language. An
occurrence is ruled out only by proof: see `references/doubts.py`.
"""

import re
from collections.abc import Collection
from functools import cached_property
from typing import Literal

from kodine.index.languages import language_of
from kodine.index.navigation.answers import Certainty
from kodine.index.navigation.dispatch import may_run
from kodine.index.navigation.implementations import joining
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.shapes import fitted_members
from kodine.index.references.doubts import MayBe
from kodine.index.references.records import IS_AMBIGUOUS, Key, Target, Usage
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import (
    ABSTRACT,
    ASSIGNED,
    CLASS_KINDS,
    PRIVATE,
    PUBLIC,
    STATIC,
    Declaration,
)
from kodine.index.syntax.unit import STUB

Verdict = Certainty | Literal["other", "text"]
"""`other` is proven to be something else, and `text` is not read as code."""
_CLASS_NAME = re.compile(r"[A-Z]\w*[a-z]")


class Judge:
    """Gives the verdict on each occurrence of one symbol's names."""

    def __init__(
        self, navigator: Navigator, symbol: Declaration, holders: Collection[Declaration] = ()
    ) -> None:
        """`holders` are fields that hold the symbol under its own name, whose uses may reach it."""
        self.symbol, self._navigator = symbol, navigator
        self._classes = navigator.resolver(symbol.unit).classes
        self.owner = self._classes.owner_of(symbol)
        self.is_constructor = symbol.kind == "constructor" or (
            self.owner is not None and symbol.name == support_of(symbol.unit).constructor_name
        )
        self._key, self._held = navigator.key(symbol), set(map(navigator.key, holders))
        self._overridden = set(map(navigator.key, self._classes.overridden(symbol)))
        self._verdicts: dict[tuple[object, ...], Verdict] = {}
        self._sort = self._sort_of_symbol() | (MayBe.MEMBER if holders else MayBe.NOTHING)
        self.is_local = is_local(symbol) and not holders
        self.derived_names = _derived_names(navigator, symbol)
        """The words that a language or a framework makes of its name, with the files to search."""
        self.files_expanded_in_scope = self.derived_names.get(symbol.name, set())
        """For a local, the other files whose macros may name it."""

    @cached_property
    def is_private_to_file(self) -> bool:
        """Whether the language keeps the code of every other file from naming the symbol."""
        symbol, support = self.symbol, support_of(self.symbol.unit)
        # Where objects are open, a cast gets past `private`, but nothing gets past `#`.
        is_enforced = not support.open_classes or symbol.name.startswith("#")
        is_private = bool(symbol.traits & PRIVATE) and not self.is_constructor
        # A generated member, such as a builder's method, may be public under the very same name.
        has_twin = symbol.name in self.derived_names
        return is_private and support.private_to_file and is_enforced and not has_twin

    def verdict(self, path: str, word: str, usage: Usage) -> Verdict:
        """`word` is how the usage is spelled, which may be an alias or a derived name."""
        is_home = path == self._key[0]
        if usage.form in ("syntax", "local"):
            return "other"
        if usage.form != "name":
            # Another file can reach a private member only by reflection or a query.
            is_idle = usage.form != "string" and not is_home and word == self.symbol.name
            return "other" if is_idle and self.is_private_to_file else "text"
        if self.is_local and not is_home and path in self.files_expanded_in_scope:
            is_field = any(target.owner for target in usage.targets)
            return "other" if is_field or usage.role == "declaration" else "possible"
        language = language_of(path)
        own_rules = type(support_of(self.symbol.unit).rules)
        is_across = language is None or type(support_of(language).rules) is not own_rules
        case = usage, word, is_home, is_across
        if (verdict := self._verdicts.get(case)) is None:
            verdict = self._verdicts[case] = self._judge(*case)
        return verdict

    def _judge(self, usage: Usage, word: str, is_home: bool, is_across: bool) -> Verdict:
        """`is_across` tells that the usage is in another language, which sees only part of this."""
        keys, is_ambiguous = usage.keys, usage.flags & IS_AMBIGUOUS
        if self._key in usage.constructors:
            has_rivals = len(usage.constructors) > 1 and self.symbol.unit.syntax.has_overloads
            return "possible" if has_rivals else "exact"
        if self._key in keys:
            return "possible" if is_ambiguous else "exact"
        if not self._held.isdisjoint(keys):
            return "possible"
        if self.is_constructor:
            return "possible" if self._may_construct(usage, word, is_across) else "other"
        related = [target.key for target in usage.targets if self._is_related(target)]
        if not all(map(self._is_library_base, related)):
            return "possible" if is_ambiguous else "override"
        # Countless unrelated objects share a library's method, such as `Map.size` or `Model.save`.
        if related and may_run(self._navigator, usage, self.symbol):
            return "possible"
        if usage.role != "declaration" and any(map(self._may_serve, usage.targets)):
            return "possible"
        return "possible" if self._may_be(usage, word, is_home, is_across) else "other"

    def _is_related(self, other: Target) -> bool:
        """Whether one of the two members overrides the other."""
        if self.owner is None or other.key[0] == STUB:
            return False
        if other.key in self._overridden or other.overridden is not None:
            return other.key in self._overridden or self._key in (other.overridden or ())
        member = self._navigator.declaration_of(other.key)
        return member is not None and self.symbol in self._classes.overridden(member)

    def _is_library_base(self, key: Key) -> bool:
        return key in self._overridden and self._navigator.files.is_installed(key[0])

    def _may_serve(self, other: Target) -> bool:
        """Whether a use of an unrelated type's member can reach this one."""
        navigator, symbol, owner = self._navigator, self.symbol, self.owner
        if owner is None or other.owner is None:
            return False
        # Plain data fits too many other types by chance.
        is_class = owner.kind == "class" and not _is_type_literal(owner)
        member = navigator.declaration_of(other.key) if other.is_in_shape and is_class else None
        # An object literal has a shape too, but no other object can take its place.
        is_type = member and member.owner and (member.owner.name or _is_type_literal(member.owner))
        if member and is_type and fitted_members(navigator, symbol, member):
            return True
        if not other.may_be_joined or self._classes.implementers(symbol) is not None:
            return False
        subclasses = joining(navigator, owner, other.owner)
        return any(self._takes_place_of(other.key, subclass) for subclass in subclasses)

    def _takes_place_of(self, key: Key, subclass: Declaration) -> bool:
        """Whether the symbol runs in place of another base's member, in a class that has both."""
        lineage = list(self._classes.lineage(subclass))
        for served in self._classes.matching(self.symbol, lineage, subclass):
            if self._navigator.key(served) == key:
                base = self._classes.owner_of(served)
                is_abstract = base is None or base.kind == "interface" or served.traits & ABSTRACT
                both = [each for each in lineage if each in (base, self.owner)]
                return bool(is_abstract) or both[:1] != [base]
        return False

    def _may_be(self, usage: Usage, word: str, is_home: bool, is_across: bool) -> bool:
        symbol, may_be = self.symbol, MayBe(usage.may_be)
        if self.is_local:
            # Scopes decide these, so only code that could not be parsed is in doubt.
            return may_be == MayBe.ANYTHING
        if word == symbol.name and not is_home and self.is_private_to_file:
            return False
        if is_across and not usage.targets:
            return True
        if symbol.kind == "module":
            is_lost_import = usage.role == "import" and not usage.targets and bool(may_be)
            return is_lost_import or may_be == MayBe.ANYTHING
        if word in self.derived_names and may_be & (MayBe.MEMBER | MayBe.ARGUMENT):
            return True
        return bool(may_be & self._sort) and not self._is_on_another_class(usage)

    def _may_construct(self, usage: Usage, word: str, is_across: bool) -> bool:
        owner, may_be = self.owner, MayBe(usage.may_be)
        if usage.constructors or usage.role == "declaration":
            return False
        if is_across:
            own = {self._navigator.key(owner)} if owner else set()
            return usage.role == "call" and set(usage.keys) <= own
        if word == self.symbol.name and owner is not None and word != owner.name:
            return bool(may_be & MayBe.MEMBER)
        is_class_name = owner is not None and word == owner.name
        return is_class_name and usage.role == "call" and bool(may_be & MayBe.TOP_LEVEL)

    def _is_on_another_class(self, usage: Usage) -> bool:
        """A static member is reached through its class, so `Other.make` is not `Own.make`."""
        (receiver, _), symbol = usage.library_receiver or ("", False), self.symbol
        if self.owner is None or not _CLASS_NAME.match(receiver):
            return False
        is_static = bool(symbol.traits & STATIC) and not support_of(symbol.unit).open_classes
        is_extension = symbol.opened().this_type is not None
        return is_static and not is_extension and receiver != self.owner.name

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
        if symbol.kind == "field" or support_of(symbol.unit).conventions().is_shape(owner):
            sort |= MayBe.KEY
        return sort


def _is_type_literal(owner: Declaration) -> bool:
    return owner.node_type.endswith("type")


def _derived_names(navigator: Navigator, symbol: Declaration) -> dict[str, set[str]]:
    project, own = navigator.project, symbol.unit.syntax.language
    names: dict[str, set[str]] = {}
    for language in (own, *project.siblings(own)):
        for name, paths in support_of(language).other_names(symbol, project):
            names.setdefault(name, set()).update(paths)
    return names


def fields_holding(navigator: Navigator, symbol: Declaration) -> set[Declaration]:
    """The fields that a shorthand such as `return { load }` fills with a function of its file."""
    is_own_function = symbol.kind == "function" and not symbol.unit.is_installed
    if not is_own_function or not support_of(symbol.unit).conventions().matches_by_shape:
        return set()
    key = navigator.key(symbol)
    fields: set[Key] = set()
    for _, groups in navigator.records([symbol.unit.path], symbol.name):
        for usage in (usage for usage, _ in groups if usage.declares and key in usage.keys):
            fields.update(target.key for target in usage.targets if target.owner is not None)
    return set(filter(None, map(navigator.declaration_of, fields)))


def is_local(symbol: Declaration) -> bool:
    """Whether only the function or the class that declares the symbol can name it."""
    if symbol.kind == "parameter":
        return not support_of(symbol.unit).named_arguments
    if symbol.kind in ("local", "type_parameter"):
        return True
    is_member = symbol.owner is not None or symbol.receiver is not None
    is_in_function = symbol.parent.nearest("function") is not None
    return is_in_function and not is_member and not symbol.traits & PUBLIC
