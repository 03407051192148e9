"""Reads what the components of Vue and Svelte share: scripts, template variables and tags."""

from __future__ import annotations

from abc import abstractmethod
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING

from tree_sitter import Node

from kodine.index.languages.components.markup import Markup, Piece, Scanner, Span
from kodine.index.languages.components.program import NAME_KINDS, Program
from kodine.index.languages.typescript.module_binder import ModuleBinder
from kodine.index.languages.typescript.types.operators import Narrowed, awaited, element
from kodine.index.resolver.mutation import unseen_write
from kodine.index.resolver.values import External, Instance, Value
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.unit import SourceUnit

if TYPE_CHECKING:
    from kodine.index.resolver.resolver import Resolver


class ComponentBinder(ModuleBinder):
    """The file's module stands for the component, and is its default export.

    As a value it is a function, which takes the props and gives what a parent can use of it.
    """

    scanner: type[Scanner]
    has_entities = False
    """The template may write `&&` as `&amp;&amp;`."""
    props_are_members = False
    """No prop is a variable, as Svelte's `export let` is."""

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.markup = self.scanner(unit.source.data).run()
        self.is_untyped = not self.markup.is_typed
        pieces = self.markup.pieces
        self.pieces = {piece.start: piece for piece in pieces if piece.end > piece.start}
        self.scripts = [piece for piece in pieces if piece.kind in ("script", "generics")]
        self.template_scopes: list[Scope] = []
        self.component = Declaration("", "function", unit, unit.scope, unit.root, unit.root)
        self.meanings: dict[e.Expr, e.Expr] = {}
        """For a value such as a store's content, what the name that gives it refers to."""
        self._hidden_in: dict[Declaration, Span] = {}
        self._made_classes = 0
        self._plain_function = self.handlers["function_expression"]
        self.handlers["function_expression"] = self._function_or_pattern

    @classmethod
    def program(cls, source: bytes, markup: Markup | None = None) -> Program:
        return Program(source, markup or cls.scanner(source).run(), has_entities=cls.has_entities)

    @abstractmethod
    def read_component(self) -> tuple[e.Expr, e.Expr]:
        """Reads what the scripts declare for the framework. Returns the props and the instance."""

    @abstractmethod
    def variable(self, name: str, offset: int) -> e.Expr:
        """What a name in the template refers to."""

    @abstractmethod
    def component_of(self, tag: Piece) -> e.Expr:
        """What a tag refers to."""

    def read(self) -> None:
        unit, exports = self.unit, self._exports()
        super().read()
        self._read_branches()
        self._settle_constants()
        props, self.component.type = self.read_component()
        self.component.parameters = [Parameter("props", props)]
        unit.module.value = e.Declared(self.component)
        exports.names.setdefault("default", [unit.module])
        unit.has_error |= bool(self.markup.faults or self.broken_pieces())

    def inside(self, node: Node | None, scope: Scope) -> None:
        """The template is read as a function's body, so that the file's summary leaves it out."""
        if node != self.unit.root or scope is not self.unit.scope:
            super().inside(node, scope)
            return
        for is_template, run in groupby(parts(node), self._is_template_statement):
            nodes, inner = list(run), scope
            if is_template:
                inner = Scope("function", scope, nodes[0].start_byte, nodes[-1].end_byte, None)
                self.template_scopes.append(inner)
            self.walk(nodes, inner, self.handlers)

    def broken_pieces(self) -> list[Piece]:
        """The pieces of the template that were left out of the tree for their syntax errors."""
        code = (piece for piece in self.pieces.values() if piece.kind not in ("script", "unread"))
        if all(self._is_in_tree(piece) for piece in code):
            return []
        return list(self.program(self.unit.source.data, self.markup).broken_pieces())

    def is_in_script(self, offset: int) -> bool:
        return any(script.start <= offset <= script.end for script in self.scripts)

    def name_piece(self, node: Node) -> Piece | None:
        """The tag, attribute or directive whose name this node is."""
        piece = self.pieces.get(node.start_byte)
        is_name = piece is not None and piece.kind in NAME_KINDS and piece.end == node.end_byte
        return piece if is_name else None

    def node_of(self, piece: Piece) -> Node | None:
        """The expression that a piece holds."""
        node = self.unit.root.named_descendant_for_byte_range(piece.start, piece.end)
        if node is None or node.byte_range != (piece.start, piece.end):
            return None
        is_added = node.type == "array" and node.children[0].end_byte == piece.start
        return first_part(node) if is_added else node

    def bound(self, name: str, offset: int) -> e.Name | None:
        """The name, if the template itself declares it for that place."""
        for scope in self.unit.scope_at(offset).outwards():
            if scope.parent is None or scope in self.template_scopes:
                break
            if scope.kind == "class" or name not in scope.names:
                continue
            declared = scope.names[name][0]
            start, end = self._hidden_in.get(declared, (0, 0))
            if not start <= offset < end or declared.spans(offset):
                return e.Name(name, self.unit, offset, e.VALUE)
            offset = scope.start - 1
        return None

    def top_level(self, name: str) -> e.Name:
        """A name of the scripts, whatever the template declares."""
        return e.Name(name, self.unit, self.unit.scope.end - 1, e.VALUE)

    def standing_for(self, name: e.Expr, value: e.Expr) -> e.Expr:
        """A value that is not simply that of the declaration which its name refers to."""
        if value is not name:
            self.meanings[value] = name
        return value

    def narrowed(self, name: Node, value: e.Expr) -> e.Expr:
        """The value of a name in the template, after the conditions around it."""
        offset, text = name.start_byte, self.text(name)
        tests = [
            test.type
            for scope in self.unit.scope_at(offset).outwards()
            for test in scope.narrowings
            if test.name == text and test.start <= offset < test.end
        ]
        return Narrowed(value, tests) if tests else value

    def make_class(self) -> tuple[Declaration, Scope]:
        """A class that no text declares. It is placed at the end of the file."""
        unit = self.unit
        made = Declaration("", "class", unit, unit.scope, unit.root, unit.root)
        # A summary tells nameless classes apart by their offsets.
        self._made_classes += 1
        made.offset = made.start = made.end = unit.scope.end + self._made_classes
        made.scope = Scope("class", unit.scope, made.start, made.end, made)
        return made, made.scope

    def forward(self, scope: Scope, name: str, target: e.Expr) -> None:
        """Lets a name in a scope stand for another symbol, with no declaration of its own."""
        root = self.unit.root
        scope.names[name] = [Declaration(name, "import", self.unit, scope, root, root)]
        scope.names[name][0].value = target

    def props_of(self, tag: Piece) -> e.Expr:
        return e.Expected(e.Call(self.component_of(tag), is_incomplete=True), 0)

    def prop(self, tag: Piece, name: str) -> e.Expr:
        """What an attribute of a component's tag refers to."""
        component, props = self.component_of(tag), self.props_of(tag)
        holder = partial(_holder_of_prop, component, props, name, self.props_are_members)
        return e.Member(e.Computed(holder), name, e.VALUE)

    def use(self, node: Node) -> e.Use | None:
        if (piece := self.name_piece(node)) is not None:
            return self.use_of_piece(piece)
        if (use := super().use(node)) is not None and use.expression in self.meanings:
            use.expression = self.meanings[use.expression]
        return use

    def use_of_piece(self, piece: Piece) -> e.Use | None:
        if piece.kind in ("tag", "end_tag"):
            component = self.component_of(piece)
            call = e.Call(component, is_incomplete=True) if piece.kind == "tag" else None
            return e.Use(component, call)
        prop = self.prop(piece.tag, piece.key) if piece.tag else None
        if piece.kind == "attribute":
            return e.Use(prop)
        variable = self.variable(piece.key, piece.start)
        return e.Use(e.Either([variable, prop]) if prop else variable)

    def is_shorthand(self, name: Node) -> bool:
        piece = self.pieces.get(name.start_byte)
        return (piece is not None and piece.whole is not None) or super().is_shorthand(name)

    def context(self, node: Node) -> e.Expr:
        piece = self.pieces.get(node.start_byte)
        if piece is None or piece.kind != "expression" or piece.end != node.end_byte:
            return super().context(node)
        if piece.tag is None:
            return None
        return self.prop(piece.tag, piece.key) if piece.key else self.props_of(piece.tag)

    def _settle_constants(self) -> None:
        """Markup such as `:rows="rows"` or `@click="open = true"` only looks like a new value."""
        for variable in (found for named in self.unit.scope.names.values() for found in named):
            is_constant = self.unit.source.data.startswith(b"const", variable.start)
            if is_constant and variable.type is None and unseen_write(variable) == "assigned":
                variable.type = variable.value

    def _read_branches(self) -> None:
        for span, tests in self.markup.branches:
            around = (s for s in self.template_scopes if s.start <= span[1] and span[0] < s.end)
            scope = next(around, self.unit.scope)
            for piece, outcome in tests:
                if (test := self.node_of(piece)) is not None:
                    self._tests(test, outcome, span, scope)

    def _is_in_tree(self, piece: Piece) -> bool:
        token = self.unit.root.descendant_for_byte_range(piece.start, piece.start + 1)
        return token is not None and not token.child_count

    def _is_template_statement(self, node: Node) -> bool:
        """The scripts can use a snippet at the top of the template, so it counts as theirs."""
        return not self.is_in_script(node.start_byte) and node.type != "function_declaration"

    def _function_or_pattern(self, node: Node, scope: Scope) -> object:
        piece = self.pieces.get(node.start_byte)
        if piece is None or piece.kind not in ("pattern", "generics"):
            return self._plain_function(node, scope)
        if piece.kind == "generics":
            self.type_parameters(self.component, node, scope)
            return None
        value: e.Expr = e.Lazy(partial(self._taken_by, piece)) if piece.source else None
        for parameter in parts(node.child_by_field_name("parameters")):
            field = parameter.child_by_field_name
            self.inside(parameter, scope)
            pattern = field("pattern") or parameter
            for declared in self.bind(pattern, value, parameter, scope, "parameter", field("type")):
                self._hidden_in[declared] = piece.hidden_in
                declared.type = declared.type or declared.value
            value = None
        return None

    def _taken_by(self, pattern: Piece) -> e.Expr:
        source = self.value(self.node_of(pattern.source)) if pattern.source else None
        return element(source) if pattern.takes == "item" else awaited(source)


def _holder_of_prop(
    component: e.Expr, props: e.Expr, name: str, has_members: bool, resolver: Resolver
) -> Value:
    """The props of a component, or else a value that says how much its attribute is in doubt."""
    resolution = resolver.names.resolution(component)
    if resolution.found and not resolution.is_guess:
        if all(found.unit.is_installed for found in resolution.declarations):
            return External(name, is_standard=True)
        value = resolver.evaluate(props)
        if resolver.names.member(value, name, e.VALUE).found:
            return value
    if not has_members:
        return None
    # What a closed class lacks may be any class's member, but no variable or function.
    closed = resolver.names.library_class("Boolean")
    return Instance(closed) if closed else None
