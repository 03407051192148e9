"""Evaluates TypeScript's expressions. It is the topmost layer of the rules for types."""

from collections.abc import Sequence

from kodine.index.languages.typescript.types import operators as o
from kodine.index.languages.typescript.types.calling import Calling
from kodine.index.languages.typescript.types.values import (
    KEYWORDS,
    Literal,
    Operation,
    Spread,
    Texts,
)
from kodine.index.resolver.values import (
    Candidates,
    External,
    Function,
    Instance,
    Module,
    Resolution,
    Static,
    Tuple,
    Value,
    Variable,
    substitute,
    union,
)
from kodine.index.syntax import expressions as e
from kodine.index.syntax.declarations import CLASS_KINDS, Declaration

_WRITTEN = (e.Type, e.Builtin, e.Items, e.Operator)


class TypeScriptTypes(Calling):
    def evaluate(self, expression: e.Expr) -> Value:
        return self.apart(self._evaluate, expression)

    def _evaluate(self, expression: e.Expr) -> Value:
        if isinstance(expression, e.Name):
            return self.name_value(expression)
        if isinstance(expression, _WRITTEN):
            return self.settle(self._written(expression))
        return self.settle(self.resolver.evaluate_by_shared_rules(expression))

    def written(self, expression: e.Expr) -> Value:
        return None if expression is None else self.memoize(self._written_apart, expression, None)

    def _written_apart(self, expression: e.Expr) -> Value:
        return self.apart(self._written, expression)

    def merged(self, values: Sequence[Value]) -> Value:
        has_namespace = any(isinstance(value, Module | Static) for value in values)
        return Operation(o.ALL, values) if has_namespace else union(values)

    def _written(self, expression: e.Expr) -> Value:
        written = self.written
        match expression:
            case e.Lazy(make):
                return written(make())
            case e.Type(of, arguments):
                resolution = self.resolver.names.resolution(of)
                return self._named_type(resolution, [written(each) for each in arguments])
            case e.Either(choices):
                return union(map(written, choices))
            case e.Builtin(name, arguments):
                return self.built_in(name, *map(written, arguments))
            case e.Items(items):
                return Tuple(tuple(map(written, items)))
            case e.Operator():
                return self._operator(expression)
        return self.resolver.evaluate(expression)

    def _operator(self, operator: e.Operator) -> Value:
        written = self.written
        match operator:
            case o.Constant(text, library_class):
                return (
                    Literal(self.built_in(library_class), text) if library_class else KEYWORDS[text]
                )
            case o.EnumMember(member) if member.owner is not None:
                return Literal(Instance(member.owner.symbol), member.name)
            case o.Applied(rule, operands):
                return Operation(rule, map(written, operands))
            case o.Template(texts, operands):
                return Operation(Texts(tuple(texts)), map(written, operands))
            case o.Variadic(spread, operands):
                return Operation(Spread(tuple(spread)), map(written, operands))
            case o.Rest(of):
                return Operation(o.ELEMENT, [written(of)])
            case o.FunctionType(outer, signature):
                return Function(
                    (signature,), tuple((p, Variable(p)) for p in outer), is_sealed=True
                )
            case o.Conditional() | o.Mapped():
                return Operation(operator, map(Variable, operator.outer))
            case o.Narrowed(value, tests):
                return self.narrowed(self.resolver.evaluate(value), tests)
            case o.Selected(call, tests):
                return self.selected(self.resolver.evaluate(call), tests)
            case o.Spreading(value):
                return self.resolver.evaluate(value)
            case o.Filled():
                return self.filled_options(operator)
            case o.RestOf(function, start):
                choices = self.choices(self.resolver.evaluate(function))
                first = (found for choice in choices for found in self.signatures(choice)[:1])
                return union(self.parameter_tuple(signature, start) for signature in first)
            case o.Wanted():
                return self.wanted(operator)
        return None

    def _named_type(self, resolution: Resolution, arguments: list[Value]) -> Value:
        values: list[Value] = [
            # A generic type may stand for its argument, as a proxy does.
            External(value.name, is_instance=True, is_standard=value.is_standard and not arguments)
            for value in resolution.values
            if isinstance(value, External) and not resolution.found
        ]
        for found in resolution.found:
            # A namespace or a variable may share its name with a type.
            types = [d for d in found.declarations if d.kind in (*CLASS_KINDS, "type")]
            values += [self._instance_of(d, arguments) for d in types or found.declarations]
        return union([value for value in values if value is not None])

    def _instance_of(self, named: Declaration, arguments: list[Value]) -> Value:
        if named.kind == "type_parameter":
            return Variable(named)
        if named.kind in CLASS_KINDS:
            owner = named.symbol if named.symbol.kind in CLASS_KINDS else named
            parameters = self.classes.type_parameters(owner)
            if not parameters:
                return Instance(owner)
            # Only one of an interface's declarations needs to give the defaults.
            parts = [part.opened().type_parameters for part in self.classes.parts(owner)]
            parameters = next((p for p in parts if p and p[-1].value is not None), parameters)
            return Instance(owner, tuple(self.type_arguments(parameters, arguments, {}).values()))
        if named.kind == "type":
            return Operation(
                named, self.type_arguments(named.type_parameters, arguments, {}).values()
            )
        held = self.resolver.value_of(Resolution((Candidates((named,)),)))
        if isinstance(held, Literal):
            return held
        # A class may extend any value that can be constructed.
        made = []
        for choice in self.choices(held):
            for signature in self.signatures(choice, constructs=True)[:1]:
                own = self.type_arguments(signature.type_parameters, arguments, signature.bindings)
                made.append(substitute(self.result_type(signature), own))
        return union(made)
