"""Reads PHP's variables. Each assignment declares one anew, in the scope of its function."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.php import inference
from kodine.index.languages.php.blade import is_blade
from kodine.index.languages.php.inference import array_of, computed
from kodine.index.languages.php.namespaces import TOP_LEVEL, VARIABLE, symbol_path
from kodine.index.languages.php.narrowing import BLOCKS, Narrowing, block_end, leaves
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Handler, first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.syntax_facts import syntax_fact
from kodine.index.syntax.unit import SourceUnit

ASSIGNMENTS = (
    *("assignment_expression", "reference_assignment_expression"),
    "augmented_assignment_expression",
)
_BRANCHES = (
    *("if_statement", "else_if_clause", "conditional_expression", "binary_expression"),
    "match_conditional_expression",
)
_CONDITIONAL_FIELDS = ("body", "alternative", "return_expression")
_HOLDS_CODE = re.compile(rb"\$|\b(?:function|fn|class)\b", re.IGNORECASE)
_PUSHES = ("array_push", "array_unshift")


@syntax_fact((), kinds=("function",))
def captured_names(function: Declaration) -> tuple[str, ...]:
    """The variables that a closure takes from the function around it with `use`."""
    if function.node_type != "anonymous_function":
        return ()
    listed = parts(part_of_type(function.node, "anonymous_function_use_clause"))
    return tuple(function.unit.source.text(variable).lstrip("&$ ") for variable in listed)


@syntax_fact(False, kinds=("local", "variable"))
def ends_in_exit(assignment: Declaration) -> bool:
    """Whether its block ends by leaving the function, so that no later code sees the value."""
    statement = assignment.node.parent
    block = statement and statement.type == "expression_statement" and statement.parent
    if not (block and leaves(block)):
        return False
    # A `catch` or a `finally` around it still runs.
    around = block.parent
    while around is not None and around.type != "try_statement":
        around = around.parent
    return around is None


def captures(scope: Scope, name: str) -> bool:
    """Whether a variable of this scope is also that of the scope around it."""
    if scope.kind != "function" or scope.owner is None:
        return scope.kind != "class"
    return scope.owner.node_type == "arrow_function" or name in captured_names(scope.owner)


class Variables(Narrowing):
    """The part of the binder that reads the statements of a body."""

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.handlers: dict[str, Handler] = {
            "variable_name": self._mention,
            "scoped_property_access_expression": self._static_property,
            "array_creation_expression": self._array_items,
            "expression_statement": self._statement,
            "foreach_statement": self._foreach,
            "catch_clause": self._catch,
            "global_declaration": self._globals,
            "static_variable_declaration": self._static,
            "comment": self._type_comment,
            **dict.fromkeys(("while_statement", "for_statement", "do_statement"), self._loop),
            **dict.fromkeys(ASSIGNMENTS, self._assignment),
            **dict.fromkeys(_BRANCHES, self._branch),
        }

    def inside(self, node: Node | None, scope: Scope) -> None:
        self.walk(node.named_children if node else (), scope, self.handlers)

    def assign(
        self, variable: Node, whole: Node, scope: Scope, value: e.Expr
    ) -> Declaration | None:
        """Declares what `whole` puts into a variable. It does not yet hide the earlier values."""
        name = first_part(variable)
        if name is None or (text := self.text(name)) == "this":
            return None
        home = next(outer for outer in scope.outwards() if outer.kind != "block")
        earlier = next(self._declarations(text, home), None)
        if earlier is not None and earlier.kind == "import":
            return None
        is_global = home.kind == "module"
        is_listed = is_global and whole.type in ASSIGNMENTS and not is_blade(self.unit.path)
        kind: DeclarationKind = "variable" if is_listed and not earlier else "local"
        space = VARIABLE | TOP_LEVEL if is_global else VARIABLE
        declared = self.declare(home, name, kind, whole, space=space)
        declared.first, declared.value = earlier and earlier.symbol, value
        declared.traits = d.PUBLIC if kind == "variable" else 0
        declared.visible_from, declared.certain_until = whole.end_byte, 0
        return declared

    def wrapped(self, target: Node, value: e.Expr) -> tuple[Node, e.Expr]:
        """For `$a['k'][] = value`, the `$a` and an array that holds the value so."""
        while target.type == "subscript_expression" and (pieces := parts(target)):
            key = self.literal_key(pieces[1]) if pieces[1:] else None
            value = array_of(value) if key is None else computed(inference.shape, [key], [value])
            target = pieces[0]
        return target, value

    def _declarations(self, name: str, home: Scope) -> Iterator[Declaration]:
        for scope in home.outwards():
            if scope.kind != "class":
                yield from (found for found in scope.names.get(name, ()) if found.space & VARIABLE)
            if not captures(scope, name):
                return

    def _mention(self, node: Node, scope: Scope) -> None:
        """A variable that nothing assigns is set by reference, as `$found` is by `preg_match`."""
        name = self.text(node)[1:]
        if name == "this" or next(self._declarations(name, scope), None) is not None:
            return
        if scope.nearest("function") and (declared := self.assign(node, node, scope, None)):
            declared.visible_from = node.start_byte

    def _static_property(self, node: Node, scope: Scope) -> None:
        name = node.child_by_field_name("name")
        is_plain = name is not None and name.type == "variable_name"
        self.walk(parts(node)[: -1 if is_plain else None], scope, self.handlers)

    def _array_items(self, node: Node, scope: Scope) -> None:
        """Whole files of plain data are common, and need no walk."""
        if self.holds(_HOLDS_CODE, node):
            self.inside(node, scope)

    def _branch(self, node: Node, scope: Scope) -> None:
        # A long chain of `.` leans to the left, and must not take a call for each link.
        waiting = []
        while node.type == "binary_expression" and (left := node.child_by_field_name("left")):
            waiting.append(node)
            node = left
        if not waiting:
            self.read_tests(node, scope)
            self.inside(node, scope)
            return
        self.walk([node], scope, self.handlers)
        for operation in reversed(waiting):
            self.read_tests(operation, scope)
            self.walk(operation.named_children[1:], scope, self.handlers)

    def _statement(self, node: Node, scope: Scope) -> None:
        self.inside(node, scope)
        call = first_part(node)
        if call is None or "call" not in call.type:
            return
        self.read_assertion(node, scope)
        if self.text(call.child_by_field_name("function")) in _PUSHES:
            given = [first_part(part) for part in parts(call.child_by_field_name("arguments"))]
            target = given[0] if given else None
            if target is not None and target.type == "variable_name":
                items = e.Either([self.later_operand(item) for item in given[1:]])
                self._bind(target, call, scope, array_of(items), certain_until=0)

    def _assignment(self, node: Node, scope: Scope) -> None:
        target, given = node.child_by_field_name("left"), node.child_by_field_name("right")
        if target is None or given is None:
            return self.inside(node, scope)
        operator = self.text(node.child_by_field_name("operator"))
        if operator not in ("", "??=", "+="):
            return self.inside(node, scope)
        value, holder = self.later_operand(given), node.parent
        statement = holder if holder and holder.type == "expression_statement" else None
        # An operator's assignment keeps what was there, unless that was null.
        until = 0 if operator else self._certain_until(node)
        self._bind(target, node, scope, value, until, statement)
        return self.walk([given], scope, self.handlers)

    def _bind(
        self,
        target: Node,
        whole: Node,
        scope: Scope,
        value: e.Expr,
        certain_until: int,
        documented: Node | None = None,
    ) -> None:
        """Assigns to a variable, to an item of one, or to each target of a list."""
        if target.type == "by_ref":
            target = first_part(target) or target
        if target.type == "list_literal":
            for key, item in self._list_items(target):
                part = computed(inference.indexed, value, key)
                self._bind(item, whole, scope, part, certain_until, documented)
            return
        variable, value = self.wrapped(target, value)
        if variable.type == "variable_name" and variable.start_byte not in self.unit.declared:
            is_whole = variable == target
            tag = documented and is_whole and self.tag_of(documented, "var", self.text(target)[1:])
            if tag and (tag.word or whole.type in ASSIGNMENTS):
                value = e.First([self.later_doc_type(tag.type, whole.start_byte), value])
            if declared := self.assign(variable, whole, scope, value):
                declared.certain_until = certain_until if is_whole else 0
        self.walk([target], scope, self.handlers)

    def _list_items(self, targets: Node) -> Iterator[tuple[str | None, Node]]:
        place, key = 0, None
        for child in targets.children:
            following = child.next_sibling
            if child.type == ",":
                place, key = place + 1, None
            elif following is not None and following.type == "=>":
                key = child
            elif child.is_named and not child.is_extra:
                yield self.literal_key(key) if key else str(place), child

    def _certain_until(self, node: Node) -> int:
        """The end of the code that cannot run unless this expression has."""
        while (parent := node.parent) is not None:
            if parent.type in (*BLOCKS, "else_if_clause"):
                return parent.end_byte
            field = parent.child_by_field_name
            is_second = parent.type == "binary_expression" and node == field("right")
            if is_second or any(node == field(name) for name in _CONDITIONAL_FIELDS):
                break
            node = parent
        return node.end_byte

    def _loop(self, node: Node, outer: Scope) -> None:
        """A loop has a scope only to show that its later assignments reach its earlier uses."""
        scope = self.open("block", outer, node)
        if node.type == "while_statement":
            self.read_tests(node, scope)
        self.inside(node, scope)

    def _foreach(self, node: Node, outer: Scope) -> None:
        if len(pieces := parts(node)) < 2:
            return
        source, target = pieces[:2]
        self.walk([source], outer, self.handlers)
        scope = self.open("block", outer, node)
        scope.start = source.end_byte
        taken = partial(computed, inference.iterated, self.later_operand(source))
        if target.type == "pair" and len(pair := parts(target)) == 2:
            self._bind(pair[0], pair[0], scope, taken(True), node.end_byte, node)
            target = pair[1]
        self._bind(target, target, scope, taken(False), node.end_byte, node)
        body = [child for child in node.named_children if child.start_byte >= target.end_byte]
        self.walk(body, scope, self.handlers)

    def _catch(self, node: Node, scope: Scope) -> None:
        if variable := node.child_by_field_name("name"):
            caught = self.later_type(node.child_by_field_name("type"))
            self._bind(variable, variable, scope, caught, node.end_byte)
        self.inside(node.child_by_field_name("body"), scope)

    def _static(self, node: Node, scope: Scope) -> None:
        """It keeps its value between calls, so its first one says little."""
        if variable := node.child_by_field_name("name"):
            self._bind(variable, node, scope, None, 0)

    def _globals(self, node: Node, scope: Scope) -> None:
        home = next(outer for outer in scope.outwards() if outer.kind != "block")
        for name in (first_part(part) for part in parts(node) if part.type == "variable_name"):
            if name is not None and home.kind == "function":
                meant = e.Import(symbol_path("global", self.text(name)), self.unit)
                self.declare_import(home, name, node, meant).space = VARIABLE

    def _type_comment(self, comment: Node, scope: Scope) -> None:
        """`@var T $x` holds until the next assignment, which reads the comment for itself."""
        for tag in reversed(self.tags(comment)):
            if tag.name == "var" and tag.word and tag.type and scope.kind != "class":
                to = self.later_doc_type(tag.type, comment.start_byte)
                known = d.Narrowing(tag.word.text, comment.end_byte, block_end(comment), to)
                scope.narrowings = [*scope.narrowings, known]
