"""What Python declares inside expressions, and what its `isinstance` tests show."""

from __future__ import annotations

import re
from abc import abstractmethod
from functools import partial

from tree_sitter import Node

from kodine.index.languages.python.lowering import Lowering, element
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration, Scope

_MATTERS = re.compile(rb"lambda|for\b|:=|isinstance")
_COMPREHENSIONS = frozenset(
    {"generator_expression"} | {f"{kind}_comprehension" for kind in ("list", "set", "dictionary")}
)
_JUMPS = frozenset(f"{word}_statement" for word in ("return", "raise", "continue", "break"))


class InnerBinder(Lowering):
    @abstractmethod
    def bind(self, target: Node, value: e.Expr, whole: Node, scope: Scope) -> list[Declaration]: ...

    @abstractmethod
    def read_parameters(self, function: Declaration, node: Node, scope: Scope) -> None: ...

    def read_inner(self, top: Node, scope: Scope) -> None:
        self._read_among(top.named_children, scope)

    def _read_among(self, nodes: list[Node], scope: Scope) -> None:
        waiting = nodes[::-1]
        while waiting:
            node = waiting.pop()
            kind = node.type
            if kind.endswith("_definition") and kind != "decorated_definition":
                continue
            if not node.child_count or not self.holds(_MATTERS, node):
                continue
            if kind == "lambda":
                self._lambda(node, scope)
            elif kind in _COMPREHENSIONS:
                self._comprehension(node, scope)
            else:
                if kind == "named_expression":
                    self._named(node, scope)
                elif kind == "call" and self.text(node.child(0)) == "isinstance":
                    self._test(node, scope)
                waiting += reversed(node.named_children)

    def _lambda(self, node: Node, outer: Scope) -> None:
        function = self.declare_anonymous(outer, node, "function")
        function.value = e.Lazy(partial(self.context, node))
        body = node.child_by_field_name("body")
        function.returned = [self.later_value(body)]
        scope = self.open("function", outer, node, function)
        scope.body_start = body.start_byte if body else scope.end
        self.read_parameters(function, node, scope)
        self.read_inner(node, scope)

    def _comprehension(self, node: Node, outer: Scope) -> None:
        clauses = [part for part in node.named_children if part.type == "for_in_clause"]
        source = clauses[0].child_by_field_name("right") if clauses else None
        if source is None:
            return
        # The first iterable belongs to the scope outside, and so cuts this one in two.
        before = Scope("block", outer, node.start_byte, source.start_byte, None)
        after = Scope("block", outer, source.end_byte, node.end_byte, None)
        after.names = before.names
        for clause in clauses:
            if target := clause.child_by_field_name("left"):
                items = self.later_value(clause.child_by_field_name("right"))
                value = element(items, self.text(clause.child(0)) == "async")
                for declaration in self.bind(target, value, target, before):
                    declaration.visible_from = 0
        pieces = [part for part in parts(node) if part != clauses[0]]
        self._read_among(pieces[:1], before)
        self._read_among([source], outer)
        self._read_among(pieces[1:], after)
        for test in after.narrowings:
            before.narrowings = [*before.narrowings, test._replace(start=0, end=before.end)]

    def _named(self, node: Node, scope: Scope) -> None:
        holder = next(outer for outer in scope.outwards() if outer.kind != "block")
        if name := node.child_by_field_name("name"):
            for declaration in self.bind(name, self.later_value(node), node, holder):
                holder.names[declaration.name].sort(key=lambda found: found.visible_from)

    def _test(self, call: Node, scope: Scope) -> None:
        arguments = parts(call.child_by_field_name("arguments"))
        if len(arguments) != 2 or arguments[0].type not in ("identifier", "attribute"):
            return
        shown = self.later_type(arguments[1])
        for start, end in self._where_true(call):
            self.narrow(scope, arguments[0], start, end, shown)

    def _where_true(self, test: Node) -> list[tuple[int, int]]:
        spans: list[tuple[int, int]] = []
        holds = True
        while (parent := test.parent) is not None:
            if parent.type == "not_operator":
                holds = not holds
            elif parent.type == "boolean_operator":
                if (self.text(parent.child_by_field_name("operator")) == "and") != holds:
                    return spans
                spans.append((test.end_byte, parent.end_byte))
            elif parent.type != "parenthesized_expression":
                return spans + _guarded(test, parent, holds)
            test = parent
        return spans


def _guarded(condition: Node, holder: Node, holds: bool) -> list[tuple[int, int]]:
    """The code that runs only if `condition` came out as `holds`."""
    block_end = holder.parent.end_byte if holder.parent else holder.end_byte
    match holder.type:
        case "conditional_expression" if len(three := parts(holder)) == 3 and three[1] == condition:
            return [three[0 if holds else 2].byte_range]
        case "assert_statement" | "if_clause" if holds and first_part(holder) == condition:
            return [(holder.end_byte, block_end)]
        case "if_statement" | "elif_clause" | "while_statement":
            body = holder.child_by_field_name("consequence") or holder.child_by_field_name("body")
            if body is None or holds:
                return [body.byte_range] if body else []
            leaves = any(last.type in _JUMPS for last in parts(body)[-1:])
            is_chain = holder.type == "elif_clause"
            return [(body.end_byte, block_end if leaves or is_chain else holder.end_byte)]
    return []
