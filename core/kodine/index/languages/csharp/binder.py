"""Reads C#'s declarations."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.csharp.lowering import INDEXER, LAMBDAS, Lowering
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.expressions import METHOD, TYPE, VALUE
from kodine.index.syntax.scoped_binder import is_field, parent_type
from kodine.index.syntax.unit import SourceUnit

CONSTRUCTOR = "<init>"
CONVERSION = "operator"
METHODS = (
    *("method_declaration", "constructor_declaration", "destructor_declaration"),
    *("operator_declaration", "conversion_operator_declaration", "indexer_declaration"),
    "local_function_statement",
)
PROPERTIES = ("property_declaration", "event_declaration")

_CLASSES: dict[str, DeclarationKind] = {
    **dict.fromkeys(("class_declaration", "struct_declaration", "record_declaration"), "class"),
    "interface_declaration": "interface",
    "enum_declaration": "enum",
}
_BLOCKS = (
    *("block", "switch_body", "switch_expression_arm", "catch_clause", "query_expression"),
    *("for_statement", "foreach_statement", "using_statement", "fixed_statement"),
)
_SINGLE_VARIABLES = (
    *("declaration_expression", "declaration_pattern", "recursive_pattern", "var_pattern"),
    *("catch_declaration", "parenthesized_variable_designation", "from_clause"),
)
_MODIFIERS = {
    **dict.fromkeys(("static", "const"), d.STATIC),
    **dict.fromkeys(("public", "protected", "extern"), d.PUBLIC),
    "abstract": d.ABSTRACT,
}
_XML_TAG = re.compile(r"""<\w+ (?:cref|name|langword)="([^"]*)"\s*/>|</?\w+[^>]*>""")
_SUMMARY = re.compile(r"<summary>(.*?)</summary>", re.DOTALL)


def modifiers(node: Node) -> set[str]:
    return {(child.text or b"").decode() for child in node.children if child.type == "modifier"}


def has_code(prop: Node) -> bool:
    accessors = parts(prop.child_by_field_name("accessors"))
    return not accessors or any(a.child_by_field_name("body") for a in accessors)


