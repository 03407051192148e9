"""Turns the expressions and types of C and C++ into the resolver's."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial

from tree_sitter import Node

from kodine.index.languages.c import declarators as parse
from kodine.index.languages.c.declarators import QUALIFIED, TEMPLATES, last_name, take_apart
from kodine.index.languages.c.fragments import Fragments
from kodine.index.languages.c.macros.uses import macro_type, macro_value
from kodine.index.languages.c.parsing.text import NAME, TYPEOF, MacroUse, may_be_macro
from kodine.index.languages.c.pointers import pointer_to
from kodine.index.languages.c.templates import dependent_result
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Parameter
from kodine.index.syntax.expressions import ANY, TYPE
from kodine.index.syntax.scoped_binder import is_field, parent_type

TAG = 8
"""The name space of `struct name`."""
SPECIFIERS = ("struct_specifier", "class_specifier", "union_specifier", "enum_specifier")
ARROW, STAR, INDEX, OFFSET = "operator->", "operator*", "operator[]", "operator+"

_NAMES = frozenset(
    {"identifier", "type_identifier", "field_identifier", "namespace_identifier", "primitive_type"}
)
_CASTS = frozenset({"static_cast", "dynamic_cast", "reinterpret_cast", "const_cast"})
_WITH_MEMBERS = ("field_expression", "field_designator", "offsetof_expression")
_MAKERS = ("make_unique", "make_shared")
_TESTS = frozenset({"==", "!=", "<", ">", "<=", ">=", "&&", "||", "!"})
_STRINGS = ("string_literal", "concatenated_string", "raw_string_literal")
_LITERALS = {"char_literal": "$char", "true": "$bool", "false": "$bool"}
_BEFORE_WORD = re.compile(r"(\.|->|##)\s*$|(?<![\w>])((?:\w+::)+)$")
_AFTER_TAG_WORD = re.compile(r"\b(?:struct|union|enum|class)\s+$")
_MAX_EXPANDED = 300
_MAX_FIELDS = 64
_AFTER_WORD = re.compile(rb"\s*(\(|##)")


class Lowering(Fragments):
    identifiers = _NAMES | {"true", "false", "NULL"}

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case _ if kind in _NAMES:
                return self._reference(node)
            case _ if kind in QUALIFIED or kind in TEMPLATES:
                return self.value(name) if (name := last_name(node)) != node else None
            case "field_expression":
                return self.value(field("field"))
            case "this":
                return self.mention("this", self.site(node))
            case "call_expression":
                return self._result(node)
            case "pointer_expression" if self.text(field("operator")) == "&":
                return pointer_to(self.later_value(field("argument")))
            case "pointer_expression" | "subscript_expression":
                operator = STAR if kind == "pointer_expression" else INDEX
                return self.implied(self.later_value(field("argument")), operator, node)
            case "new_expression":
                return pointer_to(self.type(field("type")))
            case "cast_expression" | "compound_literal_expression":
                return self.type(field("type"))
            case "parenthesized_expression" | "comma_expression" | "condition_clause":
                return self.later_value(parts(node)[-1]) if parts(node) else None
            case "compound_statement" | "expression_statement" | "extension_expression":
                return self.later_value(parts(node)[-1]) if parts(node) else None
            case "assignment_expression" | "update_expression":
                return self.later_value(first_part(node))
            case "conditional_expression":
                return e.Either([self.later_value(part) for part in parts(node)[1:]])
            case "binary_expression" | "unary_expression" if self.text(field("operator")) in _TESTS:
                return e.Builtin("$bool")
            case "binary_expression" if self.text(field("operator")) in ("+", "-"):
                pair = e.Items([self.later_value(field("left")), self.later_value(field("right"))])
                return self.implied(pair, OFFSET, node)
            case "number_literal":
                text = self.text(node)
                is_real = re.fullmatch(r"-?\d*\.\d*(?:e.?\d+)?", text)
                return (
                    e.Builtin("$int")
                    if text.lstrip("-").isdigit()
                    else is_real and e.Builtin("$double")
                )
            case "null":
                return e.Null()
            case "lambda_expression" if function := self.declared_by(node):
                return e.Declared(function)
            case "parameter_declaration":
                return self.value(field("type"))
            case _ if kind in _STRINGS:
                return pointer_to(e.Builtin("$char"))
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def _result(self, node: Node) -> e.Expr:
        callee = node.child_by_field_name("function")
        if callee is not None and self.text(last_name(callee)) in _CASTS:
            return self._template_arguments(callee)[0]
        choices: list[e.Expr] = [call := self.call_at(node)]
        if not self.is_c:
            choices.append(e.Computed(partial(dependent_result, call)))
        # What is called may also be another name for a class, or a macro.
        if callee and not self.is_c and callee.type in ("identifier", *QUALIFIED, *TEMPLATES):
            choices.append(self.later_type(callee))
        if (
            callee
            and callee.type == "identifier"
            and node.end_byte - node.start_byte <= _MAX_EXPANDED
        ):
            choices.append(self._expanded(macro_value, node, node.end_byte))
        return e.First(choices)

    def _expanded(self, work: Callable[..., object], node: Node, end: int) -> e.Expr:
        """What the use of a macro stands for, which takes the macros of other files to tell."""
        return e.Computed(partial(work, self.plain_code(node.start_byte, end), self.site(node)))

    def lower_type(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        if (use := self.macro_uses.get(node.start_byte)) and use.sequel == NAME:
            if TYPEOF.match(self.code, use.start):
                return self._type_of_operand(use)
            return self._expanded(macro_type, node, use.end)
        match node.type:
            case "macro_type_specifier":
                return self._expanded(macro_type, node, node.end_byte)
            case "primitive_type" | "sized_type_specifier":
                words = [word for word in self.text(node).split() if word != "int"] or ["int"]
                return e.Builtin("$" + "_".join(words))
            case "type_descriptor" | "parameter_declaration" | "optional_parameter_declaration":
                return self.declared_type(field("type"), take_apart(field("declarator")).layers)
            case "dependent_type" | "trailing_return_type":
                return self.type(first_part(node))
            case "decltype":
                return self.later_value(first_part(node))
            case kind if kind in SPECIFIERS:
                made = self.declared_by(node) if field("body") else None
                return e.Type(e.Declared(made)) if made else self.type(field("name"))
            case kind if kind in _NAMES or kind in QUALIFIED or kind in TEMPLATES:
                return e.Type(self.value(node), self._template_arguments(node))
        return None

    def _type_of_operand(self, typeof: MacroUse) -> e.Expr:
        start = self.code.index(b"(", typeof.start) + 1
        if operand := self.hidden_expression(start):
            return self.later_value(operand)
        word = self.word_at(typeof.end - 1 - len(self.code[start : typeof.end - 1].lstrip()))
        is_whole = word and not self.code[word.end_byte : typeof.end - 1].strip()
        return self.mention(self.text(word), self.site(word)) if word and is_whole else None

    def declared_type(self, written: Node | None, layers: list[Node]) -> e.Expr:
        declared, is_function = self.type(written), False
        for layer in layers:
            if "function" in layer.type:
                declared = self.function_type(layer, self.parameters(layer), declared)
            elif not is_function:
                # A pointer to a function is called as the function is.
                declared = pointer_to(declared)
            is_function = "function" in layer.type
        return declared

    def parameters(self, function: Node | None) -> list[Parameter]:
        found = [
            Parameter(
                "",
                self.later_type(node),
                is_optional=node.type.startswith("optional"),
                is_variadic=node.type.startswith("variadic"),
            )
            for node in parse.parameter_list(function)
        ]
        listed = function and function.child_by_field_name("parameters")
        takes_more = part_of_type(listed, "...", "variadic_parameter") is not None
        return [*found, Parameter("", None, is_variadic=True)] if takes_more else found

    def lower_call(self, node: Node) -> e.Call:
        field = node.child_by_field_name
        written = field("function") or field("type") or first_part(node)
        call = e.Call(self.later_value(written), constructs=node.type != "call_expression")
        listed = part_of_type(node, "argument_list", "initializer_list")
        if declarator := field("declarator") if node.type.endswith("declaration") else None:
            listed = declarator.child_by_field_name("value") or declarator.child_by_field_name(
                "parameters"
            )
        call.arguments = [
            self.value(part) if part.type == "lambda_expression" else self.later_value(part)
            for part in parts(listed)
        ]
        call.is_incomplete = part_of_type(listed, "parameter_pack_expansion") is not None
        if written is not None and not call.constructs:
            call.type_arguments = self._template_arguments(
                written.child_by_field_name("field") or written
            )
        return call

    def use(self, node: Node) -> e.Use | None:
        if self.is_loose(node):
            return self._loose_use(node)
        holder = parent_type(node)
        if holder == "preproc_params" or self.text(node) in ("int", "char", "void", "double"):
            return None
        if holder == "ERROR":
            return self._loose_use(node)
        if is_field(node, "declarator") and self._is_in_parameters(node):
            return self._loose_use(node) if may_be_macro(self.text(node)) else None
        is_import = parent_type(parse.qualifiers(node)[1]) == "using_declaration"
        return self.use_of(
            self._reference(node) if node.type not in _NAMES else self.value(node), is_import
        )

    def _is_in_parameters(self, name: Node) -> bool:
        """Such as those of a function pointer, which have no scope."""
        holder = name.parent
        while holder is not None and holder.type.endswith("declarator"):
            holder = holder.parent
        return holder is not None and holder.type in parse.PARAMETERS

    def _reference(self, token: Node) -> e.Expr:
        scopes, whole = parse.qualifiers(token)
        name, holder, is_scope = self.text(token), whole.parent, parse.is_qualifier(token)
        site = self.site(token, None if is_scope else self._call_of(whole))
        if self.macro_bodies and self.macro_body_at(token.start_byte):
            if self.is_placeholder(token):
                return self.mention(name, self.site(token, site.call), ANY)
            # Whoever uses the macro may have a variable or a member of this name.
            is_member = parent_type(whole) in _WITH_MEMBERS and not is_field(whole, "argument")
            site.qualifier = "" if is_member else "?"
        space = TYPE if is_scope or self._is_surely_type(token, whole) else ANY
        if not is_scope and parent_type(whole) in SPECIFIERS and is_field(whole, "name"):
            space = TAG
        if scopes:
            site.qualifier = self.text(last_name(scopes[0]))
            return e.Member(self.later_type(scopes[-1]), name, space, site)
        if whole.type in QUALIFIED and whole.children[0].type == "::":
            site.qualifier = "::"
            return e.Member(None, name, space, site)
        if holder is None or is_scope:
            return self.mention(name, site, space)
        if holder.type == "field_expression" and is_field(whole, "field"):
            receiver = self.later_value(holder.child_by_field_name("argument"))
            if part_of_type(holder, "->"):
                receiver = self.implied(receiver, ARROW, token)
            return e.Member(receiver, name, ANY, site)
        if holder.type == "offsetof_expression":
            return e.Member(self.later_type(holder.child_by_field_name("type")), name, ANY, site)
        if holder.type == "field_designator":
            return e.Member(e.Lazy(partial(self._designated, holder)), name, ANY, site)
        if holder.type == "field_initializer":
            site.qualifier = "this"
        return self.mention(name, site, space)

    def _is_surely_type(self, token: Node, whole: Node) -> bool:
        """The grammar cannot tell a type from a value in `f<x>`, `sizeof(x)` or `T t(x)`."""
        holder = whole.parent
        if token.type != "type_identifier" or holder is None:
            return False
        is_bare = holder.type in ("type_descriptor", "parameter_declaration")
        return not is_bare or (
            take_apart(holder.child_by_field_name("declarator")).name is not None
        )

    def _call_of(self, whole: Node) -> e.Call | None:
        if parent_type(whole) == "field_expression" and is_field(whole, "field") and whole.parent:
            whole = whole.parent
        if (holder := whole.parent) is None:
            return None
        match holder.type:
            case "call_expression" if is_field(whole, "function"):
                return self.call_at(holder)
            case "new_expression" | "compound_literal_expression" if is_field(whole, "type"):
                return self.call_at(holder)
            case "field_initializer":
                return self.call_at(holder)
            case "declaration" if is_field(whole, "type") and self._constructs(holder):
                return self.call_at(holder)
            case "type_descriptor" if (maker := holder.parent and holder.parent.parent) is not None:
                made = parse.qualifiers(maker)[1].parent
                if (
                    self.text(last_name(maker)) in _MAKERS
                    and made
                    and made.type == "call_expression"
                ):
                    arguments = [
                        *map(self.later_value, parts(made.child_by_field_name("arguments")))
                    ]
                    return e.Call(self.later_value(whole), arguments, constructs=True)
        return None

    def _constructs(self, declaration: Node) -> bool:
        """`T x;`, `T x(1);` and `T x{1};` do."""
        declarator = declaration.child_by_field_name("declarator")
        if declarator is None or self.unit.path.endswith(".c") or part_of_type(declaration, "="):
            return False
        if declarator.type == "function_declarator":
            return parse.are_arguments(declarator) and bool(self.around(declaration, "function"))
        if declarator.type == "init_declarator":
            listed = part_of_type(declarator, "argument_list", "initializer_list")
            return listed is not None and declarator.children[0].type == "identifier"
        return declarator.type == "identifier" and not self.text(declaration).startswith("extern")

    def _designated(self, designator: Node) -> e.Expr:
        """The object that `.name =` sets a field of."""
        if (before := designator.prev_named_sibling) is None:
            return self._initialised(designator.parent and designator.parent.parent)
        return self._place(before)

    def _place(self, designator: Node) -> e.Expr:
        if designator.type == "field_designator":
            return self.value(first_part(designator))
        return self.implied(self._designated(designator), ARROW, designator)

    def _initialised(self, listed: Node | None) -> e.Expr:
        holder = listed and listed.parent
        if listed is None or holder is None:
            return None
        match holder.type:
            case "init_declarator" if holder.parent:
                written = holder.parent.child_by_field_name("type")
                return self.declared_type(written, take_apart(holder).layers)
            case "initializer_pair" if designators := holder.children_by_field_name("designator"):
                return self._place(designators[-1])
            case "initializer_list":
                outer, earlier = self._initialised(holder), parts(holder)
                earlier = (
                    earlier[: earlier.index(listed)] if len(earlier) < _MAX_FIELDS else [holder]
                )
                element = self.implied(outer, ARROW, holder)
                is_counted = all(p != holder and p.type != "initializer_pair" for p in earlier)
                return e.Item(outer, len(earlier), element) if is_counted else element
            case "argument_list" if holder.parent and holder.parent.type == "call_expression":
                return e.Expected(self.call_at(holder.parent), parts(holder).index(listed))
            case "return_statement" if function := self.around(holder, "function"):
                return function.type
            case "field_declaration" | "optional_parameter_declaration":
                layers = take_apart(holder.child_by_field_name("declarator")).layers
                return self.declared_type(holder.child_by_field_name("type"), layers)
            case "compound_literal_expression" | "assignment_expression":
                return self.value(holder)
        return None

    def _template_arguments(self, named: Node) -> list[e.Expr]:
        listed = part_of_type(last_name(named).parent, "template_argument_list")
        return [self.type(part) for part in parts(listed)] or [None] * (listed is not None)

    def _loose_use(self, word: Node) -> e.Use | None:
        """With no tree to go by, the characters around the word tell what it is."""
        name, start = self.text(word), word.start_byte
        written = self.code[max(0, start - 100) : start].decode(errors="ignore")
        before, following = (
            _BEFORE_WORD.search(written),
            _AFTER_WORD.match(self.code, word.end_byte),
        )
        is_pasted = (before and before[1] == "##") or (following and following[1] == b"##")
        if is_pasted or self.is_prose(word):
            return None
        if self.is_placeholder(word):
            return e.Use(self.mention(name, self.site(word)))
        call = e.Call(None, is_incomplete=True) if following else None
        site = self.site(word, call, qualifier="?")
        expression: e.Name | e.Member = self.mention(
            name, site, TAG if _AFTER_TAG_WORD.search(written) else ANY
        )
        if before and before[1]:
            expression = e.Member(None, name, ANY, self.site(word, call))
        elif before:
            first, *rest = f"{before[2]}{name}".split("::")
            expression = self.mention(first, self.site(word), TYPE)
            for inner in rest:
                expression = e.Member(
                    e.Type(expression), inner, ANY, self.site(word, qualifier=first)
                )
        if call is not None:
            call.callee = expression
        return e.Use(expression, call)
