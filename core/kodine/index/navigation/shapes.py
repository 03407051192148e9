"""Members that can stand in for each other, though neither class extends the other."""

from functools import partial

from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import Instance
from kodine.index.syntax.declarations import PRIVATE, STATIC, Declaration
from kodine.index.syntax.expressions import ANY


def fitted_members(navigator: Navigator, member: Declaration, wanted: Declaration) -> list[str]:
    """The members of the interface or protocol of `wanted`, if the class of `member` has them all.

    Such a class fits the interface without saying so. Empty if it does not fit.
    """
    plain, shape = member.owner, wanted.owner
    if plain is None or shape is None or (member.traits | wanted.traits) & (PRIVATE | STATIC):
        return []
    is_shape = support_of(member.unit).conventions().is_shape
    if is_shape(plain) or not is_shape(shape) or shape.scope is None:
        return []
    members = shape.scope.fill().names.items()
    # An outline lists no member of a type that has no name.
    names = [name for name, named in members if named[0].is_listed or not shape.name]
    find = partial(navigator.resolver(plain.unit).names.member, Instance(plain))
    return names if all(find(name, ANY).found for name in names) else []
