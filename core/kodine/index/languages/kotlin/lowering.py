"""Turns Kotlin's expressions and types into the resolver's."""

from __future__ import annotations

import re

from tree_sitter import Node

from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Parameter
from kodine.index.syntax.expressions import ANY, METHOD, TYPE, VALUE
from kodine.index.syntax.scoped_binder import ScopedBinder, is_field, parent_type

IMPORTED = ANY | 8
"""The name space of an import, which finds extensions too."""
ROOT = "."
"""The qualifier of an import's first name."""
LAMBDAS = ("lambda_literal", "anonymous_function")
TYPES = ("user_type", "nullable_type", "function_type", "parenthesized_type", "non_nullable_type")

_LITERALS = {
    **dict.fromkeys(("string_literal", "multiline_string_literal"), "String"),
    **dict.fromkeys(("is_expression", "in_expression"), "Boolean"),
    "character_literal": "Char",
}
_TESTS = frozenset({"==", "!=", "===", "!==", "<", ">", "<=", ">=", "&&", "||"})
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "div", "%": "rem"}
_ARITHMETIC = {name: name for name in ("Double", "Float", "Long", "Int")}
_LOOSER_THAN_A_DOT = frozenset(
    {f"{word}_expression" for word in ("binary", "infix", "range", "in", "annotated", "spread")}
)
_JUMPS = ("return_expression", "throw_expression")
_CONSTRUCTIONS = ("constructor_invocation", "constructor_delegation_call", "enum_entry")
_DOTTED = re.compile(r"[\w.]+")
_HIDDEN_ARGUMENTS = re.compile(rb"<[\w?, ]+>")


def after(node: Node | None, token: str) -> Node | None:
    """The part that follows one of its keywords or signs."""
    part = part_of_type(node, token)
    while part is not None and (part := part.next_named_sibling) is not None:
        if not part.is_extra and part.type not in ("type_modifiers", "annotation"):
            return part
    return None


def receiver_type(node: Node) -> Node | None:
    dot = part_of_type(node, ".")
    return dot and dot.prev_named_sibling


def _is_loose(node: Node) -> bool:
    is_prefix = node.type == "unary_expression" and not node.children[0].is_named
    return (is_prefix or node.type in _LOOSER_THAN_A_DOT) and bool(parts(node))


def _operand(node: Node | None) -> Node | None:
    """The grammar reads `!a.b` as `(!a).b`, and `a + f<T>()` as `(a + f)<T>()`."""
    while node is not None and _is_loose(node):
        node = parts(node)[-1]
    return node


def _holder(node: Node) -> Node | None:
    """The call or selection that `node` is the start of, if it is."""
    while node.parent is not None and _is_loose(node.parent) and parts(node.parent)[-1] == node:
        node = node.parent
    return node.parent if node.parent and first_part(node.parent) == node else None


def _is_trailing(call: Node) -> bool:
    """`f(x) { }` is read as a call of the call `f(x)`."""
    inner = _operand(first_part(call))
    has_list = inner is not None and inner.type == "call_expression"
    return has_list and not part_of_type(call, "value_arguments")


