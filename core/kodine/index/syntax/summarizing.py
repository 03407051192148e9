"""Writes a file's summary: what other files can learn from it, as plain data with no syntax tree.

A summary is a table of entries, one for each scope, declaration and expression that is kept. Its
first part is the interface. Each further part holds what is inferred from one function's body:
its result, and the values that it assigns to fields. Each part has a digest that leaves offsets
out and counts only their order, so that most edits inside a function change no digest at all.
"""

from __future__ import annotations

import marshal
from array import array
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from dataclasses import MISSING, fields
from functools import cache, partial
from hashlib import blake2b
from itertools import compress, pairwise
from operator import attrgetter, is_not
from typing import Any

from kodine.index import compression
from kodine.index.compression import pack_numbers
from kodine.index.facts import StoredSummary
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import ASSIGNED, Declaration, Scope
from kodine.index.syntax.spans import pack_spans
from kodine.index.syntax.unit import SourceUnit

PART_SHIFT = 32
"""An entry's number is its part's, shifted by this many bits, plus its place in that part."""
PLACE_MASK = (1 << PART_SHIFT) - 1
IN_OWN_PART, IS_LAZY = 1, 2
"""The two low bits of a link from one entry to another. The rest is the other's place."""
UNIT = ()
"""Stands for the file itself."""
UNKNOWN_LATER = (-1,)
"""An expression that is written, but of which nothing is known, such as the type `Any`."""
DECLARATION, SCOPE, OTHER = range(3)
"""The sorts of entry. Each of the last sort starts with the name of its class."""
DIGEST_BYTES = 6
PACKAGE = "kodine.index."
"""Holds every class and function that the store names."""

OFFSETS = ("offset", "start", "end", "body_start", "visible_from", "certain_until")
_NOT_STORED = ("unit", "facts", "number", "_token", "_node")
_PLAIN = frozenset({str, int, bool, type(None), frozenset, bytes})
_PARAMETER_KINDS = ("parameter", "type_parameter")
_ENTRIES_BETWEEN_CHECKPOINTS = 1000
_CANONICAL = 2
"""Later versions of marshal write equal values differently, depending on who refers to them."""


def summarize(unit: SourceUnit, checkpoint: Callable[[], None]) -> StoredSummary:
    """The summary of a file that is read whole. Numbers the declarations that it keeps.

    `checkpoint` is called now and then, and may raise to stop the work.
    """
    return _Writer(unit, checkpoint).write()


@cache
def stored_fields(kind: type) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The fields of an entry's class that hold values, and those that hold offsets."""
    names = getattr(kind, "_fields", None) or [field.name for field in fields(kind)]
    values = tuple(name for name in names if name not in OFFSETS and name not in _NOT_STORED)
    return values, tuple(name for name in names if name in OFFSETS)


DECLARATION_FIELDS, DECLARATION_OFFSETS = stored_fields(Declaration)
DECLARATION_DEFAULTS = tuple(
    next(None if f.default is MISSING else f.default for f in fields(Declaration) if f.name == name)
    for name in DECLARATION_FIELDS
)
_FIELD_PLACES = range(len(DECLARATION_FIELDS))
_declaration_values = attrgetter(*DECLARATION_FIELDS)
_declaration_offsets = attrgetter(*DECLARATION_OFFSETS)
_VALUE, _RETURNED = DECLARATION_FIELDS.index("value"), DECLARATION_FIELDS.index("returned")


@cache
def qualified(target: Any) -> str:
    """The name under which `Summary` finds a class or a function again."""
    if target.__module__ == e.__name__:
        return str(target.__name__)
    return f"{target.__module__.removeprefix(PACKAGE)}:{target.__name__}"


