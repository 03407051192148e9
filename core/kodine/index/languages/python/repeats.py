"""Tells when two dotted names of a Python file must mean the same, so that one is resolved."""

import keyword
import re
from bisect import bisect_right
from collections.abc import Hashable

from tree_sitter import Node

from kodine.index.languages.python.frameworks.django import TAKE_NAMES
from kodine.index.languages.python.frameworks.django_models import RELATIONS
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.unit import SourceUnit

_NAMES = ("identifier", "attribute")
# Below these, what a name does depends on more than its own text and its parent.
_SPECIAL_PARENTS = ("dotted_name", "keyword_pattern", "member_type", "attribute", "aliased_import")
# With some arguments these are not read as calls, and Django's `Q` depends on the call around it.
_SPECIAL_CALLS = (b"super", b"cast", b"type", b"next", b"Q")
_DOTTED_NAME = re.compile(rb"[\w.]+")
# Without any of these words, a file's strings hold names only as annotations.
_QUOTING_SIGNS = (
    *(b"__all__", b"__slots__", b"__match_args__", b"validator(", b"field_serializer"),
    *(b"pytest", b"getfixturevalue", b"lazy_fixture", b"lf(", b"typing", b"cast("),
    *(b"Union[", b"Optional[", b"Callable[", b"List[", b"Iterable[", b"Type[", b"Tuple["),
    *(b"bound=", b"TypeAlias", b"relationship("),
)
_QUOTING_CALLS = tuple(f"{name}(".encode() for name in (*TAKE_NAMES, *RELATIONS))
_AROUND_ITEMS = ("list", "tuple", "binary_operator", "subscript")
_AROUND_PLAIN_STRINGS = ("argument_list", "keyword_argument", "assignment", "return_statement")
_AROUND_ANY_STRINGS = ("expression_statement", "pair", "comparison_operator", "concatenated_string")
_EQUALS = re.compile(rb"[\s\\]*(?:=(?!=)|#)")
_UNBOUND = "unbound"

_Binding = tuple[Hashable | None, int, Declaration | None]
"""What stands for a name's value, from which offset on, and the local that it is, if it is one."""


class PythonRepeats:
    """For one parsed file. See `syntax.repeats.Repeats`."""

    keywords = frozenset(word.encode() for word in keyword.kwlist)

    def __init__(self, unit: SourceUnit) -> None:
        self._unit, self._data = unit, unit.source.data
        self._starts: list[int] = []
        self._scopes: list[Scope | None] = []
        """From each of `_starts` on, the innermost scope. None in a definition's header."""
        self._list_scopes(unit.scope)
        self._bindings: dict[tuple[Scope, bytes], _Binding] = {}
        self._callees: dict[int, Hashable | None] = {}
        self._may_quote_names = any(sign in self._data for sign in _QUOTING_SIGNS)
        guard = unit.syntax.program_guard and unit.syntax.program_guard.search(self._data)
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
        if is_callee and text.endswith(_SPECIAL_CALLS):
            return None
        binding = self._binding(head, start, is_value=not (dot or is_callee))
        return binding and (binding, is_callee)

    def local(self, name: bytes, offset: int) -> Declaration | None:
        scope = self._scopes[bisect_right(self._starts, offset) - 1]
        found = self._bindings.get((scope, name)) if scope else None
        is_keyword = _EQUALS.match(self._data, offset + len(name))
        return found[2] if found and not is_keyword else None

    def holds_no_code(self, text: Node) -> bool:
        holder = (string := text.parent) and string.parent
        if holder is None or self._unit.has_error:
            return False
        if holder.type in _AROUND_ANY_STRINGS:
            return True
        while holder.type in _AROUND_ITEMS and holder.parent is not None:
            holder = holder.parent
        if holder.type == "argument_list" and self._data.endswith(
            _QUOTING_CALLS, 0, holder.start_byte + 1
        ):
            return False
        is_plain = holder.type in _AROUND_PLAIN_STRINGS or holder.type in _AROUND_ANY_STRINGS
        return is_plain and not self._may_quote_names

    def _callee_of(self, argument: Node) -> Hashable | None:
        """A keyword means the same wherever the same thing is called."""
        if (listed := argument.parent) is None:
            return None
        if listed.id not in self._callees:
            call, found = listed.parent, None
            if call is not None and call.type == "call":
                start = call.start_byte
                text = self._data[start : listed.start_byte]
                if _DOTTED_NAME.fullmatch(text) and not text.endswith(_SPECIAL_CALLS):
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
        binding, visible_from, local = found
        if is_value and local:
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


def _look_up(name: str, innermost: Scope) -> _Binding:
    is_direct, is_tested = True, False
    for scope in innermost.outwards():
        is_tested |= any(test.name.partition(".")[0] == name for test in scope.narrowings)
    for scope in innermost.outwards():
        declared = scope.names.get(name)
        if declared and scope.kind == "class" and not is_direct:
            declared = [found for found in declared if found.kind == "type_parameter"]
        if declared:
            first, kinds = declared[0], {found.kind for found in declared}
            local = first if kinds <= {"local", "parameter"} else None
            if is_tested or len(declared) > 1 or (scope.kind == "class" and first.traits):
                return None, 0, local
            # Each method has a `self` of its own, and all hold the same.
            is_self = first.kind == "parameter" and isinstance(first.value, e.This)
            binding = first.value.owner if is_self and isinstance(first.value, e.This) else first
            return (binding, is_self), first.visible_from if is_direct else 0, local
        if scope.wildcards and scope.kind != "module":
            return None, 0, None
        is_direct &= scope.kind == "block"
    return None if is_tested else _UNBOUND, 0, None
