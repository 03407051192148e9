"""Finds the uses that Java or Kotlin allow only inside one package, and that a move has parted.

What was package-private becomes public where that is safe. The other uses are listed.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from kodine.index.editing.edits import Splice
from kodine.index.editing.moving.draft import Draft
from kodine.index.editing.moving.jvm_files import JVM
from kodine.index.editing.moving.names import Use, all_uses, ancestors
from kodine.index.resolver.values import Instance, Static
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import CLASS_KINDS, PRIVATE, PUBLIC, STATIC, Declaration
from kodine.index.syntax.expressions import Member
from kodine.index.syntax.unit import SourceUnit
from kodine.workspace.text import some

_OWN_RECEIVER = re.compile(rb"(?:\b(?:this|super)\s*(?:\.|::)\s*|[^.:\s]\s*|[^:]:\s*)\Z")
_BASE_LISTS = ("superclass", "super_interfaces", "extends_interfaces", "delegation_specifier")
_NAMED_SYMBOLS = 20


class _Lost(NamedTuple):
    """A place that needs a declaration which is now out of its reach."""

    path: str
    offset: int
    symbol: Declaration


def restore_access(draft: Draft, moved: Collection[str], old_packages: Collection[str]) -> None:
    """`moved` holds the new paths of the files that have left their packages."""
    units = [u for u in draft.units(JVM) if u.path in moved or u.package in old_packages]
    moved_names = {name for path in moved for name in _names_offered(draft, draft.unit(path))}
    lost = [
        each
        for unit in units
        for each in _AccessCheck(draft, unit, moved).run(
            None if unit.path in moved else moved_names
        )
    ]
    opened = {}
    for symbol in dict.fromkeys(each.symbol for each in lost):
        family = [symbol, *_overriders(draft, symbol, units)]
        if all(_may_become_public(draft, member) for member in family):
            opened[symbol] = f"`{symbol.qualified_name}`"
            for member in family:
                draft.edit(member.unit.path, [_made_public(member)])
    for path, offset, symbol in lost:
        if symbol not in opened:
            draft.mark("access", path, offset)
    if names := sorted(set(opened.values())):
        listed = some(names, _NAMED_SYMBOLS)
        draft.notes.append(f"Made public, since another package now uses them: {listed}.")
    draft.commit()


def _names_offered(draft: Draft, unit: SourceUnit) -> Iterator[str]:
    """What a file defines, and what its classes pass on from the project's other files."""
    classes = draft.navigator.resolver(unit).classes
    for found in unit.definitions():
        yield found.name
        for base in classes.lineage(found) if found.kind in CLASS_KINDS else ():
            members = [] if base.unit.is_library else base.unit.definitions()
            yield from (member.name for member in members if _is_package_private(member))


def _overriders(
    draft: Draft, method: Declaration, units: Sequence[SourceUnit]
) -> list[Declaration]:
    """Those that are not public. An override cannot be less visible than its base."""
    if method.kind != "method":
        return []
    summaries = filter(None, (draft.navigator.unit(unit.path) for unit in units))
    namesakes = (found for unit in summaries for found in unit.definitions_named(method.name))
    classes = draft.navigator.resolver(method.unit).classes
    return [m for m in namesakes if method in classes.overridden(m) and not _says("public", m)]


def _may_become_public(draft: Draft, symbol: Declaration) -> bool:
    """What is protected may be overridden in any package, and a public class needs its own file."""
    path = symbol.unit.path
    if path not in draft.texts or not path.endswith(".java") or not _is_package_private(symbol):
        return False
    return symbol.owner is not None or posixpath.basename(path) == f"{symbol.name}.java"


def _made_public(symbol: Declaration) -> Splice:
    """The word goes after the annotations, and before all other modifiers."""
    nodes = [symbol.node, *ancestors(symbol.node)]
    statement = next(node for node in nodes if node.type.endswith("_declaration"))
    words = (
        word
        for child in statement.children
        for word in (child.children if child.type == "modifiers" else [child])
    )
    first = next(word for word in words if not (word.is_extra or word.type.endswith("annotation")))
    return Splice(first.start_byte, first.start_byte, "public ")