class _Writer:
    def __init__(self, unit: SourceUnit, checkpoint: Callable[[], None]) -> None:
        self._unit, self._checkpoint = unit, checkpoint
        self._declaration_facts = unit.syntax.declaration_facts
        self._entries: list[bytes] = []
        self._sorts = bytearray()
        self._offsets: list[int] = []
        self._first_entries: list[int] = []
        self._offset_ends = [0]
        self._compared: list[int] = []
        """The offsets of the present part whose order decides what a name means."""
        self._digests: list[bytes] = []
        self._interface: dict[int, int] = {}
        self._places = self._interface
        """By the id of each object in the part that is being written, its place there."""
        self._waiting: list[Any] = []
        self._alive: list[list[Any]] = []
        """Holds every object that has been written, so that no other gets its id."""
        self._bodies: dict[Scope, list[e.Expr]] = {}
        """By outermost function, the expressions that are inferred from its body."""
        self._body_numbers: dict[Scope, int] = {}
        self._numbers: dict[Any, int] = {}
        """Of the scopes and declarations."""
        self._tests: dict[Scope, dict[int, int]] = {}
        """Of the narrowings that are kept in each scope of a function, by their places in it."""
        self._grown: dict[Scope, None] = {}
        """The scopes inside functions that keep more than their parameters."""
        self._names_kept: set[tuple[Scope, str]] = set()

    def write(self) -> StoredSummary:
        unit = self._unit
        roots = [unit.module, unit.scope, unit.exports, unit.namespaces, unit.definitions()]
        header = self._value([*roots, unit.renamings, unit.synonyms, unit.detached, unit.package])
        interface_offsets = sorted(set(self._write_part(header, ())))
        for function, inferred in self._bodies.items():
            self._places = {}
            first = bisect_left(interface_offsets, function.start)
            around = interface_offsets[first : bisect_right(interface_offsets, function.end)]
            self._write_part(self._value(inferred), around)
        declared = sorted(
            (2 * found.offset + (unit.declared.get(found.offset) is not found), number)
            for found, number in self._numbers.items()
            if isinstance(found, Declaration)
        )
        spans = pack_spans(
            (found, self._position(number))
            for found, number in self._numbers.items()
            if isinstance(found, Declaration) and found.is_listed and not found.traits & ASSIGNED
        )
        tables = (
            b"".join(self._entries),
            bytes(self._sorts),
            pack_numbers(map(len, self._entries)),
            pack_numbers(self._offsets),
            pack_numbers(self._first_entries),
            pack_numbers(end - start for start, end in pairwise(self._offset_ends)),
            pack_numbers(place for place, _ in declared),
            pack_numbers(self._position(number) for _, number in declared),
            {self._numbers[scope]: self._members(scope) for scope in self._grown},
        )
        data = compression.compress(marshal.dumps(tables))
        return StoredSummary(b"".join(self._digests), unit.has_error, spans, data)

    def _write_part(self, roots: Any, offsets_around: Iterable[int]) -> list[int]:
        """Writes what is waiting and all that it leads to. The last entry lists the roots.

        Returns the offsets whose order went into the part's digest.
        """
        entries, offsets = self._entries, self._offsets
        first_entry, self._compared = len(entries), []
        part = len(self._digests) << PART_SHIFT
        for place, subject in enumerate(self._waiting):
            if not len(entries) % _ENTRIES_BETWEEN_CHECKPOINTS:
                self._checkpoint()
            kind: Any = type(subject)
            entry: Any
            if kind is Declaration:
                self._numbers[subject] = subject.number = part + place
                sort, entry = DECLARATION, self._declaration(subject)
            elif kind is Scope:
                self._numbers[subject] = part + place
                sort, entry = SCOPE, self._scope(subject)
            else:
                sort, entry = OTHER, (qualified(kind), *self._other(subject))
            entries.append(marshal.dumps(entry, _CANONICAL))
            self._sorts.append(sort)
            self._offset_ends.append(len(offsets))
        entries.append(marshal.dumps(roots, _CANONICAL))
        self._sorts.append(OTHER)
        self._offset_ends.append(len(offsets))
        digest = blake2b(b"".join(entries[first_entry:]), digest_size=DIGEST_BYTES)
        if own := self._compared:
            ranks = {offset: at for at, offset in enumerate(sorted({*own, *offsets_around}))}
            digest.update(array("i", map(ranks.__getitem__, own)))
        self._first_entries.append(first_entry)
        self._digests.append(digest.digest())
        self._alive.append(self._waiting)
        self._waiting = []
        return own

    def _position(self, number: int) -> int:
        """An entry's place in the whole table."""
        return self._first_entries[number >> PART_SHIFT] + (number & PLACE_MASK)

    def _value(self, value: Any) -> Any:
        kind = type(value)
        if kind in _PLAIN:
            return value
        if kind is list:
            return [self._value(item) for item in value]
        if kind is e.Lazy:
            made = _made(value)
            return UNKNOWN_LATER if made is None else (self._link(made) | IS_LAZY,)
        if kind is e.Inferred:
            return value.part, value.place
        if kind is tuple:
            return (None, *map(self._value, value))
        if kind is dict:
            return {key: self._value(item) for key, item in value.items()}
        return UNIT if kind is SourceUnit else (self._link(value),)

    def _link(self, subject: object) -> int:
        key = id(subject)
        if (place := self._interface.get(key)) is not None:
            return place << 2
        if (place := self._places.get(key)) is None:
            place = self._places[key] = len(self._waiting)
            self._waiting.append(subject)
        return place << 2 | (self._places is not self._interface)

    def _declaration(self, declaration: Declaration) -> tuple[object, object]:
        values = list(_declaration_values(declaration))
        is_in_interface = self._places is self._interface
        if declaration.type is not None:
            values[_RETURNED] = None
        elif declaration.returned is not None and declaration.scope and is_in_interface:
            returned = e.Either(declaration.returned) if declaration.returned else None
            values[_RETURNED] = [self._inferred(returned, declaration.scope)]
        if declaration.traits & ASSIGNED and is_in_interface:
            place = self._unit.scope_at(declaration.offset)
            values[_VALUE] = self._inferred(declaration.value, place)
        self._offsets += _declaration_offsets(declaration)
        if declaration.kind != "module":
            # Counting from 1 keeps a name that starts the file apart from the default of 0.
            self._compared += declaration.offset or 1, declaration.end
            self._compared += declaration.visible_from, declaration.certain_until
        if declaration.kind not in _PARAMETER_KINDS and not _is_kept_whole(declaration.parent):
            self._grown[declaration.parent] = None
            self._link(declaration.parent)
        changed = {
            at: values[at] if type(values[at]) in _PLAIN else self._value(values[at])
            for at in compress(_FIELD_PLACES, map(is_not, values, DECLARATION_DEFAULTS))
        }
        return changed, self._facts(self._declaration_facts, declaration)

    def _inferred(self, expression: e.Expr, scope: Scope) -> e.Expr:
        """Leaves an expression to the part of the outermost function around it, if there is one."""
        functions = [outer for outer in scope.outwards() if outer.kind == "function"]
        if not functions:
            return expression
        inferred = self._bodies.setdefault(functions[-1], [])
        part = self._body_numbers.setdefault(functions[-1], len(self._bodies))
        inferred.append(expression)
        return e.Inferred(self._unit, part, len(inferred) - 1)

    def _scope(self, scope: Scope) -> list[object]:
        self._offsets += scope.start, scope.end, scope.body_start
        self._compared += scope.start, scope.end, scope.body_start
        if scope.parent is not None and not _is_kept_whole(scope.parent):
            self._grown[scope.parent] = None
        if _is_kept_whole(scope):
            members = [scope.names, scope.children, scope.narrowings]
        else:
            parameters = {
                name: kept
                for name, named in scope.names.items()
                if (kept := [found for found in named if found.kind in _PARAMETER_KINDS])
            }
            members = [parameters, [], []]
        own = scope.kind, scope.parent, scope.owner, scope.wildcards, scope.usings
        return [self._value(value) if value else None for value in (*own, *members)]

    def _other(self, subject: Any) -> list[object]:
        kind: Any = type(subject)
        if kind is partial:
            return [qualified(subject.func), self._value(list(subject.args))]
        values, offsets = stored_fields(kind)
        stored = [self._value(getattr(subject, name)) for name in values]
        if offsets:
            own = [getattr(subject, name) for name in offsets]
            self._offsets += own
            self._compared += own
        if kind is e.Name:
            self._keep_name(subject.name, subject.offset)
        elif kind is e.Site:
            stored.append(self._facts(self._unit.syntax.site_facts, subject))
        elif kind is e.Member and subject.site is not None:
            self._keep_name(subject.name, subject.site.offset)
        return stored

    def _keep_name(self, name: str, offset: int) -> None:
        """Keeps what a lookup of a name would meet in the scopes of the functions around it."""
        innermost = self._unit.scope_at(offset)
        if (innermost, name) in self._names_kept:
            return
        self._names_kept.add((innermost, name))
        self._link(innermost)
        for scope in innermost.outwards():
            if _is_kept_whole(scope):
                continue
            for found in scope.names.get(name, ()):
                self._link(found)
                self._grown[scope] = None
            for at, test in enumerate(scope.narrowings):
                if test.name == name:
                    link = self._link(test)
                    part = len(self._digests) << PART_SHIFT if link & IN_OWN_PART else 0
                    self._tests.setdefault(scope, {})[at] = part + (link >> 2)
                    self._grown[scope] = None

    def _facts(self, facts: Iterable[Any], subject: Any) -> dict[str, object]:
        return {
            fact.name: self._value(value)
            for fact in facts
            if (value := fact(subject)) != fact.default
        }

    def _members(self, scope: Scope) -> tuple[dict[str, list[int]], list[int], list[int]]:
        """The numbers of all the declarations, scopes and narrowings that are kept in a scope."""
        numbers = self._numbers
        names = {
            name: kept
            for name, named in scope.names.items()
            if (kept := [numbers[found] for found in named if found in numbers])
        }
        children = [numbers[child] for child in scope.children if child in numbers]
        tests = [number for _, number in sorted(self._tests.get(scope, {}).items())]
        return names, children, tests


def _is_kept_whole(scope: Scope) -> bool:
    """Of a function and its blocks, a summary keeps only what some expression needs."""
    while scope.kind == "block" and scope.parent is not None:
        scope = scope.parent
    return scope.kind != "function"


def _made(expression: e.Expr) -> e.Expr:
    try:
        while isinstance(expression, e.Lazy):
            expression = expression.make()
    except RecursionError:
        return None
    return expression
