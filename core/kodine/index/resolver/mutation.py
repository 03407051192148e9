"""Widens what an untyped variable holds, where its file goes on to put other values into it."""

import re

from kodine.index.resolver.values import Instance, Value, options, union
from kodine.index.syntax.declarations import Declaration

_ASSIGNED = re.compile(rb"\s*(?:\|\||&&|\?\?)?=(?![=>])")
_FILLED = re.compile(
    rb"\.(?:append|add|extend|insert|push|set|setdefault|splice|unshift|update)\("
    rb"|\[[^\]\n]*\]\s*=(?!=)"
)
_OWN_RECEIVERS = (b"self.", b"this.", b"cls.")


def after_writes(variable: Declaration, held: Value) -> Value:
    """`held`, which the variable's declarations give it, and whatever else may be put there.

    It is for languages in which a variable with no declared type takes a value of any class.
    """
    objects = [value for value in options(held) if isinstance(value, Instance)]
    if not any(value.arguments or not value.of.unit.is_library for value in objects):
        return held
    source, length = variable.unit.source, len(variable.name.encode())
    is_filled = False
    for offset in source.occurrences(variable.name):
        if not (variable.owner or variable.parent.start <= offset < variable.parent.end):
            continue
        if _ASSIGNED.match(source.data, offset + length) and _is_unseen_write(variable, offset):
            return union([held, None])
        is_filled |= _FILLED.match(source.data, offset + length) is not None
    return union(map(_with_any_items, options(held))) if is_filled else held


def _is_unseen_write(variable: Declaration, offset: int) -> bool:
    """Whether the assignment to this name may be to the variable, and is no declaration of it."""
    data = variable.unit.source.data
    has_receiver = data.endswith(b".", 0, offset)
    if variable.unit.rules.rebinds_names:
        # Each assignment to a plain name, or inside the class, is a declaration in this language.
        is_from_outside = has_receiver and not data.endswith(_OWN_RECEIVERS, 0, offset)
        return is_from_outside and variable.owner is not None
    is_same_sort = has_receiver == (variable.owner is not None)
    return is_same_sort and variable.unit.declaration_at(offset) is None


def _with_any_items(value: Value) -> Value:
    if not (isinstance(value, Instance) and value.of.unit.is_library):
        return value
    return Instance(value.of, tuple(union([item, None]) for item in value.arguments))
