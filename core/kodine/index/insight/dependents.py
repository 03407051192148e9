"""One step of a change's reach: the code that runs a symbol, by its name or without it.

Missing a test costs more than running one too many, so a doubt counts as a possible use.
"""

from collections.abc import Iterator
from typing import NamedTuple

from kodine.index.insight.differences import is_loop_variable
from kodine.index.insight.file_graph import FileGraph, quoted_at
from kodine.index.insight.suites import is_test_code, testing_of
from kodine.index.languages import language_of
from kodine.index.navigation.dispatch import (
    is_reached_by_import,
    may_be_spelled_out,
    may_reach,
    module_name,
)
from kodine.index.navigation.judgement import fields_holding
from kodine.index.navigation.navigator import Navigator
from kodine.index.navigation.search import Judged, Search
from kodine.index.references.records import IN_ANNOTATION, IN_PROGRAM_ONLY, IS_MEMBER, Usage
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import Instance
from kodine.index.syntax.declarations import (
    ABSTRACT,
    ASSIGNED,
    CALLABLE_KINDS,
    CLASS_KINDS,
    DECORATED,
    OVERLOAD,
    PRIVATE,
    PROPERTY,
    STATIC,
    Declaration,
    Scope,
)
from kodine.index.syntax.unit import SourceUnit


class Dependent(NamedTuple):
    """A function, field, variable, class or file whose code may run another symbol."""

    symbol: Declaration
    is_possible: bool
    is_import: bool = False
    """The symbol is a file, and only its imports are concerned."""


