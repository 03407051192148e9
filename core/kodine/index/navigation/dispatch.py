"""Whether a call that names one method of a family can run another. Any doubt means yes."""

from kodine.index.navigation.answers import Reference
from kodine.index.navigation.implementations import joining
from kodine.index.navigation.navigator import Navigator
from kodine.index.references.records import IS_NOT_VIRTUAL, Key, Usage
from kodine.index.syntax.declarations import ABSTRACT, Declaration


def may_reach(navigator: Navigator, use: Reference, method: Declaration) -> bool:
    """`use` is one of the references to `method`."""
    if use.certainty != "override" or method.kind != "method" or use.usage is None:
        return True
    classes = navigator.resolver(method.unit).classes
    owner = classes.owner_of(method)
    # What has no body of its own stands for all that implements it.
    if owner is None or owner.kind != "class" or method.traits & ABSTRACT:
        return True
    overridden = navigator.project.keep(
        ("overridden", method), lambda: set(map(navigator.key, classes.overridden(method)))
    )
    return not overridden.isdisjoint(use.usage.keys) and may_run(navigator, use.usage, method)


def may_run(navigator: Navigator, call: Usage, override: Declaration) -> bool:
    """`call` names a method that `override` overrides."""
    if not call.receivers:
        return not call.flags & IS_NOT_VIRTUAL
    return any(
        navigator.project.keep(
            ("may have", receiver, override),
            lambda: _may_have(navigator, receiver, override),  # noqa: B023 - It is called at once.
        )
        for receiver in call.receivers
    )


def _may_have(navigator: Navigator, receiver: tuple[Key, bool], override: Declaration) -> bool:
    classes = navigator.resolver(override.unit).classes
    owner, (key, is_super) = classes.owner_of(override), receiver
    if owner is None or classes.implementers(owner) is not None:
        return True

    def serves(heir: Declaration) -> bool:
        lineage = classes.lineage(heir)
        if key not in (keys := [*map(navigator.key, lineage)]):
            return False
        further = lineage[keys.index(key) + 1 :]
        holders = (base for base in further if classes.declared_in(base, override.name))
        return not is_super or next(holders, None) is owner

    # The receiver may be of a class below the override's, which then calls it through `super`.
    below = navigator.declaration_of(key)
    if serves(owner) or (below is not None and owner in classes.lineage(below) and serves(below)):
        return True
    # With several bases, a subclass may join two classes that know nothing of each other.
    return any(map(serves, joining(navigator, owner, key)))
