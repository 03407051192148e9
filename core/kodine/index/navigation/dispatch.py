"""Whether a call that names one method of a family can run another. Any doubt means yes."""

from tree_sitter import Node

from kodine.index.navigation.answers import Reference
from kodine.index.navigation.implementations import subtypes
from kodine.index.navigation.navigator import Navigator
from kodine.index.resolver.values import Instance, Static, Value, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import ABSTRACT, STATIC, Declaration
from kodine.index.syntax.unit import Unit

_MAX_NAME = 100


def may_reach(navigator: Navigator, use: Reference, method: Declaration) -> bool:
    """`use` is one of the references to `method`."""
    if use.certainty != "override" or method.kind != "method":
        return True
    classes = navigator.resolver(method.unit).classes
    owner, unit = classes.owner_of(method), navigator.project.unit(use.path)
    # What has no body of its own stands for all that implements it.
    if unit is None or owner is None or owner.kind != "class" or method.traits & ABSTRACT:
        return True
    node = unit.identifier_at(use.offset, use.offset + len(use.name.encode()))
    if node is None or (reading := navigator.read(unit, node)) is None:
        return True
    names_an_ancestor = not set(reading.symbols).isdisjoint(classes.overridden(method))
    return names_an_ancestor and may_run(navigator, unit, node, method)


def may_run(navigator: Navigator, unit: Unit, node: Node, override: Declaration) -> bool:
    """`node` names a method that `override` overrides."""
    use = unit.reader.use(node)
    if use is None or not isinstance(use.expression, e.Member):
        return True
    receivers = options(navigator.resolver(unit).evaluate(use.expression.of))
    if unit.rules.rebinds_names and not override.traits & STATIC:
        # `Base.method(self)` runs that very method.
        before = unit.source.between(max(0, node.start_byte - _MAX_NAME), node.start_byte)
        if any(isinstance(r, Static) and before.endswith(f"{r.of.name}.") for r in receivers):
            return False
    return not receivers or any(_may_have(navigator, one, override) for one in receivers)


def _may_have(navigator: Navigator, receiver: Value, override: Declaration) -> bool:
    classes = navigator.resolver(override.unit).classes
    owner = classes.owner_of(override)
    if owner is None or not isinstance(receiver, Instance) or receiver.of.kind != "class":
        return True
    if classes.implementers(owner) is not None:
        return True

    def serves(heir: Declaration) -> bool:
        if receiver.of not in (lineage := classes.lineage(heir)):
            return False
        further = lineage[lineage.index(receiver.of) + 1 :]
        holders = (base for base in further if classes.declared_in(base, override.name))
        return not receiver.is_super or next(holders, None) is owner

    # With several bases, a subclass may join two classes that know nothing of each other.
    return serves(owner) or any(map(serves, subtypes(navigator, owner)))
