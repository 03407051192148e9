"""C#'s conversions and overriding, its complexity, and what may be dead."""

from collections.abc import Iterator, Sequence

import tree_sitter_c_sharp
from tree_sitter import Node

from kodine.index.languages.csharp import facts
from kodine.index.languages.csharp.binder import (
    CONSTRUCTOR,
    CONVERSION,
    METHODS,
    PROPERTIES,
    CSharpBinder,
    has_code,
    modifiers,
)
from kodine.index.languages.csharp.conventions import CSharpConventions
from kodine.index.languages.csharp.scoping import CSharpScoping, partial_parts, provided_words
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.lenient_overloads import LenientOverloads
from kodine.index.resolver.namespaces import in_namespace
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import LanguageSupport
from kodine.index.resolver.values import Instance, Value
from kodine.index.syntax.declarations import CLASS_KINDS, DECORATED, PUBLIC, STATIC, Declaration

_REALS = ("Single", "Double", "Decimal")
_WIDER = {
    "SByte": ("Int16", "Int32", "Int64", *_REALS),
    "Byte": ("Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Char": ("UInt16", "Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Int16": ("Int32", "Int64", *_REALS),
    "UInt16": ("Int32", "UInt32", "Int64", "UInt64", *_REALS),
    "Int32": ("Int64", *_REALS),
    "UInt32": ("Int64", "UInt64", *_REALS),
    "Int64": _REALS,
    "UInt64": _REALS,
    "Single": ("Double",),
    "Double": (),
    "Decimal": (),
}
_CALLED_UNSEEN = frozenset(
    {"Main", "Dispose", "DisposeAsync", "Deconstruct", "GetEnumerator", "GetAsyncEnumerator"}
    | {"GetAwaiter", "MoveNext", "Current", "Add", "PrintMembers"}
)


class _Classes(Classes):
    tuple_class = "Array"
    call_member = "Invoke"

    def parts(self, owner: Declaration) -> Sequence[Declaration]:
        parts = partial_parts(owner, self._resolver.project)
        return [owner, *[part for part in parts if part is not owner]]

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        if member.kind != other.kind or other.owner is None:
            return False
        if explicit := facts.explicit_interface(member):
            return explicit == other.owner.name
        if other.owner.kind == "interface" or (member.owner and member.owner.kind == "interface"):
            return bool(member.traits & PUBLIC) and not (member.traits ^ other.traits) & STATIC
        return facts.says_override(member)


class _Overloads(LenientOverloads):
    single_method_lambdas = True
    closed_classes = frozenset({*_WIDER, "Boolean", "String", "StringBuilder", "Array"})

    def conversion(self, given: str, wanted: str) -> Fit | None:
        if given not in _WIDER or wanted not in _WIDER:
            return None
        if given == wanted or wanted in _WIDER[given]:
            return Fit.SUBTYPE
        # A constant may be narrowed.
        return Fit.CONVERTED if given == "Int32" and wanted != "Char" else Fit.NO

    def may_convert(self, given: Value, wanted: Value) -> bool:
        classes = self._resolver.classes
        sides = [side.of for side in (given, wanted) if isinstance(side, Instance)]
        is_span = isinstance(wanted, Instance) and wanted.of.name.endswith(("Span", "Memo"))
        return is_span or any(classes.declared_in(side, CONVERSION) for side in sides)


class CSharpSupport(LanguageSupport):
    binder = CSharpBinder
    scoping = CSharpScoping
    classes = _Classes
    overloads = _Overloads
    conventions_class = CSharpConventions
    has_overloads = True
    named_arguments = True
    root_class = "Object"
    constructor_name = CONSTRUCTOR
    constructor_words = ("this", "base")
    soft_keywords = ("async",)
    has_unwritten_members = True
    declaration_facts = facts.OF_DECLARATIONS
    site_facts = facts.OF_SITES
    branch_nodes = frozenset(
        {f"{word}_statement" for word in ("if", "while", "do", "for", "foreach")}
        | {"catch_clause", "conditional_expression", "&&", "||", "??", "??=", "case"}
    )
    function_nodes = frozenset({*METHODS, *PROPERTIES})

    def grammar(self, path: str) -> object:
        return tree_sitter_c_sharp.language()

    def provided_words(self, source: str) -> Iterator[str]:
        return provided_words(source)

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        name, project = declaration.name, resolver.project
        if declaration.kind == "namespace":
            named = in_namespace(project, declaration.container, name, self.language.suffixes)
            return [d for d in named if d.kind == "namespace"] or [declaration]
        if declaration.kind in CLASS_KINDS:
            return partial_parts(declaration, project)[:1]
        symbol = declaration.symbol
        if symbol.kind == "method" and facts.is_partial(symbol) and symbol.owner:
            written = [
                other
                for other in resolver.classes.declared_in(symbol.owner, name)
                if facts.is_partial(other) and facts.has_body(other)
                if len(other.opened().parameters) == len(symbol.opened().parameters)
            ]
            return [symbol] if symbol in written or not written else written
        return [symbol]

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Sequence[str]]]:
        is_named_by_class = symbol.kind in ("class", "constructor")
        if is_named_by_class and (short := symbol.name.removesuffix("Attribute")) != symbol.name:
            yield short, project.mentioning(short)
        if symbol.kind == "constructor":
            yield "new", project.mentioning(symbol.name)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_implied = symbol.kind == "constructor" or symbol.name in (*_CALLED_UNSEEN, CONVERSION)
        return is_implied or not symbol.name.isidentifier()

    def is_measured(self, node: Node) -> bool:
        return node.type not in PROPERTIES or has_code(node)

    def decisions(self, node: Node) -> int:
        if node.type == "switch_expression_arm":
            return int(node.children[0].type != "discard")
        return super().decisions(node)

    def may_be_dead(self, declaration: Declaration) -> bool:
        is_class = declaration.kind in CLASS_KINDS and declaration.scope is not None
        members = declaration.scope.fill().names.values() if declaration.scope and is_class else ()
        # A launcher or a test runner finds such a class by its members, and so does an extension.
        if any(_is_found_unnamed(member) for named in members for member in named):
            return False
        name, words = declaration.name, modifiers(declaration.node)
        if name in _CALLED_UNSEEN or not name.isidentifier() or name == CONVERSION:
            return False
        if facts.explicit_interface(declaration):
            return False
        return super().may_be_dead(declaration) and not words & {"override", "partial"}


def _is_found_unnamed(member: Declaration) -> bool:
    is_extension = facts.extension_of(member) is not None
    return is_extension or member.name == "Main" or bool(member.traits & DECORATED)
