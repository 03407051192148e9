"""Kotlin's conversions, its names as Java sees them, its complexity, and what may be dead."""

import re
from collections.abc import Callable, Iterator, Sequence

import tree_sitter_kotlin
from tree_sitter import Node, Tree

from kodine.index.languages.kotlin import repair
from kodine.index.languages.kotlin.binder import ACCESSORS, CONSTRUCTOR, KotlinBinder, modifiers
from kodine.index.languages.kotlin.conventions import KotlinConventions
from kodine.index.languages.kotlin.scoping import KotlinScoping, has_tested_receiver
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.lenient_overloads import LenientOverloads
from kodine.index.resolver.overloads import Fit
from kodine.index.resolver.project import Project
from kodine.index.resolver.support import LanguageSupport
from kodine.index.resolver.values import Instance, Value
from kodine.index.syntax.binder import part_of_type
from kodine.index.syntax.declarations import CLASS_KINDS, DECORATED, PRIVATE, Declaration
from kodine.index.syntax.syntax_facts import syntax_fact

_PRIMITIVES = ("Boolean", "Char", "Byte", "Short", "Int", "Long", "Float", "Double")
_JAVA_NAMES = {name: f"${name.lower()}" for name in _PRIMITIVES} | {"Any": "Object"}
_CALLED_BY_THE_RUNTIME = frozenset(
    {"main", "finalize", "serialVersionUID", "readObject", "writeObject", "readResolve"}
    | {"writeReplace"}
)
_CALLED_UNSEEN = frozenset({"override", "operator", "external", "expect", "actual", "companion"})
_JVM_NAME = re.compile(r'JvmName\((?:name\s*=\s*)?"-?(\w+)"')
_ACCESSOR = re.compile(r"[gs]et([A-Z]+(?![a-z])|[A-Z])(\w*)")


@syntax_fact(False, kinds=("method", "field"))
def _says_override(member: Declaration) -> bool:
    return "override" in modifiers(member.node)


class _Classes(Classes):
    call_member = "invoke"

    def can_override(self, member: Declaration, other: Declaration) -> bool:
        if member.kind != other.kind or other.traits & PRIVATE:
            return False
        is_alike = (member.this_type is None) == (other.this_type is None)
        return is_alike and _says_override(member)

    def positional_fields(self, owner: Declaration) -> Sequence[Declaration]:
        members = owner.scope.fill().names.values() if owner.scope else ()
        fields = [m for named in members for m in named if m.node_type == "class_parameter"]
        return fields if not owner.type_parameters else ()

    def library_name(self, value: Value) -> str:
        """The JDK's `String` is Kotlin's too."""
        if isinstance(value, Instance) and value.of.unit.package.startswith("java."):
            return value.of.name
        return super().library_name(value)

    def erased_name(self, library_class: str) -> str:
        return _JAVA_NAMES.get(library_class, library_class.removeprefix("Mutable"))


class _Overloads(LenientOverloads):
    single_method_lambdas = True
    closed_classes = frozenset({*_PRIMITIVES, "String", "Array", "Pair", "KClass"})
    binds_before_comparing = False

    def conversion(self, given: str, wanted: str) -> Fit | None:
        if given and given == wanted:
            return Fit.SUBTYPE
        # A literal takes the type that is wanted.
        return Fit.CONVERTED if given == "Int" and wanted in ("Long", "Short", "Byte") else None

    def fit(self, given: Value, wanted: Value, depth: int = 0) -> Fit:
        """Even among Java's classes, `String` has no subclass and no base but the root."""
        sides = [side for side in (given, wanted) if isinstance(side, Instance)]
        if len(sides) == 2 and sides[1].of.kind == "class":
            own, other = map(self._library_name, sides)
            if own != other and "String" in (own, other) and other not in ("Any", "Object"):
                return Fit.NO
        return super().fit(given, wanted, depth)


class KotlinSupport(LanguageSupport):
    binder = KotlinBinder
    scoping = KotlinScoping
    classes = _Classes
    overloads = _Overloads
    conventions_class = KotlinConventions
    has_overloads = True
    private_to_file = True
    named_arguments = True
    calls_construct = True
    root_class = "Any"
    constructor_name = CONSTRUCTOR
    constructor_words = ("this", "super")
    soft_keywords = (
        *("abstract", "crossinline", "dynamic", "external", "final", "infix", "inline", "internal"),
        *("lateinit", "noinline", "open", "override", "private", "protected", "public", "sealed"),
        *("suspend", "tailrec", "vararg"),
    )
    declaration_facts = (_says_override,)
    site_facts = (has_tested_receiver,)
    branch_nodes = frozenset(
        {"if_expression", "for_statement", "while_statement", "do_while_statement", "catch_block"}
        | {"&&", "||", "?:"}
    )
    function_nodes = frozenset(
        {"function_declaration", "secondary_constructor", "anonymous_initializer", *ACCESSORS}
    )

    def grammar(self, path: str) -> object:
        return tree_sitter_kotlin.language()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        return repair.parse(source, parser)

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Sequence[str]]]:
        """Java sees a property as its accessors, and Kotlin sees accessors as a property."""
        name, is_kotlin = symbol.name, isinstance(symbol.unit.syntax, KotlinSupport)
        names = set()
        if not is_kotlin and symbol.kind == "method" and (accessor := _ACCESSOR.fullmatch(name)):
            names = {accessor[1].lower() + accessor[2]}
            names |= {f"is{name[3:]}"} if name.startswith("set") else set()
        elif is_kotlin and project.siblings(self.language) and not symbol.traits & PRIVATE:
            marks = part_of_type(symbol.node, "modifiers")
            names = set(_JVM_NAME.findall(symbol.unit.source.text(marks)))
            if symbol.kind in ("field", "variable"):
                word = name[:1].upper() + name[1:]
                names |= {f"get{word}", f"set{word}", f"set{name.removeprefix('is')}"}
        for other in sorted(names - {name}):
            paths = project.mentioning(other)
            yield other, [p for p in paths if p.endswith(self.language.suffixes) != is_kotlin]

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        return "operator" in modifiers(symbol.node) or symbol.node_type == "companion_object"

    def is_measured(self, node: Node) -> bool:
        return node.type not in ACCESSORS or part_of_type(node, "function_body") is not None

    def decisions(self, node: Node) -> int:
        if node.type == "when_entry":
            return int(node.children[0].type != "else")
        return super().decisions(node)

    def may_be_dead(self, declaration: Declaration) -> bool:
        node = declaration.node
        if declaration.kind in CLASS_KINDS and declaration.scope is not None:
            members = [m for named in declaration.scope.fill().names.values() for m in named]
            # A launcher or a test runner finds such a class by its members.
            if any(m.name == "main" or m.traits & DECORATED for m in members):
                return False
        owner = declaration.owner
        if owner and node.type == "class_parameter" and "data" in modifiers(owner.node):
            return False
        is_unnamed = modifiers(node) & _CALLED_UNSEEN or node.type == "companion_object"
        if is_unnamed or declaration.name in _CALLED_BY_THE_RUNTIME:
            return False
        return super().may_be_dead(declaration)
