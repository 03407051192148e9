"""Finds the uses that Java or Kotlin allow only inside one package, and that a move has parted."""

import re
from collections.abc import Collection, Iterator
from itertools import islice

from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.jvm_files import JVM
from kodine.index.editing.moving.names import Use, all_uses, ancestors
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import CLASS_KINDS, PRIVATE, PUBLIC, STATIC, Declaration
from kodine.index.syntax.unit import SourceUnit

_OWN_RECEIVER = re.compile(rb"(?:\b(?:this|super)\s*(?:\.|::)\s*|[^.:\s]\s*|[^:]:\s*)\Z")
_BASE_LISTS = ("superclass", "super_interfaces", "extends_interfaces", "delegation_specifier")


def mark_lost_access(draft: Draft, moved: Collection[str], old_packages: Collection[str]) -> None:
    """`moved` holds the new paths of the files that have left their packages."""
    moved_names = {found.name for path in moved for found in draft.unit(path).definitions()}
    for unit in draft.units(JVM):
        if unit.path in moved or unit.package in old_packages:
            check = _AccessCheck(draft, unit, moved)
            for offset in check.run(None if unit.path in moved else moved_names):
                draft.mark("access", unit.path, offset)


class _AccessCheck:
    def __init__(self, draft: Draft, unit: SourceUnit, moved: Collection[str]) -> None:
        self._navigator, self._unit, self._moved = draft.navigator, unit, moved
        self._classes = draft.navigator.resolver(unit).classes

    def run(self, names: set[str] | None) -> Iterator[int]:
        for use in all_uses(self._navigator, self._unit, names):
            node = self._unit.root.descendant_for_byte_range(use.start, use.end)
            if node is not None and "comment" not in node.type and self._is_lost(use):
                yield use.start
        for found in self._unit.definitions():
            if found.kind in CLASS_KINDS:
                yield from self._lost_by_subclass(found)

    def _is_lost(self, use: Use) -> bool:
        if use.resolved.role == "declaration":
            return False
        is_base = any(node.type in _BASE_LISTS for node in islice(ancestors(use.node), 3))
        if is_base and any(self._is_parted(s) and _says("sealed", s) for s in use.symbols):
            return True
        # Of several overloads that may be meant, one that is out of reach is enough to ask.
        wanted = (*use.symbols, *use.resolved.constructors)
        return any(self._is_parted(symbol) and not self._may_use(symbol, use) for symbol in wanted)

    def _may_use(self, symbol: Declaration, use: Use) -> bool:
        if not symbol.unit.path.endswith(".java"):
            return True
        if _is_package_private(symbol):
            return False
        if (owner := symbol.owner) is None:
            return True
        is_inside = any(
            owner in self._classes.lineage(around) for around in self._classes_around(use)
        )
        if not _says("protected", symbol):
            return not (_is_package_private(owner) and self._is_receiver(owner, use))
        if symbol.kind == "constructor":
            # An anonymous class is a subclass.
            around = islice(ancestors(use.node), 3)
            creations = (node for node in around if node.type == "object_creation_expression")
            return any(parts(node)[-1].type == "class_body" for node in creations)
        if symbol.traits & STATIC or symbol.kind in CLASS_KINDS:
            return is_inside
        before = self._unit.source.data[max(0, use.start - 80) : use.start]
        return is_inside and bool(_OWN_RECEIVER.search(before))

    def _is_receiver(self, owner: Declaration, use: Use) -> bool:
        """A public member of a hidden class can still be reached through a public subclass."""
        receiver = getattr(use.resolved.expression, "of", None)
        value = self._navigator.resolver(self._unit).evaluate(receiver)
        return getattr(value, "of", None) is owner

    def _lost_by_subclass(self, subclass: Declaration) -> Iterator[int]:
        """Overrides that no longer override, and constructors that can no longer call a base's."""
        parted = [base for base in self._classes.lineage(subclass) if self._is_parted(base)]
        if not parted or not self._unit.path.endswith(".java"):
            return
        members = [m for m in self._unit.definitions() if m.owner is subclass]
        for member in members:
            overridden = self._classes.overridden(member) if member.kind == "method" else ()
            if any(self._is_parted(base) and _is_package_private(base) for base in overridden[:1]):
                yield from {subclass.offset, member.offset, member.start}
        for base in self._classes.written_bases(subclass):
            constructors = self._classes.constructors(base) if base in parted else []
            hidden = {len(c.opened().parameters) for c in constructors if _is_package_private(c)}
            own = [member for member in members if member.kind == "constructor"]
            for constructor in own or [subclass]:
                yield from self._hidden_super_call(constructor, hidden)

    def _hidden_super_call(self, constructor: Declaration, hidden: set[int]) -> Iterator[int]:
        """`hidden` holds the numbers of parameters of the base's package-private constructors."""
        first = parts(constructor.node.child_by_field_name("body"))[:1]
        if not first or first[0].type != "explicit_constructor_invocation":
            yield from [constructor.offset] * (0 in hidden)
        elif len(parts(first[0].child_by_field_name("arguments"))) in hidden:
            yield from [first[0].start_byte] * self._unit.source.text(first[0]).startswith("super")

    def _is_parted(self, symbol: Declaration) -> bool:
        home = symbol.unit
        if home.is_library or symbol.kind == "module" or home.package == self._unit.package:
            return False
        return home.path in self._moved or self._unit.path in self._moved

    def _classes_around(self, use: Use) -> list[Declaration]:
        scopes = self._unit.scope_at(use.start).outwards()
        return [scope.owner for scope in scopes if scope.kind == "class" and scope.owner]


def _is_package_private(symbol: Declaration) -> bool:
    return not symbol.traits & (PUBLIC | PRIVATE)


def _says(modifier: str, symbol: Declaration) -> bool:
    lists = (node for node in symbol.node.children if node.type == "modifiers")
    return any(symbol.unit.source.text(word) == modifier for n in lists for word in n.children)