class Lowering(ScopedBinder):
    identifiers = frozenset({"identifier", "this", "super"})

    def name_of(self, token: Node | None) -> str:
        return self.text(token).strip("`")

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        before = self.unit.source.data[max(0, start - 2) : start]
        is_template = "string" in node.type and before.endswith(b"$") and before != b"\\$"
        is_hidden = node.child_count and not node.type.endswith("literal")
        return self.loose_word(node, start, end) if is_template or is_hidden else None

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case "identifier":
                return self._identifier(node)
            case "this_expression":
                label = self.text(first_part(node))
                return self.mention("this", self.site(node, qualifier=label), VALUE)
            case "super_expression" if owner := self.around(node, "class"):
                return self.type(part_of_type(node, "user_type")) or e.Super(owner)
            case "navigation_expression" | "callable_reference":
                return self._selection(node)
            case "call_expression":
                return self._result(node)
            case "infix_expression":
                return self.call_at(node)
            case "unary_expression" if node.children[0].type == "!":
                return e.Builtin("Boolean")
            case "unary_expression" | "parenthesized_expression" | "annotated_expression":
                return self.later_value(parts(node)[-1]) if parts(node) else None
            case "block" | "labeled_expression":
                return self.later_value(parts(node)[-1]) if parts(node) else None
            case "as_expression":
                return self.type(field("right"))
            case "index_expression":
                return self.implied_call(self.later_value(first_part(node)), "get", node)
            case "range_expression":
                return e.Builtin("Iterable", [self.later_value(first_part(node))])
            case "if_expression":
                return e.Either([self.later_value(branch) for branch in parts(node)[1:]])
            case "when_expression":
                entries = [entry for entry in parts(node) if entry.type == "when_entry"]
                return e.Either([self.later_value(after(entry, "->")) for entry in entries])
            case "try_expression":
                return self.later_value(first_part(node))
            case "binary_expression":
                return self._operation(node)
            case "object_literal" if made := self.declared_by(node):
                return e.This(made)
            case "number_literal":
                return e.Builtin("Long" if self.text(node).endswith("L") else "Int")
            case "float_literal":
                return e.Builtin("Float" if self.text(node).endswith(("f", "F")) else "Double")
            case _ if kind in LAMBDAS and (function := self.declared_by(node)):
                return e.Declared(function)
            case _ if kind in _JUMPS:
                return e.Null()
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def lower_type(self, node: Node) -> e.Expr:
        if node.type == "user_type":
            names = [part for part in parts(node) if part.type == "identifier"]
            listed = parts(node)[-1] if names else None
            arguments = parts(listed) if listed and listed.type == "type_arguments" else []
            return e.Type(self.value(names[-1]), [*map(self.type, arguments)]) if names else None
        if node.type == "function_type":
            listed = part_of_type(node, "function_type_parameters")
            taken = [
                Parameter("", self.type(p)) for p in parts(listed) if p.type != "type_modifiers"
            ]
            receiver = self.later_type(receiver_type(node))
            return self.function_type(node, taken, self.type(after(node, "->")), receiver)
        return self.type(part_of_type(node, *TYPES))

    def lower_call(self, node: Node) -> e.Call:
        pieces = parts(node)
        if node.type == "infix_expression":
            call = e.Call(None, [self._argument(pieces[-1])])
            name, site = self.name_of(pieces[1]), self.site(pieces[1], call)
            call.callee = e.Member(self.later_value(pieces[0]), name, METHOD, site)
            return call
        call = e.Call(self._callee(node), constructs=node.type in _CONSTRUCTIONS)
        positional, named = [], {}
        for argument in parts(part_of_type(node, "value_arguments")):
            if not (given := parts(argument)):
                continue
            call.is_incomplete |= given[-1].type == "spread_expression"
            if part_of_type(argument, "="):
                named[self.name_of(given[0])] = self._argument(given[-1])
            else:
                positional.append(self._argument(given[-1]))
        outer = _holder(node)
        is_followed = outer is not None and outer.type == "call_expression" and _is_trailing(outer)
        trailing = part_of_type(outer if is_followed else node, "annotated_lambda")
        if block := part_of_type(trailing, "lambda_literal"):
            named[e.TRAILING] = self.value(block)
        call.arguments, call.keywords = positional, named
        call.type_arguments = self._type_arguments(node)
        return call

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if node.start_byte in self.loose_words:
            return self.use_of(self._loose(node))
        if parent is None or is_field(node, "label") or self.text(node) == "class":
            return None
        if node.type != "identifier":
            if parent.type != "constructor_delegation_call":
                return None
            return e.Use(self.call_at(parent).callee, self.call_at(parent))
        is_first = node == first_part(parent)
        match parent.type:
            case "this_expression" | "super_expression" | "parameter":
                return None
            case "qualified_identifier":
                is_import = parent_type(parent) == "import"
                return e.Use(self.imported(node), is_import=True) if is_import else None
            case "navigation_expression" if not is_first:
                return self.use_of(self.value(parent))
            case "callable_reference" if node == parts(parent)[-1]:
                return self.use_of(self.value(parent))
            case "infix_expression" if node == parts(parent)[1]:
                return self.use_of(self.call_at(parent).callee)
            case "value_argument" if is_first and part_of_type(parent, "="):
                return self._keyword(node, parent.parent and parent.parent.parent)
            case "ERROR" if self.text(node.prev_sibling) in (".", "?.", "::"):
                return e.Use(self.implied(None, self.name_of(node), node))
        return self.use_of(self.value(node))

    def imported(self, last: Node) -> e.Expr:
        """What the names of an import mean, up to this one."""
        expression: e.Expr = None
        names: list[str] = []
        for node in parts(last.parent):
            if node.start_byte <= last.start_byte:
                site = self.site(node, qualifier=".".join(names) or ROOT)
                names.append(self.name_of(node))
                expression = e.Member(expression, names[-1], IMPORTED, site)
        return expression

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted where a lambda stands."""
        parent = node.parent
        holder = parent and parent.parent
        match parent_type(node):
            case "annotated_lambda" if holder is not None:
                inner = _operand(first_part(holder)) if _is_trailing(holder) else holder
                return e.Expected(self.call_at(inner or holder), e.TRAILING)
            case "value_argument" if parent and holder and holder.parent:
                name = self.name_of(first_part(parent)) if part_of_type(parent, "=") else ""
                return e.Expected(self.call_at(holder.parent), name or parts(holder).index(parent))
            case "property_declaration":
                return self.type(after(part_of_type(parent, "variable_declaration"), ":"))
            case "assignment":
                return self.later_value(first_part(parent))
            case "function_body" | "return_expression" if function := self.around(node, "function"):
                return function.type
        return None

    def _identifier(self, node: Node) -> e.Expr:
        name, parent = self.name_of(node), node.parent
        if name in ("true", "false"):
            return e.Builtin("Boolean")
        if name in ("null", "break", "continue"):
            return e.Null()
        if parent is None or parent.type != "user_type":
            call = self._call_of(node)
            return self.mention(name, self.site(node, call), ANY if call else VALUE | TYPE)
        names = [part for part in parts(parent) if part.type == "identifier"]
        before, holder = names[: names.index(node)], parent.parent
        is_made = node == names[-1] and holder and holder.type == "constructor_invocation"
        call = self.call_at(holder) if holder and is_made else None
        site = self.site(node, call, qualifier=".".join(map(self.name_of, before)))
        if not before:
            return self.mention(name, site, TYPE)
        return e.Member(self.later_value(before[-1]), name, TYPE, site)

    def _loose(self, word: Node) -> e.Expr:
        """A name in a string template, or in type arguments that were hidden from the parser."""
        data, start = self.unit.source.data, word.start_byte
        if data[start - 1 : start] == b"$":
            return self.mention(self.text(word), self.site(word), VALUE | TYPE)
        names = re.split(r"[^\w.]", self.unit.source.between(max(0, start - 200), word.end_byte))
        first, *rest = names[-1].split(".")
        expression: e.Expr = self.mention(first, self.site(word), TYPE)
        for name in rest:
            expression = e.Member(expression, name, TYPE, self.site(word, qualifier=first))
            first = f"{first}.{name}"
        return expression

    def _selection(self, node: Node) -> e.Expr:
        if not (pieces := parts(node)):
            return None
        token, before = pieces[-1], _operand(pieces[0]) if len(pieces) > 1 else None
        name, site = self.name_of(token), self.site(token, self._call_of(node))
        if before is None:
            return self.mention(name, site)
        receiver = self.later_type(before) if before.type in TYPES else self.later_value(before)
        if before.type == "super_expression":
            receiver = self.value(before)
        if part_of_type(node, "::"):
            if name == "class":
                return e.Builtin("KClass", [e.Type(receiver)])
            receiver = (
                e.First([e.Type(receiver), receiver]) if _is_class(self.text(before)) else receiver
            )
        elif before.end_byte - before.start_byte < 200 and _DOTTED.fullmatch(self.text(before)):
            site.qualifier = self.text(before)
        may_be_function = site.call or part_of_type(node, "::")
        return e.Member(receiver, name, ANY if may_be_function else VALUE | TYPE, site)

    def _call_of(self, callee: Node) -> e.Call | None:
        holder = _holder(callee)
        return self.call_at(holder) if holder and holder.type == "call_expression" else None

    def _callee(self, call: Node) -> e.Expr:
        written = _operand(first_part(call))
        if call.type == "constructor_invocation":
            names = [part for part in parts(written) if part.type == "identifier"]
            return self.later_value(names[-1]) if names else None
        if call.type in _CONSTRUCTIONS and (owner := self.around(call, "class")):
            return e.ClassOf(
                e.Either(owner.bases) if part_of_type(call, "super") else e.This(owner)
            )
        return self.later_value(written)

    def _result(self, call: Node) -> e.Expr:
        callee = _operand(first_part(call))
        if _is_trailing(call):
            return self.value(callee)
        if (copied := self._copied(call)) is not None:
            return e.First([self.call_at(call), copied])
        return self.call_at(call)

    def _copied(self, call: Node) -> e.Expr:
        """The `a` of `a.copy()`, which a data class has without declaring it."""
        callee = _operand(first_part(call))
        if callee is None or callee.type != "navigation_expression":
            return (
                self.mention("this", self.site(call), VALUE)
                if self.text(callee) == "copy"
                else None
            )
        is_copy = self.text(parts(callee)[-1]) == "copy"
        return self.later_value(_operand(first_part(callee))) if is_copy else None

    def _keyword(self, name: Node, call: Node | None) -> e.Use | None:
        if call is None:
            return None
        keyword = e.Keyword(self.call_at(call), self.name_of(name))
        if (copied := self._copied(call)) is None:
            return e.Use(keyword)
        return e.Use(e.Member(copied, keyword.name, VALUE, self.site(name)))

    def _argument(self, node: Node) -> e.Expr:
        return self.value(node) if node.type in LAMBDAS else self.later_value(node)

    def _type_arguments(self, call: Node) -> list[e.Expr]:
        if listed := part_of_type(call, "type_arguments"):
            return [self.type(part) for part in parts(listed)]
        callee = first_part(call)
        hidden = callee and _HIDDEN_ARGUMENTS.match(self.unit.source.data, callee.end_byte)
        names = re.findall(r"\w+", hidden[0].decode()) if hidden else []
        return [e.Type(self.mention(name, self.site(call), TYPE)) for name in names]

    def _operation(self, node: Node) -> e.Expr:
        field = node.child_by_field_name
        operator = self.text(field("operator"))
        left, right = self.later_value(field("left")), self.later_value(field("right"))
        if operator in _TESTS:
            return e.Builtin("Boolean")
        if operator == "?:":
            return e.Either([left, right])
        declared = self.implied_call(left, _OPERATORS.get(operator, operator), node)
        return e.First([declared, e.Promoted([left, right], _ARITHMETIC)])


def _is_class(written: str) -> bool:
    return written.rpartition(".")[2][:1].isupper()
