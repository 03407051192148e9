"""Tells when two dotted names of a Python file must mean the same, so that one is resolved."""

import keyword
import re
from bisect import bisect_right
from collections.abc import Hashable

from tree_sitter import Node

from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Scope
from kodine.index.syntax.unit import Unit

_NAMES = ("identifier", "attribute")
# Below these, what a name does depends on more than its own text and its parent.
_SPECIAL_PARENTS = ("dotted_name", "keyword_pattern", "member_type", "attribute", "aliased_import")
_DOTTED_NAME = re.compile(rb"[\w.]+")
_MAY_NAME_BY_STRING = re.compile(
    rb"__all__|__slots__|__match_args__|validator|field_serializer|fixture|parametrize|\blf\b"
)
_MAY_QUOTE_TYPES = re.compile(
    rb"cast\(|bound|TypeAlias|Union|Optional|Callable|List\b|Iterable|Type\b|Tuple\b"
)
_AROUND_PLAIN_STRINGS = ("argument_list", "keyword_argument", "assignment")
_AROUND_ANY_STRINGS = ("expression_statement", "pair", "comparison_operator", "concatenated_string")
_UNBOUND = "unbound"


class PythonRepeats:
    """For one parsed file. See `references.walk.Repeats`."""

    keywords = frozenset(word.encode() for word in keyword.kwlist)

    def __init__(self, unit: Unit) -> None:
        self._unit, self._data = unit, unit.source.data
        self._starts: list[int] = []
        self._scopes: list[Scope | None] = []
        """From each of `_starts` on, the innermost scope. None in a definition's header."""
        self._list_scopes(unit.scope)
        self._bindings: dict[tuple[Scope, bytes], tuple[Hashable | None, int, bool]] = {}
        self._callees: dict[int, Hashable | None] = {}
        self._names_by_string = _MAY_NAME_BY_STRING.search(self._data) is not None
        self._quotes_types = _MAY_QUOTE_TYPES.search(self._data) is not None
        guard = unit.rules.program_guard and unit.rules.program_guard.search(self._data)
        self._end = guard.start() if guard else len(self._data)

    def context(self, node: Node, text: bytes) -> Hashable | None:
        start, parent = node.start_byte, node.parent
        if node.type not in _NAMES or parent is None or start >= self._end:
            return None
        holder, is_first = parent.type, parent.start_byte == start
        if holder == "keyword_argument" and is_first:
            return self._callee_of(parent)
        if holder in _SPECIAL_PARENTS and not (holder == "attribute" and is_first):
            return None
        head, dot, rest = text.partition(b".")
        if dot and node.end_byte - len(rest.rpartition(b".")[2]) in self._unit.declared:
            return None
        is_callee = holder == "call" and is_first
        binding = self._binding(head, start, is_value=not (dot or is_callee))
        return binding and (binding, is_callee)

    def holds_no_code(self, text: Node) -> bool:
        holder = (string := text.parent) and string.parent
        if holder is None or self._unit.has_error:
            return False
        if holder.type in _AROUND_ANY_STRINGS:
            return True
        is_plain = holder.type in _AROUND_PLAIN_STRINGS
        while holder is not None and holder.type in ("list", "tuple", "binary_operator", "subscript"):
            is_plain = (holder := holder.parent) is not None and holder.type in (
                *_AROUND_PLAIN_STRINGS,
                *_AROUND_ANY_STRINGS,
            )
        return is_plain and not (self._quotes_types or self._names_by_string)

    def _callee_of(self, argument: Node) -> Hashable | None:
        """A keyword means the same wherever the same thing is called."""
        if (listed := argument.parent) is None:
            return None
        if listed.id not in self._callees:
            call, found = listed.parent, None
            if call is not None and call.type == "call":
                start = call.start_byte
                text = self._data[start : listed.start_byte]
                if _DOTTED_NAME.fullmatch(text):
                    binding = self._binding(text.partition(b".")[0], start, is_value=False)
                    found = binding and (binding, text)
            self._callees[listed.id] = found
        return self._callees[listed.id]

    def _binding(self, name: bytes, offset: int, *, is_value: bool) -> Hashable | None:
        """Stands for what a name holds there. With `is_value`, only for which variable it is."""
        scope = self._scopes[bisect_right(self._starts, offset) - 1]
        if scope is None:
            return None
        if (found := self._bindings.get((scope, name))) is None:
            found = self._bindings[scope, name] = _look_up(name.decode(), scope)
        binding, visible_from, is_local = found
        if is_value and is_local:
            return scope
        return binding if offset >= visible_from else None

    def _list_scopes(self, scope: Scope) -> None:
        self._starts += scope.start, scope.body_start
        self._scopes += None, scope
        for child in scope.children:
            if child.start >= scope.body_start:
                self._list_scopes(child)
                self._starts.append(child.end)
                self._scopes.append(scope)


def _look_up(name: str, innermost: Scope) -> tuple[Hashable | None, int, bool]:
    """What stands for a name's value in a scope, from which offset on, and if it is a local."""
    is_direct, is_tested = True, False
    for scope in innermost.outwards():
        is_tested |= any(test.name.partition(".")[0] == name for test in scope.narrowings)
    for scope in innermost.outwards():
        declared = scope.names.get(name)
        if declared and scope.kind == "class" and not is_direct:
            declared = [found for found in declared if found.kind == "type_parameter"]
        if declared:
            is_local = scope.kind != "class" and all(
                found.kind in ("local", "parameter") for found in declared
            )
            first = declared[0]
            if is_tested or len(declared) > 1 or (scope.kind == "class" and first.traits):
                return None, 0, is_local
            # Each method has a `self` of its own, and all hold the same.
            is_self = first.kind == "parameter" and isinstance(first.value, e.This)
            binding = first.value.owner if is_self and isinstance(first.value, e.This) else first
            return (binding, is_self), first.visible_from if is_direct else 0, is_local
        if scope.wildcards and scope.kind != "module":
            return None, 0, False
        is_direct &= scope.kind == "block"
    return None if is_tested else _UNBOUND, 0, False
