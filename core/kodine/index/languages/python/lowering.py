"""Turns Python's expressions and annotations into the resolver's."""

from __future__ import annotations

from functools import partial

from tree_sitter import Language, Node, Parser, Range

from kodine.index.languages.python.classes import awaited, class_of
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import Binder, first_part, parts
from kodine.index.syntax.declarations import Parameter, Scope
from kodine.index.syntax.unit import SourceUnit

_LITERALS = {
    "string": "str",
    "concatenated_string": "str",
    "integer": "int",
    "float": "float",
    "true": "bool",
    "false": "bool",
    "not_operator": "bool",
    "comparison_operator": "bool",
}
_COLLECTIONS = {
    "list": "list",
    "set": "set",
    "list_comprehension": "list",
    "set_comprehension": "set",
    "generator_expression": "Iterator",
}
_OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "truediv", "|": "or", "&": "and", "%": "mod"}
_TRANSPARENT = ("Optional", "ClassVar", "Final", "Annotated", "Required", "NotRequired", "InitVar")
_INSIDE_ANNOTATIONS = frozenset(
    {"subscript", "tuple", "list", "binary_operator", "type_parameter", "parenthesized_expression"}
)
_NEED_ARGUMENTS = ("Literal", "Union", "Optional", "Annotated", "Required", "NotRequired")
_SAMPLED_ITEMS = 4


def element(iterable: e.Expr, is_async: bool = False) -> e.Expr:
    prefix = "__a" if is_async else "__"
    return e.invoke(e.invoke(iterable, f"{prefix}iter__"), f"{prefix}next__")


