"""How TypeScript and JavaScript bind names, their complexity, and what may be dead."""

import re
from collections.abc import Callable, Iterable

import tree_sitter_typescript
from tree_sitter import Tree

from kodine.index.languages.typescript.ambient import DECLARE
from kodine.index.languages.typescript.conventions import TypeScriptConventions
from kodine.index.languages.typescript.frameworks.express import Express
from kodine.index.languages.typescript.frameworks.react import React
from kodine.index.languages.typescript.frameworks.route_files import RouteFiles
from kodine.index.languages.typescript.frameworks.test_blocks import TestBlocks
from kodine.index.languages.typescript.module_binder import ModuleBinder
from kodine.index.languages.typescript.modules import TypeScriptModules
from kodine.index.languages.typescript.repairs import parse_leniently
from kodine.index.languages.typescript.strategies import (
    TypeScriptCalls,
    TypeScriptClasses,
    TypeScriptScoping,
)
from kodine.index.languages.typescript.types.evaluation import TypeScriptTypes
from kodine.index.resolver.mutation import unseen_write
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import DECORATED, PRIVATE, PUBLIC, STATIC, Declaration

_WITH_MARKUP = (".tsx", "js", ".jsx")
_DECLARES_MODULE = re.compile(r"""declare\s+module\s+["']""")


class TypeScriptSupport(LanguageSupport):
    binder = ModuleBinder
    modules = TypeScriptModules
    scoping = TypeScriptScoping
    classes = TypeScriptClasses
    calls = TypeScriptCalls
    types = TypeScriptTypes
    frameworks = (React(), Express(), RouteFiles(), TestBlocks())
    conventions_class = TypeScriptConventions
    open_classes = True
    private_to_file = True
    root_class = "Object"
    constructor_name = "constructor"
    constructor_words = ("super",)
    soft_keywords = ("abstract", "accessor", "using")
    program_guard = re.compile(rb"if\W+(?:require\.main\s*==|import\.meta\.main)")
    has_unwritten_members = True
    has_wide_unions = True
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
        return parse_leniently(source, path.endswith(_WITH_MARKUP), parser)

    def provided_words(self, source: str) -> Iterable[str]:
        own = [DECLARE] if _DECLARES_MODULE.search(source) else []
        return [*own, *super().provided_words(source)]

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