class Dependents:
    """Finds the direct dependents of symbols and files, for one query."""

    def __init__(self, navigator: Navigator, files: FileGraph) -> None:
        self._navigator, self.files = navigator, files
        self._files_searched = -files.files_searched
        self._is_loaded: dict[str, bool] = {}

    @property
    def files_searched(self) -> int:
        """How often a file was searched for a name, as a measure of the work done."""
        return self._files_searched + self.files.files_searched

    def of_symbol(self, symbol: Declaration) -> Iterator[Dependent]:
        testing = testing_of(symbol.unit)
        owner = self._navigator.resolver(symbol.unit).classes.owner_of(symbol)
        container = self._type_of(owner) if owner else symbol.unit.module
        if testing.is_called_implicitly(symbol):
            yield Dependent(container, is_possible=False)
            if owner is not None:
                return
        is_managed = symbol.kind == "class" and symbol.traits & DECORATED
        if is_managed and not is_test_code(symbol.unit.path):
            for path in self.files.containers(symbol.unit.syntax.language):
                yield from self._holders(path, 0, is_possible=True)
        is_fixture, is_named = testing.is_fixture(symbol), False
        may_be_handler = symbol.kind == "function" and symbol.traits & DECORATED
        may_be_handler = may_be_handler and not is_test_code(symbol.unit.path)
        for found, offsets in self._uses(symbol):
            # A test that calls a handler by name does not show how the program reaches it.
            is_named |= not (may_be_handler and is_test_code(found.path))
            is_possible = found.verdict not in ("exact", "override")
            if is_fixture and is_possible and not is_test_code(found.path):
                continue
            if found.verdict != "override" or may_reach(self._navigator, found.usage, symbol):
                is_call = found.usage.role == "call"
                for offset in offsets:
                    yield from self._holders(found.path, offset, is_possible, is_call=is_call)
        if is_fixture:
            if testing.is_automatic_fixture(symbol):
                yield Dependent(container, is_possible=False)
        elif self._may_run_unnamed(symbol, owner, is_named):
            yield Dependent(container, is_possible=symbol.kind != "field")

    def of_file(self, unit: SourceUnit, *, is_changed: bool) -> Iterator[Dependent]:
        """The files that load it, and if its own top level has changed, its definitions."""
        for symbol in unit.definitions() if is_changed else ():
            if symbol.is_listed and symbol.parent.kind == "module":
                yield Dependent(symbol, is_possible=True)
        beside = self.files.tests_beside(unit.path, unit.syntax.language)
        for path in (*self.files.importers(unit), *beside):
            yield from self._importer(path, is_possible=False)
        for path in self.files.loaders(unit):
            yield from self._importer(path, is_possible=True)

    def of_quoted(self, name: str) -> Iterator[Dependent]:
        """The code that holds a name, such as that of a file, in a string."""
        for quoted in self.files.quoting(name):
            yield from self._holders(quoted.path, quoted.offset, is_possible=True)

    def of_missing(
        self, home: str, name: str, *, is_member: bool = False, is_import: bool = False
    ) -> Iterator[Dependent]:
        """The uses of a name that the file `home` no longer defines, or imports from elsewhere."""
        navigator, own = self._navigator, language_of(home)
        paths = set(navigator.finder.mentioning(name))
        if is_import:
            paths.intersection_update(navigator.finder.mentioning(module_name(home)))
        paths = {p for p in paths if own and (user := language_of(p)) and user.can_use(own)}
        self._files_searched += len(paths)
        for path, groups in navigator.records(sorted(paths), name):
            for usage, places in groups:
                if usage.role == "import":
                    if not (is_member or usage.targets):
                        yield from self._importer(path, is_possible=False)
                    continue
                is_dangling = usage.form == "name" and (is_import or _is_unresolved(usage))
                for offset in places[::2]:
                    if is_dangling or quoted_at(navigator, path, offset, name, usage):
                        yield from self._holders(path, offset, is_possible=True)

    def _uses(self, symbol: Declaration) -> Iterator[tuple[Judged, list[int]]]:
        """The references that can run in a test, but for those of a function to itself."""
        search = Search(self._navigator, symbol, fields_holding(self._navigator, symbol))
        self._files_searched += len(search.paths())
        for found in search.run():
            path, _, usage, places, verdict = found
            if verdict == "other" or usage.flags & (IN_ANNOTATION | IN_PROGRAM_ONLY):
                continue
            if verdict != "exact" and (usage.role == "import" or path in self._spelling(symbol)):
                self.files.add_user(symbol.unit.path, path)
            # A key of a literal declares a member of its own, and may fill the one that is sought.
            fills = verdict == "possible" and usage.may_be
            if usage.role == "import" or (usage.role == "declaration" and not fills):
                continue
            offsets = list(places[::2])
            if usage.form != "name" and verdict == "text":
                offsets = [offset for offset in offsets if self._is_quoted(symbol, found, offset)]
            if path == symbol.unit.path:
                offsets = [offset for offset in offsets if not symbol.spans(offset)]
            elif offsets and verdict != "exact" and not self._can_be_named_from(path, symbol):
                continue
            if offsets:
                yield found, offsets

    def _is_quoted(self, symbol: Declaration, found: Judged, offset: int) -> bool:
        """Whether a string may be used to look the symbol up."""
        quoted = quoted_at(self._navigator, found.path, offset, found.word, found.usage)
        if quoted is None or quoted.qualifier.endswith("/"):
            return False
        # Where classes are closed, reflection takes a member's name by itself.
        if (
            quoted.qualifier
            and symbol.kind not in CLASS_KINDS
            and not support_of(symbol.unit).open_classes
        ):
            return False
        unit = self._navigator.unit(found.path)
        return unit is not None and not any(
            map(testing_of(unit).is_export_list, holders(unit, offset))
        )

    def _can_be_named_from(self, path: str, symbol: Declaration) -> bool:
        """False for a top-level name of a module that nothing imports or loads."""
        unit = symbol.unit
        if not is_reached_by_import(symbol):
            return True
        if unit.path not in self._is_loaded:
            self._is_loaded[unit.path] = bool(
                self.files.importers(unit) or self.files.loaders(unit)
            )
        return self._is_loaded[unit.path] or path in self._spelling(symbol)

    def _spelling(self, symbol: Declaration) -> set[str]:
        """The files with the name of a symbol's module, which even a lost import spells out."""
        path, finder = symbol.unit.path, self._navigator.finder
        return self._navigator.project.memoize(
            ("spelling", path), lambda: set(finder.mentioning(module_name(path)))
        )

    def _type_of(self, owner: Declaration) -> Declaration:
        """For a block that adds members to a type, that type. Otherwise the owner itself."""
        if owner.is_listed or owner.type is None:
            return owner
        value = self._navigator.resolver(owner.unit).evaluate(owner.type)
        return value.of if isinstance(value, Instance) and not value.of.unit.is_library else owner

    def _may_run_unnamed(
        self, symbol: Declaration, owner: Declaration | None, is_named: bool
    ) -> bool:
        """Whether a library, a decorator or a computed name may reach it."""
        if may_be_spelled_out(self._navigator, symbol):
            return True
        is_plain = symbol.traits & (PROPERTY | ABSTRACT | OVERLOAD)
        is_decorated = bool(symbol.traits & DECORATED) and not is_plain
        if owner is None:
            if is_test_code(symbol.unit.path):
                return not is_named and symbol.kind != "class"
            is_registered = is_decorated or (
                bool(symbol.bases) and support_of(symbol.unit).open_classes
            )
            return not is_named and is_registered
        if symbol.kind not in CALLABLE_KINDS or is_decorated or not is_named:
            return not symbol.traits & ASSIGNED
        if support_of(symbol.unit).has_unnamed_uses(symbol):
            return True
        classes = self._navigator.resolver(symbol.unit).classes
        if any(base.unit.is_library for base in classes.overridden(symbol)):
            return True
        return not symbol.traits & (PRIVATE | STATIC) and classes.has_foreign_ancestor(owner)

    def _holders(
        self, path: str, offset: int, is_possible: bool, *, is_call: bool = False
    ) -> Iterator[Dependent]:
        if (unit := self._navigator.unit(path)) is None:
            return
        for holder in holders(unit, offset):
            yield Dependent(holder, is_possible)
            is_variable = holder.kind == "variable" and holder.parent is unit.scope
            # A call that gives a top-level variable its value runs whenever the file is loaded.
            if is_call and is_variable and not unit.scope_at(offset).nearest("function"):
                yield Dependent(unit.module, is_possible=True, is_import=True)

    def _importer(self, path: str, is_possible: bool) -> Iterator[Dependent]:
        if unit := self._navigator.unit(path):
            yield Dependent(unit.module, is_possible, is_import=True)


