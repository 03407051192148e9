"""Pointers and arrays, which are instances of one generic class of the stub."""

from kodine.index.resolver.values import Instance, Value
from kodine.index.syntax import expressions as e

POINTER = "$Pointer"


def pointer_to(target: e.Expr) -> e.Expr:
    return e.Builtin(POINTER, [target])


def pointee(value: Value) -> tuple[Value, ...]:
    """What it points to, if it is a pointer or an array."""
    is_pointer = isinstance(value, Instance) and value.of.name == POINTER
    return (value.arguments or (None,)) if isinstance(value, Instance) and is_pointer else ()
