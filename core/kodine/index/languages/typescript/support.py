"""How TypeScript and JavaScript bind names, their complexity, and what may be dead."""

import re
from collections.abc import Callable

import tree_sitter_typescript
from tree_sitter import Tree

from kodine.index.languages.typescript.conventions import TypeScriptConventions
from kodine.index.languages.typescript.lowering import CALL, CONSTRUCT
from kodine.index.languages.typescript.module_binder import ModuleBinder
from kodine.index.languages.typescript.modules import TypeScriptModules
from kodine.index.languages.typescript.repairs import repaired
from kodine.index.resolver.classes import Classes
from kodine.index.resolver.mutation import unseen_write
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import DECORATED, PRIVATE, PUBLIC, STATIC, Declaration

_WITH_MARKUP = (".tsx", "js", ".jsx")


class _Classes(Classes):
    separate_statics = True
    tuple_class = "Array"
    call_member = CALL
    construct_member = CONSTRUCT

    def has_detached_members(self, owner: Declaration) -> bool:
        return owner.unit.syntax.language.name == "JavaScript"


class TypeScriptSupport(LanguageSupport):
    binder = ModuleBinder
    modules = TypeScriptModules
    classes = _Classes
    conventions_class = TypeScriptConventions
    open_classes = True
    private_to_file = True
    root_class = "Object"
    constructor_name = "constructor"
    constructor_words = ("super",)
    soft_keywords = ("abstract", "accessor", "using")
    program_guard = re.compile(rb"if\W+(?:require\.main\s*==|import\.meta\.main)")
    has_unwritten_members = True
    declaration_facts = (unseen_write,)
    branch_nodes = frozenset(
        {f"{word}_statement" for word in ("if", "while", "do", "for", "for_in")}
        | {
            "switch_case",
            "catch_clause",
            "ternary_expression",
            "&&",
            "||",
            "??",
            "&&=",
            "||=",
            "??=",
        }
    )
    function_nodes = frozenset(
        {"function_declaration", "generator_function_declaration", "method_definition"}
        | {"function_expression", "generator_function", "arrow_function"}
    )

    def grammar(self, path: str) -> object:
        # `<T>x` is a cast in a .ts file, and JSX in all the others.
        if path.endswith(_WITH_MARKUP):
            return tree_sitter_typescript.language_tsx()
        return tree_sitter_typescript.language_typescript()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        tree = parser(source)
        if tree.root_node.has_error:
            shown = repaired(source, path.endswith(_WITH_MARKUP))
            if shown != source and not (second := parser(shown)).root_node.has_error:
                return second
        return tree

    def continues(self, earlier: Declaration, later: Declaration) -> bool:
        is_same_side = not (earlier.traits ^ later.traits) & STATIC
        return bool(earlier.space & later.space) and is_same_side and later.kind != "type_parameter"

    def may_be_dead(self, declaration: Declaration) -> bool:
        if declaration.traits & (DECORATED | PUBLIC) or declaration.kind == "constructor":
            return False
        if declaration.owner is not None or declaration.receiver is not None:
            return bool(declaration.traits & PRIVATE)
        unit, holder = declaration.unit, declaration.node.parent
        while holder is not None and holder.type != "ambient_declaration":
            holder = holder.parent
        # What is only declared describes code that lies elsewhere.
        if holder is not None:
            return False
        is_global = declaration.parent is unit.scope and unit.exports is unit.scope
        return not is_global and ".d." not in unit.path.rpartition("/")[2]