def holders(unit: SourceUnit, offset: int) -> list[Declaration]:
    """The function, field or variable whose code is at `offset`, else its class or its file."""
    around: list[Scope] = []
    for scope in reversed(list(unit.scope_at(offset).outwards())):
        owner = scope.owner
        if scope.kind == "function" or (owner is not None and not owner.name):
            if owner is not None and owner.is_listed:
                return [owner.symbol]
            break
        if scope.kind != "block":
            around.append(scope)
    for scope in reversed(around):
        members = (member for same in scope.names.values() for member in same)
        if found := [member.symbol for member in members if _holds(member, offset)]:
            return found
        if scope.kind == "class" and scope.owner and not scope.owner.is_listed:
            # The header of a block that adds members to a type concerns those members alone.
            return [
                member.symbol
                for same in scope.names.values()
                for member in same
                if member.is_listed
            ]
    return [unit.module]


def receiver_class(navigator: Navigator, symbol: Declaration) -> Declaration | None:
    """The class that some code must name, to make an instance, before this method can run."""
    if symbol.kind != "method" or symbol.traits & (STATIC | DECORATED):
        return None
    owner = navigator.resolver(symbol.unit).classes.owner_of(symbol)
    if owner is None or testing_of(symbol.unit).is_called_implicitly(symbol):
        return None
    # A framework may make the instances of a decorated class, and inject them.
    return owner if owner.name and owner.kind == "class" and not owner.traits & DECORATED else None


def _holds(member: Declaration, offset: int) -> bool:
    if not (member.spans(offset) and member.is_listed) or member.traits & ASSIGNED:
        return False
    return member.kind != "namespace" and not is_loop_variable(member.node_type)


def _is_unresolved(usage: Usage) -> bool:
    return not usage.targets and bool(usage.may_be or not usage.flags & IS_MEMBER)
