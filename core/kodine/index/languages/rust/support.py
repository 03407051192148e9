"""Rust's strategies, its complexity, and what may be dead."""

import tree_sitter_rust
from tree_sitter import Node

from kodine.index.languages.rust.binder import RustBinder
from kodine.index.languages.rust.builds import build_conditions
from kodine.index.languages.rust.conventions import RustConventions
from kodine.index.languages.rust.crates import module_names
from kodine.index.languages.rust.impls import ImplChoice, Impls, is_bare, is_impl
from kodine.index.languages.rust.inference import unwraps
from kodine.index.languages.rust.paths import Paths, RustScoping, macro_qualifiers
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.binder import parts
from kodine.index.syntax.declarations import ABSTRACT, Declaration


class RustSupport(LanguageSupport):
    binder = RustBinder
    scoping = RustScoping
    modules = Paths
    classes = Impls
    overloads = ImplChoice
    conventions_class = RustConventions
    has_overloads = True
    root_class = "_Any"
    declaration_facts = (build_conditions, is_bare, macro_qualifiers, unwraps)
    # The keyword `if` is also that of a guard, and of a branch among a macro's arguments.
    branch_nodes = frozenset({"if", "while", "for_expression", "try_expression"})
    function_nodes = frozenset({"function_item"})

    def grammar(self, path: str) -> object:
        return tree_sitter_rust.language()

    def provided_words(self, source: str) -> list[str]:
        return module_names(source)

    def decisions(self, node: Node) -> int:
        match node.type:
            case "match_block":
                return max(0, sum(arm.type == "match_arm" for arm in parts(node)) - 1)
            case "let_declaration":
                return int(node.child_by_field_name("alternative") is not None)
            case "&&" | "||" if (before := node.prev_sibling) is not None:
                # Among a macro's tokens, `||` after no operand begins a closure.
                return int(before.is_named or before.type == "?")
        return super().decisions(node)

    def may_be_dead(self, declaration: Declaration) -> bool:
        modules = [s.owner for s in declaration.parent.outwards() if s.kind == "module" and s.owner]
        if any(sum(d.kind == m.kind for d in m.parent.names[m.name]) > 1 for m in modules):
            # Uses are followed only into the one that the default build has.
            return False
        owner = declaration.owner
        serves_a_trait = owner is not None and is_impl(owner) and owner.value is not None
        is_declared_only = declaration.traits & ABSTRACT and owner is None
        is_meant = declaration.name == "main" or declaration.name.startswith("_")
        return super().may_be_dead(declaration) and not (
            serves_a_trait or is_declared_only or is_meant or declaration.kind == "namespace"
        )
