"""Widens what an untyped variable holds, where its file goes on to put other values into it."""

import re
from functools import lru_cache
from typing import Literal

from kodine.index.resolver.values import Instance, Value, options, union
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_WRITE = re.compile(
    rb"(?<![\w$#\x80-\xff])([\w$#\x80-\xff]++)(?=\s*+(?:\|\||&&|\?\?)?=(?![=>])"
    rb"|(\.(?:append|add|extend|insert|push|set|setdefault|splice|unshift|update)\("
    rb"|\[[^\]\n]{0,200}+\]\s*+=(?!=)))"
)
_OWN_RECEIVERS = (b"self.", b"this.", b"cls.")


def after_writes(variable: Declaration, held: Value) -> Value:
    """`held`, which the variable's declarations give it, and whatever else may be put there.

    It is for languages in which a variable with no declared type takes a value of any class.
    """
    objects = [value for value in options(held) if isinstance(value, Instance)]
    if not any(value.arguments or not value.of.unit.is_stub for value in objects):
        return held
    if (write := unseen_write(variable)) == "assigned":
        return union([held, None])
    return union(map(_with_any_items, options(held))) if write == "filled" else held


@syntax_fact("", kinds=("variable", "field", "local", "parameter"))
def unseen_write(variable: Declaration) -> Literal["", "assigned", "filled"]:
    """Whether its file assigns to it where no declaration says so, or puts items into it."""
    scope, is_filled = variable.parent, False
    for offset, fills in _writes_in(variable.unit.source.data).get(variable.name.encode(), ()):
        if scope.start <= offset < scope.end or variable.owner:
            if not fills and _is_unseen_write(variable, offset):
                return "assigned"
            is_filled |= fills
    return "filled" if is_filled else ""


@lru_cache(maxsize=2)
def _writes_in(source: bytes) -> dict[bytes, list[tuple[int, bool]]]:
    """By name, the offset of each write to it, and whether that write only adds items."""
    writes: dict[bytes, list[tuple[int, bool]]] = {}
    for write in _WRITE.finditer(source):
        writes.setdefault(write[1], []).append((write.start(), write.lastindex == 2))
    return writes


def _is_unseen_write(variable: Declaration, offset: int) -> bool:
    """Whether the assignment to this name may be to the variable, and is no declaration of it."""
    data = variable.unit.source.data
    has_receiver = data.endswith(b".", 0, offset)
    if variable.unit.syntax.assignment_declares:
        # Each assignment to a plain name, or inside the class, is a declaration in this language.
        is_from_outside = has_receiver and not data.endswith(_OWN_RECEIVERS, 0, offset)
        return is_from_outside and variable.owner is not None
    is_same_sort = has_receiver == (variable.owner is not None)
    return is_same_sort and variable.unit.declaration_at(offset) is None


def _with_any_items(value: Value) -> Value:
    if not (isinstance(value, Instance) and value.of.unit.is_stub):
        return value
    return Instance(value.of, tuple(union([item, None]) for item in value.arguments))
