"""The declarations that must keep one name: overrides, twins, and keys that fill a member."""

from collections.abc import Iterable, Iterator, Sequence

from kodine.errors import ToolError
from kodine.index.editing.mentions import Mention
from kodine.index.navigation.answers import Anchor
from kodine.index.navigation.implementations import joining_namesakes, may_declare
from kodine.index.navigation.navigator import Navigator, anchor_of
from kodine.index.navigation.shapes import fitted_members
from kodine.index.resolver.support import support_of
from kodine.index.syntax.declarations import CLASS_KINDS, PRIVATE, STATIC, Declaration
from kodine.workspace.paths import display_path

Family = dict[Anchor, Declaration]


def family_of(navigator: Navigator, symbol: Declaration, found: Sequence[Mention]) -> Family:
    """`found` holds the mentions of its name."""
    keys = [
        (m.declares, m.project_targets - (m.variable or frozenset()))
        for m in found
        if m.declares and m.role != "import" and m.declares not in (m.variable or ())
    ]
    is_structural = symbol.owner is not None and support_of(symbol.unit).open_classes
    namesakes = _members_among(navigator, found) if is_structural else []
    family: Family = {}
    waiting = [symbol]
    while waiting:
        member = waiting.pop()
        if (anchor := anchor_of(member)) in family:
            continue
        family[anchor] = member
        if not member.unit.is_library:
            waiting += relatives(navigator, member)
            waiting += (other for other in namesakes if _share_shape(navigator, member, other))
            tied = {other for _, same in keys if anchor in same for other in same}
            waiting += [d.symbol for d in map(navigator.declaration, sorted(tied)) if d]
    return family


def _members_among(navigator: Navigator, found: Sequence[Mention]) -> list[Declaration]:
    declared = (navigator.declaration(m.anchor) for m in found if m.role == "declaration")
    return [d.symbol for d in declared if d and d.owner and d.owner.name]


def _share_shape(navigator: Navigator, one: Declaration, other: Declaration) -> bool:
    """Whether the class of one has every member of the other's interface, without saying so."""
    if one.owner is None or not one.owner.name:
        return False
    fitted = fitted_members(navigator, one, other) or fitted_members(navigator, other, one)
    if len(fitted) != 1:
        return len(fitted) > 1
    # One name in common is as likely to be chance, unless it is a method's and a file names both.
    return one.kind == other.kind == "method" and _are_named_together(navigator, one, other)


def _are_named_together(navigator: Navigator, one: Declaration, other: Declaration) -> bool:
    """Whether some file names the types of both members."""
    if not (one.owner and one.owner.name and other.owner and other.owner.name):
        return False
    mentioning = navigator.finder.mentioning
    return not set(mentioning(one.owner.name)).isdisjoint(mentioning(other.owner.name))


def relatives(navigator: Navigator, symbol: Declaration) -> Iterator[Declaration]:
    support, scope = support_of(symbol.unit), symbol.parent
    if symbol.kind == "parameter":
        if support.named_arguments and scope.owner is not None and scope.owner.name:
            yield from _same_parameters(navigator, scope.owner, symbol.name)
        return
    if not support.has_overloads and (support.assignment_declares or scope.kind != "class"):
        # One import brings along both a type and a value of the same name.
        yield from (
            twin.symbol
            for twin in scope.names.get(symbol.name, ())
            if twin.kind != "import"
            and (support.assignment_declares or not twin.space & symbol.space)
        )
    resolver = navigator.resolver(symbol.unit)
    yield from support.namesakes(symbol, resolver)
    for member in (symbol, *resolver.classes.generated_from(symbol)):
        yield from overriding_or_overridden(navigator, member)


def overriding_or_overridden(
    navigator: Navigator, member: Declaration, subclasses: Iterable[Declaration] | None = None
) -> Iterator[Declaration]:
    """Two unrelated members count too, if some class inherits both.

    `subclasses` takes the place of `subclasses_having`, for a caller that can find them sooner.
    """
    classes = navigator.resolver(member.unit).classes
    owner = classes.owner_of(member)
    if owner is None or member.kind in CLASS_KINDS:
        return
    if (known := classes.implementers(member)) is not None:
        yield from (*classes.overridden(member), *known)
        return
    if member.traits & PRIVATE:
        return
    yield from classes.overridden(member)
    if subclasses is None:
        subclasses = subclasses_having(navigator, owner, member.name)
    for subclass in subclasses:
        yield from classes.matching(member, classes.lineage(subclass), subclass)


def subclasses_having(navigator: Navigator, owner: Declaration, name: str) -> Iterator[Declaration]:
    """At least the classes below `owner` that declare `name`, or get it from an unrelated base."""
    yield from may_declare(navigator, owner, name)
    yield from joining_namesakes(navigator, owner, name)


def _same_parameters(
    navigator: Navigator, function: Declaration, name: str
) -> Iterator[Declaration]:
    """A call that names an argument may reach any override or overload."""
    is_constructor = function.name == support_of(function.unit).constructor_name
    others = () if is_constructor else overriding_or_overridden(navigator, function.symbol)
    for other in (function, *others):
        for part in other.parent.names.get(other.name, ()):
            if part.symbol is other.symbol and part.scope and not part.unit.is_library:
                named = part.scope.fill().names.get(name, ())
                yield from (found for found in named if found.kind == "parameter")


def library_ties(navigator: Navigator, members: Iterable[Declaration]) -> list[str]:
    """Raises ToolError if a library fixes the name. Otherwise, warns where one might."""
    warnings: list[str] = []
    for member in members:
        classes = navigator.resolver(member.unit).classes
        owner = classes.owner_of(member) or member.owner
        if owner is None or member.kind in CLASS_KINDS:
            continue
        must_override = support_of(member.unit).conventions().must_override(member)
        if member.unit.is_library or (must_override and not classes.overridden(member)):
            what = member.qualified_name if member.unit.is_library else "a member"
            raise ToolError(
                f"`{member.name}` overrides {what} of a library, so its name is fixed. "
                "Add a new member and call it from this one."
            )
        if _may_fill_a_library_type(navigator, member, owner):
            place = f"{display_path(member.unit.path)}:{member.line}"
            warnings.append(
                f"The object at {place} goes where its type is unknown. "
                f"Check that no library reads its `{member.name}`."
            )
        # Where a class is an object, a library can call its static methods by name as well.
        is_looked_up = member.kind == "method" and support_of(member.unit).open_classes
        own_traits = PRIVATE if is_looked_up else PRIVATE | STATIC
        is_own = member.traits & own_traits or not owner.base_names
        # A base that is installed has been read, but it may still call a method by its name.
        is_open = classes.has_unseen_ancestor(owner) or member.kind == "method"
        if not is_own and is_open and classes.has_foreign_ancestor(owner):
            warnings.append(
                f"A base of {owner.name or 'its class'} is outside the project. "
                f"Check that it has no `{member.name}` for this one to override, and calls none."
            )
    return warnings[:1]


def _may_fill_a_library_type(navigator: Navigator, key: Declaration, owner: Declaration) -> bool:
    if not support_of(key.unit).conventions().is_handed_over(owner):
        return False
    filled = navigator.resolver(key.unit).names.resolution(key.also).found
    return not any(member.owner for found in filled for member in found.declarations)
