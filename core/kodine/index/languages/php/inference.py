"""The rules by which PHP's values get their types. Each is the work of a `Computed` expression.

A scalar has no members, so it is treated as null, which adds nothing to a union.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from kodine.index.languages.php.namespaces import FUNCTION
from kodine.index.resolver.values import (
    NULL,
    External,
    Instance,
    Static,
    Tuple,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver

ARRAY, CLASS_STRING = "__Array", "__ClassString"
"""Classes of the stub. An array whose keys are known has them as a third type argument."""
SCALAR = e.Null()
_KEY_PARAMETERS = ("K", "TKey")


def computed(rule: Callable[..., object], *arguments: object) -> e.Computed:
    return e.Computed(partial(rule, *arguments))


def array_of(element: e.Expr, key: e.Expr = SCALAR) -> e.Expr:
    return e.Builtin(ARRAY, [key, element])


def is_stub_instance(value: Value, name: str) -> bool:
    return isinstance(value, Instance) and value.of.name == name and value.of.unit.is_stub


def shape(keys: Sequence[str], items: Sequence[e.Expr], resolver: Resolver) -> Value:
    """An array with these keys and no others."""
    values = [resolver.evaluate(item) for item in items]
    owner = resolver.names.library_class(ARRAY)
    # Only the tuple of values is ever looked into, so the keys can be plain names.
    names = Tuple(tuple(map(External, keys)))
    return Instance(owner, (NULL, union(values), names, Tuple(tuple(values)))) if owner else None


def generic(named: e.Expr, arguments: Sequence[e.Expr], resolver: Resolver) -> Value:
    """A class with type arguments. People write `Collection<V>` for `Collection<K, V>`."""
    declarations = resolver.names.resolution(named).declarations
    parameters = declarations[0].opened().type_parameters if declarations else ()
    if len(arguments) == 1 < len(parameters) and parameters[0].name in _KEY_PARAMETERS:
        arguments = [SCALAR, *arguments]
    return resolver.evaluate(e.Type(named, arguments))


def refined(documented: e.Expr, declared: e.Expr, resolver: Resolver) -> Value:
    """The type of a doc comment, unless it contradicts the one that PHP itself checks."""
    said, checked = resolver.evaluate(documented), resolver.evaluate(declared)
    bounds = [value.of for value in options(checked) if isinstance(value, Instance)]
    bounds = [bound for bound in bounds if not bound.unit.is_stub]

    def fits(value: Value) -> bool:
        if value is None or isinstance(value, External):
            return checked is None
        if not (bounds and isinstance(value, Instance)):
            return True
        return any(resolver.classes.seen_as(value, bound) for bound in bounds)

    return said if any(map(fits, options(said))) else checked


def filled(declared: e.Expr, returned: e.Expr, resolver: Resolver) -> Value:
    """A container that is declared with no type arguments has those of what is returned."""
    container = resolver.evaluate(declared)
    if not isinstance(container, Instance) or any(container.arguments[-1:]):
        return container
    fitting = [
        value
        for value in options(resolver.evaluate(returned))
        if isinstance(value, Instance) and resolver.classes.seen_as(value, container.of)
    ]
    if len(fitting) == 1 and not container.of.unit.is_stub:
        return fitting[0] if fitting[0].of is container.of else container
    # Another path, or an override, may put other items into it.
    return union([*fitting, container]) if container.of.unit.is_stub else container


def inherited_result(method: Declaration, own: e.Expr, resolver: Resolver) -> Value:
    """A method with no `@return` has that of the method which it overrides."""
    classes, result = resolver.classes, resolver.evaluate(own)
    is_plain_class = all(isinstance(v, Instance) and _is_plain(v) for v in options(result))
    if method.owner is None or is_plain_class or (result == NULL and method.type is not None):
        return result
    bindings = classes.bindings(classes.own_instance(method.owner))
    # `static` must go on standing for the receiver.
    bindings = {name: bound for name, bound in bindings.items() if name.scope is None}
    for other in classes.overridden(method):
        if other.opened().type is not None and not other.type_parameters:
            promised = substitute(resolver.evaluate(other.type), bindings)
            return promised if _says_more(promised, result) else result
    return result


def _is_plain(value: Instance) -> bool:
    return not (value.of.unit.is_stub or value.of.opened().type_parameters)


def _says_more(promised: Value, own: Value) -> bool:
    if None in options(own) or own == NULL:
        return True
    return isinstance(own, Instance) and isinstance(promised, Instance) and own.of is promised.of


def inherited_parameter(method: Declaration, place: int, own: e.Expr, resolver: Resolver) -> Value:
    """A parameter with no `@param` has that of the method which its own overrides."""
    declared = resolver.evaluate(own)
    if method.owner is None or not (declared is None or is_stub_instance(declared, ARRAY)):
        return declared
    bindings = resolver.classes.bindings(resolver.classes.own_instance(method.owner))
    for other in resolver.classes.overridden(method):
        if place < len(parameters := other.opened().parameters):
            promised = substitute(resolver.evaluate(parameters[place].type), bindings)
            if promised is not None and _says_more(promised, declared):
                return promised
    return declared


def seen_from(owner: Declaration, receiver: e.Expr, resolver: Resolver) -> Value:
    """Inside a class, its private member wins over the namesake of a subclass."""
    values, seen_as = options(resolver.evaluate(receiver)), resolver.classes.seen_as
    return union((isinstance(v, Instance) and seen_as(v, owner)) or v for v in values)


def instantiated(named: e.Expr, resolver: Resolver) -> Value:
    """The class that `new $name` makes, where the value is a class's name or an object."""
    values = options(resolver.evaluate(named))
    return union(v if isinstance(v, Static) else resolver.class_of(_named(v)) for v in values)


