"""Conversions and virtual methods in C and C++, their complexity, and what may be dead."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

import tree_sitter_c
import tree_sitter_cpp
from tree_sitter import Node, Tree

from kodine.index.languages.c import facts, includes, linkage
from kodine.index.languages.c.alternatives import alternatives_of
from kodine.index.languages.c.binder import CONSTRUCTOR, CONVERSION, inner_node
from kodine.index.languages.c.constness import type_marks
from kodine.index.languages.c.conventions import CConventions
from kodine.index.languages.c.hidden_uses import CTypes
from kodine.index.languages.c.macro_binder import CBinder
from kodine.index.languages.c.macros import captures, spellings
from kodine.index.languages.c.macros.expansion import Expanded
from kodine.index.languages.c.macros.uses import declared_by, given_words
from kodine.index.languages.c.overloads import COverloads, is_explicit
from kodine.index.languages.c.parsing import repair
from kodine.index.languages.c.pointers import POINTER
from kodine.index.languages.c.scoping import CScoping
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.project import Project
from kodine.index.resolver.resolver import Resolver
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.binder import part_of_type
from kodine.index.syntax.declarations import (
    CALLABLE_KINDS,
    CLASS_KINDS,
    DECORATED,
    STATIC,
    Declaration,
)
from kodine.index.syntax.expressions import ANY
from kodine.index.syntax.syntax_facts import syntax_fact

_PASTED = re.compile(rb"(\w+)\s*##|##\s*(\w+)")
_INNER_BODY = re.compile(rb"\}\s*;|#\s*el")
_CALLED_UNSEEN = frozenset({"main", "begin", "end", "swap", "get", CONVERSION})


@syntax_fact(False, kinds=CALLABLE_KINDS)
def _says_virtual(method: Declaration) -> bool:
    marked = part_of_type(linkage.function_declarator(method), "virtual_specifier")
    return (marked or part_of_type(inner_node(method), "virtual")) is not None


@syntax_fact(False, kinds=("class",))
def _has_inner_body(owner: Declaration) -> bool:
    """Whether it holds a nameless member with a body, or fields under a condition."""
    return _INNER_BODY.search(owner.unit.source.data, owner.start, owner.end - 2) is not None


class _Classes(Classes):
    tuple_class = POINTER
    call_member = "operator()"

    def has_detached_members(self, owner: Declaration) -> bool:
        return not owner.unit.is_stub and not owner.unit.path.endswith(".c")

    def declared_in(self, owner: Declaration, name: str, space: int = ANY) -> list[Declaration]:
        if written := super().declared_in(owner, name, space):
            return written
        uses = [use for part in self.parts(owner) for use in facts.invocations(part)]
        made = declared_by(self._resolver.project, owner.unit, uses, name) if uses else ()
        return [member for member in made if member.space & space]

    def positional_fields(self, owner: Declaration) -> Sequence[Declaration]:
        """None are known where a macro, a base or a nameless union adds to them."""
        if owner.scope is None or owner.bases or facts.invocations(owner) or _has_inner_body(owner):
            return ()
        members = (member for named in owner.scope.fill().names.values() for member in named)
        fields = [m for m in members if m.kind == "field" and not m.traits & STATIC]
        is_written = not any(map(facts.expanded_signature, fields))
        return sorted(fields, key=lambda field: field.offset) if is_written else ()

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        if not member.kind == other.kind == "method" or other.owner is None:
            return False
        count = len(other.opened().parameters)
        # A method that overrides a virtual one is virtual, whether or not it says so.
        return linkage.is_const(member) == linkage.is_const(other) and any(
            _says_virtual(above) and len(above.opened().parameters) == count
            for owner in self.lineage(other.owner)
            for above in self.declared_in(owner, other.name)
        )


class CSupport(LanguageSupport):
    binder = CBinder
    scoping = CScoping
    classes = _Classes
    overloads = COverloads
    types = CTypes
    conventions_class = CConventions
    has_overloads = True
    calls_construct = True
    # No class has this name. With the empty one, every class of the project would pass for it.
    root_class = "$Root"
    constructor_name = CONSTRUCTOR
    has_unwritten_members = True
    declaration_facts = (
        *(linkage.is_forward, linkage.is_const, linkage.spelling, includes.written_includes),
        *(type_marks, is_explicit, _says_virtual, _has_inner_body, *facts.DECLARATION_FACTS),
    )
    site_facts = facts.SITE_FACTS
    branch_nodes = frozenset(
        {f"{word}_statement" for word in ("if", "while", "do", "for")}
        | {"for_range_loop", "catch_clause", "conditional_expression", "case"}
    )
    function_nodes = frozenset({"function_definition"})

    def grammar(self, path: str) -> object:
        return tree_sitter_c.language() if path.endswith(".c") else tree_sitter_cpp.language()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        return repair.parse(source, path.endswith(".c"), parser)

    def provided_words(self, source: str) -> list[str]:
        marked = spellings.marked_words(source)
        return [*includes.included_names(source), *given_words(source), *marked]

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Iterable[str]]]:
        if symbol.kind in ("local", "parameter"):
            macros = captures.macros_naming(symbol.name, symbol, project)
            if headers := {macro.unit.path for macro in macros} - {symbol.unit.path}:
                yield symbol.name, headers
        if symbol.kind in ("local", "parameter", "type_parameter", "module", "namespace"):
            return
        for alias in spellings.aliases(symbol, project):
            yield alias, project.mentioning(alias)
        yield from spellings.pieces(symbol, project)

    def namesakes(self, symbol: Declaration, resolver: Resolver) -> Iterable[Declaration]:
        return alternatives_of(symbol, resolver)

    def other_branches(self, symbol: Declaration) -> Iterable[Declaration]:
        named = symbol.parent.names.get(symbol.name, ())
        repeats = (other for other in named if other is not symbol and other.symbol is symbol)
        # A specialised template is chosen by its arguments, and not by the build.
        return [other for other in repeats if other.node_type != "template_declaration"]

    def stands_for(self, declaration: Declaration, resolver: Resolver) -> Sequence[Declaration]:
        if (
            not declaration.is_listed and not isinstance(declaration, Expanded)
        ) or declaration.unit.is_stub:
            return [declaration.symbol]
        key = declaration, resolver
        return resolver.memo.memoize(linkage.symbols_of, key, (declaration.symbol,))

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        """As the branches of an `#if` repeat a definition, and as a template is specialised."""
        if earlier.kind == later.kind == "local":
            return True
        if facts.is_macro(earlier) or facts.is_macro(later):
            is_replaced = "function" in (earlier.kind, later.kind) and facts.is_undone(earlier)
            return facts.is_macro(earlier) and facts.is_macro(later) and not is_replaced
        if earlier.kind != later.kind or not later.is_listed or later.kind == "namespace":
            return False
        if earlier.receiver or linkage.is_forward(earlier) or linkage.is_forward(later):
            return False
        if later.kind not in CALLABLE_KINDS or later.unit.path.endswith(".c"):
            return True
        is_plain = "template_declaration" not in (earlier.node_type, later.node_type)
        return is_plain and linkage.spelling(earlier) == linkage.spelling(later)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_implied = symbol.kind == "constructor" or symbol.name == CONVERSION
        serves_loops = symbol.kind == "method" and symbol.name in ("begin", "end")
        return is_implied or serves_loops or not symbol.name.isidentifier()

    def is_measured(self, node: Node) -> bool:
        return node.child_by_field_name("body") is not None

    def decisions(self, node: Node) -> int:
        if node.type == "binary_expression":
            operator = node.child_by_field_name("operator")
            return int(operator is not None and operator.type in ("&&", "||", "and", "or"))
        return super().decisions(node)

    def may_be_dead(self, declaration: Declaration) -> bool:
        if declaration.traits & DECORATED:
            return False
        name, node, unit = declaration.name, inner_node(declaration), declaration.unit
        if declaration.receiver or not name.isidentifier() or name in _CALLED_UNSEEN:
            return False
        if facts.is_macro(declaration):
            # It may be a switch for a header that comes after it.
            if b"include" in unit.source.data[node.end_byte :]:
                return False
        elif declaration.kind in ("variable", "field"):
            # Making and destroying an object may be all that it is for.
            is_plain = part_of_type(node, "primitive_type", "sized_type_specifier") is not None
            if not is_plain and not unit.path.endswith(".c"):
                return False
        elif declaration.kind in CLASS_KINDS:
            is_whole = node.parent is not None and not node.parent.child_by_field_name("declarator")
            if declaration.kind == "enum" or not is_whole:
                return False
        elif _says_virtual(declaration) or (
            linkage.is_forward(declaration) and not declaration.owner
        ):
            return False
        pasted = _PASTED.findall(unit.source.data) if b"##" in unit.source.data else []
        word = name.encode()
        if any(word.startswith(start) if start else word.endswith(end) for start, end in pasted):
            return False
        return super().may_be_dead(declaration)
