"""Reads PHP's functions, methods and closures: their signatures, and what they return."""

from __future__ import annotations

import re
from functools import partial

from tree_sitter import Node

from kodine.index.languages.php import inference
from kodine.index.languages.php.inference import SCALAR, array_of, computed
from kodine.index.languages.php.namespaces import CLASS, VARIABLE
from kodine.index.languages.php.variables import Variables
from kodine.index.syntax import expressions as e
from kodine.index.syntax.binder import first_part, part_of_type, parts
from kodine.index.syntax.declarations import PRIVATE, Declaration, Parameter, Scope

_DEFINES = re.compile(
    rb"(?<![:$>\w])(?:class\s*[\w({]|(?:function|interface|trait|enum)\s+&?\w|define\s*\()",
    re.IGNORECASE,
)
_CONTAINER = re.compile(
    r"\??(?:array|iterable|\\?(?:Iterator|Traversable)|[\w\\]*(?:Generator|Collection|Builder))"
)
"""PHP's own syntax cannot say what these hold, so that is inferred from a function's body."""
_OWN_RESULT = re.compile(r"\$this|new static\b.*|clone \$this", re.DOTALL)


class Functions(Variables):
    """The part of the binder that reads functions."""

    def open_function(self, function: Declaration, outer: Scope) -> None:
        """Its body is read only on demand, unless it may declare something that is listed."""
        node = function.node
        body = node.child_by_field_name("body")
        scope = self.open("function", outer, node, function, partial(self._signature, function))
        scope.may_define = body is not None and self.holds(_DEFINES, body)
        if body is not None and not scope.may_define:
            scope.details = partial(self._body, function, body)
        elif body is not None:
            self._body(function.opened(), body)

    def closure(self, node: Node, outer: Scope) -> None:
        for captured in parts(part_of_type(node, "anonymous_function_use_clause")):
            variable = first_part(captured) if captured.type == "by_ref" else None
            if variable is None:
                self.walk([captured], outer, self.handlers)
            elif declared := self.assign(variable, captured, outer, None):
                # The closure may put anything into a variable that it holds by reference.
                declared.visible_from = node.start_byte
        function = self.declare_anonymous(outer, node, "function")
        function.value = e.Lazy(partial(self.context, node))
        self._signature(function, self.open("function", outer, node, function))
        if body := node.child_by_field_name("body"):
            self._body(function, body)

    def hooks(self, prop: Node, scope: Scope) -> None:
        """Reads the `get` and `set` of a property, which may be a promoted one."""
        for hook in parts(part_of_type(prop, "property_hook_list")):
            self.closure(hook, scope)

    def templates(self, generic: Declaration, scope: Scope) -> None:
        """Declares the type parameters that its doc comment lists."""
        for tag in sorted(self.tags_of(generic.node, "template"), key=lambda tag: tag.start):
            if tag.word and all(tag.word.text != own.name for own in generic.type_parameters):
                token = self.token(tag.word.start, tag.word.end)
                parameter = self.declare(scope, token, "type_parameter", token, space=CLASS)
                parameter.type = self.later_doc_type(tag.type, generic.end - 1)
                generic.type_parameters = [*generic.type_parameters, parameter]

    def parameter_name(self, parameter: Node) -> Node | None:
        variable = parameter.child_by_field_name("name")
        return first_part(
            first_part(variable) if variable and variable.type == "by_ref" else variable
        )

    def parameter_type(self, parameter: Node, function: Node) -> e.Expr:
        name = self.text(self.parameter_name(parameter))
        tag = self.tag_of(function, "param", name) or self.tag_of(parameter, "var", name)
        return self.declared_type(parameter.child_by_field_name("type"), tag, function.end_byte - 1)

    def returns(self, statement: Node, scope: Scope) -> None:
        self._add_result(scope.nearest("function"), first_part(statement))
        self.inside(statement, scope)

    def yields(self, node: Node, scope: Scope) -> None:
        function = scope.nearest("function")
        if function is not None and function.returned is not None:
            given = first_part(node)
            item = self.later_operand(next(reversed(parts(given)), None))
            if given is not None and given.type != "array_element_initializer":
                item = computed(inference.iterated, self.later_operand(given), False)
            function.returned.append(e.Builtin("Generator", [None, item]))
        self.inside(node, scope)

    def _signature(self, function: Declaration, scope: Scope) -> None:
        node = function.node
        self.templates(function, scope)
        listed = parts(node.child_by_field_name("parameters"))
        read = (self._parameter(function, part, at, scope) for at, part in enumerate(listed))
        function.parameters = [parameter for parameter in read if parameter is not None]
        tag, written = self.tag_of(node, "return"), node.child_by_field_name("return_type")
        function.type = self.declared_type(written, tag, node.end_byte - 1)
        function.returned = []
        for parameter in listed:
            self.hooks(parameter, scope)
        if tag is None and written is not None and self._may_inherit(function):
            function.type = computed(inference.inherited_result, function, function.type)

    def _body(self, function: Declaration, body: Node) -> None:
        assert function.scope is not None
        if body.type != "compound_statement":
            self._add_result(function, body)
        self.walk([body], function.scope, self.handlers)
        written = self.text(function.node.child_by_field_name("return_type"))
        if _CONTAINER.fullmatch(written) and not self.tag_of(function.node, "return"):
            filled = computed(inference.filled, function.type, e.Either(function.returned or []))
            function.type, function.returned = None, [filled]
        elif function.type is None and self._may_inherit(function):
            own = e.Either(function.returned or [SCALAR])
            function.returned = [computed(inference.inherited_result, function, own)]

    def _add_result(self, function: Declaration | None, given: Node | None) -> None:
        if function is None or function.returned is None or given is None:
            return
        if function.owner is not None and _OWN_RESULT.fullmatch(self.text(given)):
            function.returned.append(e.This(function.owner, is_type=True))
        else:
            function.returned.append(self.later_operand(given))
            if function.kind == "method" and not function.traits & PRIVATE:
                # With no type to hold it to, an override may return anything else.
                function.returned.append(None)

    def _may_inherit(self, function: Declaration) -> bool:
        return function.kind == "method" and bool(function.owner and function.owner.bases)

    def _parameter(
        self, function: Declaration, node: Node, place: int, scope: Scope
    ) -> Parameter | None:
        if (name := self.parameter_name(node)) is None:
            return None
        promoted = self.unit.declared.get(name.start_byte)
        declared = self.declare(scope, name, "parameter", node, space=VARIABLE)
        declared.visible_from = name.start_byte
        if promoted is not None:
            # The parameter and the property that it declares are one symbol.
            declared.first = self.unit.declared[name.start_byte] = promoted
        held = wanted = self.parameter_type(node, function.node)
        if self._may_inherit(function) and not self.tag_of(function.node, "param", declared.name):
            held = computed(inference.inherited_parameter, function, place, wanted)
        elif function.value is not None and wanted is None:
            held = e.SignaturePart(function.value, place)
        is_variadic = node.type == "variadic_parameter"
        # Its type is a value and no constraint, since an assignment may put anything there.
        declared.value = array_of(held) if is_variadic else held
        is_optional = node.child_by_field_name("default_value") is not None
        return Parameter(declared.name, wanted, is_optional, is_variadic)
