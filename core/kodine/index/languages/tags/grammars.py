"""What the query of each language that is read by name leaves unsaid."""

import re

from kodine.index.languages.tags.support import TagsSupport
from kodine.index.syntax.declarations import Declaration

_DERIVED = re.compile(rb"\b(?:Codable|Decodable|Encodable|Equatable|Hashable)\b")
_HEREDOC = re.compile(rb"""<<[-~]? ?(?:\w+|'[^'\n]*'|"[^"\n]*"|`[^`\n]*`)""")


class Ruby(TagsSupport):
    wheel = "tree_sitter_ruby"
    identifiers = frozenset({"identifier", "constant", "hash_key_symbol"})
    line_comment = b"#"
    heredoc = _HEREDOC
    implicit = re.compile(
        r"to_\w+|each|call|hash|inspect|coerce|method_missing|respond_to_missing\?|eql\?"
        r"|inherited|included|extended|prepended|const_missing|initialize_\w+"
    )
    function_nodes = frozenset({"method", "singleton_method"})
    branch_nodes = frozenset({"conditional", "in_clause"})
    branch_tokens = frozenset(
        {"if", "elsif", "unless", "while", "until", "for", "when", "rescue"}
        | {"&&", "||", "and", "or"}
    )


class Swift(TagsSupport):
    wheel = "tree_sitter_swift"
    identifiers = frozenset({"simple_identifier", "type_identifier"})
    implicit = re.compile(r"deinit|subscript|callAsFunction|wrappedValue|CodingKeys|description")
    private = re.compile(r"\A(?:file)?private (?!.*\boverride\b)")
    function_nodes = frozenset(
        {"function_declaration", "init_declaration", "deinit_declaration", "computed_property"}
    )
    branch_nodes = frozenset(
        {"if_statement", "guard_statement", "for_statement", "while_statement", "catch_block"}
        | {"repeat_while_statement", "switch_entry", "ternary_expression"}
        | {"conjunction_expression", "disjunction_expression", "nil_coalescing_expression"}
    )
    default_nodes = frozenset({"default_keyword"})

    def may_be_dead(self, declaration: Declaration) -> bool:
        """For a protocol such as `Codable`, the compiler writes code that reads each property."""
        data = declaration.unit.source.data
        is_derived = declaration.kind == "field" and _DERIVED.search(data) is not None
        return not is_derived and super().may_be_dead(declaration)


class Scala(TagsSupport):
    wheel = "tree_sitter_scala"
    identifiers = frozenset({"identifier", "type_identifier"})
    implicit = re.compile(
        r"apply|unapply(?:Seq)?|update|map|flatMap|foreach|withFilter|toString|\w+_=|unary_.+"
        r"|serialVersionUID|read(?:Object|ObjectNoData|Resolve)|write(?:Object|Replace)"
    )
    private = re.compile(r"\Aprivate\b(?!.*\b(?:implicit|given|override)\b)")
    function_nodes = frozenset({"function_definition"})
    branch_nodes = frozenset(
        {"if_expression", "while_expression", "do_while_expression", "for_expression"}
        | {"case_clause", "guard"}
    )
    branch_operators = frozenset({b"&&", b"||"})


class Dart(TagsSupport):
    wheel = "tree_sitter_dart"
    identifiers = frozenset({"identifier", "type_identifier", "identifier_dollar_escaped"})
    implicit = re.compile(r"call|toString|toJson|noSuchMethod|hashCode|iterator|main")
    private = re.compile(r"\b_\w+\Z")
    function_nodes = frozenset({"function_body"})
    branch_nodes = frozenset({"conditional_expression", "catch_clause", "switch_expression_case"})
    branch_tokens = frozenset({"if", "for", "while", "case", "&&", "||", "??"})


class Lua(TagsSupport):
    wheel = "tree_sitter_lua"
    identifiers = frozenset({"identifier"})
    line_comment = b"--"
    implicit = re.compile(r"__\w+|_")
    private = re.compile(r"\Alocal\s")
    function_nodes = frozenset({"function_declaration", "function_definition"})
    branch_tokens = frozenset({"if", "elseif", "while", "for", "until", "and", "or"})


class Shell(TagsSupport):
    wheel = "tree_sitter_bash"
    identifiers = frozenset({"word", "variable_name"})
    line_comment = b"#"
    heredoc = _HEREDOC
    function_nodes = frozenset({"function_definition"})
    branch_nodes = frozenset({"case_item"})
    branch_tokens = frozenset({"if", "elif", "while", "until", "for", "select", "&&", "||"})
