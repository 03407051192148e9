"""Reads Python's statements. Leaving expressions aside is what makes indexing quick."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.facts import DeclarationKind
from kodine.index.languages.python.inner import InnerBinder
from kodine.index.languages.python.lowering import element
from kodine.index.syntax import declarations as d
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import Declaration, Parameter, Scope
from kodine.index.syntax.unit import SourceUnit

_HOLDS_STATEMENTS = frozenset(
    {"ERROR"}
    | {f"{word}_statement" for word in ("if", "while", "try", "match")}
    | {f"{word}_clause" for word in ("elif", "else", "finally")}
)
_UNPACKS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "tuple", "list"})
_RECEIVERS = ("self", "cls")
# Several patterns that each start with a literal are many times faster than one that joins them.
_DEFINES = [re.compile(p) for p in (rb"def[\s\\]", rb"class[\s\\]", rb"import\s(?:.* as |\()")]
_SETS_FIELD = [
    re.compile(name + rb"\.\w++(?:\s*+(?:=[^=]|:[^\n]|in )|[,)\]][^\n(]*[ )\]]=[^=]|:)")
    for name in (b"self", b"cls")
]
_DOTTED_NAME = re.compile(r"[\w.]+")
_DECORATOR_TRAITS = {
    "staticmethod": d.STATIC,
    "classmethod": d.STATIC,
    "overload": d.OVERLOAD | d.DECORATED,
    "abstractmethod": d.ABSTRACT | d.DECORATED,
    "setter": d.PROPERTY | d.DECORATED,
    "deleter": d.PROPERTY | d.DECORATED,
}
_VARIABLE_KINDS: dict[str, DeclarationKind] = {"module": "variable", "class": "field"}


class PythonBinder(InnerBinder):
    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._outer_names: set[tuple[Scope, str]] = set()
        """Those that `global` or `nonlocal` hands to another scope."""
        self._block_end = 0

    def read(self) -> None:
        self._body(self.unit.root, self.unit.scope)

    def header(self, declaration: Declaration) -> tuple[int, int] | None:
        if declaration.scope is None:
            return None
        node = _undecorated(declaration.node)
        colon = part_of_type(node, ":")
        return node.start_byte, colon.start_byte if colon else node.end_byte

    def documentation(self, declaration: Declaration) -> str:
        node = _undecorated(declaration.node)
        if declaration.kind == "module":
            statement = first_part(node)
        elif declaration.scope is not None:
            statement = first_part(node.child_by_field_name("body"))
        else:
            statement = node.parent and node.parent.next_named_sibling
        string = first_part(statement)
        is_alone = statement is not None and statement.type == "expression_statement"
        if is_alone and string is not None and string.type == "string":
            return self.text(part_of_type(string, "string_content"))
        return super().documentation(declaration)

    def bind(self, target: Node, value: e.Expr, whole: Node, scope: Scope) -> list[Declaration]:
        match target.type:
            case "identifier" if (scope, self.text(target)) not in self._outer_names:
                kind = _VARIABLE_KINDS.get(scope.kind, "local")
                declaration = self._place(self.declare(scope, target, kind, whole), whole.end_byte)
            case "attribute" if self.text(target.child(0)) in _RECEIVERS:
                owner, name = scope.nearest("class"), target.child_by_field_name("attribute")
                if name is None or owner is None or owner.scope in (None, scope):
                    return []
                assert owner.scope is not None
                declaration = self.declare(owner.scope, name, "field", whole, traits=d.ASSIGNED)
            case unpacking if unpacking in _UNPACKS:
                items = parts(target)
                return [
                    declaration
                    for at, item in enumerate(items)
                    for declaration in self.bind(item, _unpacked(value, items, at), whole, scope)
                ]
            case "list_splat_pattern" | "as_pattern_target" if inner := first_part(target):
                return self.bind(inner, value, whole, scope)
            case _:
                return []
        declaration.value = value
        return [declaration]

    def read_parameters(self, function: Declaration, node: Node, scope: Scope) -> None:
        parameters = []
        owner = function.owner if function.name else None
        listed = parts(node.child_by_field_name("parameters"))
        slash = next((part for part in listed if part.type == "positional_separator"), None)
        for at, part in enumerate(listed):
            name = part if part.type.endswith(("identifier", "pattern")) else first_part(part)
            if name is None:
                continue
            stars = {"list_splat_pattern": 1, "dictionary_splat_pattern": 2}.get(name.type, 0)
            token = first_part(name) or name
            declaration = self.declare(scope, token, "parameter", part)
            if stars or (slash and part.start_byte < slash.start_byte):
                declaration.traits |= d.UNNAMEABLE
            declaration.type = written = self.later_type(part.child_by_field_name("type"))
            if stars:
                arguments = [e.Builtin("str"), written][2 - stars :]
                declaration.type = e.Builtin(("tuple", "dict")[stars - 1], arguments)
            elif at == 0 and owner and (receiver := self._receiver(function, owner, written)):
                declaration.value, declaration.type = receiver, None
                continue
            elif not function.name:
                declaration.value = e.SignaturePart(function.value, at)
            if stars < 2:
                has_default = part.type.endswith("default_parameter")
                parameters.append(Parameter(declaration.name, written, has_default, stars == 1))
        function.parameters = parameters

    def _receiver(self, method: Declaration, owner: Declaration, written: e.Expr) -> e.Expr:
        decorators = self._decorators(method.node)
        if "staticmethod" in decorators and method.name != "__new__":
            return None
        on_class = method.name in ("__new__", "__init_subclass__", "__class_getitem__")
        if on_class or "classmethod" in decorators or "classproperty" in decorators:
            return e.ClassOf(e.This(owner))
        return e.This(owner)

    def _holds_any(self, patterns: list[re.Pattern[bytes]], node: Node) -> bool:
        data, (start, end) = self.unit.source.data, node.byte_range
        return any(pattern.search(data, start, end) for pattern in patterns)

    def _place(self, declaration: Declaration, visible_from: int) -> Declaration:
        declaration.visible_from, declaration.certain_until = visible_from, self._block_end
        return declaration

    def _body(self, body: Node, scope: Scope, whole: Node | None = None) -> None:
        outer_end, self._block_end = self._block_end, scope.end
        self._statements(body, scope)
        self._block_end = outer_end
        scope.details = partial(self.read_inner, whole or body, scope)

    def _statements(self, parent: Node, scope: Scope) -> None:
        for node in parent.named_children:
            match node.type:
                case "expression_statement":
                    if (inner := node.child(0)) is not None and inner.type == "assignment":
                        self._assignment(inner, scope)
                case "function_definition" | "class_definition" | "decorated_definition":
                    self._definition(node, scope)
                case "block":
                    outer_end = self._block_end
                    if parent.type != "with_statement":
                        self._block_end = node.end_byte
                    self._statements(node, scope)
                    self._block_end = outer_end
                case "return_statement" if scope.owner and scope.owner.returned is not None:
                    scope.owner.returned.append(self.later_value(first_part(node)) or e.Null())
                case "import_statement" | "import_from_statement":
                    self._import(node, scope)
                case "for_statement" | "with_statement" | "except_clause" | "case_clause":
                    outer_end = self._block_end
                    if node.type != "with_statement":
                        self._block_end = node.end_byte
                    self._targets(node, scope)
                    self._block_end = outer_end
                    self._statements(node, scope)
                case "global_statement" | "nonlocal_statement" if scope.kind != "module":
                    self._outer_names |= {(scope, self.text(name)) for name in parts(node)}
                case "type_alias_statement":
                    self._alias(node, scope)
                case other if other in _HOLDS_STATEMENTS:
                    self._statements(node, scope)

    def _definition(self, whole: Node, outer: Scope) -> None:
        node = _undecorated(whole)
        name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
        if name is None or name.is_missing or body is None:
            return
        is_class = node.type == "class_definition"
        kind: DeclarationKind = "method" if outer.kind == "class" else "function"
        declaration = self.declare(outer, name, "class" if is_class else kind, whole)
        self._place(declaration, whole.end_byte)
        for decorator in self._decorators(whole):
            declaration.traits |= _DECORATOR_TRAITS.get(decorator, d.DECORATED)
            if decorator.endswith("property") and not is_class:
                declaration.traits |= d.PROPERTY
        fill = partial(self._class if is_class else self._function, declaration, node, body)
        scope = self.open("class" if is_class else "function", outer, node, declaration, fill)
        scope.start, scope.body_start = name.end_byte, body.start_byte
        if is_class:
            self._bases(declaration, node)
        else:
            scope.may_define = self._holds_any(_DEFINES, body)

    def _bases(self, declaration: Declaration, node: Node) -> None:
        written = parts(node.child_by_field_name("superclasses"))
        bases = [base for base in written if base.type != "keyword_argument"]
        declaration.bases = [self.later_type(base) for base in bases]
        names = (_DOTTED_NAME.match(self.text(base)) for base in bases if base.type != "call")
        declaration.base_names = [name[0] for name in names if name]

    def _class(self, declaration: Declaration, node: Node, body: Node, scope: Scope) -> None:
        self._type_parameters(declaration, node.child_by_field_name("type_parameters"), scope)
        self._body(body, scope, node)
        if any(name.endswith(("Enum", "Flag", "Choices")) for name in declaration.base_names):
            for member in (m for named in scope.names.values() for m in named):
                if member.kind == "field" and member.name.isupper():
                    member.value = e.This(declaration)
        # Methods declare fields too, by assigning to them.
        waiting = scope.children[::-1]
        while waiting:
            inner = waiting.pop()
            if (
                inner.kind == "function"
                and inner.owner
                and self._holds_any(_SETS_FIELD, inner.owner.node)
            ):
                waiting += inner.fill().children[::-1]

    def _function(self, function: Declaration, node: Node, body: Node, scope: Scope) -> None:
        self._type_parameters(function, node.child_by_field_name("type_parameters"), scope)
        self.read_parameters(function, node, scope)
        function.type = self.later_type(node.child_by_field_name("return_type"))
        function.returned = []
        self._body(body, scope, node)
        if function.type and any("contextmanager" in n for n in self._decorators(function.node)):
            entered = e.First([element(function.type), element(function.type, is_async=True)])
            function.type = e.Builtin("ContextManager", [entered])

    def _type_parameters(self, generic: Declaration, listed: Node | None, scope: Scope) -> None:
        for written in map(first_part, parts(listed)):
            pieces = parts(written) if written and written.type == "constrained_type" else []
            name = first_part(pieces[0]) if pieces else written
            if name is not None and name.type == "identifier":
                parameter = self.declare(scope, name, "type_parameter", name)
                parameter.type = self.later_type(pieces[-1]) if pieces else None
                generic.type_parameters = [*generic.type_parameters, parameter]

    def _decorators(self, whole: Node) -> list[str]:
        if whole.type != "decorated_definition":
            return []
        written = [first_part(part) for part in whole.named_children if part.type == "decorator"]
        called = [first_part(node) if node and node.type == "call" else node for node in written]
        return [self.last_name(node) for node in called]

    def _alias(self, node: Node, scope: Scope) -> None:
        written = first_part(node.child_by_field_name("left"))
        is_generic = written is not None and written.type == "generic_type"
        name = first_part(written) if is_generic else written
        # The grammar takes `type(x).y = z` for an alias too.
        if name is not None and name.type == "identifier":
            alias = self._place(self.declare(scope, name, "type", node), node.start_byte)
            alias.alias = self.later_type(node.child_by_field_name("right"))
            if is_generic:
                inner = Scope("block", scope, name.end_byte, node.end_byte, None)
                self._type_parameters(alias, parts(written)[-1], inner)

    def _assignment(self, node: Node | None, scope: Scope) -> None:
        while node is not None and node.type == "assignment":
            left, right = node.child(0), node.child_by_field_name("right")
            annotation = node.child_by_field_name("type")
            for variable in self.bind(left, self.later_value(right), node, scope) if left else ():
                if annotation is not None and not self.text(annotation).endswith(
                    ("Final", "Alias")
                ):
                    variable.type = self.later_type(annotation)
                elif scope.kind != "function" and right is not None and variable.token == left:
                    self._as_type(variable, right)
            node = right

    def _as_type(self, variable: Declaration, value: Node) -> None:
        if value.type in ("subscript", "binary_operator", "string"):
            variable.alias = self.later_type(value)
        elif value.type in ("identifier", "attribute") and variable.parent.kind == "module":
            variable.original = self.last_name(value)
            self.unit.synonyms.append(variable)
        elif value.type == "call" and self.last_name(value.child(0)) == "TypeVar":
            variable.traits |= d.STANDS_FOR_TYPES
            arguments = parts(value.child_by_field_name("arguments"))[1:]
            if choices := [self.later_type(a) for a in arguments if a.type != "keyword_argument"]:
                variable.type = e.Either(choices)
            for argument in arguments:
                if self.text(first_part(argument)) == "bound":
                    variable.type = self.later_type(argument.child_by_field_name("value"))

    def _targets(self, node: Node, scope: Scope) -> None:
        """The names that the first line of a compound statement binds."""
        is_async = self.text(node.child(0)) == "async"
        bound: list[Declaration] = []
        if node.type == "for_statement":
            left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
            if left and right:
                bound = self.bind(left, element(self.later_value(right), is_async), left, scope)
                for declaration in bound:
                    declaration.visible_from = right.end_byte
        elif node.type == "case_clause":
            bound = self._captures(node, scope)
        else:
            items = map(first_part, parts(first_part(node))) if node.type[0] == "w" else parts(node)
            for item in items:
                if item is not None and item.type == "parenthesized_expression":
                    item = first_part(item)
                if item is not None and item.type == "as_pattern":
                    source, target = parts(item)[0], parts(item)[-1]
                    entered = e.invoke(self.later_value(source), f"__{'a' * is_async}enter__")
                    value = entered if node.type[0] == "w" else self.later_type(source)
                    bound += self.bind(target, value, item, scope)
        for declaration in bound:
            declaration.traits |= 0 if declaration.traits & d.ASSIGNED else d.UNLISTED

    def _captures(self, case: Node, scope: Scope) -> list[Declaration]:
        bound: list[Declaration] = []
        waiting = [part for part in parts(case) if part.type == "case_pattern"]
        subject = case.parent and case.parent.parent and first_part(case.parent.parent)
        if subject and subject.type == "identifier" and len(waiting) == 1:
            self.narrow(scope, subject, *case.byte_range, self._matched(waiting[0]))
        while waiting:
            node = waiting.pop()
            inner = parts(node)
            if node.type in ("class_pattern", "keyword_pattern"):
                waiting += inner[1:]
            elif node.type == "as_pattern":
                bound += self.bind(inner[-1], self._matched(inner[0]), inner[-1], scope)
                waiting += inner[:1]
            elif node.type not in ("dotted_name", "splat_pattern"):
                waiting += inner
            elif len(inner) == 1:
                bound += self.bind(inner[0], None, node, scope)
        return bound

    def _matched(self, pattern: Node) -> e.Expr:
        inner = first_part(pattern)
        if inner is not None and inner.type == "as_pattern":
            inner = first_part(first_part(inner))
        if inner is None or inner.type != "class_pattern":
            return None
        return e.Type(self.dotted(parts(first_part(inner))))

    def _import(self, node: Node, scope: Scope) -> None:
        origin = node.child_by_field_name("module_name")
        module = origin and e.Import(self.text(origin), self.unit)
        if module and node.named_children[-1].type == "wildcard_import":
            scope.wildcards = [*scope.wildcards, module]
        for item in node.children_by_field_name("name"):
            alias = item.child_by_field_name("alias")
            name = self.text(first_part(item) if alias else item)
            if (token := alias or first_part(item)) is None:
                continue
            if module:
                found = self.declare_import(scope, token, node, e.Member(module, name), name)
            else:
                imported = e.Import(name if alias else self.text(token), self.unit)
                found = self.declare_import(scope, token, node, imported)
            self._place(found, node.end_byte)


def _undecorated(node: Node) -> Node:
    return node.child_by_field_name("definition") or node


def _unpacked(value: e.Expr, targets: list[Node], at: int) -> e.Expr:
    if targets[at].type == "list_splat_pattern":
        return e.Builtin("list", [element(value)])
    follows_star = any(target.type == "list_splat_pattern" for target in targets[:at])
    return e.Item(value, at - len(targets) if follows_star else at, element(value))