class CSharpBinder(Lowering):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self.global_usings: list[str] = []
        self.handlers = {
            "using_directive": self._using,
            "namespace_declaration": self._namespace,
            "file_scoped_namespace_declaration": self._namespace,
            "delegate_declaration": self._delegate,
            "enum_member_declaration": self._constant,
            "variable_declaration": self._variables,
            "return_statement": self._return,
            **dict.fromkeys(_CLASSES, self._class),
            **dict.fromkeys(METHODS, self._method),
            **dict.fromkeys(PROPERTIES, self._property),
            **dict.fromkeys(LAMBDAS, self._lambda),
            **dict.fromkeys(_BLOCKS, self._block),
            **dict.fromkeys(_SINGLE_VARIABLES, self._single_variable),
        }

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        node = declaration.node
        if declaration.kind == "field" and node.type not in PROPERTIES:
            return None
        start = next((c for c in node.children if c.type != "attribute_list"), node).start_byte
        if declaration.kind == "namespace":
            return start, declaration.token.end_byte
        ends = ("block", "arrow_expression_clause", "accessor_list", "constructor_initializer")
        body = node.child_by_field_name("body") or part_of_type(node, *ends)
        return start, body.start_byte if body else node.end_byte

    def documentation(self, declaration: Declaration) -> str:
        text = super().documentation(declaration)
        return _XML_TAG.sub(r"\1", summary[1] if (summary := _SUMMARY.search(text)) else text)

    def _using(self, node: Node, scope: Scope) -> None:
        if not parts(node):
            return
        target, alias = parts(node)[-1], node.child_by_field_name("name")
        if alias is not None:
            original = self.text(target).partition("<")[0].rpartition(".")[2]
            self.declare_import(scope, alias, node, self.later_value(target), original).space = TYPE
        elif part_of_type(node, "static"):
            scope.wildcards = [*scope.wildcards, self.later_value(target)]
        else:
            namespace = self.text(target).removeprefix("global::")
            scope.usings = [*scope.usings, namespace]
            if part_of_type(node, "global"):
                self.global_usings.append(namespace)

    def _namespace(self, node: Node, outer: Scope) -> None:
        if (name := node.child_by_field_name("name")) is None:
            return
        token = name.child_by_field_name("name") or name
        namespace = self.declare(outer, token, "namespace", node, space=TYPE, traits=d.PUBLIC)
        if qualifier := self.text(name.child_by_field_name("qualifier")):
            namespace.receiver_name = f"{outer.qualified_name}.{qualifier}".lstrip(".")
        scope = self.open("module", outer, node, namespace)
        scope.start = name.end_byte
        self.unit.namespaces.append(scope)
        self.inside(node, scope)

    def _traits(self, node: Node, scope: Scope) -> int:
        words = modifiers(node)
        traits = d.DECORATED if part_of_type(node, "attribute_list") else 0
        for word in words:
            traits |= _MODIFIERS.get(word, 0)
        in_interface = scope.owner is not None and scope.owner.kind == "interface"
        return traits | (d.PUBLIC if in_interface and "private" not in words else 0)

    def _class(self, node: Node, outer: Scope) -> None:
        if (name := node.child_by_field_name("name")) is None:
            return
        traits = self._traits(node, outer)
        owner = self.declare(outer, name, _CLASSES[node.type], node, space=TYPE, traits=traits)
        listed = part_of_type(node, "base_list") if owner.kind != "enum" else None
        bases = [base for base in parts(listed) if base.type != "argument_list"]
        owner.bases = [self.later_type(base) for base in bases]
        owner.base_names = [re.split(r"[<(]", self.text(base))[0] for base in bases]
        if owner.kind == "enum":
            owner.bases = [e.Builtin("Enum")]
        scope = self.open("class", outer, node, owner, partial(self._members, owner))
        body = node.child_by_field_name("body")
        scope.start, scope.body_start = name.end_byte, body.start_byte if body else node.end_byte

    def _members(self, owner: Declaration, scope: Scope) -> None:
        node = owner.node
        self._type_parameters(owner, scope)
        if (listed := part_of_type(node, "parameter_list")) is not None:
            made = self.declare(
                scope, listed, "constructor", listed, name=CONSTRUCTOR, traits=d.UNLISTED
            )
            made.name = owner.name
            own = self.open("function", scope, listed, made)
            if node.type == "record_declaration":
                self._parameters(made, listed, scope, "field")
            else:
                self._parameters(made, listed, own)
        self.inside(part_of_type(node, "base_list"), scope)
        self.inside(node.child_by_field_name("body"), scope)

    def _type_parameters(self, generic: Declaration, scope: Scope) -> None:
        clauses = [c for c in generic.node.children if c.type.endswith("constraints_clause")]
        for written in parts(part_of_type(generic.node, "type_parameter_list")):
            if name := written.child_by_field_name("name"):
                parameter = self.declare(scope, name, "type_parameter", written, space=TYPE)
                bounds = [
                    self.later_type(bound)
                    for clause in clauses
                    if self.text(first_part(clause)) == parameter.name
                    for constraint in parts(clause)[1:]
                    if (bound := constraint.child_by_field_name("type"))
                ]
                parameter.type = e.Either(bounds) if bounds else None
                generic.type_parameters = [*generic.type_parameters, parameter]

    def _delegate(self, node: Node, outer: Scope) -> None:
        if name := node.child_by_field_name("name"):
            traits = self._traits(node, outer)
            named = self.declare(outer, name, "type", node, space=TYPE, traits=traits)
            self._signature(named, self.open("function", outer, node, named))
            named.alias = self.function_type(node, named.parameters, named.type)

    def _constant(self, node: Node, scope: Scope) -> None:
        name = node.child_by_field_name("name")
        if name is not None and scope.owner is not None:
            traits = d.STATIC | d.PUBLIC
            constant = self.declare(scope, name, "field", node, space=VALUE, traits=traits)
            constant.type = e.This(scope.owner)

    def _method(self, node: Node, outer: Scope) -> None:
        token = node.child_by_field_name("name") or part_of_type(node, "operator", "this")
        if token is None:
            return
        kind: DeclarationKind = "function" if node.type.startswith("local") else "method"
        name, traits = self.text(token).lstrip("@"), self._traits(node, outer)
        match node.type:
            case "constructor_declaration":
                is_static = bool(traits & d.STATIC)
                kind, name = "constructor", "<static>" if is_static else CONSTRUCTOR
            case "destructor_declaration":
                name = f"~{name}"
            case "indexer_declaration":
                name = INDEXER
            case "operator_declaration":
                name += self.text(node.child_by_field_name("operator"))
        if not part_of_type(node, "block", "arrow_expression_clause", "accessor_list"):
            traits |= d.ABSTRACT
        method = self.declare(outer, token, kind, node, name=name, space=METHOD, traits=traits)
        if kind == "constructor":
            method.name = self.text(token)
        scope = self.open("function", outer, node, method, partial(self._signature, method))
        scope.may_define = False

    def _signature(self, method: Declaration, scope: Scope) -> None:
        field = method.node.child_by_field_name
        self._type_parameters(method, scope)
        method.type = self.later_type(field("returns") or field("type"))
        self._parameters(method, field("parameters"), scope)
        scope.details = partial(self.inside, method.node, scope)

    def _parameters(
        self,
        function: Declaration,
        listed: Node | None,
        scope: Scope,
        kind: DeclarationKind = "parameter",
    ) -> None:
        parameters: list[Parameter] = []
        is_bare = listed is not None and listed.type == "implicit_parameter"
        for node in [listed] if listed and is_bare else parts(listed):
            # The parts of a `params` parameter stand directly in the list.
            gathers = not is_bare and is_field(node, "name")
            holder = listed if listed and gathers else node
            name = node if is_bare or gathers else node.child_by_field_name("name")
            if name is None or not (is_bare or gathers or node.type == "parameter"):
                continue
            declared = self._variable(name, node, holder.child_by_field_name("type"), scope, kind)
            declared.traits = d.PUBLIC if kind == "field" else 0
            declared.value = function.value and e.SignaturePart(function.value, len(parameters))
            each = self._element(declared.type, node) if gathers else declared.type
            is_optional = part_of_type(node, "=") is not None
            parameters.append(Parameter(declared.name, each, is_optional, gathers))
        function.parameters = parameters

    def _property(self, node: Node, outer: Scope) -> None:
        if (name := node.child_by_field_name("name")) is None:
            return
        prop = self._variable(name, node, node.child_by_field_name("type"), outer, "field")
        prop.traits = self._traits(node, outer) | (d.PROPERTY if has_code(node) else 0)
        scope = self.open("function", outer, node, fill=partial(self.inside, node))
        scope.owner, scope.may_define = prop, False

    def _variable(
        self, name: Node, whole: Node, written: Node | None, scope: Scope, kind: DeclarationKind
    ) -> Declaration:
        plain = self.text(name).lstrip("@")
        variable = self.declare(scope, name, kind, whole, name=plain, space=VALUE)
        if written is not None and written.type != "implicit_type":
            variable.type = self.later_type(written)
        return variable

    def _variables(self, node: Node, scope: Scope) -> None:
        is_member = parent_type(node).endswith("field_declaration")
        whole = node.parent if is_member and node.parent else node
        written = node.child_by_field_name("type")
        for declarator in parts(node):
            name = declarator.child_by_field_name("name")
            if declarator.type == "variable_declarator" and name is not None:
                kind: DeclarationKind = "field" if is_member else "local"
                variable = self._variable(name, whole, written, scope, kind)
                variable.traits = self._traits(whole, scope) if is_member else 0
                if part_of_type(declarator, "="):
                    variable.value = self.later_value(declarator.children[-1])
            self.inside(declarator, scope)

    def _single_variable(self, node: Node, scope: Scope) -> None:
        written = node.child_by_field_name("type")
        for at, name in enumerate(node.children_by_field_name("name")):
            variable = self._variable(name, node, written, scope, "local")
            if node.type == "from_clause":
                variable.value = self._element(self.later_value(parts(node)[-1]), node)
            elif node.type == "declaration_expression":
                variable.value = e.Lazy(partial(self.context, node))
            elif node.parent is not None and node.type.endswith("designation"):
                variable.value = e.Item(self._unpacked(node.parent), at)
        self.inside(node, scope)

    def _unpacked(self, declaration: Node) -> e.Expr:
        holder = declaration.parent
        if holder is None or not is_field(declaration, "left"):
            return None
        source = self.later_value(holder.child_by_field_name("right"))
        return self._element(source, holder) if holder.type == "foreach_statement" else source

    def _element(self, items: e.Expr, node: Node) -> e.Expr:
        return self.implied(self.implied_call(items, "GetEnumerator", node), "Current", node)

    def _block(self, node: Node, outer: Scope) -> None:
        self.open("block", outer, node, fill=partial(self._statements, node)).may_define = False

    def _statements(self, node: Node, scope: Scope) -> None:
        field = node.child_by_field_name
        name = field("left")
        if node.type == "foreach_statement" and name is not None and name.type == "identifier":
            variable = self._variable(name, node, field("type"), scope, "local")
            variable.value = self._element(self.later_value(field("right")), node)
        self.inside(node, scope)

    def _lambda(self, node: Node, outer: Scope) -> None:
        function = self.declare_anonymous(outer, node, "function")
        function.value, function.returned = e.Lazy(partial(self.context, node)), []
        scope = self.open("function", outer, node, function)
        scope.may_define = False
        listed, body = node.child_by_field_name("parameters"), node.child_by_field_name("body")
        self._parameters(function, listed, scope)
        if listed is None:
            function.parameters = [Parameter("", None, is_variadic=True)]
        if body is not None and body.type != "block":
            function.returned.append(self.later_value(body))
        self.inside(node, scope)

    def _return(self, node: Node, scope: Scope) -> None:
        self.note_return(first_part(node), scope)
        self.inside(node, scope)
