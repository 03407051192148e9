"""Scoping for languages in which the place of a use, and its call, decide what a name means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from kodine.index.resolver.lenient_overloads import LenientOverloads
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.scoping import Scoping
from kodine.index.resolver.values import (
    Candidates,
    External,
    Function,
    Instance,
    Resolution,
    Value,
    Variable,
    among,
    options,
)
from kodine.index.syntax.declarations import CALLABLE_KINDS, CLASS_KINDS, Declaration
from kodine.index.syntax.expressions import METHOD, VALUE, Call, Member, Name

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class SiteScoping(Scoping):
    """Passes over levels that do not fit the call, and offers levels of members and extensions.

    The language's binder must give a `Site` to each name that is written.
    """

    members_in_scope = True

    def __init__(self, use: Name | Member, resolver: Resolver) -> None:
        super().__init__(use, resolver)
        assert use.site is not None
        assert isinstance(resolver.overloads, LenientOverloads)
        self.site, self.overloads, self.project = use.site, resolver.overloads, resolver.project

    @classmethod
    def of(cls, use: Name | Member, resolver: Resolver) -> Scoping:
        """A member with no site, such as one that another language wrote, is a plain one."""
        return cls(use, resolver) if use.site else Scoping(use, resolver)

    def can_be_named(self, member: Declaration) -> bool:
        """Whether the use may refer to this member of its receiver."""
        return True

    def members(self, receiver: Value) -> Iterator[Resolution]:
        """The receiver's own levels: methods before fields for a call, and else the reverse."""
        spaces = [self.space & ~VALUE, self.space & VALUE]
        if self.site.call is None:
            spaces = [self.space & ~METHOD, self.space & METHOD]
        for space in filter(None, spaces):
            resolution = self.resolver.names.member(receiver, self.name, space)
            # With an unknown base, what is found is right, but a miss proves nothing.
            yield Resolution(
                resolution.keeping(self.can_be_named).found,
                (),
                resolution.is_incomplete,
                resolution.is_incomplete,
            )

    def extensions(self, receiver: Value, candidates: Sequence[Declaration]) -> Resolution:
        """The level of those candidates whose `this_type` fits the receiver best."""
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
        found = (Candidates(tuple(closest), bindings),) if closest else ()
        return Resolution(found, is_guess=any(c not in sure for c in closest))

    def _receiver_fit(self, receiver: Value, wanted: Value) -> Fit:
        if isinstance(wanted, Variable) and wanted.of.type is None and receiver is not None:
            return Fit.SUBTYPE
        return self.overloads.fit(receiver, wanted)

    def suits(self, level: Resolution) -> bool:
        if (call := self.site.call) is None:
            return True
        for declarations, bindings in level.found:
            for found in declarations:
                if found.kind in CALLABLE_KINDS:
                    if self.overloads.is_applicable(found, bindings, call):
                        return True
                elif found.kind in (*CLASS_KINDS, "type") or self._can_be_called(found, call):
                    return True
        return False

    def _can_be_called(self, variable: Declaration, call: Call) -> bool:
        names, member = self.resolver.names, self.resolver.classes.call_member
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


def is_outside(value: Value) -> bool:
    """Whether it is a name from a library, as opposed to a value whose type is from one."""
    return isinstance(value, External) and not value.is_instance


def _class_of(value: Value) -> object:
    if isinstance(value, Variable | Function):
        return type(value)
    return value.of if isinstance(value, Instance) else value
