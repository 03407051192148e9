"""The steps that `Rules.look_up` is made of: members, extensions and namespaces."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from kodine.index.languages import language_of
from kodine.index.resolver.cautious import CautiousOverloads
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.values import (
    Foreign,
    Found,
    Function,
    Instance,
    Meaning,
    Value,
    Variable,
    options,
)
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration
from kodine.index.syntax.expressions import METHOD, VALUE, Call, Member, Name

if TYPE_CHECKING:
    from kodine.index.facts import Symbol
    from kodine.index.languages.base import Language
    from kodine.index.resolver.project import Project
    from kodine.index.resolver.resolver import Resolver
    from kodine.index.syntax.unit import Unit

NOTHING = Meaning()
"""It is no symbol of the project, and its value is unknown."""


class Search:
    """For one name in one place."""

    def __init__(self, use: Name | Member, resolver: Resolver) -> None:
        assert use.site is not None
        assert isinstance(resolver.calls.overloads, CautiousOverloads)
        self.name, self.space, self.site = use.name, use.space, use.site
        self.resolver, self.project = resolver, resolver.project
        self.overloads = resolver.calls.overloads
        self.unit, self.language = use.site.unit, use.site.unit.rules.language

    def first_applicable(self, levels: Iterable[Meaning]) -> Meaning:
        """The nearest level that suits the call. An open one casts doubt on all after it."""
        passed, is_open = None, False
        for meaning in levels:
            if meaning.values or (meaning.found and self.suits_call(meaning)):
                is_guess = meaning.is_guess or is_open
                return meaning._replace(is_open=meaning.is_open or is_open, is_guess=is_guess)
            is_open |= meaning.is_open
            passed = passed or (meaning if meaning.found else None)
        if passed is None:
            return Meaning(is_open=is_open)
        is_function = passed.found[0].declarations[0].kind in CALLABLE_KINDS
        return passed._replace(is_open=is_open, is_guess=is_open or is_function)

    def members(self, receiver: Value) -> Iterator[Meaning]:
        """Methods before fields for a call, and otherwise the reverse."""
        spaces = [self.space & ~VALUE, self.space & VALUE]
        if self.site.call is None:
            spaces = [self.space & ~METHOD, self.space & METHOD]
        for space in filter(None, spaces):
            meaning = self.resolver.names.member(receiver, self.name, space)
            # With an unknown base, what is found is right, but a miss proves nothing.
            yield Meaning(meaning.found, (), meaning.is_open, meaning.is_open)

    def extensions(self, receiver: Value, candidates: Sequence[Declaration]) -> Meaning:
        """Those that may extend the receiver; each has its `this_type`."""
        evaluate, fit, call = self.resolver.evaluate, self.overloads.fit, self.site.call
        wanted = {c: evaluate(c.opened().this_type) for c in candidates}
        fits = {c: self._receiver_fit(receiver, wanted[c]) for c in candidates}
        fitting = [c for c in candidates if fits[c] != Fit.NO]
        if call is not None and len(fitting) > 1:
            fitting = [c for c in fitting if self.overloads.is_applicable(c, {}, call)] or fitting
        sure = [c for c in fitting if fits[c] != Fit.UNSURE]
        closest = [
            c
            for c in fitting
            if not any(
                _class_of(wanted[rival]) != _class_of(wanted[c])
                and (
                    _class_of(wanted[rival]) == _class_of(receiver)
                    or fit(wanted[rival], wanted[c]) == Fit.SUBTYPE
                )
                for rival in sure
            )
        ] or fitting
        bindings: dict[Declaration, Value] = {}
        for chosen in closest:
            bindings |= self.resolver.calls.bind(wanted[chosen], receiver)
        found = (Found(tuple(closest), bindings),) if closest else ()
        return Meaning(found, is_guess=any(c not in sure for c in closest))

    def _receiver_fit(self, receiver: Value, wanted: Value) -> Fit:
        if isinstance(wanted, Variable) and wanted.of.type is None and receiver is not None:
            return Fit.SUBTYPE
        return self.overloads.fit(receiver, wanted)

    def suits_call(self, meaning: Meaning) -> bool:
        if (call := self.site.call) is None:
            return True
        for declarations, bindings in meaning.found:
            for found in declarations:
                if found.kind in CALLABLE_KINDS:
                    if self.overloads.is_applicable(found, bindings, call):
                        return True
                elif found.kind in (*CLASS_KINDS, "type") or self._can_be_called(found, call):
                    return True
        return False

    def _can_be_called(self, variable: Declaration, call: Call) -> bool:
        names, member = self.resolver.names, self.resolver.rules.call_member
        for held in options(self.resolver.value_of(among([variable]))):
            if isinstance(held, Function):
                signature = held.overloads[0].opened()
                # A function type's receiver may be given as the first argument.
                rest = Call(None, call.arguments[bool(signature.this_type) :], call.keywords)
                if any(self.overloads.is_applicable(signature, {}, c) for c in (call, rest)):
                    return True
            elif held is None or names.member(held, member, METHOD).found:
                return True
        return False


def among(declarations: Iterable[Declaration], is_guess: bool = False) -> Meaning:
    found = tuple(declarations)
    return Meaning((Found(found),), is_guess=is_guess) if found else NOTHING


def is_outside(value: Value) -> bool:
    """A name from a library, as opposed to a value whose type is from one."""
    return isinstance(value, Foreign) and not value.is_instance


def definitions_of(project: Project, name: str, user: Language) -> Sequence[Symbol]:
    def find() -> list[Symbol]:
        return sorted(
            symbol
            for symbol in project.definitions(name)
            if (language := language_of(symbol.path)) and user.can_use(language)
        )

    return project.keep(("definitions", name, user.name), find)


def outside_classes(unit: Unit | None, name: str) -> list[Declaration]:
    """What a file declares under this name at its top level and in its namespaces."""
    if unit is None:
        return []
    return [found for scope in unit.namespaces for found in scope.names.get(name, ())]


def in_namespace(project: Project, namespace: str, name: str, user: Language) -> list[Declaration]:
    """All that the project declares there. A namespace inside it is given once."""
    named = [s for s in definitions_of(project, name, user) if s.definition.container == namespace]
    paths = [s.path for s in named if s.definition.kind != "namespace"]
    inner = [s.path for s in named if s.definition.kind == "namespace"][:1]

    def declared(where: Iterable[str], is_namespace: bool) -> list[Declaration]:
        return [
            found
            for path in dict.fromkeys(where)
            for found in outside_classes(project.unit(path), name)
            if found.container == namespace and found.is_listed
            if (found.kind == "namespace") == is_namespace
        ]

    return declared(paths, False) + declared(inner, True)[:1]


def enclosing_namespaces(namespace: str) -> list[str]:
    """`a.b`, `a`, and the global one."""
    names = namespace.split(".") if namespace else []
    return [".".join(names[:count]) for count in range(len(names), -1, -1)]


def joined(*names: str) -> str:
    return ".".join(filter(None, names))


def shared_folders(path: str, other: str) -> int:
    return posixpath.commonprefix([path, other]).count("/")


def nearest(declarations: Sequence[Declaration], path: str) -> list[Declaration]:
    """One full name may be declared once in each of several programs or libraries."""
    depth = max((shared_folders(d.unit.path, path) for d in declarations), default=0)
    return [d for d in declarations if shared_folders(d.unit.path, path) == depth]


def _class_of(value: Value) -> object:
    if isinstance(value, Variable | Function):
        return type(value)
    return value.of if isinstance(value, Instance) else value
