"""The ways in which a value can be called, and the types of their parameters and results."""

from collections.abc import Sequence
from typing import NamedTuple

from kodine.index.languages.typescript.types.members import Members
from kodine.index.languages.typescript.types.operators import (
    ALL,
    ASYNC,
    AWAITED,
    CALL,
    CONSTRUCT,
    ELEMENT,
    GENERATOR,
    Rest,
)
from kodine.index.languages.typescript.types.values import Operation, Spread, operands_of
from kodine.index.resolver.values import (
    Bindings,
    Function,
    Instance,
    Static,
    Tuple,
    Union,
    Value,
    Variable,
    substitute,
    union,
)
from kodine.index.syntax.declarations import OVERLOAD, Declaration, Parameter


class Signature(NamedTuple):
    """One overload, with what the type parameters around it stand for."""

    function: Declaration | None
    """None for a class that declares no constructor."""
    bindings: Bindings
    type_parameters: Sequence[Declaration]
    made: Value = None
    """What it gives, if it is a constructor."""

    @property
    def parameters(self) -> Sequence[Parameter]:
        return self.function.opened().parameters if self.function else ()

    def bound(self, arguments: Bindings) -> "Signature":
        """The same, with what its own type parameters stand for."""
        if not arguments:
            return self
        if self.made is None:
            return Signature(self.function, {**self.bindings, **arguments}, ())
        inherited = {name: substitute(value, arguments) for name, value in self.bindings.items()}
        return Signature(
            self.function, {**inherited, **arguments}, (), substitute(self.made, arguments)
        )


class Signatures(Members):
    def signatures(self, value: Value, constructs: bool = False) -> list[Signature]:
        """The overloads of a value that is no union."""
        value = self.apparent(value)
        if isinstance(value, Function):
            bindings = dict(value.bindings)
            return [
                Signature(function, bindings, function.opened().type_parameters, made)
                for function in value.overloads
                for made in [_made_by(function) if constructs else None]
                if made or constructs == (function.node_type == "constructor_type")
            ]
        if isinstance(value, Static):
            return self._constructors(value.of) if constructs and value.of.kind == "class" else []
        if parts := operands_of(value, ALL):
            return [found for part in parts for found in self.signatures(part, constructs)]
        if not isinstance(value, Instance):
            return []
        member = self.member(value, CONSTRUCT if constructs else CALL)
        return self.signatures(self.resolver.value_of(member)) if member.found else []

    def _constructors(self, owner: Declaration) -> list[Signature]:
        own, declared = self.classes.own_instance(owner), self.classes.constructors(owner)
        overloads: list[Declaration | None] = [c for c in declared if c.traits & OVERLOAD]
        bindings, parameters = self.classes.bindings(own), self.classes.type_parameters(own.of)
        return [Signature(c, bindings, parameters, own) for c in overloads or declared or [None]]

    def result_type(self, signature: Signature) -> Value:
        if signature.made is not None or signature.function is None:
            return signature.made
        function = signature.function
        result = self.resolver.result_of(function)
        if function.type is None and function.traits & ASYNC:
            result = self.built_in("Promise", Operation(AWAITED, [result]))
        elif function.type is None and function.traits & GENERATOR:
            result = self.built_in("Generator", None)
        return substitute(result, signature.bindings)

    def parameter_type(self, signature: Signature, place: int) -> Value:
        for at, parameter in enumerate(signature.parameters):
            if isinstance(parameter.type, Rest):
                rest = self.filled(parameter.type.of, signature.bindings)
                return self.item_at(rest, place - at)
            if at == place or parameter.is_variadic:
                return self.filled(parameter.type, signature.bindings)
        return None

    def item_at(self, items: Value, place: int) -> Value:
        """The type at one place of a tuple or an array."""
        reduced = self.reduce(items)
        if isinstance(reduced, Union):
            long = (c for c in reduced.options if not isinstance(c, Tuple) or place < len(c.items))
            return union(self.item_at(choice, place) for choice in long)
        if isinstance(reduced, Tuple):
            return reduced.items[place] if place < len(reduced.items) else None
        if isinstance(reduced, Operation) and isinstance(reduced.rule, Spread):
            if place < reduced.rule.places[0]:
                return reduced.operands[place]
        elif self.classes.library_name(reduced) == "Array" and isinstance(reduced, Instance):
            return next(iter(reduced.arguments), None)
        return Operation(ELEMENT, [reduced])

    def parameter_tuple(self, signature: Signature, start: int) -> Value:
        """The types of its parameters from one place on, as a tuple."""
        items: list[Value] = []
        for parameter in signature.parameters[start:] or signature.parameters[-1:]:
            if isinstance(parameter.type, Rest):
                rest = self.filled(parameter.type.of, signature.bindings)
                return Operation(Spread((len(items),)), [*items, rest]) if items else rest
            items.append(self.filled(parameter.type, signature.bindings))
        return Tuple(tuple(items) if start < len(signature.parameters) else ())

    def type_arguments(
        self, parameters: Sequence[Declaration], given: Sequence[Value], outer: Bindings
    ) -> dict[Declaration, Value]:
        """What type parameters stand for, with the defaults of those that are not given."""
        bindings = dict(zip(parameters, given, strict=False))
        for parameter in parameters[len(given) :]:
            bindings[parameter] = self.filled(parameter.value, {**outer, **bindings})
        return bindings

    def constraint(self, variable: Variable) -> Value:
        """For the type `this`, that is its class."""
        of = variable.of
        return self.classes.own_instance(of) if of.scope else self.written(of.type)


def _made_by(function: Declaration) -> Value:
    """In JavaScript, any function with a name can be a constructor."""
    return Instance(function.symbol) if function.name and function.kind == "function" else None
