"""PHP's strategies, its complexity, and what may be dead."""

import re
from collections.abc import Callable, Iterable

import tree_sitter_php
from tree_sitter import Tree

from kodine.index.languages.php import spellings
from kodine.index.languages.php.binder import PhpBinder
from kodine.index.languages.php.blade import is_blade, parse_blade
from kodine.index.languages.php.classes import PhpClasses
from kodine.index.languages.php.conventions import MAGIC_METHOD, PhpConventions
from kodine.index.languages.php.eloquent import Eloquent
from kodine.index.languages.php.members import CONSTRUCTOR, preferred_methods
from kodine.index.languages.php.namespaces import VARIABLE
from kodine.index.languages.php.repairs import repaired
from kodine.index.languages.php.repeats import PhpRepeats
from kodine.index.languages.php.scoping import PhpScoping
from kodine.index.languages.php.symbols import Symbols
from kodine.index.languages.php.variables import captured_names, ends_in_exit
from kodine.index.resolver.project import Project
from kodine.index.resolver.support import LanguageSupport
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.repeats import Repeats
from kodine.index.syntax.unit import SourceUnit

# With any of these, a class can reach its own private members without naming them.
_DYNAMIC_ACCESS = re.compile(
    r"(?:\$this|self|static)(?:->[${]|::\$\$|::\{|::\$\w+\()|\[\$this,\s*[^'\"\s]|\(\$this as "
    r"|\b(?:get_object_vars|get_class_vars|get_class_methods|constant|Reflection\w+)\("
)
# With any of these, code that is elsewhere, or a computed name, can reach a scope's variables.
_SHARES_VARIABLES = re.compile(
    r"(?<![\w$>:'\"-])(?:(?:include|require)(?:_once)?\s*[('\"$_A-Z]|(?:include|require) dirname\("
    r"|(?:get_defined_vars|eval)\(|\$\$\w)"
)


class PhpSupport(LanguageSupport):
    binder = PhpBinder
    scoping = PhpScoping
    modules = Symbols
    classes = PhpClasses
    conventions_class = PhpConventions
    frameworks = (Eloquent(),)
    named_arguments = True
    # A subclass may spell an overriding method with other capitals.
    has_unwritten_members = True
    constructor_name = CONSTRUCTOR
    constructor_words = ("self", "static", "parent")
    declaration_facts = (captured_names, ends_in_exit, preferred_methods)
    branch_nodes = frozenset(
        {f"{word}_statement" for word in ("if", "while", "do", "for", "foreach", "case")}
        | {"else_if_clause", "catch_clause", "conditional_expression"}
        | {"match_conditional_expression", "&&", "||", "and", "or", "??", "??="}
    )
    function_nodes = frozenset(
        {"function_definition", "method_declaration", "anonymous_function", "arrow_function"}
        | {"property_hook"}
    )

    def grammar(self, path: str) -> object:
        wheel = tree_sitter_php
        return wheel.language_php_only() if is_blade(path) else wheel.language_php()

    def parse(self, path: str, source: bytes, parser: Callable[[bytes], Tree]) -> Tree:
        if is_blade(path):
            return parse_blade(source, parser)
        tree = parser(source)
        if tree.root_node.has_error and (shown := repaired(source)) != source:
            return parser(shown)
        return tree

    def repeats(self, unit: SourceUnit) -> Repeats:
        return PhpRepeats(unit)

    def provided_words(self, source: str) -> Iterable[str]:
        return [*spellings.defined_words(source), *super().provided_words(source)]

    def joined_words(self, words: Iterable[str]) -> Iterable[str]:
        return spellings.lowered_words(words)

    def other_names(
        self, symbol: Declaration, project: Project
    ) -> Iterable[tuple[str, Iterable[str]]]:
        return [*spellings.other_spellings(symbol, project), *super().other_names(symbol, project)]

    def has_unnamed_uses(self, symbol: Declaration) -> bool:
        is_magic = symbol.kind == "method" and MAGIC_METHOD.fullmatch(symbol.name) is not None
        return is_magic or _is_shared(symbol) or super().has_unnamed_uses(symbol)

    def may_hold_dead(self, source: str) -> bool:
        """Only a private member can be dead, since any file may use whatever else there is."""
        return "private" in source and _DYNAMIC_ACCESS.search(source) is None

    def may_be_dead(self, declaration: Declaration) -> bool:
        return super().may_be_dead(declaration) and not self.has_unnamed_uses(declaration)


def _is_shared(symbol: Declaration) -> bool:
    """Whether it is a variable that later code of its scope may hand on, as `include` does."""
    if symbol.kind not in ("variable", "local", "parameter") or not symbol.space & VARIABLE:
        return False
    later = symbol.unit.source.between(symbol.offset, symbol.parent.end)
    return _SHARES_VARIABLES.search(later) is not None
