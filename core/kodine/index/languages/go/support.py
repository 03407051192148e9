"""Go's strategies, its complexity, and what may be dead."""

import tree_sitter_go

from kodine.index.languages.go.binder import GoBinder
from kodine.index.languages.go.conventions import GoConventions
from kodine.index.languages.go.method_sets import MethodSets
from kodine.index.languages.go.packages import GoScoping, Packages, is_conditional
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import ABSTRACT, Declaration

# The standard library finds these through its interfaces, mostly at run time.
_CALLED_BY_THE_LIBRARY = frozenset(
    {"Error", "Unwrap", "String", "GoString", "ServeHTTP"}
    | {"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText"}
)


class GoSupport(LanguageSupport):
    binder = GoBinder
    scoping = GoScoping
    modules = Packages
    classes = MethodSets
    conventions_class = GoConventions
    declaration_facts = (is_conditional,)
    branch_nodes = frozenset({"if_statement", "for_statement", "case", "&&", "||"})
    function_nodes = frozenset({"function_declaration", "method_declaration", "func_literal"})

    def grammar(self, path: str) -> object:
        return tree_sitter_go.language()

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        return symbol.kind == "method" and symbol.name in _CALLED_BY_THE_LIBRARY

    def may_be_dead(self, declaration: Declaration) -> bool:
        """A function with no body is written in assembly, or is an interface's."""
        is_entry = declaration.kind == "function" and declaration.name in ("main", "init")
        return super().may_be_dead(declaration) and not (is_entry or declaration.traits & ABSTRACT)
