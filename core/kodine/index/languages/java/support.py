"""Java's strategies, its complexity as checkstyle counts it, and what may be dead."""

import re
from collections.abc import Callable, Iterable, Iterator

import tree_sitter_java
from tree_sitter import Tree

from kodine.index.languages.java.binder import CONSTRUCTOR, JavaBinder
from kodine.index.languages.java.classes import JavaClasses
from kodine.index.languages.java.conventions import JavaConventions
from kodine.index.languages.java.frameworks import lombok
from kodine.index.languages.java.frameworks.spring import Spring
from kodine.index.languages.java.frameworks.streams import Streams
from kodine.index.languages.java.overloads import JavaOverloads
from kodine.index.languages.java.packages import JavaScoping, Packages
from kodine.index.languages.java.repairs import repaired
from kodine.index.resolver.project import Project
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import DECORATED, PRIVATE, Declaration

_CALLED_BY_THE_RUNTIME = frozenset(
    {"main", "finalize", "serialVersionUID", "serialPersistentFields", "readObjectNoData"}
    | {"readObject", "writeObject", "readResolve", "writeReplace"}
)


class JavaSupport(LanguageSupport):
    binder = JavaBinder
    scoping = JavaScoping
    modules = Packages
    classes = JavaClasses
    overloads = JavaOverloads
    conventions_class = JavaConventions
    has_overloads = True
    private_to_file = True
    root_class = "Object"
    constructor_name = CONSTRUCTOR
    soft_keywords = ("when",)
    constructor_words = ("this", "super")
    has_unwritten_members = True
    frameworks = (lombok.Lombok(), Spring(), Streams())
    branch_nodes = frozenset(
        {f"{word}_statement" for word in ("if", "while", "do", "for", "enhanced_for")}
        | {"catch_clause", "ternary_expression", "&&", "||", "case"}
    )
    function_nodes = frozenset(
        {"method_declaration", "constructor_declaration", "compact_constructor_declaration"}
        | {"static_initializer"}
    )

    def grammar(self, path: str) -> object:
        return tree_sitter_java.language()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        tree = parser(source)
        if tree.root_node.has_error and (shown := repaired(source)) != source:
            return parser(shown)
        return tree

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterator[tuple[str, Iterable[str]]]:
        yield from super().other_names(symbol, project)
        if symbol.kind == "method" and not symbol.traits & PRIVATE:
            for name in self.language.template_names(symbol.name):
                # Spring's expressions, such as "#user.nick", reach an accessor by its property.
                quoted = re.compile(rf'"[^"\n]*[#$][^"\n]*\.{name}\b')
                paths = project.mentioning(name)
                if paths := [path for path in paths if quoted.search(project.text(path))]:
                    yield name, paths

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_element = symbol.node_type == "annotation_type_element_declaration"
        return is_element and symbol.name == "value"

    def may_be_dead(self, declaration: Declaration) -> bool:
        members = declaration.scope.fill().names.values() if declaration.scope else ()
        # A launcher or a test runner finds such a class by its members.
        if any(m.name == "main" or m.traits & DECORATED for named in members for m in named):
            return False
        if lombok.uses_field(declaration):
            return False
        return super().may_be_dead(declaration) and declaration.name not in _CALLED_BY_THE_RUNTIME