class Lowering(Binder):
    identifiers = frozenset({"identifier"})
    line_comment = b"#"

    def __init__(self, unit: SourceUnit) -> None:
        super().__init__(unit)
        self._quoted: dict[int, Node | None] = {}

    def lower_value(self, node: Node) -> e.Expr:
        field, kind = node.child_by_field_name, node.type
        match kind:
            case "identifier":
                return self.name(node)
            case "attribute" | "member_type":
                pieces = parts(node)
                owner, name = self.tested(pieces[0]), self.text(pieces[-1])
                return e.ClassOf(owner) if name == "__class__" else e.Member(owner, name)
            case "call":
                return self._call(node)
            case "await":
                return e.Computed(partial(awaited, self.value(first_part(node))))
            case "parenthesized_expression" | "type":
                return self.value(first_part(node))
            case "assignment":
                return self.value(field("right"))
            case "named_expression":
                return self.value(field("value"))
            case "none":
                return e.Null()
            case "boolean_operator":
                return e.Either([self.value(field("left")), self.value(field("right"))])
            case "conditional_expression":
                return e.Either([self.value(part) for part in parts(node)[::2]])
            case "binary_operator" if method := _OPERATORS.get(self.text(field("operator"))):
                return e.invoke(self.value(field("left")), f"__{method}__")
            case "subscript":
                return self._subscript(node)
            case "tuple" | "expression_list":
                return e.Items([self.value(item) for item in parts(node)[:20]])
            case "dictionary" | "dictionary_comprehension":
                pairs = [part for part in parts(node)[:_SAMPLED_ITEMS] if part.type == "pair"]
                sides = [[p.child_by_field_name(side) for p in pairs] for side in ("key", "value")]
                return e.Builtin("dict", [e.Either([*map(self.value, side)]) for side in sides])
            case "lambda" if declaration := self.declared_by(node):
                return e.Declared(declaration)
        if kind in _COLLECTIONS:
            items = [body] if (body := field("body")) else parts(node)[:_SAMPLED_ITEMS]
            return e.Builtin(_COLLECTIONS[kind], [e.Either([self.value(item) for item in items])])
        return e.Builtin(_LITERALS[kind]) if kind in _LITERALS else None

    def lower_type(self, node: Node) -> e.Expr:
        match node.type:
            case "type" | "parenthesized_expression":
                return self.type(first_part(node))
            case "none":
                return e.Null()
            case "string":
                return self.type(self._unquote(node))
            case "binary_operator" | "union_type" | "tuple":
                return e.Either([self.type(part) for part in parts(node)])
            case "identifier" | "attribute" | "member_type":
                return self._generic(node, [])
            case "subscript":
                return self._generic(parts(node)[0], node.children_by_field_name("subscript"))
            case "generic_type":
                return self._generic(parts(node)[0], parts(parts(node)[-1]))
        return None

    def use(self, node: Node) -> e.Use | None:
        parent = node.parent
        if parent is None:
            return None
        whole, kind, is_first = node, parent.type, node.start_byte == parent.start_byte
        if kind in ("attribute", "member_type") and not is_first:
            whole, parent = parent, parent.parent or parent
        elif kind == "keyword_argument" and is_first:
            listed = parent.parent
            call = self.call(listed and listed.parent)
            site = e.Site(self.unit, node.start_byte)
            return e.Use(e.Keyword(call, self.text(node), site)) if call else None
        elif kind == "keyword_pattern" and is_first:
            pattern = parent.parent and parent.parent.parent
            matched = e.Type(self.dotted(parts(first_part(pattern))))
            return e.Use(e.Member(matched, self.text(node)))
        elif kind == "dotted_name":
            return self._dotted_use(node, parent)
        is_callee = parent.type == "call" and whole.start_byte == parent.start_byte
        return e.Use(self.value(whole), self.call(parent) if is_callee else None)

    def embedded(self, node: Node, start: int, end: int) -> Node | None:
        string = node.parent
        if node.type != "string_content" or string is None or not self._is_annotation(string):
            return None
        quoted = self._unquote(string)
        found = quoted and quoted.descendant_for_byte_range(start, end)
        return found if found and found.type == "identifier" else None

    def dotted(self, names: list[Node]) -> e.Expr:
        expression: e.Expr = self.name(names[0]) if names else None
        for name in names[1:]:
            expression = e.Member(expression, self.text(name))
        return expression

    def last_name(self, node: Node | None) -> str:
        """`Optional`, be it written so or as `typing.Optional`."""
        is_name = node is not None and node.type in ("identifier", "attribute", "member_type")
        return self.text(node).rpartition(".")[2] if is_name else ""

    def context(self, node: Node) -> e.Expr:
        """The type that is wanted of an argument."""
        parent, place = node.parent, ""
        if parent is not None and parent.type == "keyword_argument":
            parent, place = parent.parent, self.text(first_part(parent))
        if parent is None or parent.type != "argument_list":
            return None
        call = self.call(parent.parent)
        return call and e.Expected(call, place or parts(parent).index(node))

    def _dotted_use(self, node: Node, dotted: Node) -> e.Use | None:
        names = parts(dotted)[: parts(dotted).index(node) + 1]
        holder = dotted.parent
        if holder is None or "import" not in holder.type:
            return e.Use(self.dotted(names))
        alias = holder.child_by_field_name("alias")
        if alias and node == parts(dotted)[-1]:
            declaration = self.unit.declaration_at(alias.start_byte)
            return e.Use(declaration.value, is_import=True) if declaration else None
        start = holder if holder.type == "relative_import" else dotted
        module = self.unit.source.between(start.start_byte, node.end_byte)
        return e.Use(e.Import(module, self.unit), is_import=True)

    def _call(self, node: Node) -> e.Expr:
        function, listed = (
            node.child_by_field_name("function"),
            node.child_by_field_name("arguments"),
        )
        given = parts(listed) if listed is None or listed.type == "argument_list" else [listed]
        name = self.last_name(function)
        if name == "super" and (owner := self.around(node, "class")):
            return e.Super(owner)
        if name == "cast" and len(given) == 2 and self._is_typing(function):
            return self.type(given[0])
        if name == "type" and len(given) == 1 and self.text(function) == name:
            return e.ClassOf(self.value(given[0]))
        is_next = name == "next" and self.text(function) == name
        if is_next and given and name not in self.unit.scope.names:
            return e.invoke(self.value(given[0]), "__next__")
        arguments: list[e.Expr] = []
        keywords: dict[str, e.Expr] = {}
        is_incomplete = False
        for argument in given:
            kind = argument.type
            is_incomplete |= kind in ("list_splat", "dictionary_splat")
            if kind == "keyword_argument":
                value = argument.child_by_field_name("value")
                keywords[self.text(first_part(argument))] = self.later_value(value)
            elif kind == "lambda":
                arguments.append(self.value(argument))
            elif kind != "dictionary_splat":
                arguments.append(self.later_value(argument))
        callee, types = self.value(function), []
        if isinstance(callee, e.First) and function is not None and function.type == "subscript":
            types = [self.later_type(part) for part in function.children_by_field_name("subscript")]
        return e.Call(callee, arguments, keywords, types, is_incomplete=is_incomplete)

    def _is_typing(self, function: Node | None) -> bool:
        return self.text(function).rpartition(".")[0] in ("", "t", "typing")

    def _subscript(self, node: Node) -> e.Expr:
        owner, index = self.value(first_part(node)), node.child_by_field_name("subscript")
        if index is not None and index.type == "slice":
            return owner
        item = e.invoke(owner, "__getitem__")
        number = self.text(index)
        if number.removeprefix("-").isdecimal() and len(number) < 4:
            return e.Item(owner, int(number), item)
        is_generic = any(self.last_name(part)[:1].isupper() for part in (first_part(node), index))
        is_called = node.parent is not None and node.parent.type == "call"
        return e.First([item, owner]) if is_generic and is_called else item

    def _generic(self, name: Node, arguments: list[Node]) -> e.Expr:
        word = self.last_name(name)
        # A project's own class may share its name with one of typing's special forms.
        is_own = any(d.kind == "class" for d in self.unit.scope.names.get(self.text(name), ()))
        if (is_own and not self.unit.is_stub) or (word in _NEED_ARGUMENTS and not arguments):
            word = ""
        match word:
            case "Any" | "Literal" | "TypeAlias":
                return None
            case "Self" if owner := self.around(name, "class"):
                return e.This(owner, is_type=True)
            case "Union":
                return e.Either([self.type(argument) for argument in arguments])
            case _ if word in _TRANSPARENT:
                return self.type(arguments[0]) if arguments else None
            case "Type" | "type" if arguments:
                return e.Computed(partial(class_of, self.type(arguments[0])))
            case "Tuple" | "tuple" if arguments and self.text(arguments[-1]) != "...":
                return e.Items([self.type(argument) for argument in arguments])
            case "Callable":
                return self._callable(name, arguments) if len(arguments) == 2 else None
        return e.Type(self.value(name), [self.type(argument) for argument in arguments])

    def _callable(self, name: Node, arguments: list[Node]) -> e.Expr:
        nowhere = Scope("block", None, 0, 0, None)
        function = self.declare_anonymous(nowhere, name, "function")
        listed = first_part(arguments[0]) if arguments[0].type == "type" else arguments[0]
        function.parameters = [Parameter("", self.type(part)) for part in parts(listed)]
        function.type = self.type(arguments[1])
        return e.Declared(function)

    def _is_annotation(self, string: Node) -> bool:
        node, parent = string, string.parent
        while parent is not None and parent.type in (*_INSIDE_ANNOTATIONS, "type", "generic_type"):
            if parent.type in ("subscript", "generic_type"):
                head = self.last_name(first_part(parent))
                if head == "Literal" or (head == "Annotated" and self._is_later(string, parent)):
                    return False
                if head in ("Union", "Optional", "Callable", "List", "Iterable", "Type", "Tuple"):
                    return True
            node, parent = parent, parent.parent
        if node.type == "type" or parent is None:
            return node.type == "type"
        if parent.type == "keyword_argument":
            return self.text(first_part(parent)) == "bound"
        if parent.type == "assignment":
            return self.text(parent.child_by_field_name("type")).endswith("TypeAlias")
        is_first = parent.type == "argument_list" and node == first_part(parent)
        return is_first and self.last_name(first_part(parent.parent)) == "cast"

    def _is_later(self, string: Node, generic: Node) -> bool:
        """Whether the string comes after the first argument."""
        arguments = parts(generic)[1:] if generic.type == "subscript" else parts(parts(generic)[-1])
        return bool(arguments) and string.start_byte >= arguments[0].end_byte

    def _unquote(self, string: Node) -> Node | None:
        """The string's content, parsed where it stands."""
        if string.id not in self._quoted:
            self._quoted[string.id] = None
            pieces = parts(string)
            if len(pieces) == 3 and (content := pieces[1]).type == "string_content":
                span = Range(content.start_point, content.end_point, *content.byte_range)
                parser = Parser(Language(self.unit.syntax.grammar("")), included_ranges=[span])
                module = parser.parse(self.unit.source.data).root_node
                self._quoted[string.id] = (
                    None if module.has_error else first_part(first_part(module))
                )
        return self._quoted[string.id]
