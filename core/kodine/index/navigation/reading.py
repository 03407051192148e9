"""What one identifier refers to, as far as the resolver can tell."""

from contextlib import suppress
from typing import NamedTuple

from tree_sitter import Node

from kodine.index.navigation.answers import Role
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.values import Found, Meaning, Module, Static, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CLASS_KINDS, PROPERTY, Declaration
from kodine.index.syntax.unit import Unit


class Reading(NamedTuple):
    """What one identifier refers to."""

    symbols: tuple[Declaration, ...]
    role: Role
    constructors: tuple[Declaration, ...] = ()
    """Those that run, if it calls a class."""
    is_open: bool = False
    """It may refer to something else, since a type is unknown."""
    is_member: bool = False
    """It follows a receiver."""
    is_ambiguous: bool = False
    """Of several overloads, it is not known which is meant."""
    is_virtual: bool = True
    """An override may run in its place, which is not so after `super`."""


def read_name(resolver: Resolver, unit: Unit, node: Node) -> Reading | None:
    """Resolves an identifier. None for a name that refers to nothing, such as a label."""
    with suppress(RecursionError):
        return _read(resolver, unit, node)
    return Reading((), "use", is_open=True, is_member=True)


def _read(resolver: Resolver, unit: Unit, node: Node) -> Reading | None:
    declared = unit.declaration_at(node.start_byte)
    if declared is not None and declared.kind == "import":
        return _reading(resolver, e.Use(declared.value, is_import=True))
    if declared is not None:
        also = _reading(resolver, e.Use(declared.also)) if declared.also else None
        is_again = declared.first is not None and declared.scope is None
        if also is None or not (also.symbols or declared.kind == "local"):
            own = tuple(resolver.symbols(declared))
            return Reading(own, "write" if is_again else "declaration", is_ambiguous=len(own) > 1)
        return also._replace(symbols=(*also.symbols, declared.symbol))
    use = unit.reader.use(node)
    return _reading(resolver, use) if use else None


def _reading(resolver: Resolver, use: e.Use) -> Reading:
    meaning = resolver.names.meaning(use.expression)
    symbols: list[Declaration] = []
    is_ambiguous = meaning.is_guess
    for found in meaning.found:
        chosen = _symbols(resolver, _overloads(resolver, found, use))
        is_ambiguous |= resolver.rules.has_overloads and len(chosen) > 1 and not use.is_import
        symbols += chosen
    if not symbols:
        symbols = _modules(resolver, meaning)
    constructors: list[Declaration] = []
    if use.call is not None and (use.call.constructs or resolver.rules.calls_construct):
        for made in options(resolver.evaluate(use.expression)):
            if isinstance(made, Static):
                declared = Found(tuple(resolver.classes.constructors(made.of)))
                constructors += _symbols(resolver, _overloads(resolver, declared, use))
    is_call = use.call or use.context or any(found.traits & PROPERTY for found in symbols)
    return Reading(
        tuple(sorted(dict.fromkeys(symbols), key=lambda found: found.unit.is_library)),
        "import" if use.is_import else "call" if is_call else "use",
        tuple(dict.fromkeys(constructors)),
        meaning.is_open,
        _may_be_member(use.expression) and not use.is_import,
        is_ambiguous,
        not isinstance(getattr(use.expression, "of", None), e.Super),
    )


def _modules(resolver: Resolver, meaning: Meaning) -> list[Declaration]:
    paths = [v.paths[0] for v in meaning.values if isinstance(v, Module) and v.is_file]
    return [unit.module for path in paths if (unit := resolver.project.unit(path))]


def _may_be_member(expression: e.Expr) -> bool:
    """A name with a site may have a receiver that is not written."""
    is_placed = isinstance(expression, e.Name) and expression.site is not None
    return is_placed or isinstance(expression, e.Member)


def _symbols(resolver: Resolver, declarations: list[Declaration]) -> list[Declaration]:
    return list(dict.fromkeys(s for declared in declarations for s in resolver.symbols(declared)))


def _overloads(resolver: Resolver, found: Found, use: e.Use) -> list[Declaration]:
    declared, choose = found.declarations, resolver.calls.overloads.choose
    if not resolver.rules.has_overloads or not declared or declared[0].scope is None:
        return list(declared)
    if declared[0].kind in CLASS_KINDS:
        return list(declared)
    if use.call is not None:
        return list(choose(declared, found.bindings, use.call))
    signature = resolver.calls.as_function(resolver.evaluate(use.context))
    if signature is None or len(declared) == 1:
        return list(declared)
    count = len(signature.overloads[0].opened().parameters)
    arguments = [e.SignaturePart(use.context, at) for at in range(count)]
    # In `A::f`, the first argument may be the receiver.
    return list(
        choose(declared, found.bindings, e.Call(None, arguments))
        or choose(declared, found.bindings, e.Call(None, arguments[1:]))
    )
