"""The steps of Rust's type inference that the resolver's own expressions cannot say."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from kodine.index.languages.rust.impls import Impls, first_argument
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import (
    NULL,
    External,
    Function,
    Instance,
    Module,
    Tuple,
    Value,
    Variable,
    options,
    substitute,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_MAX_DEREFS = 4
_UNWRAPS = re.compile(rb"=>[\s{(]*match \$\w+\s*\{\s*(?:\w+::)*(?:Ok|Some)\((\w+)\)\s*=>\s*\1,")


def computed(rule: Callable[..., Value], *given: object) -> e.Expr:
    return e.Computed(partial(rule, *given))


def named_type(written: e.Type, associated: Mapping[str, e.Expr], resolver: Resolver) -> Value:
    value = resolver.evaluate(written)
    for found in resolver.names.resolution(written.of).found[:1]:
        # As in `T::Item`.
        value = substitute(value, found.bindings)
    if isinstance(value, External) and written.arguments:
        # It may dereference to its argument.
        return None
    if isinstance(value, Variable) and value.of.kind == "type_parameter":
        bounds = options(resolver.evaluate(value.of.type))
        return next((bound for bound in bounds if isinstance(bound, Function)), value)
    if isinstance(value, Instance) and associated:
        parameters = value.of.opened().type_parameters
        known = dict(zip(parameters, value.arguments, strict=False))
        known |= {
            p: resolver.evaluate(associated[p.name]) for p in parameters if p.name in associated
        }
        return Instance(value.of, tuple(map(known.get, parameters)))
    return value


def module_or_type(path: e.Expr, resolver: Resolver) -> Value:
    resolution = resolver.names.resolution(path)
    modules = [value for value in resolution.values if isinstance(value, Module)]
    value = modules[0] if modules else named_type(e.Type(path), {}, resolver)
    # Another build may give the name another meaning.
    return union([value, None]) if resolution.is_incomplete else value


def best_known(branches: Sequence[e.Expr], resolver: Resolver) -> Value:
    """`None` and `Err(e)` say less of their type than `Some(x)` and `Ok(x)` do."""
    best: Value = None
    for value in map(resolver.evaluate, branches):
        if value is not None and value != NULL:
            is_generic = isinstance(value, Instance) and value.arguments
            if not is_generic or not isinstance(first_argument(value), Variable | None):
                return value
            best = best or value
    return best


def unwrapped(wrapper: e.Expr, resolver: Resolver) -> Value:
    return first_argument(resolver.evaluate(wrapper))


def expanded(macro: e.Expr, argument: e.Expr, resolver: Resolver) -> Value:
    """Of a project's macros, only the kind that does the work of `?` has a known result."""
    for found in resolver.names.resolution(macro).found:
        if unwraps(found.declarations[0]):
            return unwrapped(argument, resolver)
    return None


@syntax_fact(False, kinds=("function",))
def unwraps(macro: Declaration) -> bool:
    return macro.node_type == "macro_definition" and macro.unit.binder.holds(_UNWRAPS, macro.node)


def awaited(future: e.Expr, resolver: Resolver) -> Value:
    """An `async fn` is read as giving its result at once."""
    value = resolver.evaluate(future)
    for step in _dereferences(value, resolver):
        if step.of.unit.is_stub and step.of.name == "Future":
            return first_argument(step)
    return value


def pointee(pointer: e.Expr, resolver: Resolver) -> Value:
    value = resolver.evaluate(pointer)
    target = _impls(resolver).dereferenced(value) if isinstance(value, Instance) else None
    return target[0] if target else value


def item(iterable: e.Expr, resolver: Resolver) -> Value:
    return _impls(resolver).item(resolver.evaluate(iterable))


def flattened(iterable: e.Expr, resolver: Resolver) -> Value:
    iterator, impls = resolver.names.library_class("Iterator"), _impls(resolver)
    value = resolver.evaluate(iterable)
    if isinstance(value, Instance) and value.of.unit.is_stub and value.of.name == "Option":
        return first_argument(value)
    return Instance(iterator, (impls.item(impls.item(value)),)) if iterator else None


def collected(target: e.Expr, iterable: e.Expr, resolver: Resolver) -> Value:
    return _filled(resolver.evaluate(target), item(iterable, resolver))


def matched(shape: e.Expr, subject: e.Expr, resolver: Resolver) -> Value:
    """The struct or variant that a pattern names, with the type arguments of what it matches."""
    holder = resolver.evaluate(shape)
    if not isinstance(holder, Instance):
        return holder
    if holder.of.opened().type_parameters:
        whole = constructed(shape, resolver)
        for option in options(resolver.evaluate(subject)):
            for step in _dereferences(option, resolver):
                if isinstance(whole, Instance) and step.of is whole.of:
                    return Instance(holder.of, step.arguments)
    return holder


def constructed(shape: e.Expr, resolver: Resolver) -> Value:
    """A variant's literal is of the enum's type."""
    holder = resolver.evaluate(shape)
    is_variant = isinstance(holder, Instance) and holder.of.node_type == "enum_variant"
    return (
        resolver.evaluate(holder.of.type) if is_variant and isinstance(holder, Instance) else holder
    )


def _filled(target: Value, element: Value) -> Value:
    if not isinstance(target, Instance) or not target.arguments:
        return target
    first, *rest = target.arguments
    if target.of.name in ("Option", "Result"):
        return Instance(target.of, (_filled(first, first_argument(element)), *rest))
    given = element.items if rest and isinstance(element, Tuple) else (element,)
    filled = [written or found for written, found in zip(target.arguments, given, strict=False)]
    return Instance(target.of, (*filled, *target.arguments[len(filled) :]))


def _dereferences(value: Value, resolver: Resolver) -> list[Instance]:
    steps: list[Instance] = []
    while isinstance(value, Instance) and len(steps) < _MAX_DEREFS:
        steps.append(value)
        (value,) = _impls(resolver).dereferenced(value) or (None,)
    return steps


def _impls(resolver: Resolver) -> Impls:
    assert isinstance(resolver.classes, Impls)
    return resolver.classes
