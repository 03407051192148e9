"""Reads what Rust's function bodies declare: the names that patterns bind, and closures."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.rust import inference
from kodine.index.languages.rust.impls import FIELD
from kodine.index.languages.rust.inference import computed
from kodine.index.languages.rust.uses import Uses
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Parameter, Scope
from kodine.index.syntax.expressions import VALUE
from kodine.index.syntax.unit import SourceUnit

DEFINES = re.compile(
    rb"\b(?:fn|struct|enum|union|trait|impl|mod|const|static|type|use|macro_rules)\b"
)
_WRAPPING_PATTERNS = (
    *("ref_pattern", "mut_pattern", "reference_pattern", "captured_pattern", "or_pattern"),
)
_EMPTY_LIST = re.compile(rb"(?:Vec|VecDeque)::(?:new|with_capacity)\(|vec!\[\]")


class Bodies(Uses):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers: dict[str, Handler] = {
            "let_declaration": self._let,
            "let_condition": self._let,
            "closure_expression": self._closure,
            "if_expression": self._if,
            **dict.fromkeys(
                ("block", "while_expression", "for_expression", "match_arm"), self.block
            ),
        }

    def inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self.handlers)

    def block(self, node: Node, outer: Scope) -> None:
        scope = self.open("block", outer, node, fill=partial(self._statements, node))
        scope.may_define = self.holds(DEFINES, node)

    def bind(
        self,
        pattern: Node | None,
        subject: e.Expr,
        scope: Scope,
        start: int,
        kind: DeclarationKind = "local",
    ) -> None:
        """Declares a pattern's names, which can be used from `start` on."""
        if pattern is None:
            return
        pieces = parts(pattern)
        inner: list[tuple[Node | None, e.Expr]] = []
        match pattern.type:
            case "identifier" | "shorthand_field_identifier":
                self._binding(pattern, subject, scope, start, kind)
            case "tuple_pattern" if len(pieces) == 1 and not part_of_type(pattern, ","):
                inner = [(pieces[0], subject)]
            case "tuple_pattern":
                inner = [(piece, e.Item(subject, at)) for at, piece in _places(pattern)]
            case "tuple_struct_pattern":
                holder = computed(inference.matched, self.later_type(pieces[0]), subject)
                inner = [(p, e.Member(holder, str(at), FIELD)) for at, p in _places(pattern)]
            case "struct_pattern":
                holder = computed(inference.matched, self.later_type(pieces[0]), subject)
                for entry in pieces[1:]:
                    name = entry.child_by_field_name("name")
                    field = e.Member(holder, self.text(name), FIELD)
                    inner.append((entry.child_by_field_name("pattern") or name, field))
            case "slice_pattern":
                element = computed(inference.item, subject)
                inner = [(p, subject if p.type == "captured_pattern" else element) for p in pieces]
            case "match_pattern":
                inner = [(p, subject) for p in pieces[:1] if p.start_byte == pattern.start_byte]
            case wrapper if wrapper in _WRAPPING_PATTERNS:
                inner = [(piece, subject) for piece in pieces]
        for piece, value in inner:
            self.bind(piece, value, scope, start, kind)

    def _binding(
        self, name: Node, value: e.Expr, scope: Scope, start: int, kind: DeclarationKind
    ) -> None:
        # By a convention that the compiler warns about, this is a constant or a variant.
        if self.text(name)[:1].isupper():
            return
        local = self.declare(scope, name, kind, name, space=VALUE)
        local.value, local.visible_from = value, start
        # Each side of `A(x) | B(x)` binds the one variable.
        local.first = next(
            (d for d in scope.names[local.name][:-1] if d.visible_from == start), None
        )
        if name.type == "shorthand_field_identifier":
            local.also = value

    def _statements(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        if node.type == "for_expression" and (source := field("value")):
            element = computed(inference.item, self.later_value(source))
            self.bind(field("pattern"), element, scope, source.end_byte)
        elif node.type == "match_arm" and (whole := node.parent and node.parent.parent):
            subject = self.later_value(whole.child_by_field_name("value"))
            self.bind(field("pattern"), subject, scope, node.start_byte)
        self.inside(node, scope)

    def _if(self, node: Node, outer: Scope) -> None:
        """What the condition binds is gone by the `else`."""
        otherwise = node.child_by_field_name("alternative")
        scope = self.open("block", outer, node)
        if otherwise is not None:
            scope.end = otherwise.start_byte
            self.inside(otherwise, outer)
        self.walk([part for part in parts(node) if part != otherwise], scope, self.handlers)

    def _let(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        given, written = field("value"), field("type")
        value: e.Expr = e.Lazy(partial(self._filled_later, node)) if given else None
        if written is not None:
            is_partial = re.search(r"\b_\b", self.text(written))
            value = (
                computed(inference.best_known, [self.later_type(written), value])
                if is_partial
                else self.later_type(written)
            )
        self.bind(field("pattern"), value, scope, node.end_byte)
        self.inside(node, scope)

    def _filled_later(self, let: Node) -> e.Expr:
        """An empty list gets its type from the first `push`."""
        given, data = let.child_by_field_name("value"), self.unit.source.data
        if given and let.parent and _EMPTY_LIST.match(data, given.start_byte):
            name = re.escape(self.text(let.child_by_field_name("pattern")).encode())
            pushes = re.compile(rb"(?<![\w.])%s\.(?:push|push_back|(extend))\(" % name)
            if push := pushes.search(data, let.end_byte, let.parent.end_byte):
                bracket = let.parent.descendant_for_byte_range(push.end() - 1, push.end())
                element = self.later_value(first_part(bracket and bracket.parent))
                return e.Builtin("Vec", [computed(inference.item, element) if push[1] else element])
        return self.value(given)

    def _closure(self, node: Node, outer: Scope) -> None:
        field = node.child_by_field_name
        function = self.declare_anonymous(outer, node, "function")
        function.value = e.Lazy(partial(self._wanted, node))
        function.type = self.later_type(field("return_type"))
        function.returned = [self.later_value(field("body"))]
        scope = self.open("function", outer, node, function)
        for at, taken in _places(field("parameters")):
            value: e.Expr = e.SignaturePart(function.value, at)
            pattern = taken.child_by_field_name("pattern") if taken.type == "parameter" else taken
            if taken.type == "parameter":
                value = computed(
                    inference.best_known,
                    [self.later_type(taken.child_by_field_name("type")), value],
                )
            self.bind(pattern, value, scope, node.start_byte, "parameter")
            function.parameters = [*function.parameters, Parameter("", None)]
        self.inside(node, scope)

    def _wanted(self, closure: Node) -> e.Expr:
        parent = closure.parent
        if parent is not None and parent.type == "reference_expression":
            return self._wanted(parent)
        if parent is not None and parent.type == "arguments" and (call := self.call(parent.parent)):
            return e.Expected(call, parts(parent).index(closure))
        return self.type(parent and parent.child_by_field_name("type"))


def _places(listed: Node | None) -> list[tuple[int, Node]]:
    """The patterns of a list with their positions. Those after `..` count from the end."""
    if listed is None:
        return []
    children = listed.children[1:] if listed.type == "tuple_struct_pattern" else listed.children
    pieces = [c for c in children if (c.is_named or c.type == "_") and not c.is_extra]
    gap = next((at for at, p in enumerate(pieces) if p.type == "remaining_field_pattern"), None)
    return [
        (at - len(pieces) if gap is not None and at > gap else at, p) for at, p in enumerate(pieces)
    ]
