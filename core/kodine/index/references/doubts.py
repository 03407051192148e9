"""Which of the project's symbols a name may still be, once the resolver has done what it can.

A name that resolves to a declaration is proven to be that. Any other name is in doubt, unless one
of the proofs below holds. An unknown receiver, a library's type and an import that resolves nowhere
are no proof.
"""

from enum import Flag, auto

from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import (
    NULL,
    External,
    Instance,
    Module,
    Resolution,
    Static,
    Value,
    options,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CLASS_KINDS


class MayBe(Flag):
    """The sorts of symbol that an unresolved name can stand for, given how it is written."""

    NOTHING = 0
    TOP_LEVEL = auto()
    """A class, function or variable of a module or a package."""
    MEMBER = auto()
    ARGUMENT = auto()
    """A parameter or a field, which a named argument fills."""
    KEY = auto()
    """A field, or a member of an interface, which a key of an object literal fills."""
    ANYTHING = TOP_LEVEL | MEMBER | ARGUMENT | KEY


def doubts_about(resolver: Resolver, expression: e.Expr, *, is_import: bool = False) -> MayBe:
    """What the name may be besides the declarations that the resolver found for it."""
    resolution = resolver.names.resolution(expression)
    if _is_settled(resolution):
        return MayBe.NOTHING
    match expression:
        case e.Keyword():
            return MayBe.ARGUMENT
        case e.Import():
            return MayBe.TOP_LEVEL
        case e.Name():
            may_be_member = _may_be_bare_member(resolver, expression, resolution)
            return MayBe.TOP_LEVEL | MayBe.MEMBER if may_be_member else MayBe.TOP_LEVEL
        case e.Member(of):
            doubts = MayBe.NOTHING
            for receiver in options(resolver.evaluate(of)):
                doubts |= _doubts_on(resolver, receiver, resolution, is_import)
            return doubts
        case e.Lazy(make):
            return doubts_about(resolver, make(), is_import=is_import)
        case e.Either(choices) | e.First(choices):
            doubts = MayBe.NOTHING
            for choice in choices:
                doubts |= doubts_about(resolver, choice, is_import=is_import)
            return doubts
    return MayBe.TOP_LEVEL | MayBe.MEMBER


def library_receiver(resolver: Resolver, expression: e.Expr) -> External | None:
    """What stands before a member, if that is a name or a type from outside the project."""
    if not isinstance(expression, e.Member):
        return None
    receiver = resolver.evaluate(expression.of)
    return receiver if isinstance(receiver, External) else None


def _is_settled(resolution: Resolution) -> bool:
    """Whether it leads to declarations, known modules or the standard library, and nowhere else."""
    is_known = bool(resolution.found or resolution.values)
    return is_known and not (
        resolution.is_incomplete or resolution.is_guess or _is_external(resolution)
    )


def _is_external(resolution: Resolution) -> bool:
    return any(isinstance(value, External) and not value.is_standard for value in resolution.values)


def _may_be_bare_member(resolver: Resolver, name: e.Name, resolution: Resolution) -> bool:
    """Some languages find a member with no receiver: an inherited one, or an imported one."""
    if not resolver.support.scoping.members_in_scope:
        return False
    if resolution.is_incomplete or resolution.is_guess or _is_external(resolution):
        return True
    scopes = name.unit.scope_at(name.offset).outwards()
    around = (scope.owner for scope in scopes if scope.owner is not None)
    classes = (d if d.kind in CLASS_KINDS else resolver.classes.owner_of(d) for d in around)
    return any(owner and resolver.classes.has_unseen_ancestor(owner) for owner in classes)


def _doubts_on(
    resolver: Resolver, receiver: Value, resolution: Resolution, is_import: bool
) -> MayBe:
    """The doubts about a member of one receiver."""
    anything = MayBe.MEMBER | MayBe.TOP_LEVEL
    match receiver:
        case External(is_standard=True) if receiver != NULL:
            return MayBe.NOTHING
        case Module() | External(is_module=True):
            # With `module.exports = new Player()`, a module is an object with members.
            may_be_object = resolver.support.modules.whole_export and not is_import
            return anything if may_be_object else MayBe.TOP_LEVEL
        case None | External():
            return anything
        case _ if resolution.is_incomplete or resolution.is_guess:
            return anything
        case Instance(owner) | Static(owner) if not (owner.unit.is_stub or resolution.found):
            # The project's own class has no such member, so it comes from where we cannot see.
            return anything if owner.kind == "namespace" else MayBe.MEMBER
        case Instance(_, arguments) if arguments and not resolution.found:
            # A library's generic type may pass the members of its argument on.
            return MayBe.MEMBER
        case Instance() if resolver.support.open_classes and not resolution.found:
            # Nothing keeps the code from using a subclass's member through its library base.
            return MayBe.MEMBER
    return MayBe.NOTHING