def _named(value: Value) -> Value:
    if isinstance(value, Instance) and is_stub_instance(value, CLASS_STRING):
        return value.arguments[0] if value.arguments else None
    return value


def indexed(container: e.Expr, key: str | None, resolver: Resolver) -> Value:
    """What `$container[key]` gives. `key` is None unless it is a literal."""
    return union(_indexed(value, key, resolver) for value in options(resolver.evaluate(container)))


def _indexed(container: Value, key: str | None, resolver: Resolver) -> Value:
    if not isinstance(container, Instance):
        return None
    if not is_stub_instance(container, ARRAY):
        return _result(container, "offsetGet", resolver)
    match container.arguments:
        case (_, _, Tuple(keys), Tuple(values)) if key is not None:
            return dict(zip(keys, values, strict=True)).get(External(key), NULL)
        case (_, element, *_):
            return element
    return None


def iterated(container: e.Expr, is_key: bool, resolver: Resolver) -> Value:
    """The keys or the values that `foreach` takes from a container."""
    values = options(resolver.evaluate(container))
    return union(_iterated(value, is_key, resolver) for value in values)


def _iterated(container: Value, is_key: bool, resolver: Resolver, depth: int = 0) -> Value:
    traversable = resolver.names.library_class("Traversable")
    if not isinstance(container, Instance) or traversable is None or depth > 2:
        return None
    seen = resolver.classes.seen_as(container, traversable)
    if seen and seen.arguments and (known := seen.arguments[0 if is_key else -1]) is not None:
        return known
    if container.of.unit.is_stub:
        return None
    if container.arguments and not (is_key or container.of.opened().type_parameters):
        return container.arguments[-1]
    if (current := _result(container, "key" if is_key else "current", resolver)) is not None:
        return current
    return _iterated(_result(container, "getIterator", resolver), is_key, resolver, depth + 1)


def _result(receiver: Instance, method: str, resolver: Resolver) -> Value:
    member = resolver.value_of(resolver.names.member(receiver, method, FUNCTION))
    return resolver.calls.signature_part(member, "result")


def narrowed(subject: e.Expr, tested: e.Expr, resolver: Resolver) -> Value:
    """What a value is, given that it has passed an `instanceof` test."""
    before = [_bound(value, resolver) for value in options(resolver.evaluate(subject))]
    objects = [value for value in before if isinstance(value, Instance)]
    after: list[Value] = []
    for wanted in options(resolver.evaluate(tested)):
        if not isinstance(wanted, Instance):
            after += [wanted, *objects]
            continue
        below = [value for value in objects if resolver.classes.seen_as(value, wanted.of)]
        after += below
        if not below or len(below) < len(before):
            after.append(wanted)
        # An object can be of its own class and of an unrelated interface at once.
        unrelated = [v for v in objects if not (below or resolver.classes.seen_as(wanted, v.of))]
        after += [v for v in unrelated if "interface" in (v.of.kind, wanted.of.kind)]
    return union(after)


def excluded(subject: e.Expr, tested: e.Expr, resolver: Resolver) -> Value:
    """What a value is, given that it has failed an `instanceof` test. None if no less."""
    before = options(resolver.evaluate(subject))
    classes = [v.of for v in options(resolver.evaluate(tested)) if isinstance(v, Instance)]
    seen_as = resolver.classes.seen_as
    left = [
        value
        for value in before
        if not (isinstance(value, Instance) and any(seen_as(value, c) for c in classes))
    ]
    return union(left) if len(left) < len(before) else None


def _bound(value: Value, resolver: Resolver) -> Value:
    if not isinstance(value, Variable):
        return value
    is_receiver = value.of.scope is not None
    return Instance(value.of) if is_receiver else resolver.evaluate(value.of.type)
