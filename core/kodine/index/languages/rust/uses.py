"""What each identifier of a Rust file refers to, by the place where it stands."""

from __future__ import annotations

from tree_sitter import Node

from kodine.index.languages.rust import macros
from kodine.index.languages.rust.impls import FIELD, MACRO
from kodine.index.languages.rust.lowering import EVERY, SCOPED, Lowering, call_around
from kodine.index.languages.rust.paths import Token
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE

_TOKENS = ("token_tree", "token_repetition", "token_tree_pattern", "token_repetition_pattern")
_USE_PARTS = (*SCOPED, "use_list", "scoped_use_list", "use_as_clause", "use_wildcard")
_NAME_NOTHING = ("lifetime", "label", "attribute")


class Uses(Lowering):
    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        is_text = node.type == "string_content"
        return macros.captured(node, start, end, self.unit.source.data) if is_text else None

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None or parent.type in _NAME_NOTHING:
            return None
        if parent.type in _TOKENS:
            return self._in_macro(node)
        if self.text(node) == "Self":
            return e.Use(e.ClassOf(self.own_type(node)))
        is_last = parent.type in SCOPED and node == parent.child_by_field_name("name")
        whole = parent if is_last else node
        if (holder := whole.parent) is None:
            return None
        if (outer := _above(whole, _USE_PARTS)) and outer.type == "use_declaration":
            is_prefix = holder.type in (*SCOPED, "scoped_use_list", "use_wildcard")
            return e.Use(self.imported(whole, TYPE if is_prefix else EVERY), is_import=True)
        match holder.type:
            case "field_expression" if node.type == "field_identifier":
                return e.Use(self.value(holder), self._calling(holder))
            case "field_initializer" | "field_pattern" if node.type == "field_identifier":
                return e.Use(self.field_of(holder, node))
            case "shorthand_field_initializer":
                return e.Use(e.Either([self.value(node), self.field_of(holder, node)]))
            case "macro_invocation":
                return e.Use(macro := self.path(whole, MACRO), e.Call(macro, is_incomplete=True))
            case "type_binding" if node == first_part(holder):
                trait = holder.parent and holder.parent.parent
                return e.Use(e.Member(self.type(trait), self.text(node), TYPE))
            case "assignment_expression" if self._is_named_argument(holder, node):
                return None
            case "type_arguments":
                # A constant looks like a type here.
                return e.Use(self.path(whole, TYPE | VALUE))
        if node.type == "type_identifier" or holder.type in (
            *SCOPED,
            "generic_type",
            "generic_type_with_turbofish",
        ):
            return e.Use(self.path(whole, TYPE))
        return e.Use(self.path(whole, VALUE), self._calling(whole))

    def field_of(self, entry: Node, name: Node) -> e.Expr:
        """For an entry of a struct's literal or pattern."""
        whole = _above(entry, ("field_initializer_list",))
        return e.Member(self.type(first_part(whole)), self.text(name), FIELD)

    def imported(self, path: Node | None, space: int = EVERY) -> e.Expr:
        """A path inside a `use`, with the prefixes of the lists around it."""
        if path is None:
            return None
        if path.type in SCOPED and (before := path.child_by_field_name("path")):
            name = self.text(path.child_by_field_name("name"))
            return e.Member(self.imported(before, TYPE), name, space)
        name = self.text(path).removeprefix("::")
        if (prefix := self.use_prefix(path)) is None:
            return e.Name(name, self.unit, path.start_byte, space)
        before_list = self.imported(prefix, TYPE)
        return before_list if name == "self" else e.Member(before_list, name, space)

    def use_prefix(self, node: Node) -> Node | None:
        while (parent := node.parent) is not None and parent.type in _USE_PARTS:
            if parent.type == "scoped_use_list" and node.type == "use_list":
                return parent.child_by_field_name("path")
            node = parent
        return None

    def _calling(self, callee: Node) -> e.Call | None:
        call = call_around(callee)
        return call and (self.call(call) or e.Call(self.value(callee), is_incomplete=True))

    def _is_named_argument(self, assignment: Node, name: Node) -> bool:
        is_listed = assignment.parent is not None and assignment.parent.type == "array_expression"
        return is_listed and name == first_part(assignment)

    def _in_macro(self, token: Node) -> e.Use | None:
        use = self._among_tokens(token)
        bang = token.parent and token.parent.prev_sibling
        if use and isinstance(use.expression, Token) and bang and self.text(bang) == "!":
            use.expression.macro = self.path(bang.prev_sibling, MACRO)
        return use

    def _among_tokens(self, token: Node) -> e.Use | None:
        holder = _above(token, _TOKENS)
        if holder is not None and holder.type == "attribute":
            if self.text(token.prev_sibling) in ("=", "::", "."):
                return e.Use(self._chain(token))
            return e.Use(self.name(token, TYPE)) if self.text(token)[:1].isupper() else None
        if holder and holder.type == "macro_invocation" and (whole := self.macro_arguments(holder)):
            twin = whole.descendant_for_byte_range(token.start_byte, token.end_byte)
            use = self.use(twin) if twin and twin.type in self.identifiers else None
            if use and isinstance(name := use.expression, e.Name) and not use.is_import:
                # The macro may take it for a type as well.
                name = (
                    name
                    if use.call
                    else e.Name(name.name, self.unit, name.offset, name.space | TYPE)
                )
                use.expression = Token(None, name.name, plain=e.First([use.expression, name]))
            return use
        following = token.next_sibling
        is_called = self.text(following)[:1] == "(" or self.text(following) == "!"
        expression = self._chain(token)
        return e.Use(expression, e.Call(expression, is_incomplete=True) if is_called else None)

    def _chain(self, token: Node) -> e.Expr:
        """Of bare tokens, `a.b.c` and `a::b::c` can still be followed."""
        name, mark, after = self.text(token), token.prev_sibling, self.text(token.next_sibling)
        before = mark and mark.prev_sibling
        if self.text(mark) == ".":
            is_plain = before is not None and before.type in ("identifier", "self")
            receiver = self._chain(before) if before and is_plain else None
            return e.Member(receiver, name, METHOD if after[:1] == "(" else FIELD)
        space = {"::": TYPE, "!": MACRO}.get(after, TYPE | VALUE)
        if before is not None and self.text(mark) == "::":
            is_plain = before.type == "identifier"
            return e.Member(
                self._chain(before) if is_plain else self.qualifier(before), name, space
            )
        if name == "Self" or (name == "self" and after != "::"):
            return self.own_type(token)
        if after == ":":
            return e.Member(None, name, FIELD)
        return Token(None, name, plain=self.name(token, space))


def _above(node: Node, skipped: tuple[str, ...]) -> Node | None:
    parent = node.parent
    while parent is not None and parent.type in skipped:
        parent = parent.parent
    return parent
