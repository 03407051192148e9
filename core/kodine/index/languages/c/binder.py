"""Reads the declarations of C and C++."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.c import declarators as parse
from kodine.index.languages.c import is_header
from kodine.index.languages.c.declarators import Declarator, last_name, take_apart
from kodine.index.languages.c.facts import MACROS
from kodine.index.languages.c.lowering import SPECIFIERS, STAR, TAG, Lowering
from kodine.index.languages.c.parsing.text import BODY, MacroUse
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Scope
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.scoped_binder import parent_type
from kodine.index.syntax.unit import SourceUnit

CONSTRUCTOR = "<init>"
CONVERSION = "operator"

_DECLARATIONS = ("declaration", "field_declaration", "function_definition", "type_definition")
_BLOCKS = (
    *("compound_statement", "for_statement", "for_range_loop", "catch_clause"),
    *("if_statement", "while_statement", "switch_statement"),
)
_FIRST_ARGUMENT = re.compile(rb"\(\s*([A-Za-z_]\w*)\s*[,)]")
_DEFINES = re.compile(rb"\b(?:class|struct)\s+\w+[^;(){}=]{0,200}\{")


class DeclarationBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._hidden: list[Node] = []
        """The namespaces that have no name."""
        self._private: set[int] = set()
        self.handlers = {
            "namespace_definition": self._namespace,
            "namespace_alias_definition": self._alias,
            "alias_declaration": self._alias,
            "using_declaration": self._using,
            "friend_declaration": self._friend,
            "lambda_expression": self._lambda,
            "return_statement": self._return,
            **dict.fromkeys(SPECIFIERS, self._class),
            **dict.fromkeys(_DECLARATIONS, self._declaration),
            **dict.fromkeys(_BLOCKS, self._block),
        }

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        node = declaration.node
        if node.type == "preproc_function_def" and (
            taken := node.child_by_field_name("parameters")
        ):
            return node.start_byte, taken.end_byte
        if declaration.scope is None:
            is_short = node.start_point[0] == node.end_point[0] and node.type not in MACROS
            return (node.start_byte, node.end_byte) if is_short else None
        own = inner_node(declaration)
        if declaration.kind in d.CLASS_KINDS:
            own = own if own.type in SPECIFIERS else own.child_by_field_name("type") or own
        body = part_of_type(own, "field_initializer_list") or own.child_by_field_name("body")
        return node.start_byte, body.start_byte if body else node.end_byte

    def _namespace(self, node: Node, scope: Scope) -> None:
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None:
            self._hidden.append(node)
        elif body is not None and not part_of_type(node, "inline"):
            scopes, _ = parse.qualifiers(last := last_name(name))
            for token in (*scopes, last):
                named = self.declare(scope, token, "namespace", node, space=TYPE, traits=d.PUBLIC)
                self.unit.namespaces.append(scope := self.open("module", scope, body, named))
        self.inside(body, scope)

    def _using(self, node: Node, scope: Scope) -> None:
        if (target := first_part(node)) is None or scope.kind == "class":
            return
        if part_of_type(node, "namespace"):
            scope.usings = [*scope.usings, self.text(target).replace("::", ".").lstrip(".")]
        elif target.type in parse.QUALIFIED:
            self.declare_import(scope, last_name(target), node, self.later_value(target))

    def _friend(self, node: Node, scope: Scope) -> None:
        """It declares no member. One that has a body is a function of the namespace."""
        if definition := part_of_type(node, "function_definition"):
            home = next(s for s in scope.outwards() if s.kind == "module")
            declarator = take_apart(definition.child_by_field_name("declarator"))
            self._function(definition, declarator, home, scope)

    def _traits(self, node: Node, scope: Scope) -> int:
        """PRIVATE means internal linkage, and a member that is not PUBLIC is private."""
        words = {self.text(c) for c in node.children if c.type == "storage_class_specifier"}
        traits = d.DECORATED if any("attribute" in c.type for c in node.children) else 0
        if scope.kind == "class":
            is_private = _whole(node).id in self._private
            return traits | (0 if is_private else d.PUBLIC) | (d.STATIC if "static" in words else 0)
        hidden = any(n.start_byte <= node.start_byte < n.end_byte for n in self._hidden)
        traits |= d.PRIVATE if "static" in words or hidden else 0
        is_linked = node.type in ("declaration", "function_definition") and not traits & d.PRIVATE
        is_shared = scope.kind == "module" and (is_linked or is_header(self.unit.path))
        return traits | (d.PUBLIC if is_shared else 0)

    def _declare(
        self, scope: Scope, name: Node, kind: DeclarationKind, node: Node, space: int
    ) -> Declaration:
        token = last_name(name)
        plain = CONVERSION if token.type == "operator_cast" else "".join(self.text(token).split())
        scopes, _ = parse.qualifiers(token)
        owner = self.text(last_name(scopes[-1])) if scopes else scope.owner and scope.owner.name
        if kind == "method" and plain == owner:
            kind = "constructor"
        stored = CONSTRUCTOR if kind == "constructor" and not scopes else plain
        traits = self._traits(node, scope)
        if self.is_placeholder(token):
            kind, scopes = "local", []
        elif self.macro_body_at(token.start_byte):
            traits |= d.DECORATED
        declared = self.declare(
            scope, token, kind, _whole(node), name=stored, space=space, traits=traits
        )
        self.prefer_native(declared)
        declared.name = plain
        if scope is self.unit.scope and _is_renamed_by(scope.names[stored], declared):
            declared.also = e.Computed(partial(_unknown))
        if scopes:
            declared.first, declared.receiver = None, self.later_type(scopes[-1])
            written = [self.text(last_name(part)) for part in scopes]
            outer = [part for part in scope.qualified_name.split(".") if part]
            # A qualifier may repeat the namespace that it stands in.
            outer = outer[: outer.index(written[0])] if written[0] in outer else outer
            declared.receiver_name = ".".join([*outer, *written])
            self.unit.detached.setdefault(plain, []).append(declared)
        return declared

    def prefer_native(self, later: Declaration) -> None:
        """Of a symbol's definitions in several branches, the likeliest stands for them all."""
        first = later.first = later.first and later.first.symbol
        if first is None or self.foreign_depth(first.offset) <= self.foreign_depth(later.offset):
            return
        named = later.parent.names[later.name]
        for other in named:
            other.first = later if first in (other, other.first) else other.first
        later.first = None
        if later.kind != "local" and later.node_type not in MACROS:
            named.insert(0, named.pop())

    def _template_scope(self, generic: Declaration, outer: Scope) -> Scope:
        """The scope of its template parameters, if it has any."""
        node = generic.node
        if node.type != "template_declaration":
            return outer
        scope = self.open("block", outer, node)
        while node is not None and node.type == "template_declaration":
            generic.type_parameters = [
                self.declare(scope, name, "type_parameter", written, space=TYPE | VALUE)
                for written in parts(node.child_by_field_name("parameters"))
                if (name := _template_parameter_name(written))
            ]
            for parameter in generic.type_parameters:
                parameter.alias = self.later_type(
                    parameter.node.child_by_field_name("default_type")
                )
            node = parts(node)[-1]
        return scope

    def _alias(self, node: Node, scope: Scope) -> None:
        if name := node.child_by_field_name("name"):
            alias = self._declare(scope, name, "type", node, TYPE)
            alias.alias = self.later_type(node.child_by_field_name("type") or parts(node)[-1])
            self._template_scope(alias, scope)

    def _class(self, node: Node, outer: Scope, typedef: Node | None = None) -> None:
        """A struct that has no tag goes by the name of its typedef."""
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if body is None:
            return
        kind: DeclarationKind = "enum" if node.type == "enum_specifier" else "class"
        if name is not None:
            owner = self._declare(outer, name, kind, node, TYPE | TAG)
        elif typedef is not None and node.parent is not None:
            owner = self._declare(outer, typedef, kind, node.parent, TYPE)
            self._anonymous[node.id] = owner
        else:
            owner = self.declare_anonymous(outer, node, kind)
        listed = parts(part_of_type(node, "base_class_clause"))
        bases = [base for base in listed if base.type not in ("access_specifier", "virtual")]
        owner.bases = [self.later_type(base) for base in bases]
        owner.base_names = [self.text(last_name(base)) for base in bases]
        scope = self.open("class", self._template_scope(owner, outer), body, owner)
        if kind == "enum":
            self._constants(owner, node, outer, scope)
        else:
            scope.pending = partial(self._members, node, scope)

    def _members(self, specifier: Node, scope: Scope) -> None:
        body, is_private = specifier.child_by_field_name("body"), "class" in specifier.type
        for member in parts(body):
            if member.type == "access_specifier":
                is_private = self.text(member) == "private"
            elif is_private:
                self._private.add(member.id)
        self.inside(body, scope)

    def _constants(self, owner: Declaration, node: Node, outer: Scope, scope: Scope) -> None:
        """Those of a plain enum belong to the scope around it as well."""
        home = scope if part_of_type(node, "class", "struct") else outer
        for constant in parts(node.child_by_field_name("body")):
            name = constant.child_by_field_name("name")
            if name and constant.type == "enumerator" and not self.is_placeholder(name):
                kind: DeclarationKind = "field" if home.kind == "class" else "variable"
                traits = d.PUBLIC | d.STATIC
                declared = self.declare(home, name, kind, constant, space=VALUE, traits=traits)
                declared.type = e.This(owner) if owner.name else None
                scope.names.setdefault(declared.name, [declared])

    def _declaration(self, node: Node, scope: Scope) -> None:
        written = node.child_by_field_name("type")
        declarators = node.children_by_field_name("declarator")
        if (
            written is not None
            and written.type in SPECIFIERS
            and node.type != "function_definition"
        ):
            is_nameless = written.child_by_field_name("name") is None
            if is_nameless and not declarators and written.type != "enum_specifier":
                # The members of a nameless union are members of what holds it.
                self.inside(written.child_by_field_name("body"), scope)
            elif is_nameless and node.type == "type_definition" and not declarators[0].child_count:
                self._class(written, scope, declarators.pop(0))
            else:
                self._class(written, scope)
        is_local = scope.kind in ("function", "block")
        for part in declarators:
            declarator = take_apart(part)
            if node.type == "type_definition" and declarator.name is not None:
                alias = self._declare(scope, declarator.name, "type", node, TYPE)
                alias.alias = e.Lazy(partial(self.declared_type, written, declarator.layers))
            elif declarator.function is None:
                self._variable(node, part, declarator, scope)
            elif not is_local or node.type == "function_definition":
                self._function(node, declarator, scope, scope)
            elif parse.are_arguments(declarator.function):
                self._variable(node, part, declarator._replace(layers=[]), scope)
        rest = [
            *node.children_by_field_name("value"),
            *node.children_by_field_name("default_value"),
        ]
        if node.type == "function_definition" and not any(
            take_apart(p).function for p in declarators
        ):
            rest += node.children_by_field_name("body")
        self.walk(rest, scope, self.handlers)

    def _variable(
        self, node: Node, part: Node, declarator: Declarator, scope: Scope, value: e.Expr = None
    ) -> None:
        name, written = declarator.name, node.child_by_field_name("type")
        kind: DeclarationKind = "parameter" if node.type in parse.PARAMETERS else "local"
        if scope.kind in ("class", "module"):
            kind = "field" if scope.kind == "class" else "variable"
        elif self.text(node.children[0]) == "extern":
            return
        given = part.child_by_field_name("value") or node.child_by_field_name("value")
        value = value or self.later_value(given)
        if name is not None and name.type == "structured_binding_declarator":
            for at, token in enumerate(parts(name)):
                bound = self._declare(scope, token, kind, node, VALUE)
                bound.value = (
                    self.implied(value, ("first", "second")[at], token) if at < 2 else None
                )
        elif name is not None and not name.is_missing:
            variable = self._declare(scope, name, kind, node, VALUE)
            variable.visible_from = name.start_byte if kind in ("local", "parameter") else 0
            if written is not None and _is_inferred(written):
                variable.value = value
            else:
                variable.type = e.Lazy(partial(self.declared_type, written, declarator.layers))
        if part.type == "init_declarator" and given is not None:
            self.walk([given], scope, self.handlers)

    def _function(self, node: Node, declarator: Declarator, home: Scope, outer: Scope) -> None:
        name, listed = declarator.name, declarator.function
        if name is None or listed is None or name.is_missing:
            return
        is_member = home.kind == "class" or name.type in parse.QUALIFIED
        if (use := self.macro_uses.get(node.start_byte)) and use.sequel == BODY:
            self._macro_function(node, use, listed, outer)
            return
        if node.child_by_field_name("type") is None and home.kind in ("function", "block"):
            self.walk(node.children_by_field_name("body"), outer, self.handlers)
            return
        function = self._declare(home, name, "method" if is_member else "function", node, METHOD)
        outer = self._template_scope(function, outer)
        spanned = node if node.type == "function_definition" else listed
        fill = partial(self._signature, function, node, declarator)
        self.open("function", outer, spanned, function, fill).may_define = self.holds(
            _DEFINES, node
        )

    def _macro_function(self, node: Node, use: MacroUse, listed: Node, outer: Scope) -> None:
        """`TEST(Suite, name) { }`, where the first argument may be a class that the body is in."""
        body, arguments = node.child_by_field_name("body"), listed.child_by_field_name("parameters")
        if body is None or arguments is None:
            return
        title = " ".join(self.unit.source.between(use.start, use.end).split())
        function = self.declare(outer, arguments, "function", node, name=title, traits=d.PUBLIC)
        function.this_type = e.Either([])
        if first := _FIRST_ARGUMENT.match(self.code, arguments.start_byte):
            site = e.Site(self.unit, first.start(1), facts={})
            function.this_type = e.Type(self.mention(first[1].decode(), site, TYPE))
        scope = self.open("function", outer, node, function, partial(self._block, body))
        scope.may_define = self.holds(_DEFINES, body)

    def _signature(
        self, function: Declaration, node: Node, declarator: Declarator, scope: Scope
    ) -> None:
        listed, written = declarator.function, node.child_by_field_name("type")
        function.parameters = self.parameters(listed)
        if written is not None and written.type != "placeholder_type_specifier":
            function.type = e.Lazy(partial(self.declared_type, written, declarator.layers[:-1]))
        else:
            function.type = self.later_type(part_of_type(listed, "trailing_return_type"))
            function.returned = []
        self._parameters(parse.parameter_list(listed), scope)
        if node.type in ("function_definition", "lambda_expression"):
            written_apart = ("declaration", "field_initializer_list", "compound_statement")
            rest = [part for part in parts(node) if part.type in (*written_apart, "try_statement")]
            self.walk(rest, scope, self.handlers)

    def _parameters(self, listed: list[Node], scope: Scope) -> None:
        for node in listed:
            if part := node.child_by_field_name("declarator"):
                self._variable(node, part, take_apart(part), scope)

    def _block(self, node: Node, outer: Scope) -> None:
        scope = self.open("block", outer, node, fill=partial(self._statements, node))
        scope.may_define = self.holds(_DEFINES, node)

    def _statements(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        if node.type == "for_range_loop" and (part := field("declarator")):
            first = self.implied_call(self.later_value(field("right")), "begin", node)
            self._variable(node, part, take_apart(part), scope, self.implied(first, STAR, node))
        elif node.type == "catch_clause":
            self._parameters(parse.parameter_list(node), scope)
        self.inside(node, scope)

    def _lambda(self, node: Node, outer: Scope) -> None:
        function = self.declare_anonymous(outer, node, "function")
        scope = self.open("function", outer, node, function)
        scope.may_define = False
        for capture in parts(node.child_by_field_name("captures")):
            if name := capture.child_by_field_name("left"):
                local = self.declare(scope, name, "local", capture, space=VALUE)
                local.value = self.later_value(capture.child_by_field_name("right"))
                local.visible_from = capture.end_byte
        self._signature(function, node, take_apart(node.child_by_field_name("declarator")), scope)

    def _return(self, node: Node, scope: Scope) -> None:
        self.note_return(first_part(node), scope)
        self.inside(node, scope)


def inner_node(declaration: Declaration) -> Node:
    """Without its `template <...>`."""
    node = declaration.node
    while node.type == "template_declaration":
        node = parts(node)[-1]
    return node


def _is_renamed_by(namesakes: list[Declaration], declared: Declaration) -> bool:
    """After `#define open lib_open`, a declaration of `open` may be a use of that macro."""
    return any(
        other.node_type == "preproc_def" and other.offset < declared.offset for other in namesakes
    )


def _is_inferred(written: Node) -> bool:
    return written.type == "placeholder_type_specifier" or written.text == b"__auto_type"


def _unknown(_: object) -> None:
    return None


def _whole(node: Node) -> Node:
    while parent_type(node) == "template_declaration" and node.parent is not None:
        node = node.parent
    return node


def _template_parameter_name(node: Node) -> Node | None:
    if node.type == "template_template_parameter_declaration":
        node = parts(node)[-1]
    if node.type in parse.PARAMETERS:
        return take_apart(node.child_by_field_name("declarator")).name
    is_optional = node.type.startswith("optional")
    return (
        node.child_by_field_name("name") if is_optional else part_of_type(node, "type_identifier")
    )
