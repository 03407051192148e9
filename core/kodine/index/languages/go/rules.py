"""Go's switches, its complexity, and what may be dead."""

import posixpath
from collections.abc import Sequence

import tree_sitter_go
from tree_sitter import Node

from kodine.index.languages.go.method_sets import CALL, MethodSets
from kodine.index.languages.go.packages import GoNames, declaring, find_package, is_conditional
from kodine.index.languages.go.reader import GoReader
from kodine.index.languages.rules import Rules
from kodine.index.resolver.project import Project
from kodine.index.resolver.values import Module
from kodine.index.syntax.declarations import ABSTRACT, Declaration
from kodine.index.syntax.reader import Reader
from kodine.index.syntax.unit import Unit

_BRANCHES = frozenset({"if_statement", "for_statement", "case", "&&", "||"})

# The standard library finds these through its interfaces, mostly at run time.
_CALLED_BY_THE_LIBRARY = frozenset(
    {"Error", "Unwrap", "String", "GoString", "ServeHTTP"}
    | {"MarshalJSON", "UnmarshalJSON", "MarshalText", "UnmarshalText"}
)


class GoRules(Rules):
    ordered_locals = True
    call_member = CALL
    names_class = GoNames
    classes_class = MethodSets
    declaration_facts = (is_conditional,)
    function_nodes = frozenset({"function_declaration", "method_declaration", "func_literal"})

    def grammar(self, path: str) -> object:
        return tree_sitter_go.language()

    def reader(self, unit: Unit) -> Reader:
        return GoReader(unit)

    def find_module(self, name: str, importer: Unit, project: Project) -> Module | None:
        return find_package(name, importer, project)

    def module_files(self, module: Module, name: str, project: Project) -> Sequence[Unit]:
        units = declaring(name, module.paths[0], project) if name[:1].isupper() else ()
        return [u for u in units if u.package != "main" and not u.package.endswith("_test")]

    def global_files(self, name: str, user: Unit, project: Project) -> Sequence[Unit]:
        if user.is_library:
            return ()
        units = declaring(name, posixpath.dirname(user.path), project)
        return [unit for unit in units if unit.package == user.package]

    def has_detached_members(self, owner: Declaration) -> bool:
        return owner.kind == "class" and owner.parent.kind == "module"

    def decisions(self, node: Node) -> int:
        return int(node.type in _BRANCHES)

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        return symbol.kind == "method" and symbol.name in _CALLED_BY_THE_LIBRARY

    def may_be_dead(self, declaration: Declaration) -> bool:
        """A function with no body is written in assembly, or is an interface's."""
        is_entry = declaration.kind == "function" and declaration.name in ("main", "init")
        return super().may_be_dead(declaration) and not (is_entry or declaration.traits & ABSTRACT)
