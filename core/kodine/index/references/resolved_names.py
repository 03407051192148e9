"""What one identifier refers to, as far as the resolver can tell."""

from typing import NamedTuple

from tree_sitter import Node

from kodine.index.references.doubts import MayBe, doubts_about, library_receiver
from kodine.index.references.records import Role
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import support_of
from kodine.index.resolver.values import Candidates, External, Module, Resolution, Static, options
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CLASS_KINDS, PROPERTY, Declaration
from kodine.index.syntax.unit import SourceUnit


class ResolvedName(NamedTuple):
    """What one identifier refers to."""

    symbols: tuple[Declaration, ...]
    role: Role
    constructors: tuple[Declaration, ...] = ()
    """Those that run, if it calls a class."""
    is_incomplete: bool = False
    """It may refer to something else, since a type is unknown."""
    is_member: bool = False
    """It follows a receiver."""
    is_ambiguous: bool = False
    """Of several overloads, it is not known which is meant."""
    is_virtual: bool = True
    """An override may run in its place, which is not so after `super`."""
    may_be: MayBe = MayBe.NOTHING
    """The sorts of symbol that it is not proven to differ from."""
    library_receiver: External | None = None
    """What it is a member of, if that is from outside the project."""
    expression: e.Expr = None


UNREADABLE = ResolvedName((), "use", is_incomplete=True, is_member=True, may_be=MayBe.ANYTHING)
"""A name in code that could not be taken apart, which may therefore be anything."""


def resolve_name(resolver: Resolver, unit: SourceUnit, node: Node) -> ResolvedName | None:
    """Resolves an identifier of a file that is read whole. None for a label or the like."""
    try:
        return _read(resolver, unit, node)
    except RecursionError:
        return UNREADABLE


def resolve_quoted(resolver: Resolver, expression: e.Expr) -> ResolvedName:
    """Resolves a string that the language takes for a name, as in `__all__` or `a["size"]`."""
    # A list of exports passes a name on, as an import does.
    return _resolved(resolver, e.Use(expression, is_import=isinstance(expression, e.Name)))


def _read(resolver: Resolver, unit: SourceUnit, node: Node) -> ResolvedName | None:
    declared = unit.declared.get(node.start_byte)
    if declared is not None and declared.kind == "import":
        return _resolved(resolver, e.Use(declared.value, is_import=True))
    if declared is not None:
        also = _resolved(resolver, e.Use(declared.also)) if declared.also else None
        is_again = declared.first is not None and declared.scope is None
        if also is None or not (also.symbols or declared.kind == "local"):
            own = tuple(resolver.symbols(declared))
            if declared.kind == "parameter" and (request := _request(resolver, declared, own)):
                return request
            role: Role = "write" if is_again else "declaration"
            may_be = _doubts_of_declaration(declared, also)
            return ResolvedName(own, role, is_ambiguous=len(own) > 1, may_be=may_be)
        may_be = _doubts_of_declaration(declared, also)
        return also._replace(symbols=(*also.symbols, declared.symbol), may_be=may_be)
    use = unit.binder.use(node)
    return _resolved(resolver, use) if use else None


def _request(
    resolver: Resolver, parameter: Declaration, symbols: tuple[Declaration, ...]
) -> ResolvedName | None:
    """A parameter that a framework fills by its name uses the symbol of that name."""
    if parameter.symbol not in symbols:
        return ResolvedName(symbols, "use")
    if support_of(parameter.unit).may_stand_for_other(parameter, resolver):
        return ResolvedName(
            symbols, "use", is_incomplete=True, may_be=MayBe.TOP_LEVEL | MayBe.MEMBER
        )
    return None


def _doubts_of_declaration(declared: Declaration, also: ResolvedName | None) -> MayBe:
    """A name can both declare and refer: a literal's key fills a member, a pattern's reads one."""
    if also is None or not also.may_be:
        return MayBe.NOTHING
    is_key = declared.owner is not None and not declared.owner.name
    if not is_key:
        return also.may_be
    is_unresolved_shorthand = isinstance(declared.also, e.Either) and not also.symbols
    return MayBe.KEY | MayBe.TOP_LEVEL if is_unresolved_shorthand else MayBe.KEY


def _resolved(resolver: Resolver, use: e.Use) -> ResolvedName:
    resolution = resolver.names.resolution(use.expression)
    symbols: list[Declaration] = []
    is_ambiguous = resolution.is_guess
    for found in resolution.found:
        chosen = _symbols(resolver, _overloads(resolver, found, use))
        is_ambiguous |= resolver.support.has_overloads and len(chosen) > 1 and not use.is_import
        symbols += chosen
    if not symbols:
        symbols = _modules(resolver, resolution)
    constructors: list[Declaration] = []
    may_construct = use.call is not None and (
        use.call.constructs or resolver.support.calls_construct
    )
    if may_construct and not (len(symbols) == 1 and _is_plain_method(symbols[0])):
        for made in options(resolver.evaluate(use.expression)):
            if isinstance(made, Static):
                declared = Candidates(tuple(resolver.classes.constructors(made.of)))
                constructors += _symbols(resolver, _overloads(resolver, declared, use))
    is_call = use.call or use.context or any(found.traits & PROPERTY for found in symbols)
    may_be = doubts_about(resolver, use.expression, is_import=use.is_import)
    if len(symbols) > 1:
        symbols = sorted(dict.fromkeys(symbols), key=lambda found: found.unit.is_library)
    return ResolvedName(
        tuple(symbols),
        "import" if use.is_import else "call" if is_call else "use",
        tuple(dict.fromkeys(constructors)),
        resolution.is_incomplete,
        _may_be_member(use.expression) and not use.is_import,
        is_ambiguous,
        not isinstance(getattr(use.expression, "of", None), e.Super),
        may_be,
        library_receiver(resolver, use.expression) if may_be else None,
        use.expression,
    )


def _is_plain_method(symbol: Declaration) -> bool:
    """Whether it is certain that it holds no class, as a property or a second definition may."""
    is_alone = len(symbol.parent.names.get(symbol.name, ())) == 1
    return symbol.kind == "method" and is_alone and not symbol.traits & PROPERTY


def _modules(resolver: Resolver, resolution: Resolution) -> list[Declaration]:
    paths = [v.paths[0] for v in resolution.values if isinstance(v, Module) and v.is_file]
    return [unit.module for path in paths if (unit := resolver.project.unit(path))]


def _may_be_member(expression: e.Expr) -> bool:
    """A name with a site may have a receiver that is not written."""
    is_placed = isinstance(expression, e.Name) and expression.site is not None
    return is_placed or isinstance(expression, e.Member)


def _symbols(resolver: Resolver, declarations: list[Declaration]) -> list[Declaration]:
    if len(declarations) == 1:
        return list(resolver.symbols(declarations[0]))
    return list(dict.fromkeys(s for declared in declarations for s in resolver.symbols(declared)))


def _overloads(resolver: Resolver, found: Candidates, use: e.Use) -> list[Declaration]:
    declared, choose = found.declarations, resolver.calls.overloads.choose
    if not resolver.support.has_overloads or not declared or declared[0].scope is None:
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
