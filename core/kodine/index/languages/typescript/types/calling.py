"""Calls and JSX elements: which overload is meant, what it expects, and what it gives."""

from collections.abc import Iterator
from itertools import islice

from kodine.index.languages.typescript.types.algebra import NO
from kodine.index.languages.typescript.types.inference import Inference, written_in_place
from kodine.index.languages.typescript.types.narrowing import Narrowing
from kodine.index.languages.typescript.types.operators import ONE_OF, SPREAD, Rest, Wanted
from kodine.index.languages.typescript.types.signatures import Signature
from kodine.index.languages.typescript.types.values import (
    ANYTHING,
    TOP,
    Hint,
    Operation,
    free_variables,
    widened,
)
from kodine.index.resolver.values import (
    External,
    Function,
    Static,
    Tuple,
    Value,
    Variable,
    substitute,
    union,
)
from kodine.index.syntax.declarations import Declaration
from kodine.index.syntax.expressions import Call, Expr, Member

_MAX_RIVALS = 4
_LITERAL_DEPTH = 2
"""An object literal is compared with an overload by its own members alone."""


class Calling(Narrowing):
    """A JSX element is a call whose keywords are its attributes."""

    def call_result(self, call: Call) -> Value:
        results: list[Value] = []
        for callee in self.choices(self.resolver.evaluate(call.callee)):
            if isinstance(callee, External):
                made = External(callee.name, is_instance=True, is_standard=callee.is_standard)
                results.append(made if call.constructs and not callee.is_instance else None)
            else:
                overloads = self._overloads(call, callee)
                outcomes = [self._result(call, signature) for signature in overloads]
                is_single = len(outcomes) < 2
                results.append(union(outcomes) if is_single else Operation(ONE_OF, outcomes))
        return union(results)

    def _result(self, call: Call, signature: Signature) -> Value:
        result = self.result_type(signature)
        is_generic = signature.type_parameters and (
            not free_variables(result).isdisjoint(signature.type_parameters)
            or (signature.function and signature.function.type is None)
        )
        return self.result_type(self._instantiated(call, signature, None)) if is_generic else result

    def wanted(self, question: Wanted) -> Value:
        call, place = question.call, question.place
        found: list[Value] = []
        for callee in self.choices(self.resolver.evaluate(call.callee)):
            for signature in self._overloads(call, callee)[:1]:
                needed = self._type_at(signature, place)
                if not free_variables(needed).isdisjoint(signature.type_parameters):
                    needed = self._type_at(self._instantiated(call, signature, question), place)
                found.append(needed)
        return union(found)

    def _type_at(self, signature: Signature, place: int | str) -> Value:
        if isinstance(place, int):
            return self.parameter_type(signature, place)
        props = self.member_type(signature.made, "props") if signature.made else None
        return props or self.parameter_type(signature, 0)

    def _overloads(self, call: Call, callee: Value) -> list[Signature]:
        in_cycle: list[Signature] = []
        return self.memoize(self._chosen, (call, callee), in_cycle)

    def _chosen(self, question: tuple[Call, Value]) -> list[Signature]:
        """The first overload that the arguments may fit. If one is unknown, all that they may."""
        call, callee = question
        offered = self.signatures(callee, call.constructs)
        if not offered and (not call.constructs or isinstance(callee, Static)):
            offered = self.signatures(callee, constructs=True)
        if len(offered) < 2:
            return offered
        if call.keywords:
            return [next((s for s in offered if self._takes_attributes(s, call)), offered[0])]
        if call.is_incomplete:
            return offered[:1]
        counted = [signature for signature in offered if _takes_as_many(signature, call)]
        if len(counted) < 2:
            return (counted or offered)[-1:]
        fitting = (signature for signature in counted if self._may_take(signature, call))
        is_sure = all(self.resolver.evaluate(argument) is not None for argument in call.arguments)
        # The last overload is usually the most general one.
        return list(islice(fitting, 1 if is_sure else _MAX_RIVALS)) or counted[-1:]

    def _takes_attributes(self, signature: Signature, call: Call) -> bool:
        props = self._type_at(signature, "")
        names = [name for name in call.keywords if not name.startswith(SPREAD) and name != "key"]
        return all(self.has_member(props, name) != NO for name in names)

    def _may_take(self, signature: Signature, call: Call) -> bool:
        own = signature.type_parameters
        if call.type_arguments:
            loose = self._explicit(call, signature)
        else:
            erased = {**signature.bindings, **dict.fromkeys(own, ANYTHING)}
            loose = {p: self.filled(p.type, erased) if p.type else ANYTHING for p in own}
        for place, argument in enumerate(call.arguments):
            needed = self.parameter_type(signature, place)
            if not (call.type_arguments or isinstance(needed, Variable)):
                # A constraint is wider than what is inferred, so it tells nothing inside a type.
                needed = substitute(needed, dict.fromkeys(own, ANYTHING))
            depth = _LITERAL_DEPTH if written_in_place(argument) else 0
            given = self.resolver.evaluate(argument)
            is_null = self.classes.library_name(given) == "null"
            if not is_null and self.fits(given, substitute(needed, loose), depth) == NO:
                return False
        return True

    def _explicit(self, call: Call, signature: Signature) -> dict[Declaration, Value]:
        given = [self.written(argument) for argument in call.type_arguments]
        return self.type_arguments(signature.type_parameters, given, signature.bindings)

    def _instantiated(self, call: Call, signature: Signature, question: Wanted | None) -> Signature:
        """With what its type parameters stand for, for the result or for one argument."""
        if call.type_arguments:
            return signature.bound(self._explicit(call, signature))
        inference = Inference(
            self, signature.type_parameters, question.horizon if question else None
        )
        for needed, arguments in self._passed(call, signature, question):
            if inference.is_open(needed):
                values = tuple(map(self.resolver.evaluate, arguments))
                inference.learn(needed, Tuple(values) if isinstance(arguments, list) else values[0])
        found, bindings = inference.found, dict(signature.bindings)
        for parameter, value in list(found.items()):
            # Where a value or a function that gives one is wanted, a function is offered for both.
            bound = self.filled(parameter.type, bindings) if isinstance(value, Function) else None
            if bound is not None and self.fits(value, bound) == NO:
                del found[parameter]
        for parameter in signature.type_parameters:
            bindings[parameter] = found.get(parameter)
        for parameter in signature.type_parameters:
            value = found.get(parameter)
            if parameter not in found:
                fallback = parameter.value or parameter.type
                value = self.filled(fallback, bindings) if fallback else TOP
            elif parameter.type is None:
                value = widened(value)
            if question and found.get(parameter) is None and _has_declared_result(signature):
                value = Operation(
                    Hint(question.context, self.result_type(signature), parameter), [value]
                )
            bindings[parameter] = value
        return signature.bound({p: bindings[p] for p in signature.type_parameters})

    def _passed(
        self, call: Call, signature: Signature, question: Wanted | None
    ) -> Iterator[tuple[Value, list[Expr] | tuple[Expr]]]:
        """Each wanted type with its argument, or with the list that a rest parameter takes."""

        def is_usable(place: int | str, argument: Expr) -> bool:
            is_asked = question is not None and question.place == place
            return not is_asked or bool(
                question and question.horizon and written_in_place(argument)
            )

        receiver = signature.function.opened().this_type if signature.function else None
        if receiver is not None and isinstance(call.callee, Member):
            yield self.filled(receiver, signature.bindings), (call.callee.of,)
        usable = [(at, each) for at, each in enumerate(call.arguments) if is_usable(at, each)]
        last = signature.parameters[-1].type if signature.parameters else None
        rest = self.filled(last.of, signature.bindings) if isinstance(last, Rest) else None
        if isinstance(rest, Variable | Operation) and len(usable) == len(call.arguments):
            fixed = len(signature.parameters) - 1
            yield rest, list(call.arguments[fixed:])
            usable = usable[:fixed]
        for place, argument in usable:
            yield self.parameter_type(signature, place), (argument,)
        props = self._type_at(signature, "") if call.keywords else None
        for name, argument in call.keywords.items():
            if is_usable(name, argument):
                is_spread = name.startswith(SPREAD)
                yield props if is_spread else self.member_type(props, name), (argument,)

    def signature_part(self, value: Value, part: int | str) -> Value:
        """The type of a function type's parameter, of its result or of its receiver."""
        found: list[Value] = []
        for choice in self.choices(value):
            for signature in self.signatures(choice)[-1:]:
                if isinstance(part, int):
                    found.append(self.parameter_type(signature, part))
                elif part == "result":
                    found.append(self.result_type(signature))
                elif signature.function is not None:
                    found.append(self.filled(signature.function.this_type, signature.bindings))
        return union(found)


def _has_declared_result(signature: Signature) -> bool:
    return signature.function is None or bool(signature.made or signature.function.type)


def _takes_as_many(signature: Signature, call: Call) -> bool:
    parameters, count = signature.parameters, len(call.arguments)
    required = [p for p in parameters if not (p.is_optional or p.is_variadic)]
    has_room = count <= len(parameters) or any(p.is_variadic for p in parameters)
    takes_types = len(call.type_arguments) <= len(signature.type_parameters)
    needs_types = sum(p.value is None for p in signature.type_parameters)
    has_types = not call.type_arguments or len(call.type_arguments) >= needs_types
    return has_room and len(required) <= count and takes_types and has_types
