"""Reads a summary. Each entry becomes an object only when something looks at it."""

from __future__ import annotations

import marshal
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from functools import cache, cached_property, partial
from importlib import import_module
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Protocol

from kodine.index.compression import decompress, unpack_numbers
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.source import Source
from kodine.index.syntax.spans import Spans, unpack_spans
from kodine.index.syntax.summarizing import (
    DECLARATION,
    DECLARATION_DEFAULTS,
    DECLARATION_FIELDS,
    DECLARATION_OFFSETS,
    IN_OWN_PART,
    IS_LAZY,
    PACKAGE,
    PART_SHIFT,
    PLACE_MASK,
    SCOPE,
    UNKNOWN_LATER,
    stored_fields,
)
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from tree_sitter import Node

    from kodine.index.facts import Definition, StoredSummary
    from kodine.index.syntax.binder import Binder
    from kodine.index.syntax.support import SyntaxSupport

_MEMORY_A_STORED_BYTE = 16


class Origin(Protocol):
    """Where a summary gets what it does not hold itself."""

    def source(self, path: str) -> Source: ...
    def parsed(self, path: str) -> SourceUnit: ...
    def definition_at(self, path: str, line: int, column: int) -> Definition | None: ...


class Summary(SourceUnit):
    """A file as other files see it: all but the insides of its functions.

    Asking it for syntax, through `root`, `binder` or a declaration's `node`, parses the file.
    The resolver must not do that, and uses a `SyntaxFact` instead.
    """

    def __init__(
        self, path: str, stored: StoredSummary, syntax: SyntaxSupport, origin: Origin
    ) -> None:
        self.path, self.syntax, self._origin = path, syntax, origin
        self.digests, self.has_error = stored.digests, stored.has_error
        tables = marshal.loads(decompress(stored.data))
        entries, self._sorts, *packed, self._grown = tables
        columns = [unpack_numbers(column) for column in packed]
        lengths, self._offsets, self._first_entries, offset_counts = columns[:4]
        self._starts = array("i", accumulate(lengths, initial=0))
        self._offset_starts = array("i", accumulate(offset_counts, initial=0))
        self._declared_places, self._declared_positions = columns[4:]
        self._entries: bytes = entries
        self.packed_spans = stored.spans
        self.size = _MEMORY_A_STORED_BYTE * len(stored.data)
        """Roughly the memory that it takes once it has been used."""
        self._objects: dict[int, Any] = {}
        self._header = self._roots(0)
        self.module, self.scope, self.exports, self.namespaces = self._value(self._header[:4], 0)
        rest = self._value(self._header[5:], 0)
        self.renamings, self.synonyms, self.detached, self.package = rest
        self._definitions = None

    @property
    def source(self) -> Source:  # type: ignore[override]
        return self._origin.source(self.path)

    @property
    def root(self) -> Node:  # type: ignore[override]
        return self._origin.parsed(self.path).root

    @property
    def binder(self) -> Binder:  # type: ignore[override]
        return self._origin.parsed(self.path).binder

    def definitions(self) -> list[Declaration]:
        if self._definitions is None:
            self._definitions = self._value(self._header[4], 0)
        return self._definitions

    def _definitions_holding(self, text: str) -> Iterable[Declaration]:
        """Looks at their stored bytes, so that the others need not be loaded."""
        wanted = text.encode(errors="surrogatepass")
        return (d for d in self.definitions() if wanted in self._bytes_at(self._position(d.number)))

    def declaration_at(self, offset: int) -> Declaration | None:
        """None also for a local that the summary leaves out."""
        at = bisect_left(self._declared_places, 2 * offset)
        is_there = self._declared_places[at : at + 1].tolist() == [2 * offset]
        return self._at_position(self._declared_positions[at]) if is_there else None

    def enclosing(self, offset: int) -> Declaration | None:
        """The innermost listed declaration around `offset`."""
        at = self._spans.innermost(offset)
        return None if at is None else self._at_position(self._spans.positions[at])

    @cached_property
    def _spans(self) -> Spans:
        return unpack_spans(self.packed_spans)

    def counterpart(self, declaration: Declaration) -> Declaration | None:
        """Its own copy of a declaration of the parsed file."""
        places, wanted = self._declared_places, (declaration.name, declaration.kind)
        first = bisect_left(places, 2 * declaration.offset)
        for at in range(first, bisect_left(places, 2 * declaration.offset + 2, first)):
            found = self._at_position(self._declared_positions[at])
            if (found.name, found.kind) == wanted:
                return found
        return None

    def declaration(self, number: int) -> Declaration:
        found: Declaration = self._object(number)
        return found

    def nodes_of(self, declaration: Declaration) -> tuple[Node, Node]:
        parsed = self._origin.parsed(self.path)
        return parsed.nodes_of(declaration)

    def describe(self, declaration: Declaration) -> Definition:
        if declaration.kind == "module":
            return super().describe(declaration)
        position = self.source.position(declaration.offset)
        found = self._origin.definition_at(self.path, *position) if declaration.is_listed else None
        if found is not None and found.name == declaration.name:
            return found
        return super().describe(declaration)

    def inferred(self, expression: e.Inferred) -> e.Expr:
        found: e.Expr = self._value(self._roots(expression.part)[expression.place], expression.part)
        return found

    def load_declaration(self, declaration: Declaration) -> None:
        """Fills in a declaration that has only its unit and its number."""
        part = declaration.number >> PART_SHIFT
        (changed, facts), offsets = self._entry(declaration.number)
        declaration.__class__ = Declaration
        values = list(DECLARATION_DEFAULTS)
        for place, value in changed.items():
            values[place] = self._value(value, part)
        for name, value in zip(DECLARATION_FIELDS, values, strict=True):
            setattr(declaration, name, value)
        for name, offset in zip(DECLARATION_OFFSETS, offsets, strict=True):
            setattr(declaration, name, offset)
        declaration.facts = self._value(facts, part)
        declaration.drop_nodes()

    def _load_scope(self, scope: Scope, number: int, with_members: bool = True) -> None:
        part = number >> PART_SHIFT
        stored, offsets = self._entry(number)
        scope.start, scope.end, scope.body_start = offsets
        scope.details, scope.may_define = None, True
        scope.kind, scope.parent, scope.owner, wildcards, usings = self._value(stored[:5], part)
        scope.wildcards, scope.usings = wildcards or (), usings or ()
        if not with_members:
            return
        scope.__class__ = Scope
        if number in self._grown:
            names, children, narrowings = self._grown[number]
            scope.names = {name: [*map(self._object, named)] for name, named in names.items()}
            scope.children = [*map(self._object, children)]
            scope.narrowings = [*map(self._object, narrowings)]
        else:
            names, children, narrowings = self._value(stored[5:], part)
            scope.names, scope.children = names or {}, children or []
            scope.narrowings = narrowings or ()

    def _at_position(self, position: int) -> Declaration:
        part = bisect_right(self._first_entries, position) - 1
        return self.declaration((part << PART_SHIFT) + position - self._first_entries[part])

    def _entry(self, number: int) -> tuple[Any, array[int]]:
        """Its stored values, and its offsets."""
        at = self._position(number)
        offsets = self._offsets[self._offset_starts[at] : self._offset_starts[at + 1]]
        return marshal.loads(self._bytes_at(at)), offsets

    def _position(self, number: int) -> int:
        return self._first_entries[number >> PART_SHIFT] + (number & PLACE_MASK)

    def _bytes_at(self, position: int) -> bytes:
        return self._entries[self._starts[position] : self._starts[position + 1]]

    def _roots(self, part: int) -> Any:
        is_last = part + 1 == len(self._first_entries)
        end = len(self._starts) - 1 if is_last else self._first_entries[part + 1]
        return marshal.loads(self._bytes_at(end - 1))

    def _value(self, stored: Any, part: int) -> Any:
        kind = type(stored)
        if kind is tuple:
            if not stored:
                return self
            if (link := stored[0]) is None:
                return tuple(self._value(item, part) for item in stored[1:])
            if len(stored) == 2:
                return e.Inferred(self, *stored)
            if stored == UNKNOWN_LATER:
                return e.Lazy(lambda: None)
            number = (link >> 2) + (part << PART_SHIFT if link & IN_OWN_PART else 0)
            if link & IS_LAZY:
                return e.Lazy(partial(self._object, number))
            return self._object(number)
        if kind is list:
            return [self._value(item, part) for item in stored]
        if kind is dict:
            return {key: self._value(item, part) for key, item in stored.items()}
        return stored

    def _object(self, number: int) -> Any:
        if (found := self._objects.get(number)) is not None:
            return found
        sort = self._sorts[self._position(number)]
        if sort == DECLARATION:
            found = self._objects[number] = object.__new__(_UnloadedDeclaration)
            found.unit, found.number = self, number
        elif sort == SCOPE:
            found = self._objects[number] = object.__new__(_UnloadedScope)
            found.pending = partial(self._load_scope, found, number)
        else:
            (name, *stored), offsets = self._entry(number)
            try:
                return self._load_other(number, named(name), offsets, stored)
            except RecursionError:
                self._objects.pop(number, None)
                raise
        return found

    def _load_other(self, number: int, kind: Any, own: array[int], stored: list[Any]) -> Any:
        part = number >> PART_SHIFT
        if kind is partial:
            return partial(named(stored[0]), *self._value(stored[1], part))
        names, offset_names = stored_fields(kind)
        offsets = zip(offset_names, own, strict=True)
        if issubclass(kind, tuple):
            return kind(**dict(zip(names, self._value(stored, part), strict=True)), **dict(offsets))
        # It is known before it is filled in, since a call and the site of its callee form a cycle.
        found = self._objects[number] = object.__new__(kind)
        for name, value in zip((*names, "facts"), stored, strict=False):
            setattr(found, name, self._value(value, part))
        for name, offset in offsets:
            setattr(found, name, offset)
        if "unit" in kind.__dataclass_fields__:
            found.unit = self
        return found


class _UnloadedDeclaration(Declaration):
    """It turns into a Declaration as soon as one of its fields is read."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        assert isinstance(self.unit, Summary)
        self.unit.load_declaration(self)
        return getattr(self, name)


class _UnloadedScope(Scope):
    """It turns into a Scope as soon as what it holds is read. Its place is loaded apart."""

    __slots__ = ()

    def __getattr__(self, name: str) -> Any:
        if name in ("names", "children", "narrowings"):
            return getattr(self.fill(), name)
        assert isinstance(self.pending, partial)
        self.pending(with_members=False)
        return object.__getattribute__(self, name)


@cache
def named(qualified: str) -> Any:
    """The class or function that `summarizing.qualified` gave this name for."""
    module, _, name = qualified.rpartition(":")
    if module == partial.__module__:
        return partial
    return getattr(import_module(PACKAGE + module) if module else e, name)
