"""C#'s conversions and overriding, its complexity, and what may be dead."""

from collections.abc import Callable, Iterator, Sequence

import tree_sitter_c_sharp
from tree_sitter import Node, Tree

from kodine.index.languages.csharp import branches, facts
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
from kodine.index.languages.csharp.overloads import CSharpOverloads
from kodine.index.languages.csharp.scoping import CSharpScoping, partial_parts, provided_words
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.namespaces import in_namespace
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.binder import part_of_type, parts
from kodine.index.syntax.declarations import CLASS_KINDS, DECORATED, PUBLIC, STATIC, Declaration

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


class CSharpSupport(LanguageSupport):
    binder = CSharpBinder
    scoping = CSharpScoping
    classes = _Classes
    overloads = CSharpOverloads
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

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        return branches.parse(source, parser)

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        """The branches of an `#if` may each declare a member or a variable."""
        if earlier.kind != later.kind or later.kind in (*CLASS_KINDS, "namespace"):
            return False
        data = later.unit.source.data
        is_apart = branches.LATER_BRANCH.search(data, earlier.offset, later.offset) is not None
        return is_apart and _signature_of(earlier) == _signature_of(later)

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


def _signature_of(member: Declaration) -> list[str]:
    """What tells it from an overload, as it is written."""
    node, text = member.node, member.unit.source.text
    marks = (part_of_type(node, t) for t in ("explicit_interface_specifier", "type_parameter_list"))
    parameters = parts(node.child_by_field_name("parameters"))
    return [*map(text, marks), *(text(p.child_by_field_name("type") or p) for p in parameters)]


def _is_found_unnamed(member: Declaration) -> bool:
    is_extension = facts.extension_of(member) is not None
    return is_extension or member.name == "Main" or bool(member.traits & DECORATED)