class _AccessCheck:
    def __init__(self, draft: Draft, unit: SourceUnit, moved: Collection[str]) -> None:
        self._navigator, self._unit, self._moved = draft.navigator, unit, moved
        self._classes = draft.navigator.resolver(unit).classes

    def run(self, names: set[str] | None) -> Iterator[_Lost]:
        for use in all_uses(self._navigator, self._unit, names):
            if "comment" not in use.token.type and use.resolved.role != "declaration":
                yield from (self._lost(use.start, symbol) for symbol in self._out_of_reach(use))
        for found in self._unit.definitions() if self._unit.path.endswith(".java") else ():
            if found.kind in CLASS_KINDS:
                yield from self._lost_by_subclass(found)

    def _lost(self, offset: int, symbol: Declaration) -> _Lost:
        return _Lost(self._unit.path, offset, self._navigator.summarized(symbol))

    def _out_of_reach(self, use: Use) -> Iterator[Declaration]:
        """Of several overloads that may be meant, each one counts."""
        is_base = any(node.type in _BASE_LISTS for node in islice(ancestors(use.node), 3))
        yield from (symbol for symbol in use.symbols if self._is_no_longer_inherited(symbol, use))
        for symbol in filter(self._is_parted, (*use.symbols, *use.resolved.constructors)):
            if is_base and _says("sealed", symbol):
                yield symbol
            if not symbol.unit.path.endswith(".java"):
                continue
            if _is_package_private(symbol) or not self._may_use_protected(symbol, use):
                yield symbol
            # A public member of a hidden class can still be reached through a public subclass.
            owner = symbol.owner
            if owner and _is_package_private(owner) and self._receiver_class(use) is owner:
                yield owner

    def _is_no_longer_inherited(self, symbol: Declaration, use: Use) -> bool:
        """A package-private member does not pass through a class of another package."""
        owner = symbol.owner
        if owner is None or not symbol.unit.path.endswith(".java"):
            return False
        if symbol.unit.is_library or not _is_package_private(symbol):
            return False
        receiver = self._receiver_class(use)
        heirs = [receiver] if receiver else self._classes_around(use)
        between = (base for heir in heirs for base in self._classes.lineage(heir))
        return any(
            base.unit.path in self._moved
            and base.unit.package != owner.unit.package
            and owner in self._classes.lineage(base)
            for base in between
        )

    def _classes_around(self, use: Use) -> list[Declaration]:
        scopes = self._unit.scope_at(use.start).outwards()
        return [scope.owner for scope in scopes if scope.kind == "class" and scope.owner]

    def _may_use_protected(self, symbol: Declaration, use: Use) -> bool:
        if symbol.owner is None or not _says("protected", symbol):
            return True
        if symbol.kind == "constructor":
            # An anonymous class is a subclass.
            around = islice(ancestors(use.node), 3)
            creations = (node for node in around if node.type == "object_creation_expression")
            return use.name == "super" or any(parts(n)[-1].type == "class_body" for n in creations)
        classes = self._classes_around(use)
        subclasses = [each for each in classes if symbol.owner in self._classes.lineage(each)]
        before = self._unit.source.data[max(0, use.start - 80) : use.start]
        if symbol.traits & STATIC or symbol.kind in CLASS_KINDS or _OWN_RECEIVER.search(before):
            return bool(subclasses)
        # A subclass may use it only on objects of its own class.
        receiver = self._receiver_class(use)
        return receiver is not None and any(
            c in subclasses for c in self._classes.lineage(receiver)
        )

    def _receiver_class(self, use: Use) -> Declaration | None:
        member = use.resolved.expression
        if not isinstance(member, Member):
            return None
        value = self._navigator.resolver(self._unit).evaluate(member.of)
        return value.of if isinstance(value, Instance | Static) else None

    def _lost_by_subclass(self, subclass: Declaration) -> Iterator[_Lost]:
        """Overrides that no longer override, and constructors that can no longer call a base's."""
        parted = [base for base in self._classes.lineage(subclass) if self._is_parted(base)]
        members = [m for m in self._unit.definitions() if m.owner is subclass] if parted else []
        for member in members:
            for base in self._classes.overridden(member) if member.kind == "method" else ():
                if self._is_parted(base) and _is_package_private(base):
                    yield self._lost(member.offset, base)
        bases = [base for base in self._classes.written_bases(subclass) if base in parted]
        inherited = (found for base in bases for found in self._classes.constructors(base))
        for hidden in filter(_is_package_private, inherited):
            for own in [member for member in members if member.kind == "constructor"] or [subclass]:
                if _may_call(own, hidden):
                    yield self._lost(own.offset, hidden)

    def _is_parted(self, symbol: Declaration) -> bool:
        home = symbol.unit
        if home.is_library or symbol.kind == "module" or home.package == self._unit.package:
            return False
        return home.path in self._moved or self._unit.path in self._moved


def _may_call(constructor: Declaration, base: Declaration) -> bool:
    """Whether its `super(...)`, be that written or not, fits a constructor of its base."""
    arguments = 0
    for first in parts(constructor.node.child_by_field_name("body"))[:1]:
        if first.type == "explicit_constructor_invocation":
            if constructor.unit.source.text(first).startswith("this"):
                return False
            arguments = len(parts(first.child_by_field_name("arguments")))
    parameters = base.opened().parameters
    return arguments == len(parameters) or any(each.is_variadic for each in parameters)


def _is_package_private(symbol: Declaration) -> bool:
    return not symbol.traits & (PUBLIC | PRIVATE)


def _says(modifier: str, symbol: Declaration) -> bool:
    node = symbol.node
    statement = node.parent if node.type == "variable_declarator" and node.parent else node
    lists = (child for child in statement.children if child.type == "modifiers")
    return any(symbol.unit.source.text(word) == modifier for n in lists for word in n.children)
